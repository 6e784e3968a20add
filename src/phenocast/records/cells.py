"""Batches of rows, and their cells as words, numbers and days.

Records repeat a few dates, names and units millions of times, so each distinct value is read only once.
"""

import re
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast.io.tables import to_numbers
from phenocast.records.task import DateOrder
from phenocast.records.vocabulary import is_missing

EPOCH = date(1970, 1, 1)
FIRST_DAY, LAST_DAY = (date(1850, 1, 1) - EPOCH).days, (date(2299, 12, 31) - EPOCH).days
NO_DAY, BAD_DAY = FIRST_DAY - 1, FIRST_DAY - 2
_NEVER = (date(9999, 1, 1) - EPOCH).days  # databases write 9999-12-31 for "has not happened"
_SPREADSHEET_EPOCH = (date(1899, 12, 30) - EPOCH).days
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR_LAST = re.compile(r"(\d{1,2})[-/](\d{1,2})[-/](\d\d|\d{4})")
_PLAIN_NUMBER = r"^-?\d+(\.\d+)?$"


@dataclass(frozen=True)
class Batch:
    """Some rows of one file. A column that the file lacks reads as missing values."""

    where: str  # the file, for messages
    columns: dict[str, pa.Array]
    decimal: str | None = "."

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> pa.Array:
        return self.columns[name] if name in self.columns else pa.nulls(len(self), pa.string())

    def holding(self, **columns: pa.Array) -> Batch:
        return replace(self, columns=columns)

    def filter(self, mask: Array) -> Batch:
        kept = pa.array(mask)
        return self.holding(**{name: column.filter(kept) for name, column in self.columns.items()})


Batches = Generator[tuple[str, Batch]]  # each with the name of its table in the flat layout


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed text. Whole numbers get no decimal point, however they were stored."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
        if pc.all(pc.equal(pc.floor(column), column)).as_py():
            column = column.cast(pa.int64(), safe=False)
    return pc.utf8_trim_whitespace(column.cast(pa.string()))


def _encoded(column: pa.Array) -> tuple[Array, pa.Array]:
    """Each row's position among the distinct values, and those values as text, the last of them missing."""
    column = column.dictionary_encode()
    values = pa.concat_arrays([as_text(column.dictionary), pa.nulls(1, pa.string())])
    return column.indices.cast(pa.int32()).fill_null(len(values) - 1).to_numpy(), values


def distinct(*columns: pa.Array) -> tuple[Array, list[list[Any]]]:
    """Each row's position among the combinations of values, and each column's part of every combination."""
    positions, first = _encoded(columns[0])
    parts = [first]
    for column in columns[1:]:
        more, values = _encoded(column)
        pairs = pa.array(positions.astype(np.int64) * len(values) + more).dictionary_encode()
        earlier, latest = np.divmod(pairs.dictionary.to_numpy(), len(values))
        positions, parts = (
            pairs.indices.to_numpy(),
            [*(part.take(earlier) for part in parts), values.take(latest)],
        )
    return positions, [part.to_numpy(zero_copy_only=False).tolist() for part in parts]


def meanings(meaning: Callable[..., Any], dtype: Any, *columns: pa.Array) -> Array:
    """`meaning(*cells)` for every row."""
    positions, values = distinct(*columns)
    return np.array(list(map(meaning, *values, strict=True)), dtype=dtype).take(positions)


def reworded(wording: Callable[..., str | None], *columns: pa.Array) -> pa.Array:
    """The column of `wording(*cells)`."""
    positions, values = distinct(*columns)
    return pa.DictionaryArray.from_arrays(
        positions, pa.array(map(wording, *values, strict=True), pa.string())
    )


