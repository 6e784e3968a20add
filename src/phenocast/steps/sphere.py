"""Principal geodesic analysis of compositions, with samples as the points on the sphere."""

from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, svds
from sklearn.utils.extmath import svd_flip

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Count, parameters
from phenocast.base import Step
from phenocast.forms.sphere import Tangent, exp_map, log_factors, to_sphere


def frechet_mean(points: Matrix) -> Array:
    """The point on the sphere with the least sum of squared arcs to the given ones."""
    mean = np.asarray(points.mean(axis=0)).ravel()
    for _ in range(200):
        mean /= np.linalg.norm(mean)
        along_point, along_base = log_factors(points, mean)
        step = (along_point @ points - along_base.sum() * mean) / points.shape[0]
        mean = exp_map(step, mean)
        if np.linalg.norm(step) < 1e-10:
            break
    return mean


def occupied_points(X: Matrix) -> sparse.csr_array:
    """The samples on the sphere. An empty one is nowhere on it."""
    points = to_sphere(X)
    points = points[points.sum(axis=1) > 0]
    if not points.shape[0]:
        raise ValueError("Every sample is empty.")
    return points


def leading_axes(scaled: Matrix, left: Array, right: Array, n_axes: int) -> tuple[Array, Array]:
    """The largest singular values of `scaled - left @ right`, and their axes, without forming that matrix."""
    shifted = aslinearoperator(scaled) - aslinearoperator(left) @ aslinearoperator(right)
    # ARPACK needs room to spare, and something other than zero to work on.
    probe = shifted @ np.random.default_rng(0).normal(size=scaled.shape[1])
    if min(scaled.shape) <= n_axes + 1 or probe @ probe < 1e-6:
        _, lengths, axes = np.linalg.svd(scaled.toarray() - left @ right, full_matrices=False)
    else:
        _, lengths, axes = svds(shifted, n_axes, rng=np.random.default_rng(0))
    order = np.argsort(-lengths)[:n_axes]
    absent = n_axes - len(order)
    axes = svd_flip(None, axes[order], u_based_decision=False)[1]
    return np.pad(lengths[order], (0, absent)), np.pad(axes, ((0, absent), (0, 0)))


def geodesic_axes(points: Matrix, mean: Array, n_axes: int) -> tuple[Array, Array]:
    """`leading_axes` of the tangent vectors. At the Fréchet mean they average to zero, so are centred."""
    along_point, along_base = log_factors(points, mean)
    return leading_axes(sparse.diags_array(along_point) @ points, along_base[:, None], mean[None], n_axes)


@parameters
class PrincipalGeodesics(Step):
    """Ordination of counts or proportions: square roots, log map at the Fréchet mean, then PCA.

    Sparse input stays sparse, and no features x features matrix is formed. Attributes: `mean_` on the sphere,
    unit `components_` in its tangent space, and `explained_variance_ratio_`.

    Parameters
    ----------
    n_components
        The number of axes.
    """

    non_negative = True
    n_components: Count = 2

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        points = occupied_points(self._training_matrix(X))
        self.mean_ = frechet_mean(points)
        lengths, self.components_ = geodesic_axes(points, self.mean_, self.n_components)
        along_point, along_base = log_factors(points, self.mean_)
        total = (along_point**2 * points.power(2).sum(axis=1) - along_base**2).sum()
        self.explained_variance_ratio_ = lengths**2 / max(total, 1e-12)
        self.form_ = Tangent(self.mean_, self.components_)
        return self

    def inverse_transform(self, coordinates: Array) -> Array:
        """The proportions that lie at these coordinates."""
        return exp_map(np.asarray(coordinates) @ self.components_, self.mean_) ** 2
