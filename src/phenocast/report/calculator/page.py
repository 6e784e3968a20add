"""The calculator's page: its words, and its tables as JSON."""

from typing import Any

import numpy as np

from phenocast._util.errors import InputError
from phenocast.data.outcome import horizon_text
from phenocast.explain.equation import equation_of
from phenocast.io.model_file import SavedModel
from phenocast.report.calculator.points import points_score, shown_value
from phenocast.report.calculator.tables import Input, Tables, Wording
from phenocast.report.layout import asset, script_hash, template
from phenocast.stats.intervals import Interval
from phenocast.stats.scoring import scoring_of

_MOST_INPUTS = 60
_METRICS = ("auroc", "calibration_slope", "observed_expected", "mae", "coverage")


def calculator_page(
    saved: SavedModel, wording: dict[str, Wording], title: str = "", population: str = ""
) -> str:
    outcome, is_risk = saved.outcome, saved.outcome.kind != "continuous"
    tables = _tables(saved, wording)
    what = _predicted(saved)
    outputs = {
        "binary": [f"Risk of {what}"],
        "time": [f"Risk of {what} by {outcome.duration} = {horizon_text(time)}" for time in outcome.horizons],
        "continuous": [f"Predicted {what}", "90% interval from", "to"],
    }[outcome.kind]
    short = [f"By {horizon_text(time)}" for time in outcome.horizons] or ["Risk"]
    short = short if is_risk else ["Predicted", "From", "To"]
    data = {
        "inputs": [_as_json(each) for each in tables.inputs],
        "start": tables.start.tolist(),
        "axes": [axis.tolist() for axis in tables.axes],
        "predictions": (tables.predictions.round(6) if is_risk else tables.predictions).tolist(),
        "isRisk": is_risk,
    }
    script = asset("calculator.js")
    return template("calculator.html").render(
        title=title or outputs[0],
        population=population,
        saved=saved,
        inputs=tables.inputs,
        outputs=outputs,
        short=short,
        is_risk=is_risk,
        data=data,
        points=points_score(tables),
        performance=_performance(saved),
        alarms=[one.message for one in saved.findings if one.severity == "leak" or one.code == "no-signal"],
        cautions=[
            one.message for one in saved.findings if one.severity == "warning" and one.code != "no-signal"
        ],
        value=shown_value,
        result=_risk_text if is_risk else lambda number: shown_value(number, False, 3),
        style=asset("calculator.css"),
        script=script,
        script_hash=script_hash(script),
    )


def _tables(saved: SavedModel, wording: dict[str, Wording]) -> Tables:
    equation = equation_of(saved.form, len(saved.schema.names))
    reasons = {
        "it reads a table of taxa or measurements, which nobody can type in": saved.schema.blocks,
        f"its recipe, {saved.recipe}, does not add up one effect for each predictor": equation is None,
        "it predicts more than two classes": saved.outcome.kind == "multiclass",
    }
    if (reason := next((text for text, applies in reasons.items() if applies), None)) or equation is None:
        raise InputError(
            f"This model cannot become a calculator: {reason}. Train on a clinical table with --recipe "
            "regression (or signature, lasso or ridge)."
        )
    if not 0 < (n_inputs := len({term.column for term in equation.terms})) <= _MOST_INPUTS:
        raise InputError(
            f"A calculator takes 1 to {_MOST_INPUTS} predictors, and this model uses {n_inputs:,}. Train "
            "--recipe regression on some that you choose with --features."
        )
    return Tables.of(saved, equation, slice(saved.outcome.kind == "time", None), wording)


def _predicted(saved: SavedModel) -> str:
    values = saved.outcome.values
    return f"{saved.target} = {' or '.join(values[1])}" if len(values) > 1 else saved.target


def _as_json(each: Input) -> dict[str, Any]:
    is_date = each.type == "date"
    return {
        "name": each.name,
        "label": each.label,
        "type": each.type,
        "values": each.values.tolist(),
        "adds": each.adds.tolist(),
        "unknown": None if each.unknown is None else each.unknown.tolist(),
        "usual": each.usual,
        "range": " to ".join(shown_value(value, is_date) for value in each.values[[0, -1]]),
    }


def _performance(saved: SavedModel) -> list[tuple[str, str, str]]:
    """Each metric's title, estimate and meaning. A file of format 1 holds only the primary one."""
    scoring = scoring_of(saved.outcome)
    known = saved.summary.get("metrics", {}) | {scoring.primary: saved.summary[scoring.primary]}
    return [
        (
            scoring.metrics[name].title,
            Interval(*np.array(list(known[name].values()), float)).text(),
            scoring.metrics[name].meaning,
        )
        for name in dict.fromkeys((scoring.primary, *_METRICS))
        if name in known
    ]


def _risk_text(risk: float) -> str:
    if not 0.001 <= risk <= 0.995:
        return "<0.1%" if risk < 0.5 else ">99%"
    return f"{risk:.1%}" if risk < 0.1 else f"{risk:.0%}"
