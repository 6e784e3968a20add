"""Everything that a report is written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding, without_praise
from phenocast.evaluation.assessment import Assessment
from phenocast.evaluation.assessment.view import Words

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

    @cached_property
    def words(self) -> Words:
        return self.assessment.view.words()

    @property
    def external(self) -> bool:
        """Whether a saved model was scored, and nothing fitted."""
        return self.assessment.view.external

    @property
    def ranked_findings(self) -> list[Finding]:
        """Each finding once, the gravest first."""
        distinct = dict.fromkeys(without_praise([*self.findings, *self.assessment.findings]))
        return sorted(distinct, key=lambda finding: _SEVERITIES.index(finding.severity))

    @property
    def all_notes(self) -> list[str]:
        return list(dict.fromkeys([*self.cohort.notes, *self.assessment.evaluation.folds.notes]))
