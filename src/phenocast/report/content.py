"""Everything that a report is written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from phenocast.data.cohort import Cohort
from phenocast.data.columns import class_names
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation.assessment import Assessment

_SEVERITIES = ("leak", "warning", "note")


@dataclass(frozen=True)
class ReportContent:
    assessment: Assessment
    findings: Sequence[Finding] = ()  # all of them, the assessment's own included
    explanations: Sequence[Exhibit] = ()  # of the best recipe
    audit_exhibits: Sequence[Exhibit] = ()  # the audit's, and drift from the training cohort
    recipe_exhibits: Sequence[Exhibit] = ()
    methods: Mapping[str, str] = field(default_factory=dict)  # each recipe's sentences, by label
    config: Mapping[str, Any] = field(default_factory=dict)  # as in config.yaml
    simulated: bool = False

    @property
    def cohort(self) -> Cohort:
        return self.assessment.evaluation.cohort

    @property
    def class_counts(self) -> str:
        """As in "120 control, 118 case"."""
        counts = self.assessment.summary["cohort"]["classes"].values()
        return ", ".join(f"{n:,} {name}" for n, name in zip(counts, class_names(self.cohort), strict=True))

    @property
    def external(self) -> bool:
        """Whether a saved model was scored, and nothing fitted."""
        return self.assessment.evaluation.folds.scheme == "external"

    @property
    def ranked_findings(self) -> list[Finding]:
        """Each finding once, the gravest first."""
        distinct = dict.fromkeys([*self.findings, *self.assessment.findings])
        return sorted(distinct, key=lambda finding: _SEVERITIES.index(finding.severity))

    @property
    def all_notes(self) -> list[str]:
        return list(dict.fromkeys([*self.cohort.notes, *self.assessment.evaluation.folds.notes]))
