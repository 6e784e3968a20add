"""A finished study, and the files that it is saved as."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from phenocast import explain, report
from phenocast.api.model import Model
from phenocast.api.run_folder import SUMMARY, claim, files_in
from phenocast.data.columns import without_rare_levels
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.data.schema import Schema
from phenocast.evaluation.assessment import Assessment
from phenocast.explain.associations import model_exhibits
from phenocast.io.model_file import save_model
from phenocast.io.tables.writing import write_table
from phenocast.report.content import ReportContent

log = logging.getLogger("phenocast")
_FORMAT = 1


@dataclass(frozen=True, repr=False)
class Study:
    """What `train` and `validate` return."""

    summary: dict[str, Any]  # as in summary.json
    predictions: pd.DataFrame  # held out, as in predictions.csv
    importance: pd.DataFrame  # as in importance.csv
    model: Model | None  # the best recipe refitted on all rows; None after `validate`
    _content: ReportContent
    matches: pd.DataFrame | None = None  # after `validate` on abundances, as in matches.csv

    @property
    def findings(self) -> list[Finding]:
        """The audit's findings, the gravest first."""
        return self._content.ranked_findings

    @property
    def exhibits(self) -> list[Exhibit]:
        """The report's figures and tables, each with its numbers."""
        content = self._content
        return [
            *content.assessment.exhibits,
            *content.audit_exhibits,
            *content.explanations,
            *content.recipe_exhibits,
        ]

    @property
    def merge_log(self) -> pd.DataFrame | None:
        """Of several studies: what became of each one's features, as in merge-log.csv."""
        return self._content.assessment.evaluation.cohort.merge_log

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        """Write the run folder. An earlier run there is replaced only with `overwrite`."""
        with claim(out, overwrite) as folder:
            folder.publish(self.write)

    def write(self, empty_folder: Path) -> None:
        """The unguarded half of `save`."""
        write_table(self.predictions, empty_folder / "predictions.csv")
        write_table(self.importance, empty_folder / "importance.csv")
        if self.merge_log is not None:
            write_table(self.merge_log, empty_folder / "merge-log.csv")
        if self.matches is not None:
            write_table(self.matches, empty_folder / "matches.csv")
        config = yaml.safe_dump(dict(self._content.config), sort_keys=False, allow_unicode=True)
        (empty_folder / "config.yaml").write_text(config, encoding="utf-8")
        if self.model:
            save_model(self.model.saved, empty_folder / "model.phenocast")
        report.write_report(self._content, empty_folder)
        summary = {**self.summary, "files": [*files_in(empty_folder), SUMMARY]}
        (empty_folder / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        performances = self._content.assessment.performances
        pooled = "" if self._content.assessment.headline.basis == "pooled" else ", pooled"
        width = max(map(len, performances))
        scores = [
            f"  {label:<{width}}  {one.scoring.name} {one.score.text(3)}{pooled}"
            for label, one in performances.items()
        ]
        return "\n".join([str(report.verdict(self._content)), *scores])

    def _repr_html_(self) -> str:
        return report.notebook_summary(self._content)


def conclude(
    assessment: Assessment,
    record: Mapping[str, Any],
    schema: Schema,
    *,
    findings: list[Finding],
    exhibits: list[Exhibit],
    methods: Mapping[str, str],
    resolved: Mapping[str, Any],
    summary: Mapping[str, Any],
    recipe_exhibits: list[Exhibit] | None = None,
    model: Model | None = None,
) -> Study:
    """Gather an assessment, its explanations and its findings into a study."""
    evaluation = assessment.evaluation
    cohort = evaluation.cohort
    explained = {label: [fold.explanation for fold in folds] for label, folds in evaluation.results.items()}
    best_first = sorted(explained, key=lambda label: label != assessment.best)
    importance = pd.concat(
        {label: explain.importance_table(explained[label], schema, cohort.classes) for label in best_first},
        names=["recipe", None],
    )
    roles = {name: getattr(cohort.roles, name) for name in ("id", "subject", "batch")}
    classes = dict(zip(cohort.classes, map(list, cohort.observed.spec.values), strict=False))
    spec = cohort.observed.spec
    timed = {"duration": spec.duration, "horizons": list(spec.horizons)} if spec.horizons else {}
    shown = without_rare_levels(schema, cohort)
    groups = cohort.groups
    subjects = [groups[fold.rows] for fold in evaluation.results[assessment.best]]
    explanations = explain.explanation_exhibits(explained[assessment.best], shown, cohort.classes, subjects)
    if model:  # a validation cohort has features of its own, which the importances do not index
        ranked = importance.loc[assessment.best].query("size > 0").index
        explanations += model_exhibits(cohort, schema, ranked, _held_out_score(assessment))
    content = ReportContent(
        assessment,
        findings,
        explanations,
        exhibits,
        recipe_exhibits or (),
        methods=methods,
        config={
            **record,
            "resolved": {"kind": cohort.kind, **roles, "classes": classes, **timed, **resolved},
        },
        simulated=record["simulated"],
    )
    for finding in content.ranked_findings:
        log.log(logging.INFO if finding.severity == "note" else logging.WARNING, finding.message)
    return Study(
        {
            "format": _FORMAT,
            **assessment.summary,
            **summary,
            "verdict": str(report.verdict(content)),
            "findings": [vars(finding) for finding in content.ranked_findings],
        },
        evaluation.predictions(),
        importance.reset_index("recipe").reset_index(drop=True),
        model,
        content,
    )


def _held_out_score(assessment: Assessment) -> pd.Series:
    """Each row's mean over repeats. Of several classes, the probability of its own."""
    cohort, folds = assessment.evaluation.cohort, assessment.evaluation.results[assessment.best]
    rows, predicted = (np.concatenate([getattr(f, part) for f in folds]) for part in ("rows", "predicted"))
    if len(cohort.classes) > 2:
        name, scores = "probability of own class", predicted[np.arange(len(rows)), cohort.y[rows]]
    else:
        name, scores = assessment.winner.scoring.columns[0], predicted[:, 0]
    return pd.Series(scores, name=f"Held-out {name}").groupby(rows).mean().reindex(range(len(cohort)))
