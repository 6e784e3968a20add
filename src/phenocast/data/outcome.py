"""What is predicted: each sample's outcome, and a description of it that holds no data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from phenocast._util.arrays import Array

type OutcomeKind = Literal["binary", "multiclass", "continuous", "time"]
KIND_NAMES: dict[OutcomeKind, str] = {
    "binary": "two classes",
    "multiclass": "three or more classes",
    "continuous": "continuous outcomes",
    "time": "times to event",
}
_BINS = 5


@dataclass(frozen=True)
class OutcomeSpec:
    """What a recipe and a model file know of the outcome. Field names are part of the format."""

    kind: OutcomeKind = "binary"
    classes: tuple[str, ...] = ()  # of two classes, the positive one is second
    values: tuple[tuple[str, ...], ...] = ()  # the target's values that make up each class, or each status
    duration: str = ""  # the column of times to event
    horizons: tuple[float, ...] = ()  # in the duration's unit; the first is the headline


@dataclass(frozen=True)
class Outcome:
    y: Array
    spec: OutcomeSpec

    regrouping: ClassVar[str] = ""  # a further remedy for too few subjects

    def take(self, rows: Array) -> Self:
        return replace(self, y=self.y[rows])

    def permuted(self, groups: Array, rng: np.random.Generator) -> Self:
        """Each subject with the outcome of another's first row."""
        _, first, subject = np.unique(groups, return_index=True, return_inverse=True)
        return self.take(rng.permutation(first)[subject])

    def needed(self) -> dict[str, Array]:
        """The sets of rows, by a name for messages, of which a model must see some subjects."""
        raise NotImplementedError

    def varies(self) -> bool:
        """Whether one ranking of these rows can be better than another."""
        return len(np.unique(self.y)) > 1

    def columns(self) -> dict[str, Array]:
        """The outcome as in predictions.csv."""
        return {"truth": self.y}


class Classes(Outcome):
    """`y` is an index into the spec's classes."""

    regrouping = ", or merge or leave out classes with --positive and --negative"

    @classmethod
    def of(cls, codes: Array, names: Sequence[str] = (), values: Sequence[Sequence[str]] = ()) -> Self:
        names = tuple(names or map(str, range(codes.max() + 1)))
        members = tuple(map(tuple, values or zip(names)))
        return cls(codes, OutcomeSpec("binary" if len(names) == 2 else "multiclass", names, members))

    def needed(self) -> dict[str, Array]:
        return {f"class {name!r}": self.y == code for code, name in enumerate(self.spec.classes)}

    def columns(self) -> dict[str, Array]:
        names = np.array(self.spec.classes, dtype=object)
        return {"truth": self.y if len(names) == 2 else names[self.y]}


def strata(y: Array) -> Array:
    """What a split keeps in proportion: the class, the status of a time to event, or a number's fifth."""
    y = np.asarray(y)
    if y.dtype.names:
        return y[y.dtype.names[0]]
    if y.dtype.kind == "f" and len(np.unique(y)) > _BINS:
        return np.searchsorted(np.quantile(y, np.arange(1, _BINS) / _BINS), y)
    return y
