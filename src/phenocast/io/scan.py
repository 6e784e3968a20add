"""The fast path for wide text tables: one pass from bytes to a sparse matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel
from phenocast.io.tables.delimited import Delimited

LABEL = -1
_BLOCK_CELLS = 1 << 20
_NEWLINE, _QUOTE, _ZERO, _MINUS, _LETTER_E = b'\n"0-e'
# A whole number below 2**53, times or over one of these, is rounded once and so is exact.
_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_MOST_DIGITS = 15


class Irregular(Exception):
    """The text has comments, uneven rows or stray quotes, which the general parser handles."""


@dataclass(frozen=True)
class Block:
    """Some rows' numbers, with the cells that are left as text: labels, and numbers in other spellings."""

    values: sparse.csr_array
    texts: pa.Array
    slots: Array  # where each text belongs in `values.data`, or LABEL


def scan(text: Delimited, places: Array, decimal: str | None) -> Iterator[Block]:
    """`places` gives each column's position in the matrix, or LABEL."""
    data = text.data if text.data.endswith(b"\n") else text.data + b"\n"
    letters, width = np.frombuffer(data, dtype=np.uint8), len(places)
    room = _BLOCK_CELLS + width + 1
    numbers, bounds = np.empty(room), np.empty(2 * room, dtype=np.int64)
    columns, row_ends, slots = (np.empty(room, dtype=np.int32) for _ in range(3))
    marks = ord(text.separator), ord(decimal or "\0")
    start = text.start
    while start < len(letters):
        start, n_rows, n_texts = _rows(
            letters, start, places, *marks, numbers, columns, row_ends, bounds, slots
        )
        if start < 0:
            raise Irregular
        size = row_ends[n_rows]
        parts = numbers[:size].copy(), columns[:size].copy(), row_ends[: n_rows + 1].copy()
        # Every other string of this array is a cell, and the rest are the stretches between them.
        pieces = pa.LargeStringArray.from_buffers(
            max(2 * n_texts - 1, 0), pa.py_buffer(bounds), pa.py_buffer(data)
        )
        yield Block(
            sparse.csr_array(parts, shape=(n_rows, places.max() + 1)),
            pieces.take(np.arange(0, 2 * n_texts, 2)),
            slots[:n_texts].copy(),
        )


@kernel
def _rows(
    letters: Array,
    at: int,
    places: Array,
    separator: int,
    decimal: int,
    numbers: Array,
    columns: Array,
    row_ends: Array,
    bounds: Array,
    slots: Array,
) -> tuple[int, int, int]:
    """Fill the last five arrays with whole rows. Returns where it stopped, or -1, and the rows and texts."""
    last = len(places) - 1
    n_rows = n_numbers = n_texts = 0
    row_ends[0] = bounds[0] = 0
    while at < len(letters) and max(n_rows, n_numbers, n_texts) < len(numbers) - last - 2:
        if letters[at] == _NEWLINE:
            at += 1
            continue
        column = 0
        while column <= last:
            here = np.uint64(at)  # unsigned positions spare numba its check for negative ones
            place = places[np.uint64(column)]
            if letters[here] == _ZERO and letters[here + np.uint64(1)] == separator and place != LABEL:
                if column == last:
                    return -1, 0, 0
                at += 2
                column += 1
                continue
            value, end = _number(letters, at, decimal)
            if place == LABEL or (letters[end] != separator and letters[end] != _NEWLINE) or value < 0:
                end = _cell_end(letters, at, separator)
                if end < 0:
                    return -1, 0, 0
                quoted = 1 if letters[at] == _QUOTE else 0
                bounds[2 * n_texts], bounds[2 * n_texts + 1] = at + quoted, end - quoted
                slots[n_texts] = LABEL if place == LABEL else n_numbers
                n_texts += 1
                value = 0.0 if place == LABEL else np.nan
            if value != 0:
                numbers[n_numbers], columns[n_numbers] = value, place
                n_numbers += 1
            if letters[end] != (_NEWLINE if column == last else separator):
                return -1, 0, 0
            at = end + 1
            column += 1
        n_rows += 1
        row_ends[n_rows] = n_numbers
    return at, n_rows, n_texts


@kernel(inline="always")
def _number(letters: Array, at: int, decimal: int) -> tuple[float, int]:
    """A plain number and where it ends. The number is -1 if there is none, or if it needs more care."""
    whole = digits = scale = 0
    start, point = at, -1
    while True:
        digit = np.int64(letters[np.uint64(at)]) - _ZERO
        if 0 <= digit <= 9:
            whole = whole * 10 + digit
            digits += whole != 0
        elif letters[at] == decimal and point < 0:
            point = at
        else:
            break
        at += 1
    if at - start == (point >= 0) or digits > _MOST_DIGITS:
        return -1.0, at
    if point >= 0:
        scale = at - point - 1
    if letters[at] | 32 == _LETTER_E and letters[at + 1] == _MINUS and letters[at + 2] == _ZERO:
        digit = np.int64(letters[at + 3]) - _ZERO
        if not 0 <= digit <= 9:
            return -1.0, at
        scale += digit
        at += 4
    return (whole / _POWERS[scale] if scale < len(_POWERS) else -1.0), at


@kernel
def _cell_end(letters: Array, at: int, separator: int) -> int:
    """The position after a cell, or -1 if its quotes are anywhere but around it."""
    if letters[at] == _QUOTE:
        for end in range(at + 1, len(letters)):
            if letters[end] == _QUOTE:
                return end + 1
        return -1
    while letters[at] != separator and letters[at] != _NEWLINE:
        if letters[at] == _QUOTE:
            return -1
        at += 1
    return at
