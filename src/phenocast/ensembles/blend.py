"""A weighted sum of models on the log-odds scale, weighted by their held-out predictions."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import optimize
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix, per_class
from phenocast.base import Classifier, fit_routed
from phenocast.forms.base import Form
from phenocast.forms.compose import Chain, Sum, chain
from phenocast.forms.linear import Link
from phenocast.pipeline import cross_fitted
from phenocast.stats.losses import LogLoss, Loss

_NEGLIGIBLE = 0.01  # a member with less weight than this is left out of the model


class _Member(NamedTuple):
    """A fitted model as a score: `slope` x its form's output + `shift` is roughly the log-odds."""

    form: Form
    slope: float
    shift: Array
    held_out: Array  # on that log-odds scale


class Blend(Classifier):
    """Fit every member, then add up their scores with non-negative weights.

    The weights minimise the log loss of the members' `held_out_` (made by `n_folds` refits for a member
    that has none). `evenness` pulls them towards equal shares, which matters only for small tables, where
    free weights would follow noise. A member without a logistic link, such as a forest, enters by its
    probabilities, so the blend stays a plain sum and its explanations exact.
    """

    def __init__(
        self,
        members: Sequence[Any],
        evenness: float = 30.0,
        n_folds: int = 5,
        random_state: int | None = None,
    ) -> None:
        self.members = members
        self.evenness = evenness
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, X: Matrix, y: Array, **rows: Array | None) -> Self:
        X, y = self._training_data(X, y)
        self.members_ = [fit_routed(clone(member), X, y, **rows) for member in self.members]
        loss, members = LogLoss.of(y), []
        for fitted in self.members_:
            held_out = getattr(fitted, "held_out_", None)
            if held_out is None:
                held_out = cross_fitted(fitted, X, y, self.n_folds, self.random_state, **rows)
            members.append(_as_score(fitted.export(), held_out, loss))
        scores = np.stack([member.held_out for member in members], axis=-1)
        self.weights_, offset = _stacked(scores, loss, self.evenness)
        self.held_out_ = Link().apply(scores @ self.weights_ + offset)
        kept = [(weight, member) for weight, member in zip(self.weights_, members, strict=True) if weight]
        blend = Sum(
            tuple(member.form for _, member in kept),
            np.array([weight * member.slope for weight, member in kept]),
            offset + sum(weight * member.shift for weight, member in kept),
        )
        self.form_ = chain(blend, Link())
        return self


def _as_score(form: Form, held_out: Array, loss: Loss) -> _Member:
    *front, last = form.steps if isinstance(form, Chain) else (form,)
    if isinstance(last, Link):
        scores = LogLoss.scores_of(per_class(held_out))
        return _Member(chain(*front), 1.0, np.zeros(held_out.shape[1]), scores)
    shares = loss.targets.mean(axis=0)
    slope = 1 / max(float((shares * (1 - shares)).mean()), 0.125)
    shift = loss.constant() - slope * shares
    return _Member(form, slope, shift, slope * held_out + shift)


def _stacked(scores: Array, loss: Loss, evenness: float) -> tuple[Array, Array]:
    """Weights and an offset per output, from scores of rows x outputs x members."""
    n_outputs, n_members = scores.shape[1:]
    prior = loss.constant()
    scored = ~np.isnan(scores).any(axis=(1, 2))
    centred, loss = scores[scored] - prior[:, None], loss.take(scored)

    def loss_and_slope(unknowns: Array) -> tuple[float, Array]:
        weights, offset = unknowns[:n_members], unknowns[n_members:]
        blended = centred @ weights + prior + offset
        errors = loss.gradient(blended)
        uneven, excess = weights - weights.mean(), weights.sum() - 1
        penalty = evenness * uneven @ uneven + 4 * excess**2 + 4 * offset @ offset
        weight_slopes = np.tensordot(errors, centred, 2) + evenness * uneven + 4 * excess
        slopes = np.concatenate([weight_slopes, errors.sum(axis=0) + 4 * offset])
        return loss.value(blended) + penalty / 2, slopes

    start = np.concatenate([np.full(n_members, 1 / n_members), np.zeros(n_outputs)])
    bounds = [(0, None)] * n_members + [(None, None)] * n_outputs
    found = optimize.minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = np.where(found[:n_members] < _NEGLIGIBLE, 0, found[:n_members])
    if not weights.any():  # no signal: keep a ranking, but one that says almost nothing
        weights = np.full(n_members, _NEGLIGIBLE)
    return weights, found[n_members:] + prior * (1 - weights.sum())
