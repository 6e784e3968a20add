"""A table's cells, as a sparse matrix of its numbers and a text column for each of its labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast.io.tables import Table, as_text, to_numbers
from phenocast.io.tables.delimited import whole_rows
from phenocast.io.tables.source import check_cells

_BLOCK_BYTES = 1 << 20
_BLOCK_CELLS = 2_000_000
_NEWLINE, _QUOTE = b'\n"'

# Some rows' cells that may not be zero: where each row starts, and each cell's column and content.
type Block = tuple[Array, Array, pd.Series]


@dataclass(frozen=True)
class Cells:
    values: sparse.csr_array
    labels: dict[int, pd.Series]  # by the column's position in the table
    unread: tuple[int, int, str] | None  # the row, column and text of a cell of `values` that is no number


class _Irregular(Exception):
    """The text has comments, uneven rows or stray quotes, which only the table's grid handles."""


def split_cells(table: Table, numeric: Array) -> Cells:
    """Read the columns at these positions as numbers, and the others as text."""
    labelled = np.setdiff1d(np.arange(len(table.names)), numeric).tolist()
    try:
        labels = list[pa.Array]()
        values, unread = _matrix(table, _text_blocks(table, numeric, labels), len(numeric))
        text = as_text(pd.Series(pa.concat_arrays(labels), dtype="str"))
        by_column = {i: text[turn :: len(labelled)].reset_index(drop=True) for turn, i in enumerate(labelled)}
    except _Irregular:
        values, unread = _matrix(table, _grid_blocks(table.grid.iloc[:, numeric]), len(table.grid))
        values, unread = values.T.tocsr(), unread and (unread[1], unread[0], unread[2])
        by_column = {i: as_text(table.grid[i]) for i in labelled}
    return Cells(values, by_column, unread)


def _matrix(
    table: Table, blocks: Iterator[Block], width: int
) -> tuple[sparse.csr_array, tuple[int, int, str] | None]:
    parts, unread, height, size = [], None, 0, 0
    for starts, columns, cells in blocks:
        numbers, bad = to_numbers(cells, table.decimal, table.name)
        if unread is None and bad.any():
            first = int(bad.argmax())
            row = height + int(np.searchsorted(starts, first, "right")) - 1
            unread = (row, int(columns[first]), str(cells.iloc[first]).strip())
        part = sparse.csr_array((numbers, columns, starts), shape=(len(starts) - 1, width), copy=True)
        part.eliminate_zeros()
        parts.append(part)
        height, size = height + part.shape[0], size + part.nnz
        check_cells(table.name, size)
    return sparse.vstack(parts, format="csr"), unread


def _grid_blocks(grid: pd.DataFrame) -> Iterator[Block]:
    """A few columns at a time, each as a row."""
    height, step = len(grid), max(1, _BLOCK_CELLS // max(len(grid), 1))
    for start in range(0, grid.shape[1], step):
        part = grid.iloc[:, start : start + step]
        if all(dtype.kind in "iuf" for dtype in part.dtypes):
            cells = pd.Series(part.to_numpy(float, na_value=np.nan).ravel("F"))
        else:
            cells = pd.concat([part[i].astype("str") for i in part], ignore_index=True)
        width = np.int32(part.shape[1])
        yield (
            np.arange(width + 1, dtype=np.int32) * height,
            np.tile(np.arange(height, dtype=np.int32), width),
            cells,
        )


def _text_blocks(table: Table, numeric: Array, labels: list[pa.Array]) -> Iterator[Block]:
    """Nine in ten cells are zeros, and a CSV parser spends its time on those. Labels go to `labels`."""
    if table.text is None or table.text.separator == " ":
        raise _Irregular
    width, separator = len(table.names), ord(table.text.separator)
    places = np.full(width, -1, np.int32)
    places[numeric] = np.arange(len(numeric))
    zero = max(("0", "0.0", "0,0", "0.00"), key=lambda zero: table.head[0].count(zero)).encode()
    stream = BytesIO(table.text.data)
    stream.seek(table.text.start)
    for block in whole_rows(stream, table.name, _BLOCK_BYTES):
        padded = b"\n" * (len(zero) + 1) + block.strip(b"\n") + b"\n"
        around = np.frombuffer(padded, np.uint8)
        letters = around[len(zero) + 1 :]
        is_end = (around == separator) | (around == _NEWLINE)
        if is_quoted := b'"' in block:
            is_end &= ~np.logical_xor.accumulate(around == _QUOTE)
        follows_zero = is_end[: len(letters)].copy()
        for place, letter in enumerate(zero, 1):
            follows_zero &= around[place : place + len(letters)] == letter
        ends = np.flatnonzero(is_end[len(zero) + 1 :])
        if (
            len(ends) != width * np.count_nonzero(letters == _NEWLINE)
            or (letters[ends[width - 1 :: width]] != _NEWLINE).any()
        ):
            raise _Irregular
        is_number = ~follows_zero.take(ends).reshape(-1, width)
        is_number[:, places < 0] = False
        kept = np.flatnonzero(is_number)
        labelled = (np.arange(0, len(ends), width)[:, None] + np.flatnonzero(places < 0)).ravel()
        labels.append(_cut(letters, ends, labelled, is_quoted))
        starts = np.searchsorted(kept, np.arange(0, len(ends) + 1, width)).astype(np.int32)
        yield starts, places[kept % width], pd.Series(_cut(letters, ends, kept, is_quoted), dtype="str")


def _cut(letters: Array, ends: Array, cells: Array, is_quoted: bool) -> pa.Array:
    """The text of these cells, without the quotes around any."""
    bounds = np.zeros(2 * len(cells) + 1, np.int64)
    bounds[1::2], bounds[2::2] = np.where(cells > 0, ends[cells - 1] + 1, 0), ends[cells]
    if is_quoted:
        quoted = (letters[bounds[1::2]] == _QUOTE) & (letters[bounds[2::2] - 1] == _QUOTE)
        bounds[1::2] += quoted
        bounds[2::2] -= quoted
    # Every other string of this array is a cell, and the rest are the stretches between them.
    pieces = pa.LargeStringArray.from_buffers(2 * len(cells), pa.py_buffer(bounds), pa.py_buffer(letters))
    text = pieces.take(np.arange(1, len(pieces), 2))
    if is_quoted and pc.any(pc.match_substring(text, '"')).as_py():
        raise _Irregular
    return text
