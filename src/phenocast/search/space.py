"""Search dimensions, and the map from the unit cube to their values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError


@dataclass(frozen=True)
class Real:
    """Numbers from `low` to `high`, evenly spread or, with `log`, evenly spread in ratio."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        if self.low > self.high or (self.log and self.low <= 0):
            raise InputError(f"{self} needs low <= high, and a positive low on a log scale.")

    @property
    def size(self) -> float:
        """The number of distinct values."""
        return math.inf

    def value(self, unit: float) -> Any:
        """The value at a position from 0 to 1."""
        return float(self._stretched(unit))

    def snap(self, units: Array) -> Array:
        """One position for all the positions that share a value."""
        return units

    def _ends(self) -> tuple[float, float]:
        return self.low, self.high

    def _stretched(self, units: Any) -> Any:
        low, high = self._ends()
        values = low * (high / low) ** units if self.log else low + (high - low) * units
        return np.clip(values, self.low, self.high)


@dataclass(frozen=True)
class Integer(Real):
    """Whole numbers from `low` to `high`, both included."""

    @property
    def size(self) -> float:
        return self.high - self.low + 1

    def value(self, unit: float) -> int:
        return round(float(self._stretched(unit)))

    def snap(self, units: Array) -> Array:
        low, high = self._ends()
        values = np.round(self._stretched(units))
        return np.log(values / low) / np.log(high / low) if self.log else (values - low) / (high - low)

    def _ends(self) -> tuple[float, float]:
        # Widened so that rounding gives the two ends their full share.
        return self.low - 0.5, self.high + 0.5


@dataclass(frozen=True)
class Categorical:
    """One of a few choices, of any type."""

    choices: Sequence[Any]

    def __post_init__(self) -> None:
        if not self.choices:
            raise InputError("A categorical dimension needs at least one choice.")

    @property
    def size(self) -> float:
        return len(self.choices)

    def value(self, unit: float) -> Any:
        return self.choices[min(int(unit * self.size), len(self.choices) - 1)]

    def snap(self, units: Array) -> Array:
        return (np.minimum(np.floor(units * self.size), self.size - 1) + 0.5) / self.size


Dimension = Real | Integer | Categorical


class Space:
    """Named dimensions, each an axis of the unit cube."""

    def __init__(self, dimensions: Mapping[str, Dimension]) -> None:
        self.names = tuple(dimensions)
        self.dimensions = tuple(dimensions.values())

    def __len__(self) -> int:
        return len(self.names)

    def params(self, point: Array) -> dict[str, Any]:
        """The settings at a point. A point outside the cube counts as the nearest one inside."""
        axes = zip(self.names, self.dimensions, np.clip(point, 0, 1), strict=True)
        return {name: dimension.value(unit) for name, dimension, unit in axes}

    def snap(self, points: Array) -> Array:
        """Points (one per row) moved so that those with equal settings coincide."""
        return np.column_stack([axis.snap(points[:, i]) for i, axis in enumerate(self.dimensions)])
