"""Knowing a model's training samples again, without holding them.

Each sample leaves a few marks: short hashes of features that survive renaming, reordering and rescaling.
A hash is cut so short that far more invented samples than real ones would match it, so the real ones
cannot be listed by trying all possible values.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.data.schema import Schema
from phenocast.forms.composition import Close

_MOST_BITS = 20  # beyond those that tell the samples apart: one stranger in a million matches
_SPARE_BITS = 4  # so that sixteen invented samples match for each real one
_MOST_COLUMNS = 12
_RANKED_TAXA = 20
# Of a sample's most abundant taxa: how many are taken in order, and how many as a set.
_TAXON_MARKS = ((9, 9), (3, 14), (2, 20))
_BLANK = -0.5  # no rounded value
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Marks:
    """One kind of mark, for all the training samples. Field names are part of the model file's format."""

    columns: Array  # of the schema's matrix
    steps: Array  # to which each column is rounded; none for taxa
    depths: tuple[int, ...]  # for taxa, an entry of `_TAXON_MARKS`
    size: int  # hashes run from 0 to this
    hashes: Array  # sorted, so that two kinds of mark cannot be paired
    chance: float  # that a stranger has one of them

    @classmethod
    def of(
        cls, columns: Array, steps: Array, depths: tuple[int, ...], keys: Array, bits: float, alike: float
    ) -> Self:
        """`alike` is the chance that a stranger has some training sample's values."""
        distinct = np.unique(keys[keys > 0])
        size = int(max(len(distinct), 1) * 2**bits)
        hashes = np.unique(distinct % np.uint64(size))
        return cls(columns, steps, depths, size, hashes, min(alike + len(hashes) / size, 1.0))

    def keys(self, X: Matrix) -> Array:
        if self.depths:
            return _taxon_keys(*_leaders(X, *self.columns), self.depths)
        return _column_keys(_rounded(dense(X[:, self.columns]), self.steps))

    def found(self, keys: Array) -> Array:
        return (keys > 0) & np.isin(keys % np.uint64(self.size), self.hashes)


def marks_of(schema: Schema, X: Matrix, groups: Array) -> tuple[Marks, ...]:
    """The marks of the training samples: by their taxa, and by their most varied other columns."""
    marks: list[Marks] = []
    others = np.ones(X.shape[1], dtype=bool)
    for span in (schema.span(block.name) for block in schema.blocks if block.kind == "composition"):
        others[span] = False
        columns, leaders = np.array([span.start, span.stop - 1]), _leaders(X, span.start, span.stop - 1)
        for depths in _TAXON_MARKS:
            keys = _taxon_keys(*leaders, depths)
            marks.append(Marks.of(columns, np.empty(0), depths, keys, _MOST_BITS, _shared(keys, groups)))
    # Where samples may lack a block, the taxa alone would miss some.
    if not marks or (schema.has_named_blocks and others.any()):
        marks += _column_marks(X, np.flatnonzero(others), groups)
    return tuple(marks)


