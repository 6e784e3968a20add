"""The signature as a formula, and the table that turns its score into a probability."""

from typing import Any

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.data.schema import Schema
from phenocast.forms.columns import Fill, Indicators
from phenocast.forms.compose import Chain, chain
from phenocast.forms.composition import Rescale
from phenocast.forms.linear import Link
from phenocast.forms.outcomes import Incidence, Quantity
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Fitted

_TABLE_ROWS = 15


def terms(pipeline: Pipeline) -> pd.DataFrame:
    """Per term: its column of the schema's matrix, its weight, and its level or its value for a gap."""
    front = chain(*(step.export() for step in pipeline.steps_[:-1]))
    weights = pipeline.steps_[-1].coef_[0]
    sources = front.sources(pipeline.n_features_in_)
    assert sources is not None
    table = pd.DataFrame({"feature": sources.indices, "weight": weights, "level": np.nan, "gap": np.nan})
    for form in front.walk():  # clinical columns come last, and indicators last of those
        if isinstance(form, Indicators):
            table.loc[len(table) - len(form.levels) :, "level"] = form.levels
        elif isinstance(form, Fill):
            table.loc[len(table) - len(form.values) :, "gap"] = form.values
    return table[weights != 0]


def formula(fitted: Fitted) -> Exhibit:
    pipeline, schema = fitted.estimator, fitted.plan.schema
    chosen = terms(pipeline)
    logs = [form for form in pipeline.export().walk() if isinstance(form, Rescale)]
    pseudocount = logs[0].parameter if logs else 0.0
    folds = [details["features"] for details in fitted.fold_details]
    rows: list[dict[str, Any]] = [
        {
            "Feature": _name(schema, term.feature),
            "Value": _value(schema, term.feature, term.level, term.gap, pseudocount),
            "Weight": _plain(term.weight),
            "Folds that chose it": sum(term.feature in features for features in folds),
        }
        for term in chosen.itertuples()
    ]
    rows.sort(key=lambda row: -row["Folds that chose it"])
    constant = _plain(pipeline.steps_[-1].intercept_[0])
    rows.append(
        {"Feature": "(constant)", "Value": "1", "Weight": constant, "Folds that chose it": len(folds)}
    )
    table = pd.DataFrame(rows)
    proportion = " A proportion is the feature's count over the sample's total of all features." * bool(logs)
    return Exhibit(
        "signature-formula",
        "The signature",
        f"Multiply each value by its weight and add up: that is the score.{proportion} Of the {len(folds)} "
        "validation folds, each chose its own list; a feature that few chose could easily be replaced.",
        table,
    )


def risk_table(fitted: Fitted) -> Exhibit:
    assert fitted.form is not None
    score = Chain(tuple(step for step in fitted.estimator.export().steps if not isinstance(step, Link)))
    low, high = np.quantile(score.apply(fitted.X), [0.005, 0.995])
    is_number = fitted.plan.outcome.kind == "continuous"
    digits = 2 - int(np.floor(np.log10(high - low))) if is_number and high > low else 2
    scores = np.unique(np.round(np.linspace(low, high, _TABLE_ROWS), digits))[:, None]
    steps = chain(fitted.form).steps
    if isinstance(last := steps[-1], Quantity):
        title, meaning = "prediction", "The prediction and its 90% interval"
        names = ["Prediction", "Low", "High"]
        values = np.vectorize(lambda value: float(f"{value:.4g}"))(last.apply(scores))
    elif isinstance(last, Incidence):
        title, meaning = "risk", "The risk of the event by each horizon"
        meaning += ", with a typical risk of the competing event" * (len(last.centers) > 1)
        names = [f"Risk by {horizon:g}" for horizon in fitted.plan.outcome.horizons]
        both = np.column_stack([scores, np.tile(last.centers[1:], (len(scores), 1))])
        values = last.apply(both)[:, 1:].round(3)
    else:
        title, names = "probability", ["Probability"]
        meaning = f"The calibrated probability of {fitted.cohort.classes[1]} at this cohort's prevalence"
        values = Chain(steps[len(score.steps) :]).apply(scores).round(3)
    return Exhibit(
        "signature-risk",
        f"From score to {title}",
        f"{meaning}, over the range of the cohort's scores. Interpolate between rows.",
        pd.DataFrame(np.hstack([scores, values]), columns=["Score", *names]),
    )


def _name(schema: Schema, feature: int) -> str:
    """The user's own id, with the taxon if the id does not give it."""
    name = schema.names[feature]
    taxon = schema.lineages[feature].rstrip(";").rpartition(";")[2]
    return name if taxon.replace("_", " ").rpartition(" ")[2] in name else f"{name} ({taxon})"


def _value(schema: Schema, feature: int, level: float, gap: float, pseudocount: float) -> str:
    if not (column := schema.column_at(feature)):
        return f"ln(proportion + {_plain(pseudocount)})"
    if column.type == "category":
        return f"1 if {'missing' if np.isnan(level) else repr(column.levels[int(level)])}, else 0"
    return f"{'days since 1970-01-01' if column.type == 'date' else 'the value'}; {gap:.10g} if missing"


def _plain(number: float) -> str:
    return np.format_float_positional(number, trim="-")
