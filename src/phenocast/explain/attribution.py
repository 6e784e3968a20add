"""Contributions of a form's inputs to its score, put together from those of its parts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import exprel, log_softmax

from phenocast._util.arrays import Array, Matrix, dense, has_values
from phenocast.explain.sampling import SampledShapley
from phenocast.explain.tree_shap import TreeShap
from phenocast.forms.base import Form
from phenocast.forms.blocks import WherePresent
from phenocast.forms.compose import Beside, Chain, Sum, chain
from phenocast.forms.image import Convolutional
from phenocast.forms.linear import Linear, Link
from phenocast.forms.outcomes import Incidence, Quantity
from phenocast.forms.trees import Trees

Scale = str  # "probability", "log-odds", or that of a `Quantity` or an `Incidence`
Method = Literal["trees", "linear", "sampled", "gradients"]
Contributions = tuple[Array, Array]  # rows x columns x outputs, and the base value as rows x outputs

_SECONDS_PER_CELL = 6e-8  # to prepare, credit and summarise one feature of one row
_SECONDS_PER_TREE_STEP = 7e-10


@dataclass(frozen=True)
class Attribution:
    """`base + values.sum(axis=1)` is each row's score before any trailing link or calibration."""

    columns: Array  # the inputs that the model reads; all others contribute nothing
    values: Array  # rows x columns x outputs, with one output for two classes
    base: Array  # rows x outputs
    exact: bool  # False if any part was estimated


@dataclass(frozen=True)
class Explainer:
    """A form made ready to explain."""

    columns: Array
    contributions: Callable[[Matrix, Matrix], Contributions]  # of rows, given background rows
    methods: frozenset[Method]
    seconds_per_row: float  # an estimate from the form's size, so the same on every machine
    gain: Array  # per column, its share of the trees' gain; zeros without trees

    @property
    def exact(self) -> bool:
        """Exact methods need no background rows."""
        return self.methods <= {"trees", "linear"}


def attribute(form: Form, X: Matrix, background: Matrix, seed: int | None = 0) -> Attribution:
    """Share out each row's score among the form's inputs.

    `background` rows stand for "feature unknown" in parts that are neither trees nor linear.
    """
    ready = explainer(raw_score(form)[0], X.shape[1], seed)
    return Attribution(ready.columns, *ready.contributions(X, background), ready.exact)


def raw_score(form: Form) -> tuple[Chain, Scale]:
    """A model without its trailing links and calibration, and the scale that it then scores on."""
    steps = chain(form).steps
    if isinstance(last := steps[-1], Incidence):  # of two causes, the event's score is the first
        first = steps[0].parts[:1] if len(last.centers) > 1 and isinstance(steps[0], Beside) else steps[:-1]
        return chain(*first), last.scale
    if isinstance(last, Quantity):
        return Chain(steps[:-1]), last.scale
    if isinstance(last, Beside):  # a probability with its log-odds
        steps = steps[:-1]
    end = len(steps)
    for position in range(len(steps) - 1, 0, -1):
        step = steps[position]
        if isinstance(step, Link):
            end = position
        elif not (isinstance(step, Linear) and step.weights.shape[0] == step.weights.shape[1]):
            break
    following = steps[end] if end < len(steps) else None
    is_log_odds = isinstance(following, Link) and following.function == "logistic"
    return Chain(steps[:end]), "log-odds" if is_log_odds else "probability"


def explainer(form: Form, n_inputs: int, seed: int | None) -> Explainer:
    """Split a form into column maps, one scoring form and what follows it, and explain each in turn."""
    steps = chain(form).steps
    shares, n_maps = sparse.eye_array(n_inputs, format="csr"), 0
    while n_maps < len(steps) - 1 and (step_shares := steps[n_maps].sources(shares.shape[0])) is not None:
        shares, n_maps = step_shares @ shares, n_maps + 1
    scorer, *following = steps[n_maps:]
    width = shares.shape[0]
    # Carrying contributions through a wide linear map, such as principal components, would multiply them.
    is_narrow = not isinstance(scorer, Linear) or not following or isinstance(following[0], Link)
    if (
        is_narrow
        and isinstance(scorer, Trees | Linear | Sum | WherePresent)
        and all(isinstance(s, Link | Linear) for s in following)
    ):
        ready = _of_scorer(scorer, width, seed)
        for step in following:
            ready = _carried_through(step, ready)
    else:
        sampled = SampledShapley(Chain(steps[n_maps:]), width, seed)
        seconds = sampled.seconds_per_row
        ready = Explainer(np.arange(width), sampled.values, frozenset(["sampled"]), seconds, np.zeros(width))
        if isinstance(scorer, Convolutional) and not following:  # a walk over pixels would take minutes
            gradients = scorer.integrated_gradients
            ready = Explainer(ready.columns, gradients, frozenset(["gradients"]), seconds / 4, ready.gain)
    return _pulled_back(Chain(steps[:n_maps]), shares, ready)


def _of_scorer(form: Trees | Linear | Sum | WherePresent, n_inputs: int, seed: int | None) -> Explainer:
    if isinstance(form, WherePresent):
        return _where_present(form, explainer(form.form, n_inputs, seed))
    if isinstance(form, Trees):
        return _of_trees(form, n_inputs)
    return _of_linear(form) if isinstance(form, Linear) else _of_sum(form, n_inputs, seed)


