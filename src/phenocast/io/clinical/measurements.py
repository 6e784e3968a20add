"""A column of typed quantities as numbers in one unit."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast.io.clinical.quantities import meant_by_m, parse_quantity
from phenocast.io.clinical.units import conversion, parse_unit, unit_key
from phenocast.io.tables import to_numbers
from phenocast.io.tables.values import arrow_text, plain_numbers

_MARKED = r"^[<>≤≥]|%$"
_HAS_NUMBER = r"(?i)^(?:\W{0,4}|(?:approx|about|ca?|less than|under|over)\W{0,3})\d"
_UNIT_LIKE = re.compile(r"[^\W\d]([^\W\d]|[-. ])*(/.*)?")
_AGE = re.compile(r"(?i)(^|[\W_])(age|âge|alter|edad|idade|età|leeftijd)($|[\W_])")


@dataclass
class Measurement:
    """A column's numbers as they were written, each with its own unit until `convert` is called."""

    name: str
    where: str
    values: Array
    unread: Array  # cells that are neither a number nor blank
    is_plain: bool = False  # whether every cell was a bare number already
    units: dict[str, Array] = field(default_factory=dict)  # the rows that state each unit
    strange: dict[str, Array] = field(default_factory=dict)  # those with any other text after a number
    changes: Counter[str] = field(default_factory=Counter)  # cells, by what was done with them

    @property
    def bare(self) -> Array:
        """The rows with a number and no unit."""
        rows = np.isfinite(self.values)
        for stated in self.units.values():
            rows[stated] = False
        return rows

    def own_unit(self, declared: str = "") -> str:
        """The declared unit; else that of the bare numbers; else the most common. "" if none is stated."""
        self._refuse_strange(tolerated=max(2, 0.01 * len(self.values)))
        if declared or not self.units:
            return declared
        names = self._spelled_out([])
        usual = names[max(self.units, key=lambda unit: len(self.units[unit]))]
        if not (bare := self.values[self.bare]).size:
            return usual
        stated = np.concatenate([self._in(usual, names[unit], rows) for unit, rows in self.units.items()])
        lines = {unit: self._line(unit, usual) for unit in names.values()}
        choices = {line: unit for unit, line in reversed(lines.items())}
        fitting = [
            unit
            for (factor, offset), unit in choices.items()
            if _could_share(unit, bare * factor + offset, stated, self.name, len(choices) > 1)
        ]
        if len(fitting) != 1:
            raise InputError(
                f"{self.where} has numbers in {listed(choices.values())} and {len(bare):,} with no unit, "
                "which may be in another. Put their unit in each cell, or in the column's name, as in "
                f"'{self.name} ({usual})'."
            )
        return fitting[0]

    def convert(self, wanted: str, declared: str = "") -> Array:
        """The values in the `wanted` unit. Bare numbers are in the `declared` one, if there is one."""
        values, names = self.values.copy(), self._spelled_out([wanted, declared])
        groups = [(names[unit], rows, True) for unit, rows in self.units.items()]
        if declared:
            groups.append((declared, np.flatnonzero(self.bare), False))
        for unit, rows, is_stated in groups:
            values[rows] = self._in(wanted, unit, rows)
            if self._line(unit, wanted) != (1, 0):
                self.changes[f"converted from {unit} to {wanted}"] += len(rows)
            elif is_stated:
                self.changes[f"with the unit {wanted}, read without it"] += len(rows)
        return values

    def for_model(self, wanted: str, declared: str = "") -> Array:
        """The values in a model's unit, where every cell with a number has to be understood."""
        self._refuse_strange(tolerated=0)
        stated = [unit for unit in (*self.units, declared) if unit]
        if not wanted and any(unit != "%" for unit in stated):
            raise InputError(
                f"{self.where} is in {listed(stated)}, but the model was trained on numbers with no unit "
                "there, so it cannot tell whether they agree. Give bare numbers in the training data's unit, "
                "or train again with that unit in the column's name, in brackets."
            )
        return self.convert(wanted or "%" * bool(stated), declared)

    def _spelled_out(self, others: list[str]) -> dict[str, str]:
        m = meant_by_m([*self.units, *others])
        return {unit: m if unit in ("m", "M") else unit for unit in self.units}

    def _line(self, unit: str, wanted: str) -> tuple[float, float]:
        if (line := conversion(unit, wanted, self.name)) is None:
            raise InputError(
                f"{self.where} has numbers in {unit!r}, and there is no certain way to convert them to "
                f"{wanted!r}. Give them all in {wanted!r}."
            )
        return float(f"{line[0]:.12g}"), line[1]

    def _in(self, wanted: str, unit: str, rows: Array) -> Array:
        factor, offset = self._line(unit, wanted)
        if (factor, offset) == (1, 0):
            return self.values[rows]
        # Rounding lets 0.7 mg/dL equal 7 mg/L, which matters at a tree's cut point.
        values = np.array([float(f"{value * factor + offset:.12g}") for value in self.values[rows].tolist()])
        return np.where(np.isfinite(values), values, np.nan)

    def _refuse_strange(self, tolerated: float) -> None:
        words = {text: len(rows) for text, rows in self.strange.items() if _UNIT_LIKE.fullmatch(text)}
        if sum(words.values()) > tolerated or any("/" in word for word in words):
            raise InputError(
                f"{self.where} has numbers followed by {listed(words, 4)}, which is no unit that phenocast "
                "knows. Give them in its other numbers' unit, or use --missing or --exclude."
            )


