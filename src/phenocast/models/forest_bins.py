"""A matrix as one byte per cell, which is what trees are grown on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast._util.jit import in_threads, kernel

MAX_BINS = 255  # for observed values; missing ones take the next code
NO_BIN = 256
_CHUNK_CELLS = 1 << 18


class Cells(NamedTuple):
    """Bin codes in one of two layouts.

    Dense: `codes` holds the columns one after another and, for a tall table, the rows after those.
    Sparse: `stored` has a bit for each cell that differs from its column's baseline (zero, or the minimum
    of a dense column). Only those cells have codes, and `before` counts the ones ahead of each 64 bits.
    """

    n_rows: int
    first_bin: Array  # where each column's bins start in `low` and `high`
    n_bins: Array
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
    def of(cls, X: Matrix, n_threads: int = 1) -> Self:
        if sparse.issparse(X):
            X = sparse.csr_array(X, dtype=np.float64)
            cells = _from_sparse(X, n_threads)
        else:
            X = np.asarray(X, dtype=np.float64)
            cells = _from_dense(X, n_threads)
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


def _skipping_pays(share_stored: Any, n_rows: int) -> bool:
    """Deep in a tall table a node has one row per 64 bits, so bits pay only if they are nearly all zero."""
    return share_stored < (0.5 if n_rows <= 4096 else 0.04)


def _from_dense(X: Array, n_threads: int) -> Cells:
    n_rows, n_columns = X.shape
    # Any baseline gives the same bins, so a sample of rows is enough to choose the layout.
    sample = X[:: 1 + n_rows // 4096]
    baselines = np.nan_to_num(np.fmin.reduce(sample, axis=0))
    if _skipping_pays(np.mean(sample != baselines), n_rows):
        differs = np.ascontiguousarray((baselines != X).T)
        starts = np.concatenate([[0], np.cumsum(differs.sum(axis=1))])
        values = X.T[differs]
    else:
        differs, starts = None, np.arange(n_columns + 1) * n_rows

    def listed(first: int, stop: int) -> tuple[Array, Array]:
        by_column = X[:, first:stop].T.copy()
        ordered = np.sort(by_column, axis=1)
        if differs is None:
            return by_column.ravel(), ordered.ravel()
        return values[starts[first] : starts[stop]], ordered[ordered != baselines[first:stop, None]]

    cells = _encoded(n_rows, starts, baselines, listed, max(_CHUNK_CELLS // n_rows, 4), n_threads)
    if differs is None:
        return _dense_layout(cells, cells.codes.reshape(n_columns, n_rows))
    return _sparse_layout(cells, starts, np.flatnonzero(differs) % n_rows)


def _from_sparse(X: Matrix, n_threads: int) -> Cells:
    n_rows, n_columns = X.shape
    by_column = X.tocsc()
    by_column.sum_duplicates()
    starts, rows = by_column.indptr.astype(np.int64), by_column.indices
    columns = np.repeat(np.arange(n_columns), np.diff(starts))

    def listed(first: int, stop: int) -> tuple[Array, Array]:
        part = slice(starts[first], starts[stop])
        values = by_column.data[part]
        ordered = np.empty_like(values)
        _deal(values, np.argsort(values), columns[part], starts - starts[first], ordered)
        return values, ordered

    step = max(_CHUNK_CELLS * n_columns // (8 * by_column.nnz + 1), 1)
    cells = _encoded(n_rows, starts, np.zeros(n_columns), listed, step, n_threads)
    if _skipping_pays(by_column.nnz / n_rows / n_columns, n_rows):
        return _sparse_layout(cells, starts, rows.astype(np.int64))
    codes = np.repeat(cells.baseline_bin.astype(np.uint8)[:, None], n_rows, axis=1)
    codes[columns, rows] = cells.codes
    return _dense_layout(cells, codes)


def _encoded(
    n_rows: int,
    starts: Array,
    baselines: Array,
    listed: Callable[[int, int], tuple[Array, Array]],
    step: int,
    n_threads: int,
) -> Cells:
    """Bins and codes, made `step` columns at a time. A cell that is not listed is at its column's baseline.

    `listed` gives a range of columns' values one column after another: in row order, and sorted.
    """
    n_columns = len(baselines)
    first_bin = np.concatenate([[0], np.cumsum(np.minimum(np.diff(starts) + 1, MAX_BINS + 1))])
    cells = Cells(
        n_rows,
        first_bin,
        n_bins=np.empty(n_columns, dtype=np.uint16),
        low=np.empty(first_bin[-1]),
        high=np.empty(first_bin[-1]),
        missing_bin=np.full(n_columns, NO_BIN, dtype=np.uint16),
        baseline_bin=np.zeros(n_columns, dtype=np.uint16),
        codes=np.empty(starts[-1], dtype=np.uint8),
        stored=np.empty((n_columns, 0), dtype=np.int64),
        before=np.empty((n_columns, 0), dtype=np.uint32),
    )

    def encode(first: int) -> None:
        stop = min(first + step, n_columns)
        scratch = np.empty(n_rows + 256), np.empty(n_rows + 1, dtype=np.int64)
        _encode(cells, first, starts[first : stop + 1], *listed(first, stop), baselines, *scratch)

    in_threads(encode, range(0, n_columns, step), n_threads)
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
    cells: Cells,
    first_column: int,
    starts: Array,
    values: Array,
    ordered: Array,
    baselines: Array,
    levels: Array,
    counts: Array,
) -> None:
    for place in range(len(starts) - 1):
        column, start, stop = first_column + place, starts[place] - starts[0], starts[place + 1] - starts[0]
        baseline, codes = baselines[column], cells.codes[starts[place] : starts[place + 1]]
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
        for block in range(0, len(codes), 512):
            found, xs = codes[block : block + 512], values[start + block :]
            for i in range(len(found)):
                found[i] = 0
            step = span >> 1
            while step:
                for i in range(len(found)):
                    found[i] = 2 * found[i] + (levels[np.uint64((2 * found[i] + 1) * step)] <= xs[i])
                step >>= 1
            for i in range(len(found)):
                found[i] = n_bins if np.isnan(xs[i]) else min(found[i], n_bins - 1)

        if observed_stop < stop:
            cells.missing_bin[column] = n_bins
            cells.low[first + n_bins] = cells.high[first + n_bins] = np.inf
            n_bins += 1
        cells.n_bins[column] = n_bins
