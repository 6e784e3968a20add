"""Prespecified regression: every predictor, restricted cubic splines, and shrinkage."""

from typing import Any, Literal, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError
from phenocast._util.parameters import parameters
from phenocast.base import Classifier, Learner, Regressor, SurvivalEstimator
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear
from phenocast.models.equation_terms import Basis
from phenocast.stats.inference import Estimates, shrunk
from phenocast.stats.losses import Loss


@parameters
class _Equation(Learner):
    """What the three share.

    Parameters
    ----------
    categorical
        The columns that hold codes. The commonest level is the reference, and rare levels join it.
    n_knots
        For each number with ten values or more; 0 is a straight line. By default, as many as leave ten
        events for each term.
    shrinkage
        Predict with ridge coefficients. The curved parts get their own penalty, so they straighten first.

    Attributes
    ----------
    basis_
        The `terms`, `knots`, and `design(X)`. A gap is filled by the median, with a term of its own if ten
        subjects have one.
    coef_, intercept_, freedom_
        The coefficients that predict, one for each term, and the degrees of freedom that they use.
    estimates_
        The unshrunk intercept and coefficients, with their covariance by subject. A term that others
        determine has 0 for both. None if there are no more events than terms.
    """

    calibrated = True
    categorical: tuple[int, ...] = ()
    n_knots: Literal[0, 3, 4, 5] | None = None
    shrinkage: bool = True

    def fit(self, X: Matrix, y: Array, groups: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        if y.dtype.names:  # in order of time, the sums over risk sets read memory in turn
            order = np.argsort(y["time"], kind="stable")
            X, y, groups = X[order], y[order], None if groups is None else np.asarray(groups)[order]
        X, loss = np.asfortranarray(dense(X)), Loss.of(y)
        subject = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.n_events_ = min(len(np.unique(subject[rows])) for rows in self._informative(y))
        self.basis_ = Basis.of(X, self.categorical, subject, self.n_events_, self.n_knots)
        mixing, pieces = self.basis_.mixing, self.basis_.pieces.apply(X)
        usual = pieces.mean(axis=0)
        pieces -= usual
        design, center = pieces @ mixing, usual @ mixing
        covariance = design.T @ design / len(design)
        varying = np.diag(covariance) > (1e-10 * center) ** 2
        kept = _independent(covariance, varying)
        room = self.n_events_ > kept.sum()
        if not room and not self.shrinkage:
            raise InputError(
                f"{self.n_events_} sample(s) of the rarer outcome cannot fit {kept.sum()} unshrunk terms. "
                "Use shrinkage, or fewer predictors."
            )

        self.estimates_ = None
        if room:
            axes = self._axes(covariance, kept)
            self.estimates_ = Estimates.of(design @ axes, loss, subject).mapped(_uncentring(axes, center))
        if self.shrinkage:  # a penalty shares an effect among terms that say the same, so all stay
            axes = self._axes(covariance, varying)
            curved = np.array([term.kind == "spline" for term in self.basis_.terms], dtype=bool)
            values, self.freedom_ = shrunk(design @ axes, loss, subject, axes[curved].any(axis=0))
            values = _uncentring(axes, center) @ values
        elif self.estimates_:
            values, self.freedom_ = self.estimates_.values, float(kept.sum())
        self.intercept_, self.coef_ = float(values[0]), values[1:]
        score = Linear(mixing @ self.coef_[:, None], values[:1], usual)
        self.form_ = chain(self.basis_.pieces, score, loss.link)
        return self

    def _informative(self, y: Array) -> list[Array]:
        """The sets of rows of which the smallest limits how many terms can be fitted."""
        return [np.ones(len(y), dtype=bool)]

    def _axes(self, covariance: Array, kept: Array) -> Array:
        """Terms x columns of unit variance, in which a spline holds only what its straight line does not."""
        terms, axes = self.basis_.terms, np.diag(1 / np.sqrt(np.where(kept, np.diag(covariance), 1)))
        for column in self.basis_.knots:
            own = [i for i, t in enumerate(terms) if t.column == column and t.kind != "missing" and kept[i]]
            if own:
                block = covariance[np.ix_(own, own)]
                triangle = np.linalg.cholesky(block + 1e-12 * np.diag(np.diag(block)), upper=True)
                # Later columns are the finer bends. Left smaller, they are shrunk more.
                sizes = 1 / np.maximum(np.arange(len(own)), 1)
                axes[np.ix_(own, own)] = np.linalg.inv(triangle) * sizes
        return axes[:, kept]


def _independent(covariance: Array, varying: Array) -> Array:
    """The terms that earlier ones do not determine, as R chooses them."""
    kept, spread = varying.copy(), np.sqrt(np.where(varying, np.diag(covariance), np.inf))
    left = covariance / np.outer(spread, spread)
    for i in range(len(left)):
        kept[i] &= left[i, i] > 1e-10
        if kept[i]:
            left -= np.outer(left[i], left[i]) / left[i, i]
    return kept


def _uncentring(axes: Array, center: Array) -> Array:
    """From an intercept and slopes on the axes to those on the terms as they are."""
    return np.block([[np.ones((1, 1)), -center[None] @ axes], [np.zeros((len(axes), 1)), axes]])


class LogisticEquation(_Equation, Classifier):
    """Prespecified logistic regression of two classes, with restricted cubic splines and shrinkage."""

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _informative(self, y: Array) -> list[Array]:
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported; y has {len(self.classes_)} class(es)."
            )
        return [y == 0, y == 1]


class LinearEquation(_Equation, Regressor):
    """Prespecified linear regression, with restricted cubic splines and shrinkage."""


class CoxEquation(_Equation, SurvivalEstimator):
    """Prespecified Cox regression, with restricted cubic splines and shrinkage. The mean score is zero."""

    def _informative(self, y: Array) -> list[Array]:
        return [y["event"] == 1]
