"""A linear model's whole equation, as tables that a reader can type in."""

from itertools import count

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.data.outcome import OutcomeSpec, horizon_text
from phenocast.data.schema import Schema
from phenocast.explain.equation import Equation, Term, equation_of, plain, plus
from phenocast.forms.base import Form
from phenocast.forms.compose import Beside
from phenocast.forms.linear import SQUEEZE, Linear, Link
from phenocast.forms.outcomes import Incidence, Quantity

type Lines = dict[str, str]  # each quantity's formula, in the order in which to work them out


def equation_exhibits(form: Form, schema: Schema, outcome: OutcomeSpec) -> list[Exhibit]:
    """Nothing unless the model is linear in functions of single features."""
    if (equation := equation_of(form, len(schema.names))) is None:
        return []
    names = score_names(equation, outcome)
    columns = [term.column for term in equation.terms]
    terms = pd.DataFrame(
        {
            "Term": ["1", *(_text(term, schema) for term in equation.terms)],
            "If missing": ["", *(t.gap.replace("{x}", schema.names[t.column]) for t in equation.terms)],
        }
    )
    for name, weights in zip(names, np.vstack([equation.intercept, equation.weights]).T, strict=True):
        terms["Coefficient" if len(names) == 1 else f"Coefficient in {name}"] = [plain(w) for w in weights]
    notes = {
        " [A] is 1 where A holds, else 0.": any(not term.formula for term in equation.terms),
        " A level with no term counts as 0.": any(term.level is not None for term in equation.terms),
        " A proportion is a feature's value over the sample's total of all features in its table.": any(
            "proportion" in term.formula for term in equation.terms
        ),
        " Dates count days from 1970-01-01.": any(
            (column := schema.column_at(j)) and column.type == "date" for j in columns
        ),
    }
    caption = (
        f"Multiply each term by its coefficient and add up, to get {' and '.join(names)}. The first row is "
        f"the intercept.{''.join(note for note, applies in notes.items() if applies)}"
    )
    lines = _lines(equation.tail.steps, names, outcome)
    return [
        Exhibit(
            "equation",
            "The equation",
            caption,
            terms.loc[:, (terms != "").any()],
            is_whole=True,
        ),
        Exhibit(
            "equation-steps",
            "From score to prediction",
            "Work these out in order. They end in what predict gives.",
            pd.DataFrame({"Quantity": list(lines), "Formula": list(lines.values())}),
            is_whole=True,
        ),
    ]


def score_names(equation: Equation, outcome: OutcomeSpec) -> list[str]:
    if (n_scores := len(equation.intercept)) == 1:
        return ["score"]
    return [f"score_{name}" for name in (outcome.classes if n_scores > 2 else ("event", "competing"))]


def _text(term: Term, schema: Schema) -> str:
    name, column = schema.names[term.column], schema.column_at(term.column)
    if term.formula:
        return term.formula.replace("{x}", name)
    if term.level is None:
        return f"[{name} is missing]"
    return f"[{name} = {column.levels[int(term.level)] if column and column.levels else plain(term.level)}]"


def _lines(steps: tuple[Form, ...], names: list[str], outcome: OutcomeSpec) -> Lines:
    lines: Lines = {}
    suffixes, rounds = [name.removeprefix("score") for name in names], count(1)
    last_link = max((i for i, step in enumerate(steps) if isinstance(step, Link)), default=-1)
    for position, step in enumerate(steps):
        match step:
            case Link(function="logistic"):
                stem = "probability" if position == last_link else f"p{next(rounds)}"
                total = " + ".join(f"exp({name})" for name in names)
                formulas = [f"exp({n}) / ({total})" if names[1:] else f"1 / (1 + exp(-{n}))" for n in names]
            case Link():
                stem = f"logit{next(rounds)}"
                formulas = [
                    f"ln({n} + {SQUEEZE})" + f" - ln(1 - {n} + {SQUEEZE})" * (not names[1:]) for n in names
                ]
            case Linear():
                stem = f"calibrated{next(rounds)}"
                formulas = [
                    " + ".join(f"{plain(w)} * {n}" for w, n in zip(weights, names, strict=True) if w)
                    + plus(b)
                    for weights, b in zip(step.weights.T, step.intercept, strict=True)
                ]
            case Incidence():
                return lines | _incidence(step, names, outcome.horizons)
            case Quantity():
                return lines | _quantity(step, names[0])
            case Beside():  # a model of two classes that stands for a time to event; its probability is known
                continue
        names = [stem + suffix for suffix in suffixes]
        lines |= dict(zip(names, formulas, strict=True))
    return lines


def _times(factor: float) -> str:
    return "" if factor == 1 else f"{plain(factor)} * "


def _incidence(form: Incidence, names: list[str], horizons: tuple[float, ...]) -> Lines:
    centred = [
        f"({name}{plus(-at)})" if abs(at) > 1e-12 else name
        for name, at in zip(names, form.centers, strict=True)
    ]

    def hazard(baseline: float, slope: float, cause: int) -> str:
        relative = f" * exp({_times(slope)}{centred[min(cause, len(names) - 1)]})"
        return plain(baseline) + relative * bool(slope)

    lines = {"risk": _times(form.slope) + centred[0]}
    columns = ["probability", *(f"probability_{horizon_text(horizon)}" for horizon in horizons[1:])]
    if form.hazards.shape[1] == 1:
        for column, end in zip(columns, form.ends, strict=True):
            slopes, hazards = form.slopes[: end + 1, 0], form.hazards[: end + 1, 0]
            parts = [hazard(hazards[slopes == slope].sum(), slope, 0) for slope in dict.fromkeys(slopes)]
            lines[column] = f"1 - exp(-{' - '.join(parts)})"
        return lines
    # Time runs in steps. In each: the event's hazard, both causes' hazard, and who has had the event so far.
    before: list[str] = []
    so_far = {-1: "0"}
    for step, (slopes, hazards) in enumerate(zip(form.slopes, form.hazards, strict=True)):
        so_far[step], n = so_far[step - 1], step + 1
        if hazards.any():
            lines[f"event{n}"] = hazard(hazards[0], slopes[0], 0)
            lines[f"either{n}"] = f"event{n} + {hazard(hazards[1], slopes[1], 1)}"
            free = f"exp(-{' - '.join(before)}) * " if before else ""
            gained = f"{free}(1 - exp(-either{n})) * event{n} / either{n}"
            lines[f"incidence{n}"] = f"{so_far[step]} + {gained}" if before else gained
            before, so_far[step] = [*before, f"either{n}"], f"incidence{n}"
    return lines | {column: so_far[end] for column, end in zip(columns, form.ends, strict=True)}


def _quantity(form: Quantity, score: str) -> Lines:
    def unscaled(value: str, factor: float = 1) -> str:
        if form.power == 1:
            return value
        back = f"max({value}, 0)^{plain(1 / form.power)}" if form.power else f"exp({value})"
        return f"max({_times(factor)}{back}{plus(-form.shift)}, 0)"

    middle = _times(form.slope) + score + plus(form.level - form.slope * form.center)
    place = f"max(-2.5, min(({score}{plus(-form.center)}) / {plain(form.spread)}, 2.5))"
    low, high = (unscaled(f"middle{plus(error) or ' + 0'} * width") for error in form.errors)
    return {
        "middle": middle if form.ceiling is None else f"min({middle}, {plain(form.ceiling)})",
        "prediction": unscaled("middle", form.factor),
        "width": f"exp({plain(form.widening)} * {place})",
        "low": f"min({low}, prediction)",
        "high": f"max({high}, prediction)",
    }
