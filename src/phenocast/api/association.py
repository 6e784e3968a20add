"""`associate`: from files to the features that differ with the outcome."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import yaml
from pydantic import Field

from phenocast import io
from phenocast._util.errors import InputError, listed
from phenocast.api.model import Source
from phenocast.api.options import InputOptions
from phenocast.api.run_folder import SUMMARY, claim, files_in
from phenocast.audit.checks import merge_duplicates
from phenocast.data.columns import FEWEST_TO_NAME, needed_subjects
from phenocast.data.exhibits import Exhibit
from phenocast.explain.associations import LEVEL, Question, association_exhibits, association_table
from phenocast.io.options import one_of
from phenocast.io.tables.writing import write_table
from phenocast.report.associations import AssociationReport

log = logging.getLogger("phenocast")


class AssociateOptions(InputOptions):
    """How to read a cohort, and which features to test in what way."""

    method: Annotated[str, one_of("standard", "maaslin2")] = "standard"
    prevalence: float = Field(0.1, ge=0, lt=1)
    jobs: int | None = Field(None, exclude=True)  # accepted for the sake of train's options; one core is used


@dataclass(frozen=True, repr=False)
class Associations:
    """What `associate` returns."""

    table: pd.DataFrame  # as in associations.csv
    summary: dict[str, Any]  # as in summary.json
    _report: AssociationReport

    @property
    def exhibits(self) -> list[Exhibit]:
        """The report's figures and tables, each with its numbers."""
        return self._report.exhibits

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        """Write the run folder. An earlier run there is replaced only with `overwrite`."""
        with claim(out, overwrite) as folder:
            folder.publish(self.write)

    def write(self, empty_folder: Path) -> None:
        """The unguarded half of `save`."""
        write_table(self.table, empty_folder / "associations.csv")
        config = yaml.safe_dump(dict(self._report.config), sort_keys=False, allow_unicode=True)
        (empty_folder / "config.yaml").write_text(config, encoding="utf-8")
        self._report.write(empty_folder)
        summary = {**self.summary, "files": [*files_in(empty_folder), SUMMARY]}
        (empty_folder / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        return str(self.summary["verdict"])


def associate(
    table: Source | list[Source] | None = None,
    metadata: Source | list[Source] | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    config: str | Path | None = None,
    **options: Any,
) -> Associations:
    """Test each feature for an association with the outcome.

    `options` are those with which `train` reads a cohort, `method` and `prevalence`. The tests are
    adjusted for `covariates`. With `out`, the table and its report are saved there.
    """
    chosen = AssociateOptions.configured(config, table=table, metadata=metadata, **options)
    if out is None:
        return _associate(chosen)
    with claim(out, overwrite) as folder:
        found = _associate(chosen)
        folder.publish(found.write)
    return found


def _associate(options: AssociateOptions) -> Associations:
    as_maaslin2 = options.method == "maaslin2"
    reading = options.reading() | {"keep_names": options.keep_names or as_maaslin2}
    cohort, duplicates = merge_duplicates(io.read_cohort(options.table, **reading))
    record = options.record()
    question = Question(cohort, options.covariates, as_maaslin2)
    _check(question)
    notes = [*cohort.notes, *(finding.message for finding in duplicates), *question.notes]
    for note in notes:
        log.info(note)
    table = association_table(question, options.prevalence)
    if table.empty:
        raise _nothing_tested(question, options.prevalence)
    report = AssociationReport(question, table, association_exhibits(question, table), notes, record)
    summary = {
        "cohort": {"samples": len(cohort), "subjects": len(np.unique(cohort.groups))},
        "features": sum(len(block.features) for block in question.blocks),
        "tests": len(table),
        "significant": int((table["q"] < LEVEL).sum()),
        "vanished": len(report.vanished),
        "adjusted_for": question.adjusters,
        "studies": list(question.batches) if question.is_pooled else [],
        "verdict": " ".join([report.headline, *report.details]),
    }
    uniform = ["block"] * (len(question.blocks) == 1) + ["contrast"] * (len(question.contrasts) == 1)
    return Associations(table.drop(columns=["position", *uniform]), summary, report)


def _check(question: Question) -> None:
    cohort = question.cohort
    if question.as_maaslin2 and cohort.observed.spec.kind == "time":
        raise InputError("MaAsLin 2 has no model of a time to event. Leave out --method.")
    if not question.blocks:
        raise InputError("No column is left to test. Check --features, --exclude and --covariates.")
    for name, n_subjects in needed_subjects(cohort).items():
        if n_subjects < FEWEST_TO_NAME:
            raise InputError(
                f"The tests need {FEWEST_TO_NAME} subjects of {name}, and there are {n_subjects}. "
                f"Add samples{cohort.observed.regrouping}."
            )


def _nothing_tested(question: Question, prevalence: float) -> InputError:
    if confounders := question.confounders:
        flag = "pass --batch none" if confounders == [question.cohort.roles.batch] else "change --covariates"
        return InputError(
            f"The outcome follows from {listed(confounders)} alone, so no test can tell the two apart. "
            f"To test without that adjustment, and so without knowing which is the cause, {flag}."
        )
    return InputError(
        f"No feature could be tested: none varies and is present in over {prevalence:.0%} of the samples, or "
        "there are too few subjects for the covariates. Lower --prevalence, or use fewer --covariates."
    )
