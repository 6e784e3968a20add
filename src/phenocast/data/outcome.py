"""What is predicted: each sample's outcome, and a description of it that holds no data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from phenocast._util.arrays import Array

type OutcomeKind = Literal["binary", "multiclass", "continuous", "time"]
KIND_NAMES: dict[OutcomeKind, str] = {
    "binary": "two classes",
    "multiclass": "three or more classes",
    "continuous": "continuous outcomes",
    "time": "times to event",
}
CENSORED, EVENT, COMPETING = range(3)
VISIT_DURATION, VISIT_STATUS = "info_duration_days", "info_status"
_BINS = 5


@dataclass(frozen=True)
class OutcomeSpec:
    """What a recipe and a model file know of the outcome. Field names are part of the format."""

    kind: OutcomeKind = "binary"
    classes: tuple[str, ...] = ()  # of two classes, the positive one is second
    values: tuple[tuple[str, ...], ...] = ()  # the target's values that make up each class, or each status
    duration: str = ""  # the column of times to event
    horizons: tuple[float, ...] = ()  # in the duration's unit; the first is the headline
    unit: str = ""  # of the number or the duration, where its cells or its column's name state one

    def when(self, horizon: float) -> str:
        """Such as "60 months", or with no unit "time 60"."""
        return f"{horizon_text(horizon)} {self.unit}" if self.unit else f"time {horizon_text(horizon)}"

    @property
    def is_window(self) -> bool:
        """Whether the outcome is a visit table's: two classes, but for follow-up that ends too soon."""
        return self.duration == VISIT_DURATION and len(self.horizons) == 1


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

    def contrast(self) -> tuple[Array, Classes]:
        """The outcome as classes, for what takes nothing else, and the rows in which those are known."""
        raise NotImplementedError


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

    def contrast(self) -> tuple[Array, Classes]:
        return np.arange(len(self.y)), self


class Continuous(Outcome):
    """`y` is float64."""

    @classmethod
    def of(cls, values: Array, unit: str = "") -> Self:
        return cls(np.asarray(values, dtype=np.float64), OutcomeSpec("continuous", unit=unit))

    def needed(self) -> dict[str, Array]:
        return {"the cohort": np.ones(len(self.y), dtype=bool)}

    def contrast(self) -> tuple[Array, Classes]:
        median = np.median(self.y)
        upper = min(self.y > median, self.y >= median, key=lambda rows: abs(rows.mean() - 0.5))
        return np.arange(len(self.y)), Classes.of(upper * 1, ("the lower half", "the upper half"))


class TimeToEvent(Outcome):
    """`y` holds records of (event, time), where event is CENSORED, EVENT or COMPETING."""

    @classmethod
    def of(cls, status: Array, time: Array, horizons: Sequence[float], **more: Any) -> Self:
        y = np.empty(len(time), [("event", np.int8), ("time", np.float64)])
        y["event"], y["time"] = status, time
        return cls(y, OutcomeSpec("time", horizons=tuple(map(float, horizons)), **more))

    def needed(self) -> dict[str, Array]:
        return {"the event": self.y["event"] == EVENT}

    def varies(self) -> bool:
        is_event, time = self.y["event"] == EVENT, self.y["time"]
        first = time[is_event].min(initial=np.inf)
        return bool(((time > first) | ((time == first) & ~is_event)).any())

    def columns(self) -> dict[str, Array]:
        return {"duration": self.y["time"], "truth": self.y["event"].astype(np.int64)}

    def contrast(self) -> tuple[Array, Classes]:
        horizon = self.spec.horizons[0]
        rows, by = np.flatnonzero(known_by(self.y, horizon)), f"event by {self.spec.when(horizon)}"
        return rows, Classes.of(happened_by(self.y[rows], horizon) * 1, (f"no {by}", f"the {by}"))


def happened_by(y: Array, horizon: float) -> Array:
    return (y["event"] == EVENT) & (y["time"] <= horizon)


def known_by(y: Array, horizon: float) -> Array:
    """Whether it is known if the event happened by the horizon."""
    return (y["event"] != CENSORED) | (y["time"] >= horizon)


def with_events(y: Array, events: Array) -> Array:
    """The same times with other events."""
    changed = y.copy()
    changed["event"] = events
    return changed


def horizon_text(horizon: float) -> str:
    return f"{horizon:.12g}"


def strata(y: Array) -> Array:
    """What a split keeps in proportion: the class, the status of a time to event, or a number's fifth."""
    y = np.asarray(y)
    if y.dtype.names:
        return y[y.dtype.names[0]]
    if y.dtype.kind == "f" and len(np.unique(y)) > _BINS:
        return np.searchsorted(np.quantile(y, np.arange(1, _BINS) / _BINS), y)
    return y
