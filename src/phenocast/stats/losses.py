"""What models minimise. Linear models, splines, blends and early stopping all work through a `Loss`."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from phenocast._util.arrays import Array, compact, per_class
from phenocast.forms.base import Form
from phenocast.forms.compose import chain
from phenocast.forms.linear import Link


class Loss(ABC):
    """The weighted sum of some rows' losses, as a function of their scores: rows x outputs."""

    link: ClassVar[Form] = chain()  # from scores to predictions
    has_intercept: ClassVar[bool] = True  # whether adding the same to every score changes anything
    unit = 1.0  # a large change in a score; penalties are stated in it

    def __init__(self, targets: Array, weights: Array | None = None) -> None:
        self.targets = targets
        self.weights = np.ones(len(targets)) if weights is None else weights

    @classmethod
    def of(cls, y: Array, weights: Array | None = None) -> Loss:
        """The loss for this kind of outcome, which `y`'s type tells: class codes, floats or records."""
        if y.dtype.names:
            return CoxLoss(y, weights)
        if y.dtype.kind == "f":
            return SquaredError(y[:, None], weights, float(y.std()) if len(y) and np.ptp(y) else 1.0)
        return LogLoss.of(y, weights)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Array) -> Self:
        return self._with(self.targets[rows], self.weights[rows])

    def on(self, y: Array) -> Self:
        """The same loss, with the same outputs and unit, on other rows."""
        return self._with(Loss.of(y).targets, np.ones(len(y)))

    def mean(self) -> Self:
        """With weights that sum to one."""
        return self._with(self.targets, self.weights / self.weights.sum())

    def _with(self, targets: Array, weights: Array) -> Self:
        return type(self)(targets, weights)

    @abstractmethod
    def value(self, scores: Array) -> float: ...

    @abstractmethod
    def gradient(self, scores: Array) -> Array: ...

    @abstractmethod
    def curvature(self, scores: Array) -> Array:
        """The second derivative in each score."""

    @abstractmethod
    def constant(self) -> Array:
        """The best score for each output, if all rows must share it."""

    def residuals(self) -> Array:
        """Each row's outcome less what is expected with no predictors, in `unit`s: rows x outputs."""
        slopes = self.gradient(np.tile(self.constant(), (len(self), 1)))
        return -self.unit * slopes / np.where(self.weights > 0, self.weights, 1)[:, None]

    def information(self) -> float:
        """How fast the mean residual falls as the scores rise, per `unit`."""
        bends = self.curvature(np.tile(self.constant(), (len(self), 1)))
        return float(self.unit**2 * bends.mean(axis=1).sum() / (self.weights.sum() or 1))

    def hessian(self, scores: Array, design: Array) -> Array:
        """The second derivatives in the coefficients of a linear model with one output."""
        weighted = design * np.sqrt(np.maximum(self.curvature(scores), 1e-6 * self.weights[:, None]))
        return weighted.T @ weighted

    def pulls(self, scores: Array, design: Array) -> Array:
        """Rows x coefficients: each row's part in the gradient of such a model, for robust variances."""
        return self.gradient(scores) * design


class LogLoss(Loss):
    """Log-odds in one column for two classes, else a score per class. Targets are each class's share."""

    link = Link()

    @classmethod
    def of(cls, y: Array, weights: Array | None = None, n_classes: int = 2) -> Self:
        return cls(compact(np.eye(max(n_classes, y.max(initial=0) + 1))[y]), weights)

    def on(self, y: Array) -> Self:
        return self.of(y, n_classes=max(self.targets.shape[1], 2))

    def value(self, scores: Array) -> float:
        if scores.shape[1] > 1:
            return -float(self.weights @ (self.targets * log_softmax(scores, axis=1)).sum(axis=1))
        losses = np.maximum(scores, 0) - self.targets * scores + np.log1p(np.exp(-np.abs(scores)))
        return float(self.weights @ losses[:, 0])

    def gradient(self, scores: Array) -> Array:
        return self.weights[:, None] * (self.link.apply(scores) - self.targets)

    def curvature(self, scores: Array) -> Array:
        fitted = self.link.apply(scores)
        return self.weights[:, None] * fitted * (1 - fitted)

    def constant(self) -> Array:
        return self.scores_of(np.maximum(self.weights @ per_class(self.targets), 1e-9)[None], centred=True)[0]

    @staticmethod
    def scores_of(probabilities: Array, centred: bool = False) -> Array:
        """The inverse of the link, from a column per class."""
        logs = np.log(np.maximum(probabilities, 1e-15))
        if logs.shape[1] == 2:
            return logs[:, 1:] - logs[:, :1]
        return logs - centred * logs.mean(axis=1, keepdims=True)


class SquaredError(Loss):
    """Half the squared error in standard deviations (`unit`), so the outcome's own units do not matter."""

    def __init__(self, targets: Array, weights: Array | None = None, unit: float = 1.0) -> None:
        super().__init__(targets, weights)
        self.unit = unit

    def _with(self, targets: Array, weights: Array) -> Self:
        return type(self)(targets, weights, self.unit)

    def value(self, scores: Array) -> float:
        return float(self.weights @ ((scores - self.targets)[:, 0] / self.unit) ** 2) / 2

    def gradient(self, scores: Array) -> Array:
        return self.curvature(scores) * (scores - self.targets)

    def curvature(self, scores: Array) -> Array:
        return self.weights[:, None] / self.unit**2

    def constant(self) -> Array:
        return self.weights @ self.targets / self.weights.sum()

    def hessian(self, scores: Array, design: Array) -> Array:
        weighted = design * np.sqrt(self.curvature(scores))
        return weighted.T @ weighted


