"""A block's features on the scale that they are tested on, a few at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast.data.blocks import Block

_CHUNK_CELLS = 1_000_000


@dataclass(frozen=True)
class Levels:
    """Shares for a composition, and other values as they are. An unmeasured sample or cell is NaN."""

    by_feature: sparse.csr_array  # features x rows
    totals: Array  # what each row is divided by
    is_logged: bool  # whether zero means absent, and the rest are tested as logarithms
    kept: Array | None = None  # the share of each row's reads to draw

    @classmethod
    def of(cls, block: Block) -> Self:
        totals = block.totals if block.kind == "composition" else np.ones(block.values.shape[0])
        return cls(block.values.T.tocsr(), np.where(totals > 0, totals, np.nan), cls.is_raw(block))

    @staticmethod
    def is_raw(block: Block) -> bool:
        return not block.transform and not (block.values.data < 0).any()

    def values(self, features: Array) -> Array:
        values = self.by_feature[features].toarray()
        if self.kept is None:
            return values / self.totals
        # Draws follow the reads themselves, and not the order of the file's rows or features.
        for reads in values:
            rows = self._order[reads[self._order] > 0]
            random = np.random.default_rng(int(reads[rows].sum()))
            reads[rows] = random.binomial(reads[rows].astype(np.int64), self.kept[rows])
        return values / (self.totals * self.kept)

    @cached_property
    def _order(self) -> Array:
        return np.lexsort((self.by_feature.power(2).sum(axis=0), self.totals))

    def chunks(self, features: Array) -> Iterator[tuple[Array, Array]]:
        step = max(1, _CHUNK_CELLS // len(self.totals))
        for start in range(0, len(features), step):
            yield features[start : start + step], self.values(features[start : start + step])

    def carriers(self) -> tuple[Array, Array]:
        """For each feature, the rows in which it is not zero, and those in which it was measured."""
        matrix = self.by_feature
        is_usable = ~np.isnan(self.totals)

        def count(marks: Array) -> Array:
            return sparse.csr_array((marks, matrix.indices, matrix.indptr), matrix.shape) @ (1 * is_usable)

        return count(np.abs(matrix.data) > 0), is_usable.sum() - count(np.isnan(matrix.data))


def where_present(values: Array) -> Array:
    """log2, and NaN for an absent feature."""
    return np.log2(values, out=np.full_like(values, np.nan), where=values > 0)


def with_absences(logs: Array, values: Array) -> Array:
    """Logarithms in which an absent feature has half of its least value."""
    return np.where(values == 0, np.fmin.reduce(logs, axis=1, keepdims=True) - 1, logs)