def _where_present(form: WherePresent, inner: Explainer) -> Explainer:
    def contributions(X: Matrix, background: Matrix) -> Contributions:
        present = has_values(X)
        values = np.zeros((X.shape[0], len(inner.columns), len(form.neutral)))
        base = np.tile(form.neutral, (X.shape[0], 1))
        if present.any():
            values[present], base[present] = inner.contributions(X[present], background)
        return values, base

    return replace(inner, contributions=contributions)


def _of_trees(trees: Trees, n_inputs: int) -> Explainer:
    shap = TreeShap(trees, n_inputs)
    gain = trees.total_gain(n_inputs)[shap.columns]

    def contributions(X: Matrix, _background: Matrix) -> Contributions:
        return shap.values(X), np.tile(shap.base, (X.shape[0], 1))

    seconds = _SECONDS_PER_TREE_STEP * shap.steps_per_row
    return Explainer(shap.columns, contributions, frozenset(["trees"]), seconds, gain / (gain.sum() or 1))


def _of_linear(linear: Linear) -> Explainer:
    columns = np.flatnonzero(linear.weights.any(axis=1))

    def contributions(X: Matrix, _background: Matrix) -> Contributions:
        departures = dense(X[:, columns]) - linear.center[columns]
        base = linear.apply(linear.center[None])
        return departures[:, :, None] * linear.weights[columns], np.tile(base, (X.shape[0], 1))

    return Explainer(columns, contributions, frozenset(["linear"]), 0.0, np.zeros(len(columns)))


def _of_sum(form: Sum, n_inputs: int, seed: int | None) -> Explainer:
    weighted = zip(form.weights, form.members, strict=True)
    members = [(weight, explainer(member, n_inputs, seed)) for weight, member in weighted if weight]
    columns = np.unique(np.concatenate([np.empty(0, np.intp), *(member.columns for _, member in members)]))
    gain = np.zeros(n_inputs)
    for weight, member in members:
        gain[member.columns] += abs(weight) * member.gain

    def contributions(X: Matrix, background: Matrix) -> Contributions:
        parts = [member.contributions(X, background) for _, member in members]
        n_outputs = parts[0][1].shape[1] if parts else len(form.offset)
        values = np.zeros((X.shape[0], len(columns), n_outputs))
        base = np.zeros((X.shape[0], n_outputs)) + form.offset
        for (weight, member), (member_values, member_base) in zip(members, parts, strict=True):
            values[:, np.searchsorted(columns, member.columns)] += weight * member_values
            base += weight * member_base
        return values, base

    methods = frozenset(method for _, member in members for method in member.methods)
    seconds = sum(member.seconds_per_row for _, member in members)
    return Explainer(columns, contributions, methods, seconds, gain[columns] / (gain.sum() or 1))


def _pulled_back(maps: Chain, shares: sparse.csr_array, inner: Explainer) -> Explainer:
    """Hand the credit for each prepared column to the inputs that it was made from."""
    shares = shares[inner.columns]
    columns = np.unique(shares.indices).astype(np.intp)
    to_inputs = shares[:, columns].T.tocsr()

    def contributions(X: Matrix, background: Matrix) -> Contributions:
        prepared = None if inner.exact else maps.apply(background)
        values, base = inner.contributions(maps.apply(X), prepared)
        by_output = [to_inputs @ values[:, :, output].T for output in range(values.shape[2])]
        return np.array(by_output).T, base

    seconds = inner.seconds_per_row + _SECONDS_PER_CELL * len(columns)
    return Explainer(columns, contributions, inner.methods, seconds, to_inputs @ inner.gain)


def _carried_through(step: Form, inner: Explainer) -> Explainer:
    """Contributions to a link's or linear map's output that still add up, by the slope of the secant."""

    def contributions(X: Matrix, background: Matrix) -> Contributions:
        values, base = inner.contributions(X, background)
        if isinstance(step, Linear):
            return values @ step.weights, step.apply(base)
        score = base + values.sum(axis=1)
        if step.function == "logistic" and base.shape[1] > 1:  # type: ignore[attr-defined]
            return _through_softmax(values, base, score), step.apply(base)
        score = np.where(np.abs(score - base) < 1e-8, base + 1e-8, score)
        slope = (step.apply(score) - step.apply(base)) / (score - base)
        return values * slope[:, None, :], step.apply(base)

    return replace(inner, contributions=contributions)


def _through_softmax(values: Array, base: Array, score: Array) -> Array:
    """Secants of exp and log are logarithmic means, and softmax is made of those two."""

    def log_mean(a: Array, b: Array) -> Array:
        return np.exp(np.maximum(a, b)) * exprel(-np.abs(a - b))

    log_before, log_after = log_softmax(base, axis=1), log_softmax(score, axis=1)
    slopes = log_mean(log_before, log_after)
    # With these weights, the mean change of the scores is the change of their log-sum-exp.
    common = np.einsum("rco,ro->rc", values, slopes / slopes.sum(axis=1, keepdims=True))
    return (values - common[:, :, None]) * slopes[:, None, :]
