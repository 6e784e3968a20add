"""Compositional CutMix (Gordon-Rodriguez, Quinn and Cunningham 2022), used to balance classes."""

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError
from phenocast._util.parameters import Natural, parameters
from phenocast.base import Resampled, Sampler


@parameters
class CutMix(Sampler):
    """Grow each smaller class to the size of the largest, with rows that mix two parents of that class.

    A child takes each taxon's share from one parent or the other, in a ratio drawn for that child, and is
    scaled to its first parent's total. The original rows come first. With the row data `strata`, such as body
    sites, each stratum is balanced on its own and supplies both parents.

    Parameters
    ----------
    n_abundance
        How many leading columns are taxa. A child takes the others from its first parent.
    """

    n_abundance: Natural | None = None
    random_state: int | None = None

    def resample(self, X: Matrix, y: Array, strata: Array | None = None) -> Resampled:
        X, y = self._validated(X, y)
        rng = np.random.default_rng(self.random_state)
        first, second = _parents(y, np.zeros(len(y)) if strata is None else np.asarray(strata), rng)
        children = dense(X[first])
        taxa = slice(self.n_abundance)
        children[:, taxa] = _mixed(children[:, taxa], dense(X[second])[:, taxa], rng)
        source = np.concatenate([np.arange(len(y)), first])
        if sparse.issparse(X):
            return Resampled(sparse.vstack([X, sparse.csr_array(children)], "csr"), y[source], source)
        return Resampled(np.vstack([X, children]), y[source], source)


def _parents(y: Array, strata: Array, rng: np.random.Generator) -> Array:
    """Two rows of positions: each child's first and second parent."""
    codes = pd.factorize(strata, use_na_sentinel=False)[0]
    pairs = []
    for stratum in range(codes.max() + 1):
        rows = np.flatnonzero(codes == stratum)
        labels, counts = np.unique(y[rows], return_counts=True)
        for label, shortfall in zip(labels, counts.max() - counts, strict=True):
            pairs.append(rng.choice(rows[y[rows] == label], size=(2, shortfall)))
    return np.hstack(pairs)


def _mixed(first: Array, second: Array, rng: np.random.Generator) -> Array:
    if (first < 0).any() or (second < 0).any():
        raise InputError(
            "CutMix needs counts or proportions, but got negative values. Put it before any log."
        )
    from_first = rng.random(first.shape) < rng.random((len(first), 1))
    shares = _closed(np.where(from_first, _closed(first), _closed(second)))
    # Sparse parents can leave a child with nothing, and then it copies the first.
    return np.where(
        shares.any(axis=1, keepdims=True), shares * np.nansum(first, axis=1, keepdims=True), first
    )


def _closed(rows: Array) -> Array:
    rows = np.nan_to_num(rows)
    totals = rows.sum(axis=1, keepdims=True)
    return rows / np.where(totals > 0, totals, 1)
