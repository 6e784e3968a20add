"""A regression's coefficients: by maximum likelihood with their covariance, and shrunk for prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, fdtrc, stdtrit

from phenocast._util.arrays import Array
from phenocast.stats.intervals import Interval
from phenocast.stats.losses import Loss, SquaredError
from phenocast.stats.newton import Newton

# Bounds on a penalty, as the prior's precision for the effect of one standard deviation.
_LEAST_PENALTY, _MOST_PENALTY = 0.16, 1e4
_ROUNDS = 25
_UNBOUNDED = 100.0  # a variance, of the effect of one standard deviation


@dataclass(frozen=True, eq=False)
class Estimates:
    """Coefficients after an intercept, which is 0 in a Cox model, and their covariance."""

    values: Array
    covariance: Array
    freedom: float = np.inf  # for Student's t; infinite gives Wald's intervals

    @classmethod
    def of(cls, Z: Array, loss: Loss, subject: Array) -> Self:
        """Unpenalised. Where a subject has several rows, the covariance is the sandwich over subjects."""
        fit = _Fit(Z, loss, subject, np.zeros(Z.shape[1]), None, 1e-11)
        freedom = np.inf
        if isinstance(loss, SquaredError):
            freedom = max(subject.max() if fit.clustered else len(Z) - Z.shape[1] - 1, 1)
        return cls(fit.values, fit.sandwich() if fit.clustered else fit.inverse * fit.noise, freedom)

    def mapped(self, matrix: Array) -> Self:
        """The estimates of these combinations of the coefficients, one in each row."""
        return type(self)(matrix @ self.values, matrix @ self.covariance @ matrix.T, self.freedom)

    @property
    def errors(self) -> Array:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    def intervals(self) -> list[Interval]:
        reach = stdtrit(self.freedom, 0.975) * self.errors
        return [Interval(v, v - r, v + r) for v, r in zip(self.values, reach, strict=True)]

    def p_value(self) -> float:
        """Wald's test that all are zero."""
        k, errors = len(self.values), self.errors
        if not k or not (errors > 0).all():
            return np.nan
        z = self.values / errors
        statistic = z @ np.linalg.pinv(self.covariance / np.outer(errors, errors), hermitian=True) @ z
        return float(
            chdtrc(k, statistic) if np.isinf(self.freedom) else fdtrc(k, self.freedom, statistic / k)
        )


def shrunk(Z: Array, loss: Loss, subject: Array, family: Array) -> tuple[Array, float]:
    """Ridge coefficients of standardised columns, and the degrees of freedom that they use.

    Each `family` of columns gets the penalty of greatest marginal likelihood, by Fellner and Schall's
    updates. Rows of one subject repeat evidence, so the likelihood is tempered by their design effect.
    """
    family = np.unique(family, return_inverse=True)[1]
    penalties, values = np.full(family.max(initial=0) + 1, 10.0), None
    for _ in range(_ROUNDS):
        fit = _Fit(Z, loss, subject, penalties[family], values, 1e-9)
        values, used = fit.values, fit.used()
        sizes = np.bincount(family, (values[1:] / loss.unit) ** 2, len(penalties))
        wanted = np.bincount(family, used, len(penalties)) / np.maximum(sizes, 1e-12)
        scale = fit.noise * fit.design_effect()
        wanted = np.clip(scale * wanted, _LEAST_PENALTY * max(scale, 1e-8), _MOST_PENALTY)
        if np.abs(np.log(wanted / penalties)).max() < 0.02:
            break
        penalties = wanted
    return fit.values, float(used.sum())


class _Fit:
    """The least of a loss plus half of each penalty times its squared slope."""

    def __init__(
        self, Z: Array, loss: Loss, subject: Array, penalties: Array, start: Array | None, tolerance: float
    ) -> None:
        solver = Newton(Z, loss, "l2", tolerance)
        solver.coefficients[0] = loss.constant()[0] / loss.unit
        if start is not None:
            solver.coefficients = start / loss.unit
        solver.advance(penalties / len(Z))
        self.loss, self.subject, self.clustered = loss, subject, subject.max() + 1 < len(Z)
        self.values = np.r_[solver.intercept, solver.slopes]
        self.design = solver.design if loss.unit == 1 else solver.design / loss.unit
        self.scores = self.design @ self.values[:, None]
        self.hessian = loss.hessian(self.scores, self.design)
        # The floor keeps an absent intercept, or a term that separates the classes, from being singular.
        floor = 1e-13 * np.abs(np.diag(self.hessian)).max() + 1e-300
        self.inverse = np.linalg.inv(self.hessian + np.diag(np.r_[0, penalties] / loss.unit**2 + floor))
        if not loss.has_intercept:
            self.inverse[0] = self.inverse[:, 0] = 0

    def used(self) -> Array:
        """Each slope's effective degrees of freedom."""
        return np.einsum("ij,ji->i", self.inverse, self.hessian)[1:]

    @property
    def noise(self) -> float:
        """The residual variance in the loss's unit. The other likelihoods have none to estimate."""
        if not isinstance(self.loss, SquaredError):
            return 1.0
        return 2 * self.loss.value(self.scores) / max(len(self.scores) - self.used().sum() - 1, 1)

    def scatter(self, by_row: bool = False) -> Array:
        """The sum of squares of each subject's pull on the coefficients."""
        pulls = self.loss.pulls(self.scores, self.design)
        if not by_row:
            pulls = sparse.csr_array((np.ones(len(pulls)), (self.subject, np.arange(len(pulls))))) @ pulls
        return pulls.T @ pulls

    def sandwich(self) -> Array:
        """Where terms separate the outcomes no subject pulls, so the model's own vast variance is kept."""
        variances, axes = np.linalg.eigh(self.inverse)
        unbounded = variances * (variances * self.noise > _UNBOUNDED * self.loss.unit**2)
        return self.inverse @ self.scatter() @ self.inverse + (axes * unbounded) @ axes.T * self.noise

    def design_effect(self) -> float:
        if not self.clustered:
            return 1.0
        together, apart = ((self.scatter(by_row) * self.inverse)[1:, 1:].sum() for by_row in (False, True))
        return max(float(together / apart), 1.0) if apart > 0 else 1.0
