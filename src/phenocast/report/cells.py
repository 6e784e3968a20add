"""A table's numbers as text for the page."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phenocast.stats.intervals import Interval

_MOST_ROWS, _MOST_ROWS_OF_WHOLE = 60, 300


class Cell(NamedTuple):
    text: str
    interval: str = ""


class Cells(NamedTuple):
    headings: list[Cell]
    rows: list[list[Cell]]
    omitted: int  # rows that only the CSV file has


def cells(table: pd.DataFrame, is_whole: bool = False) -> Cells:
    """Columns `X`, `X low` and `X high` share a cell."""
    shown, names = table.head(_MOST_ROWS_OF_WHOLE if is_whole else _MOST_ROWS), list(table.columns)
    with_limits = [name for name in names if f"{name} low" in names and f"{name} high" in names]
    limits = {f"{name} {side}" for name in with_limits for side in ("low", "high")}
    headings, columns = [], []
    for name, values in shown.items():
        if name in limits:
            continue
        headings.append(Cell(str(name)))
        if name in with_limits:
            ends = zip(values, shown[f"{name} low"], shown[f"{name} high"], strict=True)
            columns.append([_with_interval(Interval(*numbers)) for numbers in ends])
        else:
            columns.append([Cell(_text(value, str(name))) for value in values.tolist()])
    return Cells(headings, [list(row) for row in zip(*columns, strict=True)], len(table) - len(shown))


def _with_interval(interval: Interval) -> Cell:
    if not np.isfinite(interval.estimate):
        return Cell("–")
    estimate, _, limits = interval.text(3).replace("-", "−").partition(" ")
    return Cell(estimate, limits)


def _text(value: Any, heading: str) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if heading.split()[-1:] == ["p"]:
        return f"{value:.3f}" if value >= 0.001 else "<0.001"
    whole = float(value).is_integer() or abs(value) >= 1000
    return (f"{value:,.0f}" if whole else f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.2g}").replace(
        "-", "−"
    )
