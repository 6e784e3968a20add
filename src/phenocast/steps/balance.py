"""Samplers that even out the classes of the training rows."""

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils.validation import check_random_state, check_X_y

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError
from phenocast.base import Resampled, Sampler


class SMOTE(Sampler):
    """Grow each smaller class to `ratio` times the largest, with points between rows and their neighbours.

    The original rows come first. A new row keeps its source's gaps and `categorical` codes. Neighbours are
    of the same class, so a class of one row is merely copied. imbalanced-learn draws new rows in the same
    way, but does not tell where they came from.
    """

    def __init__(
        self,
        k_neighbors: int = 5,
        ratio: float = 1.0,
        categorical: tuple[int, ...] = (),
        random_state: int | None = None,
    ) -> None:
        self.k_neighbors = k_neighbors
        self.ratio = ratio
        self.categorical = categorical
        self.random_state = random_state

    def resample(self, X: Matrix, y: Array) -> Resampled:
        X, y = _checked(X, y, self.ratio)
        if self.k_neighbors < 1:
            raise InputError(f"SMOTE needs k_neighbors of at least 1, not {self.k_neighbors}.")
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


class Undersample(Sampler):
    """Drop random rows of the larger classes until the smallest is `ratio` times their size."""

    def __init__(self, ratio: float = 1.0, random_state: int | None = None) -> None:
        self.ratio = ratio
        self.random_state = random_state

    def resample(self, X: Matrix, y: Array) -> Resampled:
        X, y = _checked(X, y, self.ratio)
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        source = np.arange(len(y))
        if counts.max() > (most := round(counts.min() / self.ratio)):
            rng = check_random_state(self.random_state)
            members = (np.flatnonzero(codes == code) for code in range(len(counts)))
            source = np.sort(np.concatenate([rng.permutation(rows)[:most] for rows in members]))
        return Resampled(X[source], y[source], source)


def _checked(X: Matrix, y: Array, ratio: float) -> tuple[Matrix, Array]:
    if not 0 < ratio <= 1:
        raise InputError(f"A sampler's ratio of smaller to larger class must be in (0, 1], not {ratio}.")
    return check_X_y(X, y, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan")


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
