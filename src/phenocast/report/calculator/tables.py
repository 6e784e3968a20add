"""The tables of a calculator, made by running the model's own forms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from phenocast._util.arrays import Array, dense
from phenocast._util.errors import InputError, listed
from phenocast.explain.equation import Equation
from phenocast.io.matching.scales import plausible_range
from phenocast.io.model_file import SavedModel

_TOLERANCE = 1e-4  # of a probability, or of a continuous prediction's typical size
_MOST_POINTS = 4000


@dataclass(frozen=True)
class Wording:
    """What the author says of a predictor. `low` and `high` bound the values that are possible."""

    label: str = ""
    unit: str = ""
    low: float | None = None
    high: float | None = None
    choices: str = ""  # as in "0=female; 1=male"


@dataclass(frozen=True)
class Input:
    """One predictor: what each of its `values` adds to the typical patient's scores."""

    name: str
    label: str
    unit: str
    type: Literal["number", "date", "choice"]
    values: Array  # increasing; a number between two is interpolated, and one outside them is refused
    adds: Array  # values x scores
    choices: dict[str, str]  # as in the data, and as shown
    usual: tuple[float, float]  # the middle 98% of training
    unknown: Array | None  # what a gap adds, if training had gaps

    @classmethod
    def of(cls, saved: SavedModel, equation: Equation, position: int, said: Wording, unit: float) -> Self:
        column, profile = saved.schema.columns[position], saved.profile.columns
        typical = dense(saved.background)

        def adds(values: Array) -> Array:
            rows = np.repeat(typical, len(values), axis=0)
            rows[:, position] = values
            return equation.score.apply(rows) - equation.score.apply(typical)

        low, high = profile.low[position], profile.high[position]
        codes = profile.codes[position : position + 1].ravel()
        values = np.arange(len(column.levels), dtype=np.float64) if column.levels else codes[~np.isnan(codes)]
        choices = column.levels or tuple(f"{code:g}" for code in values)
        if not column.levels and (said.low is not None or said.high is not None):
            choices = ()
        if not choices:
            is_signed = low < 0 if profile.is_signed is None else profile.is_signed[position]
            least, most = plausible_range(
                column.name, profile.range(position), is_signed or column.type == "date"
            )
            least, most = (least, most) if np.isfinite(least) else (low - 1, high + 1)
            least, most = _outward(least, most, column.type == "date")
            least, most = least if said.low is None else said.low, most if said.high is None else said.high
            if not least < most:
                raise InputError(f"The range of {column.name!r} runs from {least:g} to {most:g}. Correct it.")
            bends = [
                term for term in equation.terms if term.column == position and term.formula not in ("", "{x}")
            ]
            start = (
                np.r_[np.linspace(least, most, 65), np.linspace(low, high, 65)] if bends else [least, most]
            )
            start = np.unique(np.clip(start, least, most))
            (values,), _ = tabulated(lambda grid: adds(grid[:, 0]), [start], _TOLERANCE * unit / 4)
        usual = _outward(low, high, column.type == "date") if low < high else (low, high)
        return cls(
            column.name,
            said.label or column.name,
            said.unit or column.unit,
            "choice" if choices else "date" if column.type == "date" else "number",
            values,
            adds(values),
            _worded(column.name, choices, said.choices),
            (float(max(usual[0], values[0])), float(min(usual[1], values[-1]))),
            adds(np.array([np.nan]))[0] if profile.missing[position] > 0 else None,
        )

    @property
    def reach(self) -> Array:
        """The least and the most that it can add to each score."""
        adds = self.adds if self.unknown is None else np.vstack([self.adds, self.unknown])
        return np.array([adds.min(axis=0), adds.max(axis=0)])


@dataclass(frozen=True)
class Tables:
    inputs: list[Input]
    start: Array  # the typical patient's scores
    axes: list[Array]  # for each score, the values at which the predictions are tabulated
    predictions: Array  # axes x the outputs that are shown
    predict: Callable[[Array], Array]  # from scores to those outputs

    @classmethod
    def of(cls, saved: SavedModel, equation: Equation, shown: slice, wording: dict[str, Wording]) -> Self:
        def predict(scores: Array) -> Array:
            return equation.tail.apply(scores)[:, shown]

        start = equation.score.apply(dense(saved.background))[0]
        # A continuous outcome and its score have units, which the width of its interval reveals.
        size = unit = 1.0
        if saved.outcome.kind == "continuous":
            size = float(np.ptp(predict(start[None]))) / 10 or 1.0
            unit = float(np.ptp(equation.tail.steps[-1].errors)) / 10 or 1.0  # type: ignore[attr-defined]
        inputs = [
            Input.of(saved, equation, j, wording.get(saved.schema.columns[j].name, Wording()), unit)
            for j in sorted({term.column for term in equation.terms})
        ]
        low, high = start + sum((each.reach for each in inputs), np.array([[-1e-6], [1e-6]]) * unit)
        near = np.linspace(-10, 10, 21)[:, None] * unit + start  # so that no search steps over the rise
        axes = [
            np.unique(np.clip(np.r_[a, b, mid], a, b)) for a, b, mid in zip(low, high, near.T, strict=True)
        ]
        return cls(inputs, start, *tabulated(predict, axes, _TOLERANCE * size * len(axes)), predict)


def tabulated(
    function: Callable[[Array], Array], axes: list[Array], tolerance: float
) -> tuple[list[Array], Array]:
    """A function on a grid, whose intervals are halved until straight lines across them are good enough."""

    def on(axes: list[Array]) -> Array:
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        return function(points.reshape(-1, len(axes))).reshape(*points.shape[:-1], -1)

    axes, refined = list(axes), True
    while refined:
        refined = False
        for i, axis in enumerate(axes):
            middles = (axis[1:] + axis[:-1]) / 2
            ends, true = (np.moveaxis(on([*axes[:i], at, *axes[i + 1 :]]), i, 0) for at in (axis, middles))
            allowed = np.maximum(tolerance, _TOLERANCE / 10 * np.abs(true))
            rough = (
                (np.abs((ends[1:] + ends[:-1]) / 2 - true) > allowed).reshape(len(middles), -1).any(axis=1)
            )
            if rough.any():
                axes[i], refined = np.union1d(axis, middles[rough]), True
            if len(axes[i]) > _MOST_POINTS:
                raise InputError(
                    "This model is too steep for a calculator's tables. Narrow its ranges with --labels."
                )
    return axes, on(axes)


def _worded(name: str, choices: tuple[str, ...], said: str) -> dict[str, str]:
    shown = dict(zip(choices, choices, strict=True))
    for pair in filter(str.strip, said.split(";")):
        value, _, text = (part.strip() for part in pair.rpartition("="))
        if value not in shown or not text:
            known = f"Its values are {listed(choices)}" if choices else "It is a number, and has none"
            raise InputError(f"{pair.strip()!r} is no choice of {name!r}. {known}. Write '0=no; 1=yes'.")
        shown[value] = text
    return shown


def _outward(low: float, high: float, whole: bool) -> tuple[float, float]:
    """Limits with two digits or so, none the narrower."""
    digits = 0 if whole else 1 - int(np.floor(np.log10(high - low)))
    return round(np.floor(low * 10.0**digits) / 10.0**digits, digits), round(
        np.ceil(high * 10.0**digits) / 10.0**digits, digits
    )
