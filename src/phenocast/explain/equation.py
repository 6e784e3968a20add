"""A model as an equation: scores that are sums of terms of one input each, and the steps that follow them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.forms.base import Form
from phenocast.forms.columns import Fill, Indicators, Scale, Take
from phenocast.forms.compose import Beside, Chain, Sum, chain
from phenocast.forms.composition import Close, Rescale
from phenocast.forms.cubes import Cubes
from phenocast.forms.linear import Linear, Link
from phenocast.forms.outcomes import Incidence, Quantity

_LAST = (Link, Incidence, Quantity)
_KNOWN = (*_LAST, Fill, Indicators, Scale, Take, Beside, Chain, Sum, Close, Rescale, Cubes, Linear)


class Term(NamedTuple):
    """A function of one input."""

    column: int
    formula: str = "{x}"  # empty for an indicator
    level: float | None = None  # of an indicator; None if it marks a gap
    gap: str = ""  # what happens to a missing value


type _Mixture = dict[Term | None, float]  # each term's weight; that of None is the constant


@dataclass(frozen=True, eq=False)
class Equation:
    terms: tuple[Term, ...]
    weights: Array  # terms x scores
    intercept: Array
    score: Chain  # from the model's inputs to the scores
    tail: Chain  # and from those to its predictions


class _NotASum(Exception):
    pass


def split(form: Form) -> tuple[Chain, Chain]:
    """A model up to its first link or last step, and from there on."""
    steps = chain(form).steps
    end = next((i for i, step in enumerate(steps) if isinstance(step, _LAST)), len(steps))
    return Chain(steps[:end]), Chain(steps[end:])


def is_linear(form: Form) -> bool:
    """Whether the model is made only of parts that an equation can hold."""
    return all(isinstance(part, _KNOWN) for part in form.walk())


def equation_of(form: Form, n_inputs: int) -> Equation | None:
    """None unless the model is linear in functions of single inputs."""
    if not is_linear(form):
        return None
    score, tail = split(form)
    try:
        scores = _traced(score, [{Term(column): 1.0} for column in range(n_inputs)])
    except _NotASum:
        return None
    used = dict.fromkeys(term for each in scores for term, weight in each.items() if term and weight)
    terms = tuple(sorted(used, key=lambda term: term.column))
    weights = np.array([[each.get(term, 0.0) for each in scores] for term in terms]).reshape(-1, len(scores))
    return Equation(terms, weights, np.array([each.get(None, 0.0) for each in scores]), score, tail)


def plain(number: float) -> str:
    """Enough digits to reproduce a prediction, also where the cubes of a spline cancel."""
    return f"{number:z.10g}"


def plus(number: float) -> str:
    return f" {'-' if number < 0 else '+'} {plain(abs(number))}" if number else ""


def _traced(form: Form, inputs: list[_Mixture]) -> list[_Mixture]:
    match form:
        case Chain():
            for step in form.steps:
                inputs = _traced(step, inputs)
            return inputs
        case Beside():
            return [output for part in form.parts for output in _traced(part, inputs)]
        case Take():
            return [inputs[column] for column in form.columns]
        case Scale():
            rows = zip(inputs, form.center, form.scale, strict=True)
            return [_sum([each], [1 / scale], -center / scale) for each, center, scale in rows]
        case Linear():
            return [_sum(inputs, *output) for output in zip(form.weights.T, form.intercept, strict=True)]
        case Sum():
            members = zip(*(_traced(member, inputs) for member in form.members), strict=True)
            return [_sum(each, form.weights, at) for each, at in zip(members, form.offset, strict=True)]
        case Fill():
            return [_filled(each, value) for each, value in zip(inputs, form.values, strict=True)]
        case Indicators():
            return [_indicator(inputs[j], level) for j, level in zip(form.columns, form.levels, strict=True)]
        case Cubes():
            pairs = zip(form.columns, form.knots, strict=True)
            return [_through(inputs[j], f"max({{x}}{plus(-knot)}, 0)^3") for j, knot in pairs]
        case Close():
            return [_through(each, "proportion({x})") for each in inputs]
        case Rescale(scale="log"):
            return [_through(each, f"ln({{x}}{plus(form.parameter)})") for each in inputs]
        case Rescale(scale="power"):
            return [_through(each, f"({{x}})^{plain(form.parameter)}") for each in inputs]
    raise _NotASum


def _sum(
    parts: tuple[_Mixture, ...] | list[_Mixture], weights: Array | list[float], constant: float
) -> _Mixture:
    total: _Mixture = defaultdict(float, {None: constant})
    for part, weight in zip(parts, weights, strict=True):
        for term, own in part.items() if weight else ():
            total[term] += weight * own
    return total


def _single(mixture: _Mixture) -> tuple[Term, float, float]:
    if len(terms := [term for term in mixture if term]) != 1:
        raise _NotASum
    return terms[0], mixture[terms[0]], mixture.get(None, 0.0)


def _filled(mixture: _Mixture, value: float) -> _Mixture:
    term, weight, constant = _single(mixture)
    if term.gap or not term.formula:
        return mixture
    what = "{x}" if term.formula == "{x}" else "the term"
    return {term._replace(gap=f"{what} = {plain((value - constant) / weight)}"): weight, None: constant}


def _through(mixture: _Mixture, function: str) -> _Mixture:
    term, weight, constant = _single(mixture)
    if not term.formula or term.gap.startswith("the term"):
        raise _NotASum
    inner = term.formula if weight == 1 else f"{plain(weight)} * {term.formula}"
    return {term._replace(formula=function.replace("{x}", inner + plus(constant))): 1.0}


def _indicator(mixture: _Mixture, level: float) -> _Mixture:
    term, weight, constant = _single(mixture)
    if (term, weight, constant) != (Term(term.column), 1, 0):
        raise _NotASum
    return {Term(term.column, "", None if np.isnan(level) else float(level)): 1.0}
