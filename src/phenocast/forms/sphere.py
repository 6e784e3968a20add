"""The unit sphere, on which the square roots of a composition lie."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import ColumnWise, Form
from phenocast.forms.composition import Close


def to_sphere(X: Matrix) -> sparse.csr_array:
    """Square roots of proportions. Zeros stay zeros, so the result is sparse."""
    return Close().apply(sparse.csr_array(X)).sqrt()


def log_factors(points: Matrix, base: Array) -> tuple[Array, Array]:
    """`a` and `b` such that the log map of each point is `a * point - b * base`: points stay sparse."""
    cosine = np.clip(points @ base, -1, 1)
    stretch = 1 / np.sinc(np.arccos(cosine) / np.pi)
    return stretch, stretch * cosine


def log_map(points: Matrix, base: Array) -> Array:
    """Each point as the tangent vector at `base` that points to it and is as long as the arc."""
    along_point, along_base = log_factors(points, base)
    return along_point[:, None] * dense(points) - np.outer(along_base, base)


def exp_map(vectors: Array, base: Array) -> Array:
    """Where each tangent vector leads from `base`: the inverse of `log_map`."""
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.cos(length) * base + np.sinc(length / np.pi) * vectors


@dataclass(frozen=True, eq=False)
class Roots(ColumnWise):
    """Abundances as points on the sphere."""

    kind = "roots"

    def apply(self, X: Matrix) -> sparse.csr_array:
        return to_sphere(X)


@dataclass(frozen=True, eq=False)
class Tangent(Form):
    """Abundances as tangent vectors at `base`, or as those vectors' coordinates along `components`."""

    kind = "tangent"
    base: Array
    components: Array | None = None  # components x features

    def apply(self, X: Matrix) -> Array:
        points = to_sphere(X)
        if self.components is None:
            return log_map(points, self.base)
        return log_factors(points, self.base)[0][:, None] * (points @ self.components.T)

    def sources(self, n_inputs: int) -> sparse.csr_array | None:
        return sparse.eye_array(n_inputs, format="csr") if self.components is None else None
