"""A cohort's columns as levels to count by, and its subjects as the things counted."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.data.schema import FEWEST_TO_NAME, MANY_LEVELS, RARE, Column, Schema

MANY_BLANKS = 0.15  # the share of outcomes that is too large to leave out unremarked
WITH_OUTCOME = "with an outcome"  # a stage of a cohort's flow
_SCREENED_ROWS = 20_000
_FEW_VALUES = 8  # numbers with no more distinct values are codes


class Levels(NamedTuple):
    codes: Array
    names: list[str]
    binned: bool = False


def column(cohort: Cohort, name: str) -> pd.Series:
    """A predictor or metadata column, as numbers if it holds only numbers. Batches are always names."""
    if name == cohort.roles.batch and cohort.batches is not None:
        return pd.Series(cohort.batches, dtype="category")
    if name in cohort.clinical:
        return cohort.clinical[name]
    if name == cohort.roles.time and cohort.times is not None:
        return pd.Series(cohort.times)
    try:
        return cohort.metadata[name].astype(np.float64)
    except TypeError, ValueError:
        return cohort.metadata[name]


def is_quantity(values: pd.Series) -> bool:
    return values.dtype.kind in "fM" and values.nunique() > _FEW_VALUES


def levels(values: pd.Series, n_bins: int = 4) -> Levels:
    """Quantities in equal bins and anything else by value. Missing is a level of its own."""
    if binned := is_quantity(values):
        known = np.sort(values.dropna().to_numpy())
        edges = np.unique(known[(len(known) - 1) * np.arange(1, n_bins) // n_bins])
        edges = _round_edges(edges, known)
        codes = np.where(values.isna(), -1, np.searchsorted(edges, values.to_numpy()))
        ends = [_shown(edge) for edge in edges]
        between = (f"over {low}, up to {high}" for low, high in pairwise(ends))
        names = [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
    else:
        codes, distinct = pd.factorize(values, sort=True)
        names = [_shown(value) for value in distinct]
    used, codes = np.unique(np.where(codes < 0, len(names), codes), return_inverse=True)
    names.append("missing")
    return Levels(codes, [names[code] for code in used], binned)


def _round_edges(edges: Array, known: Array) -> Array:
    """Edges are shown, and a quantile is one person's own value or date."""
    if known.dtype.kind == "M":
        return np.unique((edges.astype("datetime64[M]") + 1).astype(known.dtype) - np.timedelta64(1, "s"))
    # Two digits of each edge, or of the range where that is narrower, as for years or temperatures.
    sizes = np.clip(np.abs(edges), 1e-300, np.ptp(known))
    return np.unique(
        [round(edge, 1 - int(np.floor(np.log10(size)))) for edge, size in zip(edges, sizes, strict=True)]
    )


def nameable(found: Levels, groups: Array) -> Array:
    """The codes of the levels with enough subjects to be shown."""
    pairs = np.unique(groups.astype(np.int64) * len(found.names) + found.codes)
    return np.flatnonzero(np.bincount(pairs % len(found.names)) >= FEWEST_TO_NAME)


def without_rare_levels(schema: Schema, cohort: Cohort) -> Schema:
    """The schema for a report, in which a category with many levels names only its common ones."""

    def masked(column: Column) -> Column:
        if len(column.levels) <= MANY_LEVELS:
            return column
        found = levels(cohort.clinical[column.name])
        common = {RARE, *(found.names[code] for code in nameable(found, cohort.groups))}
        names = (name if name in common else f"(rare value {n})" for n, name in enumerate(column.levels, 1))
        return replace(column, levels=tuple(names))

    return replace(schema, columns=tuple(map(masked, schema.columns)))


def crosstab(codes: Array, y: Array, weights: Array | None = None) -> Array:
    """Levels x classes, for the classes that occur."""
    width = y.max() + 1
    table = np.bincount(codes * width + y, weights, (codes.max() + 1) * width).reshape(-1, width)
    return table[:, table.any(axis=0)]


def needed_subjects(cohort: Cohort) -> dict[str, int]:
    """How many subjects have a sample in each set of rows that a model needs, such as each class."""
    groups = cohort.groups
    return {name: len(pd.unique(groups[rows])) for name, rows in cohort.observed.needed().items()}


def as_classes(cohort: Cohort) -> Cohort:
    """The cohort with its outcome's contrast, such as upper against lower half, for the data checks."""
    rows, classes = cohort.observed.contrast()
    return replace(cohort if len(rows) == len(cohort) else cohort.take(rows), outcome=classes)


def blank_share(cohort: Cohort) -> float:
    """The share of samples that were left out for having no outcome."""
    stages = pairwise(cohort.flow)
    return next((1 - left / before for (_, before), (stage, left) in stages if stage == WITH_OUTCOME), 0.0)


def class_names(cohort: Cohort) -> list[str]:
    """Names that can stand in a sentence: "1" and "yes" mean nothing without their column."""
    bare = any(re.fullmatch(r"[^a-z]*|yes|no|y|n|true|false", name.lower()) for name in cohort.classes)
    return [
        f"{cohort.roles.target}={name}" if bare and cohort.roles.target else name for name in cohort.classes
    ]


def screening_sample(cohort: Cohort, most_rows: int = _SCREENED_ROWS) -> Cohort:
    """Random whole subjects, about `most_rows` rows in all. Those of rare outcomes are all kept."""
    if len(cohort) <= most_rows:
        return cohort
    groups = cohort.groups
    chance = np.zeros(groups.max() + 1)
    for rows, n_subjects in zip(
        cohort.observed.needed().values(), needed_subjects(cohort).values(), strict=True
    ):
        np.maximum.at(chance, groups[rows], 100 / max(n_subjects, 1))
    kept = np.random.default_rng(0).random(len(chance)) < np.maximum(chance, most_rows / len(cohort))
    return cohort.take(np.flatnonzero(kept[groups]))


def name_matches(name: str, words: str) -> bool:
    """Whether any word of a column's name is matched whole by the pattern `words`."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)
    return any(re.fullmatch(words, part.lower()) for part in parts)


def option(flag: str, names: Iterable[str]) -> str:
    """An option as it would be typed in a shell."""
    quoted = ('"' + name.replace('"', '""') + '"' if "," in name else name for name in names)
    return f"{flag} {shlex.quote(','.join(quoted))}"


def _shown(value: object) -> str:
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(value)[:7]
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