def read_measurement(cells: pd.Series, decimal: str | None, where: str, own: str = "") -> Measurement:
    """`own` is a unit that counts as known, such as the one that a model was trained with."""
    if cells.dtype == "str" and (plain := plain_numbers(arrow_text(cells), decimal)) is not None:
        return Measurement(str(cells.name), where, plain, np.zeros(len(plain), bool), is_plain=True)
    values, unread = to_numbers(cells, decimal, where)
    column = Measurement(str(cells.name), where, values, unread, cells.dtype.kind in "iufm")
    if cells.dtype.kind == "m":
        column.units["days"] = np.flatnonzero(np.isfinite(values))
    if cells.dtype.kind in "iufbmM":
        return column
    cells = cells.astype("str")
    odd = unread | cells.str.contains(_MARKED).to_numpy()
    if odd.any():
        _read_odd_cells(column, cells, odd & cells.str.contains(_HAS_NUMBER).to_numpy(), decimal, own)
    return column


def _read_odd_cells(column: Measurement, cells: pd.Series, odd: Array, decimal: str | None, own: str) -> None:
    codes, distinct = pd.factorize(cells)
    is_odd = np.bincount(codes[odd], minlength=len(distinct)) > 0
    texts = distinct.tolist()
    parsed = {i: found for i in np.flatnonzero(is_odd).tolist() if (found := parse_quantity(texts[i]))}
    # All the column's numbers are read together, since between them they show the decimal mark.
    written = [str(parsed[i].number) if i in parsed else text for i, text in enumerate(texts)]
    summed = {i: found.number for i, found in parsed.items() if isinstance(found.number, float)}
    numbers, unread = to_numbers(
        pd.Series([None if i in summed else text for i, text in enumerate(written)], dtype="str"),
        decimal,
        column.where,
    )
    numbers = numbers.copy()
    numbers[list(summed)] = list(summed.values())
    parsed = {i: found for i, found in parsed.items() if np.isfinite(numbers[i])}
    by_unit: dict[str, list[int]] = {}
    for i, found in parsed.items():
        by_unit.setdefault(found.unit, []).append(i)
    # "90+" ends a scale of many numbers, where "3+" is one of a few grades.
    is_scale = bool(own) or len(np.unique(column.values)) > 11
    limits = [i for i, found in parsed.items() if found.is_limit] + (by_unit.pop("+", []) if is_scale else [])
    by_unit.pop("", None)
    shared = _shared_word(by_unit, texts, own)
    rows_of = pd.Series(np.arange(len(codes))).groupby(codes).indices
    for unit, members in by_unit.items():
        rows = np.concatenate([rows_of[i] for i in members])
        if parse_unit(unit) or _word(unit) == shared:
            column.units[unit] = rows
        else:
            column.strange[unit], numbers[members], unread[members] = rows, np.nan, True
    column.values, column.unread = np.append(numbers, np.nan)[codes], np.append(unread, False)[codes]
    remarked = [i for i, found in parsed.items() if found.has_remark]
    for members, change in (
        (limits, "past a limit, read as the limit"),
        (remarked, "with a flag or remark, read without it"),
    ):
        column.changes[change] = sum(len(rows_of[i]) for i in members if not unread[i])


def _word(unit: str) -> str:
    return unit_key(unit).removesuffix("s")


def _shared_word(by_unit: dict[str, list[int]], texts: list[str], own: str) -> str | None:
    """A unit that no table lists, such as pack-years: the one word that follows several different numbers."""
    if own:
        return _word(own)
    if not 0 < len(by_unit) < 5 or len(set(map(_word, by_unit))) > 1 or sum(map(len, by_unit.values())) < 3:
        return None
    unit, (first, *_) = next(iter(by_unit.items()))
    return _word(unit) if _UNIT_LIKE.fullmatch(unit) and (f" {unit}" in texts[first] or "/" in unit) else None


def _could_share(unit: str, bare: Array, stated: Array, name: str, has_rivals: bool) -> bool:
    """Whether bare numbers may be in this unit, given the numbers that state theirs. Both are on one scale.

    People write a unit where it is the exception, as well as where the value is striking.
    """
    known = parse_unit(unit)
    is_time = known is not None and known.dimension == ("time",)
    if is_time and _AGE.search(name) and (has_rivals or len(bare) > len(stated)):
        return conversion(unit, "years") == (1, 0)
    bare, stated = np.log(bare[bare > 0]), np.log(stated[stated > 0])
    if not len(bare) or not len(stated):
        return not has_rivals
    distance = abs(np.median(bare) - np.median(stated))
    if has_rivals:
        return bool(distance < np.log(1.35))
    if is_time and len(bare) > len(stated):
        return bool(distance < np.log(1.5) or conversion(unit, "days") == (1, 0))
    # A concentration's other units are ten times off or more, which leaves a gap or else an overlap.
    gap = max(stated.min() - bare.max(), bare.min() - stated.max())
    if known and len(known.dimension) > 1 and 0 <= gap < np.log(2):
        return True
    # Cutting one distribution in two leaves the medians about three of these spreads apart, or less.
    spread = np.sqrt((len(bare) * bare.var() + len(stated) * stated.var()) / (len(bare) + len(stated)))
    return bool(distance < max(np.log(1.6), 3.3 * spread))
