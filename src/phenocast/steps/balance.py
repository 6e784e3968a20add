"""Samplers that even out the classes of the training rows."""

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils.validation import check_random_state

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Count, PositiveShare, parameters
from phenocast.base import Resampled, Sampler


@parameters
class SMOTE(Sampler):
    """Grow the smaller classes with points between rows and their neighbours. The original rows come first.

    imbalanced-learn draws new rows in the same way, but does not tell where they came from.

    Parameters
    ----------
    k_neighbors
        Neighbours to choose from. They are of the same class, so a class of one row is merely copied.
    ratio
        The size to reach, as a share of the largest class.
    categorical
        Columns whose codes a new row keeps from its source, as it keeps the gaps.
    """

    k_neighbors: Count = 5
    ratio: PositiveShare = 1.0
    categorical: tuple[int, ...] = ()
    random_state: int | None = None

    def resample(self, X: Matrix, y: Array) -> Resampled:
        X, y = self._validated(X, y)
        rng = np.random.default_rng(self.random_state)
        classes, counts = np.unique(y, return_counts=True)
        blocks, sources = [X], [np.arange(len(y))]
        for label, shortfall in zip(classes, round(self.ratio * counts.max()) - counts, strict=True):
            if shortfall > 0:
                members = np.flatnonzero(y == label)
                origins, rows = self._new_rows(dense(X[members]), shortfall, rng)
                blocks.append(rows)
                sources.append(members[origins])
        source = np.concatenate(sources)
        if sparse.issparse(X):
            return Resampled(sparse.vstack(list(map(sparse.csr_array, blocks)), "csr"), y[source], source)
        return Resampled(np.vstack(blocks), y[source], source)

    def _new_rows(self, members: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Rows between members of one class, and the member that each starts from."""
        numeric = np.setdiff1d(np.arange(members.shape[1]), np.array(self.categorical, dtype=np.intp))
        origins = rng.integers(len(members), size=count)
        rows = members[origins]
        if len(members) > 1 and len(numeric):
            values = members[:, numeric]
            used, position = np.unique(origins, return_inverse=True)
            neighbours = _nearest_others(values, used, min(self.k_neighbors, len(members) - 1))
            partners = neighbours[position, rng.integers(neighbours.shape[1], size=count)]
            rows[:, numeric] += rng.random((count, 1)) * np.nan_to_num(values[partners] - values[origins])
        return origins, rows


@parameters
class Undersample(Sampler):
    """Drop random rows of the larger classes.

    Parameters
    ----------
    ratio
        The smallest class's size as a share of theirs, afterwards.
    """

    ratio: PositiveShare = 1.0
    random_state: int | None = None

    def resample(self, X: Matrix, y: Array) -> Resampled:
        X, y = self._validated(X, y)
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        source = np.arange(len(y))
        if counts.max() > (most := round(counts.min() / self.ratio)):
            rng = check_random_state(self.random_state)
            members = (np.flatnonzero(codes == code) for code in range(len(counts)))
            source = np.sort(np.concatenate([rng.permutation(rows)[:most] for rows in members]))
        return Resampled(X[source], y[source], source)


def _nearest_others(values: Array, rows: Array, k: int) -> Array:
    """The `k` rows nearest to each of `rows`, itself excepted. A gap counts as its column's mean."""
    observed = ~np.isnan(values)
    means = np.nansum(values, axis=0) / np.maximum(observed.sum(axis=0), 1)
    centred = np.where(observed, values - means, 0)

    def nearest(distances: Array, start: int) -> Array:
        distances[np.arange(len(distances)), rows[start : start + len(distances)]] = np.inf
        return np.sort(np.argpartition(distances, k - 1, axis=1)[:, :k], axis=1)

    chunks = pairwise_distances_chunked(
        centred[rows], centred, reduce_func=nearest, working_memory=16, squared=True
    )
    return np.vstack(list(chunks))
