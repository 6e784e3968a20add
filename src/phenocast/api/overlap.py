"""Keeping a model's own training samples out of the cohort that tests it."""

from dataclasses import replace

import numpy as np

from phenocast._util.errors import InputError
from phenocast._util.wording import counted
from phenocast.data.cohort import Cohort
from phenocast.data.columns import needed_subjects
from phenocast.data.findings import Finding
from phenocast.io.matching import Matched, match, training_rows
from phenocast.io.model_file import SavedModel

_FEWEST_SUBJECTS, _FEWEST_OF_EACH = 20, 5


def without_training_samples(saved: SavedModel, cohort: Cohort) -> tuple[Cohort, Matched]:
    """The other subjects, matched with the model. The match's findings count those that were left out."""
    matched = match(saved.schema, saved.profile, cohort, saved.form.apply)
    known, strangers = training_rows(saved.schema, saved.profile, matched.X)
    if not known.any():
        return cohort, matched
    groups = cohort.groups
    kept = np.flatnonzero(~np.isin(groups, groups[known]))
    message = f"{known.sum():,} of these {counted(len(cohort), 'sample')} were used to train the model"
    if strangers >= 1:
        message += f" (about {strangers:,.0f} may only resemble one that was)"
    if others := len(cohort) - len(kept) - int(known.sum()):
        message += f", and {others:,} more come from the same subjects"
    rest = cohort.take(kept)
    if len(set(rest.subjects)) < _FEWEST_SUBJECTS or min(needed_subjects(rest).values()) < _FEWEST_OF_EACH:
        doubts = "".join(f" {finding.message}" for finding in inherited_findings(saved))
        raise InputError(
            f"{message}. That leaves {len(kept):,}, too few to judge it by, and a score on its own training "
            f"data means nothing. Give a cohort of other patients, or see the held-out score in the report "
            f"of its training.{doubts}"
        )
    rest = replace(rest, flow=(*rest.flow, ("not used in training", len(kept))))
    matched = match(saved.schema, saved.profile, rest, saved.form.apply)
    finding = Finding(
        "training-overlap", f"{message}. They were left out, and the other {len(kept):,} scored."
    )
    return rest, replace(matched, findings=(finding, *matched.findings))


def inherited_findings(saved: SavedModel) -> list[Finding]:
    """What was found in training that no new cohort undoes: a leak, or a lack of signal."""
    return [
        replace(finding, message=f"When this model was trained: {finding.message}")
        for finding in saved.findings
        if finding.severity == "leak" or finding.code == "no-signal"
    ]