def _column_marks(X: Matrix, candidates: Array, groups: Array) -> list[Marks]:
    marks = []
    candidates = candidates[:: len(candidates) // 200 + 1]
    sample = dense(X[:: X.shape[0] // 20_000 + 1][:, candidates])
    steps = np.array([_step(column) for column in sample.T])
    entropy, rarity = np.transpose([_entropies(column) for column in _rounded(sample, steps).T])
    best = np.argsort(-entropy, kind="stable")[:_MOST_COLUMNS]
    cells = _rounded(dense(X[:, candidates[best]]), steps[best])
    needed = np.log2(len(cells))
    budget = entropy[best].sum() - needed - _SPARE_BITS
    # All the columns; then all but every third, in turn, so that one in another unit hides nothing.
    for turn in (None, 0, 1, 2):
        kept = np.arange(len(best)) % 3 != turn
        bits = min(_MOST_BITS, entropy[best[kept]].sum() - needed - _SPARE_BITS, budget)
        if turn is None or bits >= 10:
            keys = _column_keys(cells[:, kept])
            alike = max(_shared(keys, groups), 2 ** (needed - rarity[best[kept]].sum()))
            marks.append(Marks.of(candidates[best[kept]], steps[best[kept]], (), keys, max(bits, 2), alike))
            budget -= bits
    return marks


def marked_rows(marks: tuple[Marks, ...], X: Matrix) -> tuple[Array, float]:
    """Which rows bear a mark that chance does not explain, and how many strangers are likely among them."""
    rows, chance = np.zeros(X.shape[0], dtype=bool), 0.0
    for kind in sorted(marks, key=lambda kind: kind.chance):
        keys = kind.keys(X)
        found = kind.found(keys)
        # Among the rows that no surer mark has found, with copies counted once.
        hits, tried = len(np.unique(keys[found & ~rows])), len(np.unique(keys[~rows]))
        is_sure = rows.any() and tried * kind.chance < 0.2
        if hits and (
            is_sure or bdtrc(hits - 1, tried, min(1.5 * kind.chance, (1 + kind.chance) / 2)) < 0.003
        ):
            rows, chance = rows | found, min(chance + kind.chance, 0.99)
    return rows, float(min((~rows).sum() * chance / (1 - chance), rows.sum()))


def _leaders(X: Matrix, start: int, stop: int) -> tuple[Array, Array]:
    """Each sample's most abundant taxa from the top, counted from 1, and their shares. 0 pads both."""
    shares = Close().apply(sparse.csr_array(X)[:, start:stop])
    shares.eliminate_zeros()
    shares.sort_indices()
    rows = np.repeat(np.arange(shares.shape[0]), np.diff(shares.indptr))
    order = np.lexsort((-shares.data, rows))
    place = np.arange(len(order)) - shares.indptr[rows]
    top = place < _RANKED_TAXA
    taxa, sizes = np.zeros((2, shares.shape[0], _RANKED_TAXA))
    taxa[rows[top], place[top]] = shares.indices[order[top]] + 1
    sizes[rows[top], place[top]] = shares.data[order[top]]
    return taxa, sizes


def _taxon_keys(taxa: Array, shares: Array, depths: tuple[int, ...]) -> Array:
    """0 for a sample of so few taxa that others may well have the same."""
    ordered, depth = depths
    parts = [taxa[:, :ordered], np.sort(taxa[:, :depth], axis=1)]
    # The fewer its taxa, the more of a sample's proportions it takes to tell it from others.
    is_short = taxa[:, [depth + 3 if depth + 3 < _RANKED_TAXA else -1]] == 0
    offset = depth * 0.317 % 1  # so that a share on the edge of a step spoils only one mark
    parts += [np.floor(shares[:, :1] * 8 + offset), np.floor(shares[:, :5] ** 0.5 * 200 + offset) * is_short]
    return np.where(taxa[:, 3] > 0, _hashed(np.hstack(parts)), np.uint64(0))


def _column_keys(cells: Array) -> Array:
    """0 for a row that is nearly all blank."""
    return np.where((cells == _BLANK).mean(axis=1) < 0.8, _hashed(cells), np.uint64(0))


def _step(column: Array) -> float:
    """Fine enough to tell people apart, and coarse enough for a value to survive being saved again."""
    known = column[~np.isnan(column)]
    if len(known) < 2 or not np.ptp(known):
        return 1.0
    spread = np.subtract(*np.quantile(known, [0.75, 0.25])) or known.std()
    return float(10 ** np.floor(np.log10(spread / 30)))


def _rounded(cells: Array, steps: Array) -> Array:
    return np.nan_to_num(np.floor(cells / steps + 0.5003), nan=_BLANK)


def _entropies(column: Array) -> tuple[float, float]:
    """In bits: Shannon's, and minus the log of the chance that two people agree."""
    counts, n = np.unique(column, return_counts=True)[1], len(column)
    shannon = -(counts / n) @ np.log2(counts / n)
    rarity = -np.log2((counts @ (counts - 1.0) + 2) / max(n * (n - 1), 2))
    return float(max(shannon, rarity)), float(rarity)


def _hashed(cells: Array) -> Array:
    """The same on every machine and in every release, as stored marks require."""
    keys = np.zeros(len(cells), dtype=np.uint64)
    for column in (cells + 0.0).T:
        keys = (keys ^ np.ascontiguousarray(column).view(np.uint64)) * _ODD
        keys = (keys ^ (keys >> np.uint64(32))) * _ODD
        keys ^= keys >> np.uint64(29)
    return keys | np.uint64(1 << 63)


def _shared(keys: Array, groups: Array) -> float:
    """The share of subjects' marks that another subject has too."""
    pairs = pd.DataFrame({"key": keys, "subject": groups})[keys > 0].drop_duplicates()
    return float(pairs["key"].duplicated(keep=False).mean()) if len(pairs) else 0.0
