"""New samples as a model's matrix, with a verdict on how well they fit it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array, Matrix, has_values, with_gaps
from phenocast._util.errors import InputError, listed
from phenocast.data.blocks import Block
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.data.schema import Schema
from phenocast.io.matching.columns import clinical_drift, clinical_fit
from phenocast.io.matching.doubts import ENOUGH_SAMPLES, Doubts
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
        aligned[ours.name], fit = _matched_block(ours, profile.blocks[ours.name], theirs, doubts)
        fits.append(fit)
    X = schema.matrix(cohort, aligned)
    if schema.columns:
        fit = clinical_fit(schema, profile.columns, cohort, X, doubts, predict)
        fits = [*fits, fit] if not schema.main().blocks else fits
    if schema.has_named_blocks:
        _flag_absent_blocks(schema, X, doubts)
    flags = np.array([flag[2:] for flag in doubts.flags], dtype=object)
    return Matched(X, np.nan_to_num(np.fmin.reduce(fits)).round(4), flags, tuple(doubts.findings))


def _matched_block(ours: Block, profile: Any, theirs: Block, doubts: Doubts) -> tuple[Matrix, Array]:
    """Judge the samples that have the block. The fit of the others is NaN."""
    if theirs.transform and ours.kind == "composition":
        raise InputError(
            f"The model was trained on counts or shares of {ours.name}, and this table holds "
            f"{theirs.transform}. Give the table from before that transformation."
        )
    present = has_values(theirs.values)
    if not present.any():
        raise _lacks(ours.name)
    own = Doubts(doubts.flags[present])
    values, fit = profile.matched(ours, theirs if present.all() else theirs.take(present), own)
    doubts.flags[present] = own.flags
    doubts.findings += [
        replace(f, message=f"Of {ours.name}: {f.message}") if ours.named else f for f in own.findings
    ]
    rows = np.where(present, present.cumsum() - 1, -1)
    return with_gaps(values, rows), np.append(fit, np.nan)[rows]


def _flag_absent_blocks(schema: Schema, X: Matrix, doubts: Doubts) -> None:
    for name in schema.kinds:
        absent = ~has_values(X[:, schema.span(name)])
        if absent.all() and (len(absent) >= ENOUGH_SAMPLES or schema.kinds[name] != "table"):
            raise _lacks(name)
        explanation = f"have no {name}, and were scored from the other blocks. They are less reliable."
        doubts.add(absent, f"no {name}", "missing-block", explanation)


def _lacks(name: str) -> InputError:
    return InputError(
        f"The model reads {name}, and none of these samples has any. Check that table and its ids."
    )


def match_table(schema: Schema, profile: Profile, cohort: Cohort) -> pd.DataFrame | None:
    """What each taxon or other part of a composition was matched with. None if the model reads none."""
    tables = {
        ours.name: profile.blocks[ours.name].match_table(ours, theirs)
        for ours, theirs in zip(schema.blocks, cohort.blocks, strict=True)
        if ours.kind == "composition"
    }
    if len(tables) > 1:
        return pd.concat(tables, names=["block", None]).reset_index("block").reset_index(drop=True)
    return next(iter(tables.values()), None)


def with_importance(schema: Schema, profile: Profile, importance: Array) -> Profile:
    """The profile with each matrix column's importance, by which a table's missing features are judged."""
    compositions = {
        block.name: replace(profile.blocks[block.name], importance=importance[schema.span(block.name)][:-1])
        for block in schema.blocks
        if block.kind == "composition"
    }
    return replace(profile, blocks={**profile.blocks, **compositions})


def drift(schema: Schema, profile: Profile, matched: Matched) -> list[Exhibit]:
    """How a new cohort differs from the training cohort, feature by feature."""
    exhibits = []
    for number, block in enumerate(schema.blocks, 1):
        values = matched.X[:, schema.span(block.name)]
        for one in profile.blocks[block.name].drift(block, values[has_values(values)]):
            marked = replace(one, name=f"{one.name}_{number}", title=f"{block.name}: {one.title}")
            exhibits.append(marked if block.named else one)
    return [*exhibits, clinical_drift(schema, profile.columns, matched.X)] if schema.columns else exhibits
