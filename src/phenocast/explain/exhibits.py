"""Figures and tables of what drives a model's held-out predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.exhibits import Exhibit
from phenocast.data.schema import FEWEST_TO_NAME, Schema
from phenocast.explain.binning import binned
from phenocast.explain.features import feature_labels, value_text
from phenocast.explain.folds import FoldExplanation
from phenocast.explain.importance import importance_table, n_leading, term_table

_N_BARS, _N_SWARMS, _N_PANELS, _N_TERMS = 20, 12, 6, 40
_MOST_POINTS = 400  # per feature
_CLEAR_DIRECTION = 0.25
_BINNED = f"A point of a measured value is the mean of {FEWEST_TO_NAME} or more subjects with like values."
_METHODS = {
    "gradients": "integrated gradients",
    "linear": "exact linear contributions",
    "sampled": "Shapley values estimated by sampling",
    "trees": "exact TreeSHAP",
}


def explanation_exhibits(
    folds: Sequence[FoldExplanation], schema: Schema, classes: Sequence[str], subjects: Sequence[Array] = ()
) -> list[Exhibit]:
    """The leading features, the summary plot, dependence plots and, for a linear model, its coefficients.

    `subjects` codes each fold's held-out rows. Without it, no two rows of a fold are one subject's.
    """
    table = importance_table(folds, schema, classes)
    top = table[table["size"] > 0].head(_N_BARS).copy()
    if top.empty:
        return []
    top["label"] = feature_labels(schema, top.index.to_numpy())
    if len(classes) > 2:
        top["label"] += " → " + top["class"]
    top["output"] = [list(classes).index(name) for name in top["class"]] if len(classes) > 2 else 0
    target = "a higher value" if folds[0].scale.endswith("outcome") else "the event"
    if classes:
        target = classes[1] if len(classes) == 2 else "the class after the arrow"
    axis = f"Contribution ({folds[0].scale})"
    method = _method_sentence(folds)
    points = _points(folds, subjects or [np.arange(fold.n_held_out) for fold in folds], top, schema, axis)
    return [
        _bars(top, schema, target, folds[0].scale, method),
        _summary(points, top, schema, axis, target, method),
        *_dependence(points, top, schema, axis, target, method),
        *_coefficients(folds, table, schema, classes),
    ]


def _method_sentence(folds: Sequence[FoldExplanation]) -> str:
    methods = " and ".join(
        _METHODS[name] for name in sorted({name for fold in folds for name in fold.methods})
    )
    explained, held_out = sum(len(fold.values) for fold in folds), sum(fold.n_held_out for fold in folds)
    rows = f"all {held_out:,}" if explained == held_out else f"a random {explained:,} of the {held_out:,}"
    return (
        f"Method: {methods}, on the {folds[0].scale} scale before calibration, for {rows} held-out "
        f"predictions in {len(folds)} fold{'s' * (len(folds) > 1)}."
    )


def _points(
    folds: Sequence[FoldExplanation], subjects: Sequence[Array], top: pd.DataFrame, schema: Schema, axis: str
) -> dict[int, pd.DataFrame]:
    """Each feature's values and contributions, and how many subjects each point stands for.

    All but taxa are binned. Those are sorted, so that no row can be followed across features.
    """
    points = {}
    for column, output in top["output"].items():
        triples = [
            np.column_stack([fold.values[:, place], fold.contributions[:, place, output], whose[fold.rows]])
            for fold, whose in zip(folds, subjects, strict=True)
            for place in np.flatnonzero(fold.plotted == column)
        ]
        frame = pd.DataFrame(np.vstack([np.empty((0, 3)), *triples]), columns=["value", axis, "subject"])
        if (kind := _type(schema, column)) != "taxon":
            points[column] = binned(frame, are_codes=kind == "category")
            continue
        frame = frame.sort_values(["value", axis]).assign(subject=1)
        points[column] = frame.iloc[np.linspace(0, len(frame) - 1, min(len(frame), _MOST_POINTS)).astype(int)]
    return points


def _bars(top: pd.DataFrame, schema: Schema, target: str, scale: str, method: str) -> Exhibit:
    size = f"Mean absolute contribution ({scale})"
    effect = np.select(
        [top["direction"] > _CLEAR_DIRECTION, top["direction"] < -_CLEAR_DIRECTION],
        [f"Higher points to {target}", f"Lower points to {target}"],
        "No single direction",
    )
    table = pd.DataFrame(
        {"Feature": top["label"], size: top["size"], "Direction": effect, "Stability": top["stability"]}
    )
    steady = int((top["stability"] >= 0.8).sum())
    caption = (
        f"How far each feature moves a prediction, on average. {steady} of these {len(top)} ranked among the "
        f"first {n_leading(schema)} in at least 80% of folds. They show what the model uses, not what causes "
        f"the outcome, and correlated features share their credit. {method}"
    )
    table = table.reset_index(drop=True)
    return Exhibit("top-features", "Top features", caption, table, "bar", size, "Feature", "Direction")


def _summary(
    points: dict[int, pd.DataFrame], top: pd.DataFrame, schema: Schema, axis: str, target: str, method: str
) -> Exhibit:
    hue = "Value (low to high)"
    frames = []
    for column, label in top["label"].head(_N_SWARMS).items():
        ranks = points[column]["value"].rank(method="min")
        shades = np.nan if _type(schema, column) == "category" else (ranks - 1) / max(ranks.max() - 1, 1)
        frames.append(pd.DataFrame({"Feature": label, axis: points[column][axis], hue: shades}))
    one_each = f"Each point is one held-out prediction, up to {_MOST_POINTS} a feature."
    are_taxa = {kind == "composition" for kind in schema.kinds.values()}
    marks = [one_each] * (True in are_taxa) + [_BINNED] * (False in are_taxa)
    caption = (
        f"{' '.join(marks)} Right of zero, the feature pushed a prediction towards {target}. Colour is the "
        f"rank of the feature's value, which categories and missing values lack. {method}"
    )
    table = pd.concat(frames, ignore_index=True)
    title = "Contributions, sample by sample" if one_each in marks else "Contributions, value by value"
    return Exhibit("contributions", title, caption, table, "scatter", axis, "Feature", hue, reference=0.0)


def _dependence(
    points: dict[int, pd.DataFrame], top: pd.DataFrame, schema: Schema, axis: str, target: str, method: str
) -> list[Exhibit]:
    """Panels for the leading taxa, numbers and categories."""
    abundance, number, mean = "Abundance (log10 of percent)", "Value", f"Mean {axis.lower()}"
    taxa, numbers, levels = [], [], []
    for column, label in top["label"].items():
        kind, frame = _type(schema, column), points[column]
        if kind == "category":
            names = [f"{label}: {value_text(schema, column, value)}" for value in frame["value"]]
            means = frame.set_axis(names).nlargest(6, "subject")[axis].sort_values(ascending=False)
            levels.append(pd.DataFrame({"Level": means.index, mean: means.to_numpy()}))
            continue
        values, contributions = frame[["value", axis]].dropna().to_numpy().T
        if kind == "taxon" and (present := values > 0).any():
            logs = np.log10(100 * np.where(present, values, values[present].min() / 10))
            seen = np.where(present, "Present", "Absent")
            taxa.append(pd.DataFrame({"Feature": label, abundance: logs, axis: contributions, "Taxon": seen}))
        elif kind != "taxon" and len(values):
            values = (1970 + values / 365.25).round(2) if kind == "date" else values
            numbers.append(pd.DataFrame({"Feature": label, number: values, axis: contributions}))

    def panels(name: str, title: str, frames: list[pd.DataFrame], x: str, hue: str, note: str) -> Exhibit:
        caption = f"Above zero, the value pushed the prediction towards {target}. {note} {method}"
        table = pd.concat(frames[:_N_PANELS], ignore_index=True)
        return Exhibit(name, title, caption, table, "scatter", x, axis, hue, panel="Feature", reference=0.0)

    exhibits = []
    if taxa:
        note = "Samples without the taxon are drawn one unit left of the rest."
        exhibits.append(panels("dependence-taxa", "Dependence on abundance", taxa, abundance, "Taxon", note))
    if numbers:
        note = f"{_BINNED} Missing values are not drawn."
        exhibits.append(panels("dependence", "Dependence on clinical values", numbers, number, "", note))
    if levels:
        caption = (
            f"The commonest levels. Right of zero, a level pushed predictions towards {target}. {method}"
        )
        table = pd.concat(levels[:_N_PANELS], ignore_index=True)
        title = "Dependence on categories"
        exhibits.append(
            Exhibit("dependence-levels", title, caption, table, "bar", mean, "Level", reference=0.0)
        )
    return exhibits


def _coefficients(
    folds: Sequence[FoldExplanation], importance: pd.DataFrame, schema: Schema, classes: Sequence[str]
) -> list[Exhibit]:
    output = np.zeros(len(schema.names), dtype=np.intp)
    if len(classes) > 2:
        output[importance.index] = pd.Index(classes).get_indexer(importance["class"]).clip(0)
    if (terms := term_table(folds, schema, output)) is None:
        return []
    terms = terms[terms["coefficient"] != 0].join(importance["size"], on="column", how="inner")
    terms = terms.sort_values("size", ascending=False, kind="stable").head(_N_TERMS).reset_index(drop=True)
    columns = terms["column"].unique()
    terms["Feature"] = terms["column"].map(dict(zip(columns, feature_labels(schema, columns), strict=True)))
    terms["Feature"] += (": " + terms["level"].astype("str")).fillna("")
    if len(classes) > 2:
        terms["Class"] = np.array(classes)[output[terms["column"]]]
    names = {
        "coefficient": "Coefficient",
        "lowest": "Lowest",
        "highest": "Highest",
        "odds_ratio": "Odds ratio",
        "hazard_ratio": "Hazard ratio",
    }
    table = terms.rename(columns=names).filter(["Feature", "Class", *names.values()])
    caption = (
        "Coefficients before calibration, as the mean and range over folds: per unit of a clinical value, "
        "for having a level, and for a taxon per unit of the model's scale (usually the natural log of its "
        "proportion). They are penalised, so they lean towards no effect, and the range is not a confidence "
        "interval."
    )
    return [Exhibit("coefficients", "Coefficients", caption, table)]


def _type(schema: Schema, position: int) -> str:
    if column := schema.column_at(position):
        return column.type
    return "taxon" if schema.kinds[schema.owners[position]] == "composition" else "number"