def numbers(batch: Batch, name: str) -> Array:
    """A column's values, with NaN where there is no number."""
    column = batch[name]
    if pa.types.is_float64(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    positions, cells = _encoded(column)  # 32-bit numbers come this way too, so that 4.1 stays 4.1
    plain = pc.match_substring_regex(cells, _PLAIN_NUMBER).fill_null(False)
    if batch.decimal == "," or pc.any(pc.match_substring(cells, ",")).as_py():
        plain = pa.repeat(False, len(cells))
    values = pc.if_else(plain, cells, None).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    others = pc.indices_nonzero(pc.and_not(cells.is_valid(), plain)).to_numpy()
    if len(others):
        rest = pd.Series(cells.take(others), dtype="str")
        values[others] = to_numbers(rest, batch.decimal, f"Column {name!r} of {batch.where}")[0]
    return values.take(positions)


class Calendar:
    """Reads dates as days from 1970, keeping for each file whether its days or its months come first.

    A time of day and its zone are ignored: a record belongs to the date that was written.
    """

    def __init__(self, order: DateOrder | None = None) -> None:
        self._stated = order
        self._shown: dict[str, DateOrder] = {}

    def days(self, batch: Batch, *names: str) -> list[Array]:
        """The days of each named column, with NO_DAY for an empty cell and BAD_DAY for any other non-date."""
        texts = {
            name: _date_texts(batch[name]) for name in names if not pa.types.is_temporal(batch[name].type)
        }
        order = self._order(batch.where, [cells for _, cells in texts.values()])
        days = {
            name: _written_days(cells, order).take(positions) for name, (positions, cells) in texts.items()
        }
        return [days[name] if name in days else _stored_days(batch[name]) for name in names]

    def _order(self, where: str, columns: list[pa.Array]) -> DateOrder | None:
        if known := self._stated or self._shown.get(where):
            return known
        pattern = f"^{_YEAR_LAST.pattern}$"
        cells = (cell for cells in columns for cell in cells.filter(pc.match_substring_regex(cells, pattern)))
        matches = (_YEAR_LAST.fullmatch(cell.as_py()) for cell in cells)
        found = [match for match in matches if match and int(match[1]) != int(match[2])]
        day_first, month_first = (any(12 < int(match[part]) < 32 for match in found) for part in (1, 2))
        if day_first != month_first:
            self._shown[where] = "day-first" if day_first else "month-first"
        elif found:
            raise InputError(
                f"{where} holds dates such as {found[0][0]!r} that do not settle whether the day or the "
                "month comes first. Add --set date_order=day-first or --set date_order=month-first."
            )
        return self._shown.get(where)


def _date_texts(column: pa.Array) -> tuple[Array, pa.Array]:
    positions, cells = _encoded(column)
    if pc.any(pc.match_substring(cells, ":")).as_py():
        dates = pc.replace_substring_regex(cells, r"[T ,:]+\d{1,2}:\d\d.*$", "").dictionary_encode("encode")
        positions, cells = dates.indices.to_numpy().take(positions), dates.dictionary
    return positions, cells


def _written_days(cells: pa.Array, order: DateOrder | None) -> Array:
    try:
        return _stored_days(cells.cast(pa.date32()))
    except pa.ArrowInvalid:  # not all are year-month-day
        texts = cells.fill_null("").to_numpy(zero_copy_only=False)
        return _checked(np.array([_day(text, order) for text in texts], np.int32))


def _stored_days(column: pa.Array) -> Array:
    if pa.types.is_timestamp(column.type):
        column = pc.local_timestamp(column)
    return _checked(column.cast(pa.date32(), safe=False).cast(pa.int32()).fill_null(NO_DAY).to_numpy())


def _checked(days: Array) -> Array:
    odd = np.flatnonzero((days < NO_DAY) | (days > LAST_DAY))
    days = days.copy()
    days[odd] = np.where(days[odd] >= _NEVER, NO_DAY, BAD_DAY)
    return days


@cache
def _day(text: str, order: DateOrder | None) -> int:
    if serial := re.fullmatch(r"([1-7]\d{4})([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + int(serial[1])
    if match := re.fullmatch(r"(\d{4})(\d\d)(\d\d)|(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        year, month, day = filter(None, match.groups())
    elif match := _YEAR_LAST.fullmatch(text):
        day, month, year = match.group(2, 1, 3) if order == "month-first" else match.groups()
    elif (match := re.fullmatch(r"(\d\d?)\.(\d\d?)\.(\d\d|\d{4})", text)) or (
        match := re.fullmatch(r"(\d\d?)[- ]?([a-z]{3})[a-z.]*[- ,]*(\d\d|\d{4})", text.lower())
    ):
        day, month, year = match.groups()
    elif match := re.fullmatch(r"([a-z]{3})[a-z.]* (\d\d?),? (\d{4})", text.lower()):
        month, day, year = match.groups()
    else:
        return NO_DAY if is_missing(text) else BAD_DAY
    full_year = int(year)
    if len(year) == 2:
        full_year += 2000 if 2000 + full_year <= date.today().year else 1900
    try:
        number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
        return (date(full_year, number, int(day)) - EPOCH).days
    except ValueError:
        return BAD_DAY
