"""What each kind of outcome says about how its predictions are made and measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.outcome import OutcomeSpec
from phenocast.forms.base import Form
from phenocast.stats.bootstrap import Measure, Replicates
from phenocast.stats.intervals import Interval
from phenocast.stats.scored import Scored


class Metric(NamedTuple):
    title: str
    meaning: str


@dataclass(frozen=True)
class Scoring:
    spec: OutcomeSpec

    metrics: ClassVar[dict[str, Metric]]
    primary: ClassVar[str]  # what selection, the audit and the verdict go by; higher is better, up to 1
    minor: ClassVar[tuple[str, ...]] = ()  # metrics that stand in a second table
    chance: ClassVar[float] = 0.5
    lowest: ClassVar[float] = 0.0

    @property
    def name(self) -> str:
        return self.metrics[self.primary].title

    @property
    def columns(self) -> list[str]:
        """The names of a calibrated form's outputs."""
        raise NotImplementedError

    def targets(self, y: Array) -> list[Array]:
        """What a recipe's estimator is fitted to, once for each. Their scores are calibrated side by side."""
        return [y]

    def calibrate(self, held_out: Array, y: Array, groups: Array | None, rule: str) -> tuple[Form, float]:
        """The form that follows an estimator's, and the threshold by `rule` or NaN. NaN rows are unscored."""
        raise NotImplementedError

    def as_fitted(
        self, own: Array, held_out: Array, y: Array, groups: Array | None, rule: str
    ) -> tuple[Form, float]:
        """`calibrate` with every slope left at 1. `own` is the model's output for its training rows."""
        raise NotImplementedError

    def weights(self, training: Array, tested: Array) -> Array | None:
        """What the tested rows count for in a metric, as learned from the training rows' outcomes."""
        return None

    def calls(self, predicted: Array, thresholds: Array) -> Array:
        """The class that each row is called as."""
        return np.zeros(len(predicted), dtype=np.intp)

    def measure(self, scored: Scored, subject: Array) -> Measure:
        """A function from subjects x weightings to every metric under each weighting."""
        raise NotImplementedError

    def measure_primary(self, scored: Scored, subject: Array) -> Callable[[Array], Array]:
        raise NotImplementedError

    def limits(self, scored: Scored, replicates: Replicates, reach: float) -> dict[str, Interval]:
        """Intervals that reach this many standard errors, each on a scale that suits its metric."""
        raise NotImplementedError

    def rankings(self, scored: Scored) -> list[tuple[Array, Array]]:
        """Each score on an unbounded scale, with codes for entries whose outcomes are alike."""
        raise NotImplementedError

    def fewest_subjects(self, scored: Scored) -> int:
        """The subjects that limit how well an error is known."""
        return scored.size()[1]
