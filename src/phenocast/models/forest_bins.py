"""A matrix as one byte per cell, which is what trees are grown on."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from phenocast.arrays import Array, Matrix
from phenocast.jit import kernel

MAX_BINS = 255  # for observed values; missing ones take the next code
NO_BIN = 256


class Cells(NamedTuple):
    """Bin codes in one of two layouts.

    Dense: `codes` holds the columns one after another and, for a tall table, the rows after those.
    Sparse: `stored` has a bit for each cell that differs from its column's baseline (zero, or the minimum
    of a dense column). Only those cells have codes, and `before` counts the ones ahead of each 64 bits.
    """

    n_rows: int
    first_bin: Array  # where each column's bins start in `low` and `high`
    low: Array  # the least and greatest value in each bin; infinite for missing values
    high: Array
    missing_bin: Array  # per column, or NO_BIN
    baseline_bin: Array
    codes: Array
    stored: Array  # columns x words; no words in the dense layout
    before: Array


@dataclass(frozen=True, eq=False)
class Binned:
    """A binned matrix. `ForestClassifier.fit` takes it in place of X, so many fits can share the work.

    A column with at most 255 distinct values loses nothing; others get bins of about equal counts.
    """

    source: Matrix
    cells: Cells
    columns: Array

    @classmethod
    def of(cls, X: Matrix) -> Self:
        if sparse.issparse(X):
            X = sparse.csr_array(X, dtype=np.float64)
            cells = _from_sparse(X)
        else:
            X = np.asarray(X, dtype=np.float64)
            cells = _from_dense(X)
        return cls(X, cells, np.arange(X.shape[1], dtype=np.uint32))

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.n_rows, len(self.columns)

    def take(self, columns: Array) -> Self:
        """These columns alone, without copying any cell."""
        return replace(self, columns=self.columns[columns])

    def matrix(self) -> Matrix:
        """The values that were binned."""
        whole = np.array_equal(self.columns, np.arange(self.source.shape[1]))
        return self.source if whole else self.source[:, self.columns]


def _skipping_pays(n_stored: int, n_rows: int, n_columns: int) -> bool:
    """Deep in a tall table a node has one row per 64 bits, so bits pay only if they are nearly all zero."""
    return n_stored < (0.5 if n_rows <= 4096 else 0.04) * n_rows * n_columns


def _from_dense(X: Array) -> Cells:
    n_rows, n_columns = X.shape
    by_column = np.array(X.T, order="C")
    ordered = np.sort(by_column, axis=1)
    baselines = np.nan_to_num(ordered[:, 0])
    differs = by_column != baselines[:, None]
    if _skipping_pays(np.count_nonzero(differs), n_rows, n_columns):
        starts = np.concatenate([[0], np.cumsum(differs.sum(axis=1))])
        rest = ordered[ordered != baselines[:, None]]
        cells = _encoded(n_rows, starts, by_column[differs], rest, baselines)
        return _sparse_layout(cells, starts, np.flatnonzero(differs) % n_rows)
    cells = _encoded(n_rows, np.arange(n_columns + 1) * n_rows, by_column.ravel(), ordered.ravel(), baselines)
    return _dense_layout(cells, cells.codes.reshape(n_columns, n_rows))


def _from_sparse(X: Matrix) -> Cells:
    n_rows, n_columns = X.shape
    by_column = X.tocsc()
    by_column.sum_duplicates()
    starts, rows, values = by_column.indptr.astype(np.int64), by_column.indices, by_column.data
    columns = np.repeat(np.arange(n_columns), np.diff(starts))
    ordered = np.empty_like(values)
    _deal(values, np.argsort(values), columns, starts.copy(), ordered)
    cells = _encoded(n_rows, starts, values, ordered, np.zeros(n_columns))
    if _skipping_pays(len(values), n_rows, n_columns):
        return _sparse_layout(cells, starts, rows.astype(np.int64))
    codes = np.repeat(cells.baseline_bin.astype(np.uint8)[:, None], n_rows, axis=1)
    codes[columns, rows] = cells.codes
    return _dense_layout(cells, codes)


def _encoded(n_rows: int, starts: Array, values: Array, ordered: Array, baselines: Array) -> Cells:
    """Bins and codes for values listed column by column. A cell that is not listed is at the baseline."""
    n_columns = len(baselines)
    most_bins = int(np.minimum(np.diff(starts) + 1, MAX_BINS + 1).sum())
    cells = Cells(
        n_rows,
        first_bin=np.zeros(n_columns + 1, dtype=np.int64),
        low=np.empty(most_bins),
        high=np.empty(most_bins),
        missing_bin=np.full(n_columns, NO_BIN, dtype=np.uint16),
        baseline_bin=np.zeros(n_columns, dtype=np.uint16),
        codes=np.empty(len(values), dtype=np.uint8),
        stored=np.empty((n_columns, 0), dtype=np.int64),
        before=np.empty((n_columns, 0), dtype=np.uint32),
    )
    _encode(cells, starts, values, ordered, baselines, np.empty(n_rows + 256), np.empty(n_rows + 1, np.int64))
    return cells


def _dense_layout(cells: Cells, by_column: Array) -> Cells:
    n_columns, n_rows = by_column.shape
    tall = n_rows > 8192 and n_columns <= 256
    return cells._replace(codes=np.concatenate([by_column, by_column.T] if tall else [by_column], axis=None))


def _sparse_layout(cells: Cells, starts: Array, rows: Array) -> Cells:
    shape = (len(starts) - 1, -(-cells.n_rows // 64))
    stored, before = np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.uint32)
    _mark(starts, rows, stored, before)
    return cells._replace(stored=stored, before=before)


@kernel(_nrt=False)
def _deal(values: Array, order: Array, columns: Array, next_free: Array, ordered: Array) -> None:
    """Hand sorted values back to their columns, which sorts every column at once."""
    for cell in order:
        ordered[next_free[columns[cell]]] = values[cell]
        next_free[columns[cell]] += 1


@kernel(_nrt=False)
def _mark(starts: Array, rows: Array, stored: Array, before: Array) -> None:
    for column in range(len(stored)):
        for cell in range(starts[column + 1] - 1, starts[column] - 1, -1):
            stored[column, rows[cell] >> 6] |= 1 << (rows[cell] & 63)
            before[column, rows[cell] >> 6] = cell


@kernel(_nrt=False)
def _encode(
    cells: Cells, starts: Array, values: Array, ordered: Array, baselines: Array, levels: Array, counts: Array
) -> None:
    for column in range(len(baselines)):
        start, stop, baseline = starts[column], starts[column + 1], baselines[column]
        observed_stop = stop
        while observed_stop > start and np.isnan(ordered[observed_stop - 1]):
            observed_stop -= 1

        # Distinct values and their counts, with the unlisted cells slotted in.
        unlisted, n_levels, cell = cells.n_rows - (stop - start), 0, start
        while cell < observed_stop or unlisted:
            if unlisted and (cell == observed_stop or ordered[cell] >= baseline):
                level, count, unlisted = baseline, unlisted, 0
            else:
                level, count, cell = ordered[cell], 1, cell + 1
            if n_levels and level == levels[n_levels - 1]:
                counts[n_levels - 1] += count
            else:
                levels[n_levels], counts[n_levels] = level, count
                n_levels += 1

        # A bin takes values until it holds its share of the remaining rows.
        first, n_bins, taken = cells.first_bin[column], 0, 0
        rows_left = cells.n_rows - (stop - observed_stop)
        while taken < n_levels:
            bins_left = MAX_BINS - n_bins
            cells.low[first + n_bins], size = levels[taken], counts[taken]
            taken += 1
            while n_levels - taken >= bins_left and (size + counts[taken] / 2) * bins_left <= rows_left:
                size += counts[taken]
                taken += 1
            cells.high[first + n_bins] = levels[taken - 1]
            if cells.low[first + n_bins] <= baseline:
                cells.baseline_bin[column] = n_bins
            rows_left -= size
            n_bins += 1

        # Bisection without branches, over edges padded to a power of two.
        span = 1
        while span < n_bins:
            span *= 2
        for code in range(span):
            levels[code] = cells.low[first + code] if code < n_bins else np.inf
        for cell in range(start, stop):
            x, code, step = values[np.uint64(cell)], 0, span >> 1
            while step:
                code += step * (levels[np.uint64(code + step)] <= x)
                step >>= 1
            cells.codes[np.uint64(cell)] = n_bins if np.isnan(x) else min(code, n_bins - 1)

        if observed_stop < stop:
            cells.missing_bin[column] = n_bins
            cells.low[first + n_bins] = cells.high[first + n_bins] = np.inf
            n_bins += 1
        cells.first_bin[column + 1] = first + n_bins
