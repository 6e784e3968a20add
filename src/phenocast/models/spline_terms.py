"""One column's part in an additive model: its basis, and what shapes are likely before seeing outcomes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from phenocast._util.arrays import Array

_N_KNOTS = 13
_FEW_LEVELS = 24
# Prior variances, relative to that of a trend of one unit per standard deviation.
_BEND = 0.15
_MISSING = 0.5
_LEVEL = 1.0


@dataclass(frozen=True)
class Term:
    """A function with a value at each knot or level, and one more, the last, for missing cells.

    Each row is a weighted sum of one or two such values. `shapes` turns independent unit-variance
    coefficients into values; where it is None, each value is a coefficient of its own.
    """

    knots: Array
    is_category: bool
    positions: Array  # rows x (1 or 2)
    weights: Array
    shares: Array  # each value's mean weight over the rows
    shapes: Array | None
    variances: Array  # of each coefficient's column in the design


def term(x: Array, is_category: bool) -> Term:
    missing = np.isnan(x)
    observed = np.sort(x[~missing]) if not missing.all() else np.zeros(1)
    if is_category:
        knots = np.unique(observed)
        positions = np.searchsorted(knots, x)[:, None]  # NaN sorts last
        weights = np.ones(positions.shape)
    else:
        knots = knots_of(observed)
        place = np.where(missing, len(knots), np.interp(x, knots, np.arange(len(knots))))
        below = place.astype(np.int32)
        positions = np.column_stack([below, np.minimum(below + 1, len(knots))])
        weights = np.column_stack([1 - (place - below), place - below])
    size = len(knots) + 1
    shares = np.bincount(positions.ravel(), weights.ravel(), size) / len(x)
    if is_category and size > _FEW_LEVELS:
        return Term(knots, True, positions, weights, shares, None, shares * (1 - shares))

    prior = np.eye(size) * np.sqrt(_LEVEL) if is_category else _smooth_shapes(knots, observed, shares[:-1])
    prior -= shares @ prior
    together = np.bincount(positions[:, 0], weights[:, 0] * (1 - weights[:, 0]), size)[:-1] / len(x)
    steps = np.diff(prior, axis=0)
    # Rotated so that the design's columns are uncorrelated, which is what makes the solver quick.
    variances, rotation = np.linalg.eigh((prior.T * shares) @ prior - (steps.T * together) @ steps)
    shapes = (prior @ rotation)[:, variances > 1e-12]
    # Measured from the commonest value, most cells of a skewed column drop out of the sparse design.
    commonest = shares.argmax()
    weights[positions == commonest] = 0
    variances = variances[variances > 1e-12]
    return Term(knots, is_category, positions, weights, shares, shapes - shapes[commonest], variances)


def knots_of(observed: Array) -> Array:
    """Every distinct value if there are few, else quantiles that reach into the tails but not their ends."""
    distinct = np.unique(observed)
    if len(distinct) <= _N_KNOTS:
        return distinct
    reach = -ndtri(max(1.5 / len(observed), 0.001))
    ranks = ndtr(np.linspace(-reach, reach, _N_KNOTS)) * (len(observed) - 1)
    return np.unique(observed[np.round(ranks).astype(int)])


def _smooth_shapes(knots: Array, observed: Array, shares: Array) -> Array:
    """A trend in the value, a trend in its rank, a random walk along the knots, and a shift for gaps."""
    n = len(observed)
    ranked = ndtri((np.searchsorted(observed, knots) + np.searchsorted(observed, knots, "right")) / (2 * n))
    low, middle, high = observed[[n // 10, n // 2, n - 1 - n // 10]]
    # Deciles set the scale and the trend is clipped, so that no outlier can tilt it.
    plain = np.clip((knots - middle) / (high - low) * 2.56, -4, 4) if high > low else ranked
    walk = np.tri(len(knots), len(knots) - 1, -1) * np.sqrt(_BEND * np.diff(ranked))
    smooth = np.column_stack([plain * np.sqrt(0.5), ranked * np.sqrt(0.5), walk])
    shapes = np.zeros((len(knots) + 1, len(knots) + 2))
    shapes[:-1, :-1] = smooth - shares @ smooth / (shares.sum() or 1)
    shapes[-1, -1] = np.sqrt(_MISSING)
    return shapes
