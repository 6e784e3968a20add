"""CDORPF's diagnostics of gaps: which go together, what they depend on, and how they were filled."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.data.exhibits import Exhibit
from phenocast.data.schema import Column
from phenocast.forms.base import Form
from phenocast.forms.columns import Indicators
from phenocast.recipes.base import Fitted
from phenocast.steps.blocks import ByBlock

_CORRELATED, _TESTED, _DRAWN = 25, 15, 6  # how many features each exhibit shows
_BINS = 20
_LEAST_SUBJECTS = 5  # on each side of a test
_LEAST_GAPS = 5  # two features that one row lacks would correlate perfectly


class _Imputed(NamedTuple):
    """The columns that the imputers saw, before and after."""

    names: Array
    before: Array
    after: Array


def missingness_exhibits(fitted: Fitted, steps: Sequence[Any]) -> Iterator[Exhibit]:
    """Nothing for a complete table. `steps` are the fitted ones that end in imputation."""
    table = _imputed(fitted, steps)
    n_gaps = np.isnan(table.before).sum(axis=0)
    partial = np.flatnonzero((n_gaps > 0) & (n_gaps < len(table.before)))
    most_missing = partial[np.argsort(-n_gaps[partial], kind="stable")]
    if (n_shown := min(int((n_gaps[partial] >= _LEAST_GAPS).sum()), _CORRELATED)) > 1:
        yield _correlations(table, most_missing, n_shown)
    if len(most_missing):
        if len(tests := missingness_tests(table.before, table.names, most_missing, fitted.cohort.groups)):
            yield _strongest(tests)
        yield _distributions(table, most_missing, bool(fitted.plan.schema.features))


def _imputed(fitted: Fitted, steps: Sequence[Any]) -> _Imputed:
    schema = fitted.plan.schema
    names = np.array(schema.names, dtype=object)
    if not isinstance(steps[0], ByBlock):
        return _block(steps, fitted.X, names, schema.columns)
    parts = [
        _block(
            steps[0].steps_[name], fitted.X[:, span], names[span], schema.columns * (span == schema.clinical)
        )
        for name, (span, _) in steps[0].blocks.items()
    ]
    return _Imputed(*map(np.hstack, zip(*parts, strict=True)))


def _block(steps: Sequence[Any], X: Matrix, names: Array, columns: Sequence[Column] = ()) -> _Imputed:
    for step in steps[:-1]:
        names = names[step.export().sources(len(names)).indices]  # each output has one source
        if levels := _levels(step.export(), columns):
            names[-len(levels) :] += levels  # indicators follow the numbers
        X = step.transform(X)
    return _Imputed(names, dense(X), steps[-1].transform(X))


def _levels(form: Form, columns: Sequence[Column]) -> list[str]:
    """What to add to the name of each indicator that a form makes."""
    return [
        ": missing" if np.isnan(code) else f": {columns[column].levels[int(code)]}"
        for part in form.walk()
        if isinstance(part, Indicators)
        for column, code in zip(part.columns, part.levels, strict=True)
    ]


def _correlations(table: _Imputed, most_missing: Array, n_shown: int) -> Exhibit:
    shown, gaps = most_missing[:n_shown], np.isnan(table.before)
    names = table.names[shown]
    cells = {"feature": np.repeat(names, len(names)), "other feature": np.tile(names, len(names))}
    correlations = np.corrcoef(gaps[:, shown].T).round(2) + 0.0  # adding zero turns -0.0 into 0.0
    return Exhibit(
        "missing-correlation",
        "Which values go missing together",
        f"{len(most_missing):,} features have gaps, in {gaps[:, most_missing].mean():.1%} of their cells. "
        f"This is the correlation of being missing among the {len(shown)} with most. Near zero, gaps fall "
        "independently; near one, the features are measured together.",
        pd.DataFrame(cells | {"correlation": correlations.ravel()}),
        "heatmap",
        x="feature",
        y="other feature",
        value="correlation",
    )


def missingness_tests(X: Array, names: Array, columns: Array, groups: Array) -> pd.DataFrame:
    """Compare every other column between subjects who lack one of `columns` and subjects who have it.

    Each subject contributes its first row, so that rows are independent. P-values are from Student's t-test,
    with the Benjamini-Hochberg adjustment. Columns that are mostly one value are too skewed to test.
    """
    X = X[np.unique(groups, return_index=True)[1]]
    seen = ~np.isnan(X)
    center = np.ma.median(np.ma.masked_invalid(X), axis=0).filled(0)
    values = np.where(seen, X - center, 0)
    varied = np.count_nonzero(values, axis=0) >= 0.25 * seen.sum(axis=0)
    columns = columns[:_CORRELATED]

    def summary(rows: Array) -> tuple[Array, Array, Array]:
        """Mean, standard deviation and count, for each of `columns` x every column."""
        weights = rows.T.astype(np.float64)
        count, total, squares = weights @ seen, weights @ values, weights @ values**2
        mean = total / np.maximum(count, 1)
        return mean + center, np.sqrt(np.maximum(squares - total * mean, 0) / np.maximum(count - 1, 1)), count

    lacking, having = summary(~seen[:, columns]), summary(seen[:, columns])
    testable = varied & (np.minimum(lacking[2], having[2]) >= _LEAST_SUBJECTS) & (lacking[1] + having[1] > 0)
    sides = [part[testable] for part in (*lacking, *having)]
    p = stats.ttest_ind_from_stats(*sides).pvalue
    missing, compared = np.nonzero(testable)
    labels = [f"{what} if {side}" for side in ("missing", "present") for what in ("mean", "SD", "subjects")]
    tests = pd.DataFrame(
        {"missing feature": names[columns[missing]], "compared feature": names[compared]}
        | dict(zip(labels, sides, strict=True))
        | {"p": p, "adjusted p": stats.false_discovery_control(p)}
    )
    return tests.astype({"subjects if missing": int, "subjects if present": int})


def _strongest(tests: pd.DataFrame) -> Exhibit:
    n_found = (tests["adjusted p"] < 0.05).sum()
    reading = (
        "So gaps depend on other features, which is what the regressions make use of."
        if n_found
        else "That is no evidence against values missing completely at random."
    )
    return Exhibit(
        "missing-tests",
        "Subjects with and without each value",
        f"The strongest of {len(tests):,} t-tests for the features with most gaps, on one sample a subject; "
        f"{n_found:,} pass a 5% false discovery rate. {reading} No test can tell whether a gap depends on "
        "the missing value itself.",
        tests.sort_values("p", kind="stable").groupby("missing feature").head(1).head(_TESTED),
    )


def _bin_edges(observed: Array) -> Array:
    """A bin for each step of a short scale, else equal bins that leave outliers out."""
    low, high = np.quantile(observed, [0.01, 0.99], method="nearest")
    if high - low < _BINS and not np.any(observed % 1):
        return np.arange(low - 0.5, high + 1)
    return np.histogram_bin_edges(observed, _BINS, (low, high))


def _distributions(table: _Imputed, most_missing: Array, has_taxa: bool) -> Exhibit:
    filled = table.after[:, most_missing]
    is_spike = stats.iqr(filled, axis=0) <= 0.25 * filled.std(axis=0)  # nearly all one value: little to see
    frames = []
    for j in most_missing[np.argsort(is_spike, kind="stable")][:_DRAWN]:
        observed = table.before[~np.isnan(table.before[:, j]), j]
        edges = _bin_edges(observed)
        for stage, values in (("before", observed), ("after", table.after[:, j])):
            shares = np.histogram(values, edges)[0] / len(values)
            curve = {"value": (edges[:-1] + edges[1:]) / 2, "share of samples": shares}
            frames.append(pd.DataFrame({"feature": table.names[j], "imputation": stage} | curve))
    return Exhibit(
        "missing-distributions",
        "Distributions before and after imputation",
        "Well-spread features with many gaps, between their 1st and 99th percentiles"
        f"{'; taxa are log proportions' * has_taxa}. An estimate is an expected value, so a feature with "
        "many gaps grows narrower.",
        pd.concat(frames, ignore_index=True),
        "line",
        x="value",
        y="share of samples",
        hue="imputation",
        panel="feature",
    )
