"""New samples as a model's matrix, with a verdict on how well they fit it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, listed
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.data.schema import Schema
from phenocast.io.matching.columns import clinical_drift, clinical_fit
from phenocast.io.matching.doubts import Doubts
from phenocast.io.matching.profile import Profile


@dataclass(frozen=True, eq=False)
class Matched:
    """`fit` runs from 0 to 1, where 1 is as good as a usual training sample. `flags` is "" if all is well."""

    X: Matrix
    fit: Array
    flags: Array
    findings: tuple[Finding, ...]


def match(
    schema: Schema, profile: Profile, cohort: Cohort, predict: Callable[[Matrix], Array] | None = None
) -> Matched:
    """Align a cohort from `read_for_model` with the model. Raises InputError if the table does not fit."""
    if cohort.kind != schema.kind:
        raise InputError(
            f"The model was trained on {schema.kind} data, but this table holds {cohort.kind} data."
        )
    if absent := [column.name for column in schema.columns if column.name not in cohort.clinical]:
        raise InputError(f"The model needs columns that the table lacks: {listed(absent)}. Add them.")
    doubts = Doubts(np.full(len(cohort), "", dtype=object))
    aligned, fits = {}, []
    for ours, theirs in zip(schema.blocks, cohort.blocks, strict=True):
        aligned[ours.name], fit = profile.blocks[ours.name].matched(ours, theirs, doubts)
        fits.append(fit)
    X = schema.matrix(cohort, aligned)
    if schema.columns:
        fit = clinical_fit(schema, profile.columns, cohort, X, doubts, predict)
        fits = fits or [fit]
    flags = np.array([flag[2:] for flag in doubts.flags], dtype=object)
    return Matched(X, np.min(fits, axis=0).round(4), flags, tuple(doubts.findings))


def drift(schema: Schema, profile: Profile, matched: Matched) -> list[Exhibit]:
    """How a new cohort differs from the training cohort, feature by feature."""
    exhibits = [
        exhibit
        for block in schema.blocks
        for exhibit in profile.blocks[block.name].drift(block, matched.X[:, schema.span(block.name)])
    ]
    return [*exhibits, clinical_drift(schema, profile.columns, matched.X)] if schema.columns else exhibits
