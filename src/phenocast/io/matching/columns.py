"""A model's clinical columns: their training summary, and how new values are judged against it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError, listed
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.schema import Column, Schema
from phenocast.io.matching.doubts import ENOUGH_SAMPLES, LEAST_FIT, MOST, TAIL, Doubts

_FEW_LEVELS = 10
_SHOWN = 20


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    # For each column:
    low: Array
    median: Array
    high: Array
    mean: Array
    spread: Array
    missing: Array
    level_shares: Array  # all categories' levels, end to end

    @classmethod
    def of(cls, columns: tuple[Column, ...], cells: Array) -> Self:
        summaries, shares = np.zeros((6, len(columns))), [np.empty(0)]
        for column, values, summary in zip(columns, cells.T, summaries.T, strict=True):
            seen = values[~np.isnan(values)]
            summary[5] = 1 - len(seen) / len(values)
            if column.type == "category":
                shares.append(_level_shares(seen, len(column.levels))[1:])
            elif len(seen):
                summary[:5] = *np.quantile(seen, [TAIL, 0.5, 1 - TAIL]), seen.mean(), seen.std()
        low, median, high, mean, spread, missing = summaries
        return cls(low, median, high, mean, spread, missing, np.concatenate(shares))


def clinical_fit(schema: Schema, profile: ColumnProfile, cohort: Cohort, X: Matrix, doubts: Doubts) -> Array:
    """The share of each row's cells that the model can use, against that share in training."""
    cells = dense(X[:, schema.clinical])
    missing = np.isnan(cells)
    is_category = np.array([column.type == "category" for column in schema.columns])
    is_number = np.array([column.type == "number" for column in schema.columns])
    margin = np.maximum(profile.high - profile.low, 6 * profile.spread)
    unseen = is_category & (cells < 0)
    extreme = is_number & (margin > 0) & ((cells < profile.low - margin) | (cells > profile.high + margin))
    for position, column in enumerate(schema.columns):
        if (seen := ~missing[:, position]).sum() >= ENOUGH_SAMPLES:
            _check_column(column, position, profile, cells[seen, position], cohort)

    def names(marks: Array) -> str:
        return listed((schema.columns[i].name for i in np.flatnonzero(marks.any(axis=0))), 5)

    explanation = f"have a category that training did not, in {names(unseen)}. Check its spelling."
    doubts.add(unseen.any(axis=1), "unseen category", "unseen-category", explanation)
    explanation = f"have a value far outside the training range, in {names(extreme)}. Check its unit."
    doubts.add(extreme.any(axis=1), "out of range", "out-of-range", explanation)
    unexpected = missing & (profile.missing == 0)
    explanation = f"lack a value that every training sample had, in {names(unexpected)}."
    doubts.add(unexpected.any(axis=1), "missing value", "missing-values", explanation)

    fit = np.minimum((~(missing | unseen | extreme)).mean(axis=1) / max(1 - profile.missing.mean(), 1e-9), 1)
    if schema.kind == "clinical" and np.median(fit) < LEAST_FIT:
        raise InputError(
            "This table does not fit the model: most of a typical row's values are missing, unseen in "
            f"training or far out of range, in {names(missing | unseen | extreme)}. Use the training table's "
            "units and spellings."
        )
    return fit


def _check_column(
    column: Column, position: int, profile: ColumnProfile, values: Array, cohort: Cohort
) -> None:
    """Refuse a column that is coded or measured in another way throughout."""
    if column.type == "category" and 1 < len(column.levels) <= _FEW_LEVELS and np.mean(values < 0) > MOST:
        found = listed(cohort.clinical[column.name].dropna().unique(), 4)
        raise InputError(
            f"Column {column.name!r} holds {found}, but the model was trained on {listed(column.levels)}. "
            "Recode it, or leave its cells empty if no level applies."
        )
    low, usual, high = profile.low[position], profile.median[position], profile.high[position]
    if column.type == "number" and usual and low < high and np.mean((values < low) | (values > high)) > MOST:
        median = float(np.median(values))
        if not 0.2 < abs(median / usual) < 5:
            raise InputError(
                f"Column {column.name!r} has a median of {median:.4g}, but in training it ran from {low:.4g} "
                f"to {high:.4g}. Convert it to the unit of the training table."
            )


def clinical_drift(schema: Schema, profile: ColumnProfile, X: Matrix) -> Exhibit:
    cells, rows, start = dense(X[:, schema.clinical]), [], 0
    for position, column in enumerate(schema.columns):
        seen = cells[~np.isnan(cells[:, position]), position]
        if column.type == "category":
            before = np.append(0, profile.level_shares[start : start + len(column.levels)])
            after = _level_shares(seen, len(column.levels))
            start += len(column.levels)
            # Of the levels, the one that moved most, scaled as a proportion.
            level = np.abs(after - before).argmax()
            means = before[level], after[level]
            spread = np.sqrt(np.mean([share * (1 - share) for share in means]))
        else:
            means = profile.mean[position], seen.mean() if len(seen) else np.nan
            spread = np.sqrt((profile.spread[position] ** 2 + seen.var()) / 2) if len(seen) else 0
        shift = (means[1] - means[0]) / spread if spread and len(seen) else 0.0
        size = abs(shift) if column.type == "category" else shift
        rows.append((column.name, size, profile.missing[position], 1 - len(seen) / len(cells)))
    axis = "Standardised difference"
    table = pd.DataFrame(rows, columns=["Predictor", axis, "Missing in training", "Missing in this cohort"])
    return Exhibit(
        name="drift_predictors",
        title="Predictors here and in training",
        caption="The difference in means over the pooled standard deviation; for a category, the size "
        "of that difference in the level that moved most. Below 0.1 is slight, and beyond 0.5 is large.",
        table=table.sort_values(axis, key=np.abs, ascending=False).head(_SHOWN).reset_index(drop=True),
        kind="bar",
        x=axis,
        y="Predictor",
        reference=0.0,
    )


def _level_shares(codes: Array, n_levels: int) -> Array:
    """The share of unseen levels, then that of each level."""
    return np.bincount(codes.astype(int) + 1, minlength=n_levels + 1) / max(len(codes), 1)
