"""The last step of a model of a number or of a time to event: from its score to what is reported."""

from dataclasses import dataclass

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast.forms.base import Form
from phenocast.forms.compose import Beside, Chain, chain
from phenocast.forms.linear import Link

SCALES = {1.0: "outcome", 0.5: "square-root outcome", 0.0: "log outcome"}
_STEEPEST = 50.0  # in log hazards; far past where a probability rounds to 0 or 1


@dataclass(frozen=True, eq=False)
class Quantity(Form):
    """From a score on the modelled scale to `prediction, low, high` on the outcome's own."""

    kind = "quantity"
    power: float  # the modelled scale is (y + shift) ** power, or for 0 its logarithm
    shift: float
    center: float  # of the held-out scores
    spread: float
    level: float  # the outcome at the center, on the modelled scale
    slope: float
    ceiling: float | None  # on a curved scale, which would magnify an extrapolation
    factor: float  # from the middle of a skewed outcome to its mean
    errors: Array  # the limits of the interval around a score at the center
    widening: float  # of the interval's logarithm, for each `spread` above the center

    @property
    def scale(self) -> str:
        return SCALES[self.power]

    def middle(self, scores: Array) -> Array:
        middle = self.level + self.slope * (scores - self.center)
        return middle if self.ceiling is None else np.minimum(middle, self.ceiling)

    def width(self, scores: Array) -> Array:
        return np.exp(self.widening * np.clip((scores - self.center) / self.spread, -2.5, 2.5))

    def unscaled(self, values: Array) -> Array:
        """Before the shift is taken off."""
        if self.power == 1:
            return values
        return np.maximum(values, 0) ** (1 / self.power) if self.power else np.exp(values)

    def apply(self, X: Matrix) -> Array:
        middle = self.middle(X[:, :1])
        prediction = self.factor * self.unscaled(middle)
        low, high = self.unscaled(middle + self.width(X[:, :1]) * self.errors).T[:, :, None]
        outputs = np.hstack([prediction, np.minimum(low, prediction), np.maximum(high, prediction)])
        return outputs if self.power == 1 else np.maximum(outputs - self.shift, 0)


@dataclass(frozen=True, eq=False)
class Incidence(Form):
    """From a score for the event, and one for any competing event, to `risk` and a probability per horizon.

    Time runs in steps. In each, a cause's hazard is its baseline times exp(slope x centred score).
    """

    kind = "incidence"
    scale = "log-hazard"
    centers: Array  # per score
    slope: float  # over all follow-up, which makes `risk` a log hazard ratio
    slopes: Array  # steps x causes
    hazards: Array  # steps x causes
    ends: Array  # for each horizon, its last step

    def apply(self, X: Matrix) -> Array:
        scores = X - self.centers  # a single score serves both causes, with no slope for the second
        free, incidence = np.ones(len(X)), np.zeros(len(X))
        outputs = np.empty((len(X), 1 + len(self.ends)))
        outputs[:, 0] = self.slope * scores[:, 0]
        for step, (slopes, baseline) in enumerate(zip(self.slopes, self.hazards, strict=True)):
            hazards = baseline * np.exp(np.clip(slopes * scores, -_STEEPEST, _STEEPEST))
            total = hazards.sum(axis=1)
            leaving = -free * np.expm1(-total)
            incidence += leaving * hazards[:, 0] / np.maximum(total, 1e-300)
            free -= leaving
            outputs[:, 1 + np.flatnonzero(self.ends == step)] = np.minimum(incidence, 1)[:, None]
        return outputs


def with_risk(probability: Form) -> Chain:
    """A model of two classes as one of the event by a horizon. Its `risk` is its log-odds."""
    return chain(probability, Beside((Link("logit"), chain())))
