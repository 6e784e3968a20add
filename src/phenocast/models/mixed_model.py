"""The algebra of a linear mixed model, for several training sets at once.

`training` is units x fits, 1 where a unit trains that fit. Every product then serves all fits in one sweep
over the data, and no step costs more than units x columns. Single precision is ample for a shrunken fit.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from phenocast.arrays import Array
from phenocast.models.units import Units

_RATIOS = np.geomspace(0.1, 100, 19)  # of noise to signal, equally likely beforehand
_MOST_UNITS = 500  # that judge the ratio, which does not depend on how many there are
_TOLERANCE = 1e-3
_MOST_STEPS = 200


class Block(NamedTuple):
    """Columns that share a kind of prior."""

    values: Array  # units x columns
    prior: Array  # columns x fits: the variance of each slope
    row_scale: Array  # units x fits: multiplies each row, and is 0 outside the fit's training units

    @classmethod
    def of_unit_variance(cls, values: Array, prior: Array, row_scale: Array) -> "Block":
        """The block with its prior scaled so that an average unit's score has variance 1."""
        variances = (np.square(values) @ prior) * row_scale**2
        mean = variances.sum(axis=0) / (row_scale > 0).sum(axis=0, dtype=values.dtype)
        return cls(values, prior / np.maximum(mean, 1e-6), row_scale)


def associations(values: Array, targets: Array, units: Units, training: Array) -> Array:
    """Columns x fits: each column's squared correlation with the targets, within batches."""
    outcome = units.within_batches(targets, training)
    squares = np.square(values).T @ training
    within = squares.copy()
    for batch in units.batches:
        within -= (values[batch].T @ training[batch]) ** 2 / np.maximum(training[batch].sum(axis=0), 1)
    products = np.tensordot(values.T, outcome, 1) ** 2 / (np.square(outcome).sum(axis=0) + 1e-6)
    # The second term outweighs the rounding error of a column that is constant within batches.
    return products.mean(axis=2) / (np.maximum(within, 0) + 1e-4 * squares + 1e-6)


def noise_ratios(
    values: Array, targets: Array, units: Units, training: Array, rng: np.random.Generator
) -> Array:
    """Per fit, the posterior geometric mean of noise variance over signal variance, with equal priors on slopes."""
    chosen = np.sort(rng.permutation(len(units))[:_MOST_UNITS])
    sample = values[chosen]
    gram = sample @ sample.T
    ratios = np.ones(training.shape[1], dtype=values.dtype)
    for fit, trains in enumerate(training[chosen].T > 0):
        batch = units.batch[chosen][trains]
        same = (batch[:, None] == batch).astype(values.dtype)
        centring = np.eye(len(batch), dtype=values.dtype) - same / same.sum(axis=0)
        kernel = centring @ gram[np.ix_(trains, trains)] @ centring
        outcome = centring @ targets[chosen][trains]
        if np.trace(kernel) < 1e-6 or np.abs(outcome).max(initial=0) < 1e-4:
            continue
        sizes, axes = np.linalg.eigh(kernel * (len(batch) / np.trace(kernel)))
        n_means = len(np.unique(batch))
        variances = np.maximum(sizes, 0) + _RATIOS[:, None]
        misfit = (np.square(axes.T @ outcome).sum(axis=1) / variances).sum(axis=1)
        # Centring leaves one empty direction per batch, which must not count as evidence.
        volume = np.log(variances).sum(axis=1) - n_means * np.log(_RATIOS)
        evidence = -(volume + (len(batch) - n_means) * np.log(misfit)) / 2
        ratios[fit] = np.exp(np.average(np.log(_RATIOS), weights=np.exp(evidence - evidence.max())))
    return ratios


def solve(
    blocks: Sequence[Block], targets: Array, units: Units, training: Array, noise: Array, shared: float
) -> list[Array]:
    """For each block, the slopes that all batches have in common: columns x fits x targets."""
    batches, trains = units.batches, training[:, :, None]

    def slopes_by_batch(block: Block, duals: Array) -> list[Array]:
        scaled = duals * block.row_scale[:, :, None]
        return [
            np.tensordot(block.values[batch].T, scaled[batch], 1) * block.prior[:, :, None]
            for batch in batches
        ]

    def covariance_times(duals: Array) -> Array:
        product = duals * noise[:, None]
        for block in blocks:
            slopes = slopes_by_batch(block, duals)
            common = shared * sum(slopes)
            for batch, own in zip(batches, slopes, strict=True):
                scores = np.tensordot(block.values[batch], common + (1 - shared) * own, 1)
                product[batch] += scores * block.row_scale[batch, :, None]
        for batch in batches:  # intercepts
            product[batch] += duals[batch].sum(axis=0) * trains[batch]
        return product

    means = training.T @ targets / training.sum(axis=0)[:, None]
    duals = _conjugate_gradients(covariance_times, (targets[:, None, :] - means) * trains)
    # A lone batch's own slopes cannot be told from the common ones, so it keeps both.
    kept = shared + (1 - shared) / len(batches)
    return [kept * np.sum(slopes_by_batch(block, duals), axis=0) for block in blocks]


def _conjugate_gradients(times: Callable[[Array], Array], right: Array) -> Array:
    """Solve a positive definite system for each position along the later axes. Each stops by itself."""
    solution, residual, direction = np.zeros_like(right), right.copy(), right.copy()
    size = np.square(residual).sum(axis=0)
    enough = _TOLERANCE**2 * size
    for _ in range(_MOST_STEPS):
        if not (moving := size > enough).any():
            break
        image = times(direction)
        step = moving * size / np.where(moving, (direction * image).sum(axis=0), 1)
        solution += step * direction
        residual -= step * image
        before, size = size, np.square(residual).sum(axis=0)
        direction = moving * (residual + size / np.where(moving, before, 1) * direction)
    return solution
