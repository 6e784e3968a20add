"""The risk of an event by a time, among people whose follow-up may end before it.

Whoever is still observed stands in for those who were censored, by a weight. At one time, events come
before censorings. With weights from the same rows, a weighted mean is the Aalen-Johansen estimate, or
without competing events one minus the Kaplan-Meier estimate.
"""

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.outcome import CENSORED, EVENT, known_by


class FollowUp:
    """When these rows were censored."""

    def __init__(self, y: Array) -> None:
        self.y = y
        self.times, self._place = np.unique(y["time"], return_inverse=True)
        self._is_censored = y["event"] == CENSORED
        leaving = np.bincount(self._place)
        self._censored = np.bincount(self._place, self._is_censored)
        self._exposed = np.maximum(len(y) - leaving.cumsum() + self._censored, 1)
        observed = np.r_[1, np.cumprod(1 - self._censored / self._exposed)]
        # Past the end of follow-up it stays at its last level, for rows that were followed longer.
        self._observed = np.maximum(observed, observed[observed > 0].min())

    def observed_until(self, times: Array) -> Array:
        """The chance of not being censored before each time."""
        return self._observed[np.searchsorted(self.times, times)]

    def weights(self, y: Array, horizon: float) -> Array:
        """For how many people each row stands; 0 where its outcome by the horizon is unknown."""
        return known_by(y, horizon) / self.observed_until(np.minimum(y["time"], horizon))

    def incidence(self, horizon: float) -> tuple[float, Array]:
        """The cumulative incidence of the event, and how far each row moves it."""
        happened = (self.y["event"] == EVENT) & (self.y["time"] <= horizon)
        mass = happened / self._observed[self._place] / len(self.y)
        total = float(mass.sum())
        # A censoring hands its share of later events to the others who could have been censored then.
        handed = (total - np.bincount(self._place, mass).cumsum()) / np.maximum(
            self._exposed - self._censored, 1
        )
        received = np.r_[0, np.cumsum(handed * self._censored / self._exposed)]
        moved = self._is_censored * handed[self._place] - received[self._place + self._is_censored]
        return total, mass - total / len(self.y) + moved

    def at_risk(self, times: Array) -> Array:
        """How many rows are followed, and free of any event, just before each time."""
        return len(self.y) - np.r_[0, np.bincount(self._place).cumsum()][np.searchsorted(self.times, times)]
