"""A model's clinical columns: their training summary, and how new values are judged against it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError, listed
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.schema import Column, Schema
from phenocast.io.matching.doubts import ENOUGH_SAMPLES, LEAST_FIT, MOST, TAIL, Doubts
from phenocast.io.matching.scales import MOST_CODES, Range, codes_of, implausible, shift_of

_FEW_LEVELS = 10
_SHOWN = 20
_TRIED_ROWS = 500
_MATTERS, _UPSETS = 0.15, 0.5  # changes in the predictions, as shares of their spread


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
    codes: Array = field(default_factory=lambda: np.empty((0, MOST_CODES)))  # of coded numbers; else NaN
    is_signed: Array | None = None  # whether any value was negative

    @classmethod
    def of(cls, columns: tuple[Column, ...], cells: Array) -> Self:
        summaries, shares = np.zeros((6, len(columns))), [np.empty(0)]
        codes = np.full((len(columns), MOST_CODES), np.nan)
        for column, values, summary, own in zip(columns, cells.T, summaries.T, codes, strict=True):
            seen = values[~np.isnan(values)]
            summary[5] = 1 - len(seen) / len(values)
            if column.type == "category":
                shares.append(_level_shares(seen, len(column.levels))[1:])
            elif len(seen):
                summary[:5] = *np.quantile(seen, [TAIL, 0.5, 1 - TAIL]), seen.mean(), seen.std()
                own[:] = codes_of(seen)
        low, median, high, mean, spread, missing = summaries
        return cls(
            low, median, high, mean, spread, missing, np.concatenate(shares), codes, (cells < 0).any(axis=0)
        )

    def range(self, position: int) -> Range:
        return Range(*(float(part[position]) for part in (self.low, self.median, self.high, self.spread)))


def clinical_fit(
    schema: Schema,
    profile: ColumnProfile,
    cohort: Cohort,
    X: Matrix,
    doubts: Doubts,
    predict: Callable[[Matrix], Array] | None = None,
) -> Array:
    """The share of each row's cells that the model can use, against that share in training.

    A column that is plainly on another scale is refused, unless `predict` shows that it hardly matters.
    """
    cells = dense(X[:, schema.clinical])
    missing = np.isnan(cells)
    unseen, extreme, moved = np.zeros((3, *cells.shape), dtype=bool)
    is_signed = profile.low < profile.spread / 10 if profile.is_signed is None else profile.is_signed
    for position, column in enumerate(schema.columns):
        values, known = cells[:, position], ~missing[:, position]
        if column.type == "category":
            unseen[:, position] = _unseen_labels(column, cohort.clinical[column.name])
        if column.type != "number":
            continue
        seen, codes = profile.range(position), profile.codes[position : position + 1].ravel()
        if len(codes := codes[~np.isnan(codes)]):
            unseen[:, position] = known & ~np.isin(values, codes)
            is_plain = unseen[:, position].sum() >= max(ENOUGH_SAMPLES / 2, 0.25 * known.sum())
            if not is_plain:
                continue
            mended = [
                np.where(unseen[:, position], seen.median, values),
                values - np.nanmin(values) + codes[0],
            ]
            cause = _other_codes(values[known], codes)
        else:
            extreme[:, position] = implausible(column.name, values, seen, bool(is_signed[position]))
            if (shift := shift_of(values[known], seen)) is None:
                continue
            moved[:, position], is_plain = known, shift.plain
            mended, cause = [values / shift.factor], _other_unit(values[known], seen)
        if is_plain and any(_matters(predict, X, schema.clinical.start + position, one) for one in mended):
            raise InputError(f"Column {column.name!r} {cause}")

    def names(marks: Array) -> str:
        return listed((schema.columns[i].name for i in np.flatnonzero(marks.any(axis=0))), 5)

    explanation = f"have a category or code that training all but lacked, in {names(unseen)}. Check it."
    doubts.add(unseen.any(axis=1), "unseen category", "unseen-category", explanation)
    explanation = f"have a value far outside the training range, in {names(extreme)}. Check its unit."
    doubts.add(extreme.any(axis=1), "out of range", "out-of-range", explanation)
    explanation = f"are in a table where {names(moved)} has moved as a whole since training. Check its unit."
    doubts.add(moved.any(axis=1), "shifted column", "shifted-column", explanation)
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


def _unseen_labels(column: Column, labels: pd.Series) -> Array:
    """Refuses a category that is spelled in another way throughout."""
    unseen = (labels.notna() & ~labels.isin(column.levels)).to_numpy()
    is_few = 1 < len(column.levels) <= _FEW_LEVELS
    if is_few and labels.count() >= ENOUGH_SAMPLES and unseen.sum() > MOST * labels.count():
        raise InputError(
            f"Column {column.name!r} holds {listed(labels.dropna().unique(), 4)}, but the model was trained "
            f"on {listed(column.levels)}. Recode it, or leave its cells empty if no level applies."
        )
    return unseen


def _other_codes(values: Array, codes: Array) -> str:
    theirs, ours = (listed(f"{code:g}" for code in np.unique(side)) for side in (values, codes))
    return f"holds {theirs}, but the model was trained on {ours}. Recode it as the training table was."


def _other_unit(values: Array, seen: Range) -> str:
    return (
        f"has a median of {np.median(values):.3g}, but in training it had one of {seen.median:.3g} and ran "
        f"from {seen.low:.3g} to {seen.high:.3g}. Convert it to the unit of the training table."
    )


def _matters(predict: Callable[[Matrix], Array] | None, X: Matrix, position: int, mended: Array) -> bool:
    """Whether mending the column would upset the predictions, or change them in a column that counts."""
    if predict is None:
        return True
    rows = slice(None, None, X.shape[0] // _TRIED_ROWS + 1)

    def predicted(column: Array) -> Array:
        other = np.array(dense(X[rows]))
        other[:, position] = column
        return predict(sparse.csr_array(other) if sparse.issparse(X) else other)

    better, shuffled = predicted(mended[rows]), predicted(np.random.default_rng(0).permutation(mended[rows]))
    spread = better.std(axis=0) + 1e-12
    change, weight = (
        (np.abs(one - better).mean(axis=0) / spread).max() for one in (predict(X[rows]), shuffled)
    )
    return bool(change > _UPSETS or min(change, weight) > _MATTERS)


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
