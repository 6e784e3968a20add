"""DeepInsight's image transformer: each feature gets a pixel, near the features that vary with it."""

from typing import Literal, Self

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull, QhullError

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Count, NonNegative, Share, parameters
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.forms.compose import chain
from phenocast.forms.composition import Close
from phenocast.forms.image import Pixels
from phenocast.forms.sphere import Roots, Tangent, log_factors, log_map
from phenocast.steps.composition import TaxonFilter
from phenocast.steps.sphere import frechet_mean, geodesic_axes, leading_axes, occupied_points

Layout = Literal["geodesic", "pca", "kernel-pca", "tsne"]


@parameters
class FeatureImage(Step):
    """Abundances as square images: a sparse matrix with a column per pixel. `images` gives them as arrays.

    Parameters
    ----------
    size
        The side of the image.
    layout
        `geodesic` places each feature by its loadings on the first two principal geodesics. The others
        embed each feature's profile across the samples' tangent vectors.
    collisions
        `average` bins the layout and averages the features on a pixel. `spread` keeps their order along both
        axes and gives each its own pixel, or an even share of one when there are too few.
    values
        Square roots of proportions, where a zero stays a zero, or tangent coordinates.
    normalisation
        Each feature by its own training range, or all by one scale, which keeps their relative sizes.
    constant
        Added to every occupied pixel, to tell a true zero from background. With 0 this is plain DeepInsight.
    min_prevalence, max_features
        Which features are drawn, as in `TaxonFilter`. The geometry still uses all of them.
    """

    non_negative = True
    size: Count = 224
    layout: Layout = "geodesic"
    collisions: Literal["average", "spread"] = "average"
    values: Literal["root", "tangent"] = "root"
    normalisation: Literal["independent", "shared"] = "independent"
    constant: NonNegative = 1e-08
    min_prevalence: Share = 0.0
    max_features: Count | None = None
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        X = sparse.csr_array(self._training_matrix(X))
        points = occupied_points(X)
        mean = frechet_mean(points)
        proportions = Close().apply(X)
        self.drawn_ = TaxonFilter(self.min_prevalence, max_features=self.max_features).fit(proportions).kept_
        self.positions_ = smallest_rectangle(self._embedding(points, mean))
        place = binned if self.collisions == "average" else spread
        self.pixel_ = place(self.positions_, self.size)

        to_values = Roots() if self.values == "root" else Tangent(mean)
        front = chain(to_values, Take(self.drawn_, densify=False))
        values = front.apply(X)
        low, high = dense(values.min(axis=0)).ravel(), dense(values.max(axis=0)).ravel()
        if self.normalisation == "shared":
            low = np.minimum(low, 0)
            span = np.full(len(low), np.log1p((high - low).max()))
        else:
            span = high - low
        span = np.where(span > 0, span, 1)
        self.form_ = chain(
            front, Pixels(self.size, self.pixel_, self.normalisation, low, span, self.constant)
        )
        return self

    def images(self, X: Matrix) -> Array:
        """Samples x size x size."""
        return self.transform(X).toarray().reshape(-1, self.size, self.size)

    def _embedding(self, points: sparse.csr_array, mean: Array) -> Array:
        drawn = self.drawn_
        if self.layout == "geodesic" or len(drawn) < 4:
            return geodesic_axes(points, mean, 2)[1].T[drawn]
        if self.layout == "pca":  # of the features' profiles, so each sample is centred over the features
            along_point, along_base = log_factors(points, mean)
            scaled, mean = (sparse.diags_array(along_point) @ points)[:, drawn], mean[drawn]
            left = np.column_stack([along_base, scaled.mean(axis=1)])
            lengths, axes = leading_axes(scaled, left, np.vstack([mean - mean.mean(), np.ones_like(mean)]), 2)
            return axes.T * lengths
        from sklearn.decomposition import KernelPCA
        from sklearn.manifold import TSNE

        profiles = log_map(points, mean)[:, drawn].T
        seed = self.random_state
        if self.layout == "tsne":
            perplexity = min(30, (len(profiles) - 1) / 3)
            return TSNE(perplexity=perplexity, metric="cosine", random_state=seed).fit_transform(profiles)
        return KernelPCA(2, kernel="rbf", random_state=seed).fit_transform(profiles)


def smallest_rectangle(points: Array) -> Array:
    """Rotate points so that their bounding box has the least area. One side of it lies along a hull edge."""
    try:
        hull = points[ConvexHull(points).vertices]
    except QhullError:  # the points lie on a line
        hull = points[np.lexsort(points.T)[[0, -1]]]
    edges = np.roll(hull, -1, axis=0) - hull
    angles = np.arctan2(edges[:, 1], edges[:, 0]) % (np.pi / 2)
    cosine, sine = np.cos(angles), np.sin(angles)
    rotations = np.array([[cosine, -sine], [sine, cosine]]).transpose(2, 0, 1)
    areas = np.ptp(hull @ rotations, axis=1).prod(axis=1)
    return points @ rotations[areas.argmin()]


def binned(positions: Array, size: int) -> Array:
    """The pixel that each position falls in, with the bounding box stretched over the image."""
    extent = np.ptp(positions, axis=0)
    units = (positions - positions.min(axis=0)) / np.where(extent > 0, extent, 1)
    column, row = np.minimum(units * size, size - 1).astype(np.intp).T
    return row * size + column


def spread(positions: Array, size: int) -> Array:
    """Cut positions into columns of equal counts, then stack each column in order.

    An optimal assignment would need a features x pixels cost matrix: 14 GB at the paper's size.
    """
    n_points = len(positions)
    column = np.argsort(np.argsort(positions[:, 0], kind="stable")) * size // n_points
    counts = np.bincount(column, minlength=size)
    height = np.argsort(np.lexsort((positions[:, 1], column))) - (np.cumsum(counts) - counts)[column]
    return height * size // counts[column] * size + column
