"""Batches of rows, and their cells as words, numbers and days.

Records repeat a few dates, names and units millions of times, so each distinct value is read only once.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast.io.tables import dates, to_numbers
from phenocast.records.timeline import DAY

_PLAIN_NUMBER = r"^-?\d+(\.\d+)?$"
_DECORATED_INTEGER = r"^-?(\d+[.,]0+|\d([.,]\d+)?[eE]\+\d\d?)$"
_FEW_PAIRS = 1 << 16  # that are cheaper to count than to hash
_NO_ID = pa.array(["", "NA", "NULL", "null", "nan", "NaN", "\\N"])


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

    def first(self, choices: str) -> pa.Array:
        """The first of the columns "a|b" that the file has."""
        return self[next((name for name in choices.split("|") if name in self.columns), choices)]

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


def plain_ids(cells: pa.Array) -> pa.Array:
    """Whole numbers in their plain form, where pandas wrote 12.0 or R wrote 1e+05."""
    is_decorated = pc.match_substring_regex(cells, _DECORATED_INTEGER).fill_null(False)
    if not pc.any(is_decorated).as_py():
        return cells
    values = [Decimal(cell.replace(",", ".")) for cell in cells.filter(is_decorated).to_pylist()]
    plain = pa.array([f"{value:.0f}" if value == int(value) else f"{value:f}" for value in values])
    return pc.replace_with_mask(cells, is_decorated, plain)


def identifiers(column: pa.Array) -> pa.Array:
    """A column of ids, each written one way."""
    positions, cells = encoded(column)
    return pa.DictionaryArray.from_arrays(positions, plain_ids(cells))


def id_hashes(column: pa.Array) -> Array:
    """A number for each id, and 0 where there is none."""
    if column.null_count == len(column):
        return np.zeros(len(column), np.int64)
    positions, cells = encoded(column)
    cells = plain_ids(cells).fill_null("")
    hashes = pd.util.hash_array(cells.to_numpy(zero_copy_only=False), categorize=False).view(np.int64)
    return np.where(pc.is_in(cells, _NO_ID), 0, hashes).take(positions)


def encoded(column: pa.Array) -> tuple[Array, pa.Array]:
    """Each row's position among the distinct values, and those values as text, the last of them missing."""
    column = column.dictionary_encode()
    values = pa.concat_arrays([as_text(column.dictionary), pa.nulls(1, pa.string())])
    indices = column.indices.cast(pa.int32())
    return (indices.fill_null(len(values) - 1) if indices.null_count else indices).to_numpy(), values


def distinct(*columns: pa.Array) -> tuple[Array, list[list[Any]]]:
    """Each row's position among the combinations of values, and each column's part of every combination."""
    positions, first = encoded(columns[0])
    parts = [first]
    for column in columns[1:]:
        more, values = encoded(column)
        n_pairs, positions = len(parts[0]) * len(values), positions.astype(np.int64) * len(values) + more
        if n_pairs <= _FEW_PAIRS:
            seen = np.bincount(positions, minlength=1) > 0
            found, positions = np.flatnonzero(seen), (np.cumsum(seen) - 1).take(positions)
        else:
            positions, found = pd.factorize(positions)
        earlier, latest = np.divmod(found, len(values))
        parts = [*(part.take(earlier) for part in parts), values.take(latest)]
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


def fields(meaning: Callable[..., Any], *columns: pa.Array) -> dict[str, pa.Array]:
    """A column for each field of the named tuple `meaning(*cells)`."""
    positions, values = distinct(*columns)
    found = list(map(meaning, *values, strict=True))
    parts = dict(zip(found[0]._fields, map(pa.array, zip(*found, strict=True)), strict=True))
    return {
        name: (part.dictionary_encode() if pa.types.is_string(part.type) else part).take(positions)
        for name, part in parts.items()
    }


def numbers(batch: Batch, name: str) -> Array:
    """A column's values, with NaN where there is no number."""
    column = batch[name]
    if pa.types.is_float64(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    positions, cells = encoded(column)  # 32-bit numbers come this way too, so that 4.1 stays 4.1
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

    A record belongs to the date that was written, whatever its time and zone.
    """

    def __init__(self, order: dates.DateOrder | None = None) -> None:
        self._stated = order
        self._shown: dict[str, dates.Order] = {}

    def days(self, batch: Batch, *names: str) -> list[Array]:
        """The days of each named column, with NO_DAY for an empty cell and BAD_DAY for any other non-date."""
        texts = {name: encoded(batch[name]) for name in names if not pa.types.is_temporal(batch[name].type)}
        written = {name: dates.without_times(cells) for name, (_, cells) in texts.items()}
        order = self._stated or self._shown.get(batch.where)
        if order is None:
            advice = "Add --set date_order=day-first or --set date_order=month-first."
            order = dates.order_shown([cells for _, cells in written.values()], batch.where, advice)
            self._shown[batch.where] = order
        days = {}
        for name, (positions, cells) in written.items():
            last_year = dates.LAST_BIRTH_YEAR if name == "birth_date" else dates.LAST_YEAR
            days[name] = dates.written_days(cells, order, last_year).take(positions).take(texts[name][0])
        return [days[name] if name in days else dates.stored_days(batch[name]) for name in names]


def clock_seconds(column: pa.Array) -> Array:
    """Each cell's time in UTC from the start of its date; the day's last second where it has no time."""
    if pa.types.is_timestamp(column.type):
        seconds = pc.floor_temporal(column.cast(pa.timestamp(column.type.unit)), unit="second")
        seconds = seconds.cast(pa.timestamp("s")).cast(pa.int64()).fill_null(0).to_numpy()
        return seconds - dates.stored_days(column).astype(np.int64) * DAY
    if pa.types.is_temporal(column.type):
        return np.full(len(column), DAY - 1)
    positions, cells = encoded(column)
    times = pc.replace_substring_regex(cells, r"^[^:]*?([T ,:]+\d\d?:\d\d)|^[^:]*$", r"\1").fill_null("")
    places, times = encoded(pc.binary_join_element_wise("on", times, ""))
    seconds = (
        np.nan_to_num(dates.seconds_of_day(times, in_utc=True), nan=DAY - 1).astype(np.int64).take(places)
    )
    is_serial = pc.match_substring_regex(cells, r"^\d{5}[.,]\d*[1-9]\d*$").fill_null(False)
    serial = pc.replace_substring(cells.filter(is_serial), ",", ".").cast(pa.float64()).to_numpy()
    seconds[np.array(is_serial)] = np.minimum(np.rint(serial % 1 * DAY), DAY - 1)
    return seconds.take(positions)
