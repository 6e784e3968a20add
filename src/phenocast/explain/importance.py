"""Each feature's size, direction and stability over the folds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.schema import Schema
from phenocast.explain.coefficients import LOGGED, MISSING, NUMERIC
from phenocast.explain.features import levels_of, value_text
from phenocast.explain.folds import FoldExplanation

_RATIOS = {"log-odds": "odds_ratio", "log-hazard": "hazard_ratio"}


def n_leading(schema: Schema) -> int:
    """How many of a fold's largest features count as leading: a third of all, and at most 20."""
    return int(np.clip((len(schema.features) + len(schema.columns)) // 3, 1, 20))


def importance_table(
    folds: Sequence[FoldExplanation], schema: Schema, classes: Sequence[str] | None = None
) -> pd.DataFrame:
    """A row per feature, largest first, indexed by its position in the schema's matrix.

    | column | meaning |
    |---|---|
    | `lineage` | for taxa, the names from kingdom down, joined by ";" |
    | `size`, `size_sd` | the mean absolute contribution, and its standard deviation over folds |
    | `class` | with more than two classes, the one most affected, which the signed columns are about |
    | `direction` | from -1 to 1; positive if higher values raise the score; blank for categories |
    | `stability` | the share of folds in which the feature was among the leading ones |
    | `direction_stability` | of the folds that show a direction, the share that agree with `direction` |
    | `gain` | for trees, the share of all gain (for a forest, of the decrease in impurity) |
    | `level`, `coefficient`, `odds_ratio` or `hazard_ratio` | for a linear model; a category's strongest |
    """
    n_columns, n_outputs = len(schema.names), folds[0].size.shape[1]
    sizes, gain, times_leading = np.zeros((len(folds), n_columns)), np.zeros(n_columns), np.zeros(n_columns)
    by_output, pull, pull_weight, ups, downs = np.zeros((5, n_columns, n_outputs))
    for fold_sizes, fold in zip(sizes, folds, strict=True):
        fold_sizes[fold.columns] = fold.size.mean(axis=1)
        leading = fold.plotted[: n_leading(schema)]
        times_leading[leading] += fold_sizes[leading] > 0
        gain[fold.columns] += fold.gain / len(folds)
        by_output[fold.columns] += fold.size
        pull[fold.columns] += fold.size * np.nan_to_num(fold.direction)
        pull_weight[fold.columns] += fold.size * ~np.isnan(fold.direction)
        ups[fold.columns] += fold.direction > 0
        downs[fold.columns] += fold.direction < 0

    output = by_output.argmax(axis=1)
    chosen = np.arange(n_columns), output
    table = pd.DataFrame({"feature": schema.names, "size": sizes.mean(axis=0), "size_sd": sizes.std(axis=0)})
    if n_outputs > 1:
        table["class"] = np.where(  # type: ignore[call-overload]
            table["size"] > 0, np.array(classes or range(n_outputs), object)[output], None
        )
    with np.errstate(invalid="ignore"):
        table["direction"] = np.clip(pull[chosen] / pull_weight[chosen], -1, 1)
        table["stability"] = times_leading / len(folds)
        table["direction_stability"] = np.where(pull > 0, ups, downs)[chosen] / (ups + downs)[chosen]
    if gain.any():
        table["gain"] = gain
    if (terms := term_table(folds, schema, output)) is not None:
        table = table.join(_one_term_each(terms, schema))
    if any(schema.lineages):
        table["lineage"] = schema.lineages
    table = table[schema.is_users]
    return table.sort_values("size", ascending=False, kind="stable")


def term_table(folds: Sequence[FoldExplanation], schema: Schema, output: Array) -> pd.DataFrame | None:
    """A linear model's terms, with each coefficient's mean and range over the folds that had the term.

    `output` says for each column which output's coefficient is wanted.
    """
    frames = []
    for fold in folds:
        if fold.terms is None or fold.coefficients is None:
            return None
        columns = fold.terms[:, 0].astype(np.intp)
        weights = fold.coefficients[np.arange(len(columns)), output[columns]]
        frame = pd.DataFrame({"column": columns, "code": fold.terms[:, 1], "coefficient": weights})
        # A feature that enters on several scales has no one coefficient.
        frames.append(frame.drop_duplicates(["column", "code"], keep=False))
    by_term = pd.concat(frames).groupby(["column", "code"])["coefficient"]
    terms = by_term.agg(coefficient="mean", lowest="min", highest="max").reset_index()
    terms["level"] = [
        _level(schema, column, code) for column, code in zip(terms["column"], terms["code"], strict=True)
    ]
    if folds[0].scale in _RATIOS and folds[0].size.shape[1] == 1:
        with np.errstate(over="ignore"):
            terms[_RATIOS[folds[0].scale]] = np.exp(terms["coefficient"])
    return terms if len(terms) else None


def _level(schema: Schema, column: int, code: float) -> str | None:
    if code in (NUMERIC, LOGGED):
        return None if code == NUMERIC else "natural log"
    return value_text(schema, column, np.nan if code == MISSING else code)


def _one_term_each(terms: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    is_category = np.array([bool(levels_of(schema, column)) for column in terms["column"]])
    terms = terms[is_category == ~terms["code"].isin([NUMERIC, LOGGED])]
    strongest = terms.sort_values("coefficient", key=np.abs, ascending=False).drop_duplicates("column")
    wanted = ["level"] * bool(terms["level"].notna().any()) + ["coefficient", *_RATIOS.values()]
    return strongest.set_index("column").filter(wanted)