class _RiskSets(NamedTuple):
    """Who is at risk at each distinct time of an event."""

    times: Array
    reached: Array  # per row, at how many of the times it is at risk
    events: Array  # the rows that have one, in order of time
    time: Array  # per event, its place in `times`
    gone: Array  # per event, the share of its ties that Efron's rule takes to have left already
    weight: Array  # per event, the mean weight of its ties

    def at_risk(self, values: Array) -> Array:
        """Per event, the sum of the rows' `values` (a vector or a matrix) over its risk set."""
        leaving = _sums(self.reached, values, len(self.times) + 1)
        present = np.cumsum(leaving[:0:-1], axis=0)[::-1]
        tied = _sums(self.time, values[self.events], len(self.times))
        return present[self.time] - (self.gone * tied[self.time].T).T

    def accrued(self, values: Array, power: int = 1) -> Array:
        """Per row, the sum of the events' `values` times its share in their risk sets, to a power."""
        accrued = np.r_[0, np.cumsum(_sums(self.time, values, len(self.times)))][self.reached]
        absent = _sums(self.time, values * (1 - (1 - self.gone) ** power), len(self.times))
        accrued[self.events] -= absent[self.time]
        return accrued


def _sums(group: Array, values: Array, n_groups: int) -> Array:
    if values.ndim == 1:
        return np.bincount(group, values, n_groups).astype(np.float64, copy=False)
    members = (np.ones(len(group)), group, np.arange(len(group) + 1))
    return sparse.csc_array(members, shape=(n_groups, len(group))) @ values


class CoxLoss(Loss):
    """Minus the log partial likelihood, with Efron's rule for ties. Scores are log hazard ratios.

    Targets are records of (event, time). Only an event of 1 counts, so a competing one censors, and the
    hazard is cause-specific. Every method takes time linear in the rows.
    """

    has_intercept = False

    @cached_property
    def _observed(self) -> Array:
        """What each row's own event counts for."""
        return self.weights * (self.targets["event"] == 1)

    @cached_property
    def _sets(self) -> _RiskSets:
        time = self.targets["time"]
        events = np.flatnonzero(self._observed)
        events = events[np.argsort(time[events], kind="stable")]
        times, first, place, ties = np.unique(time[events], True, True, True)
        gone = (np.arange(len(events)) - first[place]) / ties[place]
        weight = (_sums(place, self._observed[events], len(times)) / ties)[place]
        return _RiskSets(times, np.searchsorted(times, time, "right"), events, place, gone, weight)

    def _risks(self, scores: Array) -> tuple[Array, Array, Array]:
        """Scores that cannot overflow, each row's weighted risk, and the total that each event faces."""
        shifted = np.maximum(scores[:, 0] - scores.max(initial=-np.inf), -300)
        risks = self.weights * np.exp(shifted)
        return shifted, risks, self._sets.at_risk(risks)

    def value(self, scores: Array) -> float:
        sets, (shifted, _, totals) = self._sets, self._risks(scores)
        return float(sets.weight @ np.log(totals) - self._observed @ shifted)

    def expected(self, scores: Array) -> Array:
        """Each row's expected number of events over its follow-up, times its weight."""
        _, risks, totals = self._risks(scores)
        return risks * self._sets.accrued(self._sets.weight / totals)

    def cumulative_hazard(self, scores: Array, times: Array) -> Array:
        """Efron's baseline, for a score of 0, up to each of the times."""
        sets, (_, _, totals) = self._sets, self._risks(scores)
        steps = _sums(sets.time, sets.weight / totals, len(sets.times))
        return np.r_[0, steps.cumsum()][np.searchsorted(sets.times, times, "right")] * np.exp(-scores.max())

    def gradient(self, scores: Array) -> Array:
        return (self.expected(scores) - self._observed)[:, None]

    def curvature(self, scores: Array) -> Array:
        sets, (_, risks, totals) = self._sets, self._risks(scores)
        steps = sets.weight / totals
        bends = risks * (sets.accrued(steps) - risks * sets.accrued(steps / totals, power=2))
        return np.maximum(bends, 0)[:, None]

    def constant(self) -> Array:
        return np.zeros(1)

    def hessian(self, scores: Array, design: Array) -> Array:
        sets, (_, risks, totals) = self._sets, self._risks(scores)
        weighted = design * np.sqrt(np.maximum(self.expected(scores), 0))[:, None]
        means = sets.at_risk(design * risks[:, None]) * (np.sqrt(sets.weight) / totals)[:, None]
        return weighted.T @ weighted - means.T @ means

    def pulls(self, scores: Array, design: Array) -> Array:
        """Minus the score residuals, in which a row is measured from the means of its risk sets."""
        sets, (_, risks, totals) = self._sets, self._risks(scores)
        means = sets.at_risk(design * risks[:, None]) / totals[:, None]
        accrued = np.column_stack([sets.accrued(mean * sets.weight / totals) for mean in means.T])
        pulls = self.gradient(scores) * design - risks[:, None] * accrued
        among_ties = _sums(sets.time, means, len(sets.times)) / np.bincount(sets.time)[:, None]
        pulls[sets.events] += self._observed[sets.events, None] * among_ties[sets.time]
        return pulls


class EarlyCoxLoss(CoxLoss):
    """Each event weighs as the number still at risk, as it does in Harrell's C.

    Under proportional hazards the scores mean the same. Where an effect fades or reverses, they follow its
    early part, on which most people's ranking rests.
    """

    @cached_property
    def _observed(self) -> Array:
        place = np.unique(self.targets["time"], return_inverse=True)[1]
        at_risk = np.cumsum(np.bincount(place, self.weights)[::-1])[::-1][place]
        events = self.weights * (self.targets["event"] == 1)
        return events * at_risk * (events.sum() / (events @ at_risk or 1))
