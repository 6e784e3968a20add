"""Codes that stand for a missing value: those that the user names, and those such as 999 that show it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.keys import label_key, name_key
from phenocast.io.sheet import Sheet
from phenocast.io.tables import as_text

type Bounds = tuple[float | None, float | None]

_NINES = [10.0**digits - step for digits in range(2, 10) for step in (1, 0.1, 0.01)]
_OTHERS = [77, 88, 98, 666, 777, 888, 997, 998, 7777, 8888, 9997, 9998]
_POSITIVE = sorted(round(code, 2) for code in (*_NINES, *_OTHERS))
_NEGATIVE = [-1, -7, -8, -9, *(-code for code in _POSITIVE)]
_CODES = np.array(sorted([*_POSITIVE, *_NEGATIVE]), float)
_FEWEST_VALUES = 10


def code_bounds(values: Array) -> Bounds:
    """The nearest codes, below and above, that stand too far from a column's other values to be one."""
    is_code = _are_codes(values)
    rest = values[~is_code & np.isfinite(values)]
    if len(rest) < _FEWEST_VALUES or (low := float(rest.min())) == (high := float(rest.max())):
        return None, None
    counts = dict(zip(*np.unique(values[is_code], return_counts=True), strict=True)) if is_code.any() else {}
    below = (code for code in _NEGATIVE if code < low and _is_far_below(code, counts.get(code, 0), low, high))
    above = (
        code for code in _POSITIVE if code > high and _is_far_above(code, counts.get(code, 0), low, high)
    )
    return next(below, None), next(above, None)


def coded(values: Array, bounds: Bounds) -> Array:
    """Which values are codes at or beyond these bounds."""
    below, above = bounds
    beyond = (values <= (below or -np.inf)) | (values >= (above or np.inf))
    return beyond & _are_codes(values) if beyond.any() else beyond


def _are_codes(values: Array) -> Array:
    return _CODES.take(np.searchsorted(_CODES, values), mode="clip") == values


def _is_far_above(code: float, count: int, low: float, high: float) -> bool:
    """One 99 could be a real outlier, where three of 999 beyond an empty stretch could not."""
    gap, span, is_nines = code - high, high - low, str(code).strip("9.0") == ""
    if gap < code / 4:
        return False
    if code < 100:
        return gap > span * (1 if count > 1 else 3) and (count > 1 or is_nines)
    return count > 2 or (gap > span and (count > 1 or is_nines))


def _is_far_below(code: float, count: int, low: float, high: float) -> bool:
    """A -1 is also a score, a change or the logarithm of a pseudocount, so it needs most evidence."""
    gap, span = low - code, high - low
    if code == -1:
        return count > 1 and low >= 1 and gap > span / 4
    if code > -10:
        return (count > 1 and (low >= 0 or gap > span)) or (code == -9 and low >= 0 and gap > 2 * span)
    return (low >= 0 or gap > max(span, -code / 4)) and (count > 1 or str(-code).strip("9.0") == "")


def named_codes(missing: Collection[str], column: str) -> tuple[str, ...]:
    """Those of --missing that apply to a column. Each is VALUE, for every column, or COLUMN=VALUE."""
    parts = (code.rpartition("=") for code in missing)
    own = (value for name, _, value in parts if name_key(name) == name_key(column))
    return (*(code for code in missing if not name_key(code.rpartition("=")[0])), *own)


def without_codes(cells: pd.Series, codes: Collection[str]) -> tuple[pd.Series, int]:
    """The cells with these codes made missing, in any spelling, and their number."""
    if not codes:
        return cells, 0
    keys = set(map(_code_key, codes))
    text = as_text(cells)
    is_code = text.isin([cell for cell in text.dropna().unique().tolist() if _code_key(cell) in keys])
    return cells.mask(is_code), int(is_code.sum())


def _code_key(cell: str) -> str | float:
    try:
        return float(cell.replace("−", "-").replace(",", "."))
    except ValueError:
        return label_key(cell.removesuffix(" 00:00:00"))


def blanked(sheet: Sheet, missing: Collection[str], spared: Collection[str | None]) -> Sheet:
    """The sheet without the codes of --missing. In `spared` columns, such as ids, 999 is no code."""
    if not missing:
        return sheet
    for code in missing:
        if name_key(column := code.rpartition("=")[0]):
            sheet.find(column, "--missing")
    columns, counts = dict(sheet.cells.items()), {}
    for name in sheet.names:
        if name not in spared:
            columns[name], counts[name] = without_codes(sheet.cells[name], named_codes(missing, name))
    return replace(sheet, cells=pd.DataFrame(columns, copy=False), blanked=counts)
