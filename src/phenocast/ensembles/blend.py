"""A weighted sum of models as scores, such as log-odds, weighted by their held-out predictions."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field
from scipy import optimize
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix, per_class
from phenocast._util.parameters import Folds, NonNegative, parameters
from phenocast.base import Classifier, Wrapper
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


@parameters
class Blend(Wrapper):
    """Fit every member, then add up their scores with the non-negative weights that minimise held-out loss.

    A classifier without a logistic link, such as a forest, enters by its probabilities, so the blend stays
    a plain sum and its explanations exact.

    Parameters
    ----------
    members
        Models of one kind of outcome.
    evenness
        The pull towards equal shares. It matters only for small tables, where free weights follow noise.
    n_folds
        Refits for a member that has no `held_out_` of its own.
    """

    members: Annotated[Sequence[Any], Field(min_length=1)]
    evenness: NonNegative = 30.0
    n_folds: Folds = 5
    random_state: int | None = None

    def _wrapped(self) -> Any:
        return self.members[0] if self.members else Classifier()

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, **given: Array | None) -> Self:
        X, y = self._training_data(X, y)
        rows = self._row_data(X, groups=groups, **given)
        self.members_ = [rows.fit(clone(member), X, y) for member in self.members]
        loss, members = Loss.of(y), []
        for fitted in self.members_:
            held_out = getattr(fitted, "held_out_", None)
            if held_out is None:
                held_out = cross_fitted(fitted, X, y, self.n_folds, self.random_state, rows)
            members.append(as_score(fitted.export(), held_out, loss))
        scores = np.stack([member.held_out for member in members], axis=-1)
        self.weights_, offset = _stacked(scores, loss, self.evenness)
        self.held_out_ = loss.link.apply(scores @ self.weights_ + offset)
        kept = [(weight, member) for weight, member in zip(self.weights_, members, strict=True) if weight]
        blend = Sum(
            tuple(member.form for _, member in kept),
            np.array([weight * member.slope for weight, member in kept]),
            offset + sum(weight * member.shift for weight, member in kept),
        )
        self.form_ = chain(blend, loss.link)
        return self


def as_score(form: Form, held_out: Array, loss: Loss) -> _Member:
    if not isinstance(loss.link, Link):  # predictions are scores already
        return _Member(form, 1.0, np.zeros(held_out.shape[1]), held_out)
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
        blended = centred @ weights + prior + loss.unit * offset
        errors = loss.gradient(blended)
        uneven, excess = weights - weights.mean(), weights.sum() - 1
        penalty = evenness * uneven @ uneven + 4 * excess**2 + 4 * offset @ offset
        weight_slopes = np.tensordot(errors, centred, 2) + evenness * uneven + 4 * excess
        slopes = np.concatenate([weight_slopes, loss.unit * errors.sum(axis=0) + 4 * offset])
        return loss.value(blended) + penalty / 2, slopes

    start = np.concatenate([np.full(n_members, 1 / n_members), np.zeros(n_outputs)])
    bounds = [(0, None)] * n_members + [(None, None)] * n_outputs
    found = optimize.minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = np.where(found[:n_members] < _NEGLIGIBLE, 0, found[:n_members])
    if not weights.any():  # no signal: keep a ranking, but one that says almost nothing
        weights = np.full(n_members, _NEGLIGIBLE)
    return weights, loss.unit * found[n_members:] + prior * (1 - weights.sum())
