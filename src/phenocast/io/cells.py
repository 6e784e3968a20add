"""A table's cells, as a sparse matrix of its numbers and a text column for each of its labels."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast.io.tables import Table, as_text, to_numbers
from phenocast.io.tables.source import check_cells
from phenocast.io.tables.values import plain_numbers

_BLOCK_CELLS = 2_000_000
_SMALL_BYTES = 200_000  # the general parser is done with these before numba has loaded


@dataclass(frozen=True)
class Cells:
    values: sparse.csr_array
    labels: dict[int, pd.Series]  # by the column's position in the table
    unread: tuple[int, int, str] | None  # the row, column and text of a cell of `values` that is no number


def split_cells(table: Table, numeric: Array) -> Cells:
    """Read the columns at these positions as numbers, and the others as text."""
    labelled = np.setdiff1d(np.arange(len(table.names)), numeric).tolist()
    if table.text is not None and table.text.separator != " " and len(table.text.data) > _SMALL_BYTES:
        from phenocast.io.scan import Irregular

        with suppress(Irregular):
            return _scanned(table, numeric, labelled)
    return _from_grid(table, numeric, labelled)


def _scanned(table: Table, numeric: Array, labelled: list[int]) -> Cells:
    from phenocast.io.scan import LABEL, scan

    assert table.text is not None
    places = np.full(len(table.names), LABEL, dtype=np.int32)
    places[numeric] = np.arange(len(numeric))
    if table.decimal is None:
        # The kernel keeps whole numbers to itself, and only beside those does 1.234 show as unclear.
        first = [row[i] for row in table.head for i in numeric[:100] if i < len(row)]
        to_numbers(pd.Series(first, dtype="str"), None, table.name)
    blocks: list[sparse.csr_array] = []
    labels, unread = [], None
    for block in scan(table.text, places, table.decimal):
        values, is_label = block.values, block.slots == LABEL
        labels.append(block.texts.filter(is_label))
        slots, texts = block.slots[~is_label], block.texts.filter(~is_label)
        numbers = plain_numbers(texts, table.decimal)
        if numbers is None:
            numbers, bad = to_numbers(as_text(pd.Series(texts, dtype="str")), table.decimal, table.name)
            if unread is None and bad.any():
                slot = slots[bad.argmax()]
                row = (
                    sum(earlier.shape[0] for earlier in blocks)
                    + np.searchsorted(values.indptr, slot, "right")
                    - 1
                )
                unread = (int(row), int(values.indices[slot]), texts[bad.argmax()].as_py())
        values.data[slots] = numbers
        if not numbers.all():
            values.eliminate_zeros()
        blocks.append(values)
        check_cells(table.name, sum(earlier.nnz for earlier in blocks))
    spelled = as_text(pd.Series(pa.concat_arrays(labels), dtype="str"))
    by_column = {i: spelled[turn :: len(labelled)].reset_index(drop=True) for turn, i in enumerate(labelled)}
    return Cells(blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr"), by_column, unread)


def _from_grid(table: Table, numeric: Array, labelled: list[int]) -> Cells:
    grid = table.grid
    height = len(grid)
    is_typed = np.array([dtype.kind in "iuf" for dtype in grid.dtypes])
    step = max(1, _BLOCK_CELLS // max(height, 1))
    blocks, unread = [], None
    for start in range(0, len(numeric), step):
        positions = numeric[start : start + step]
        typed, texts = np.flatnonzero(is_typed[positions]), np.flatnonzero(~is_typed[positions])
        numbers = np.empty((len(positions), height))
        numbers[typed] = grid.iloc[:, positions[typed]].to_numpy(float, na_value=np.nan).T
        numbers[np.isinf(numbers)] = np.nan
        if len(texts):
            flat = pd.concat([grid[i].astype("str") for i in positions[texts]], ignore_index=True)
            read, bad = to_numbers(flat, table.decimal, table.name)
            numbers[texts] = read.reshape(len(texts), height)
            if unread is None and bad.any():
                column, row = divmod(int(bad.argmax()), height)
                unread = (row, start + int(texts[column]), flat[bad.argmax()])
        blocks.append(sparse.csr_array(numbers))
    return Cells(sparse.vstack(blocks).T.tocsr(), {i: as_text(grid[i]) for i in labelled}, unread)
