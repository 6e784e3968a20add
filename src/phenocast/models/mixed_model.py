"""The algebra of a linear mixed model, for several training sets at once.

`training` is units x fits, 1 where a unit trains that fit. Every product then serves all fits in one sweep
over the data, and no step costs more than units x columns. Single precision is ample for a shrunken fit.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh  # NumPy's works in double precision

from phenocast._util.arrays import Array
from phenocast.models.units import Units

_RATIOS = np.geomspace(0.1, 100, 19)  # of noise to signal, equally likely beforehand
_MOST_UNITS = 250  # that judge the ratio, which does not depend on how many there are
_LEAST_NOISE = 0.25  # so a unit of a tiny batch counts for four at most
_TOLERANCE = 3e-3
_MOST_STEPS = 200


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
    """Per fit, the posterior geometric mean of noise over signal variance, if all slopes share one prior."""
    chosen = np.sort(rng.permutation(len(units))[:_MOST_UNITS])
    sample = values[chosen]
    gram = sample @ sample.T
    ratios = np.ones(training.shape[1], dtype=values.dtype)
    for fit, trains in enumerate(training[chosen].T > 0):
        batch = units.batch[chosen][trains]
        kernel = _centred(_centred(gram[trains][:, trains], batch).T, batch)
        outcome = _centred(targets[chosen][trains], batch)
        if np.trace(kernel) < 1e-6 or np.abs(outcome).max(initial=0) < 1e-4:
            continue
        sizes, axes = eigh(kernel * (len(batch) / np.trace(kernel)), driver="evd", check_finite=False)
        n_means = len(np.unique(batch))
        variances = np.maximum(sizes, 0) + _RATIOS[:, None]
        misfit = (np.square(axes.T @ outcome).sum(axis=1) / variances).sum(axis=1)
        # Centring leaves one empty direction per batch, which must not count as evidence.
        volume = np.log(variances).sum(axis=1) - n_means * np.log(_RATIOS)
        evidence = -(volume + (len(batch) - n_means) * np.log(misfit)) / 2
        ratios[fit] = np.exp(np.average(np.log(_RATIOS), weights=np.exp(evidence - evidence.max())))
    return ratios


def _centred(values: Array, batch: Array) -> Array:
    """Each row less the mean row of its batch."""
    members = (np.unique(batch)[:, None] == batch).astype(values.dtype)
    return values - members.T @ (members @ values / members.sum(axis=1, keepdims=True))


def solve(values: Array, targets: Array, units: Units, training: Array, prior: Array, shared: float) -> Array:
    """The slopes to expect in a batch that is not named: columns x fits x targets.

    `prior` is columns x fits: each slope's variance over that of the noise. `shared` of it is common to all
    batches, and the rest is each batch's own. Each batch also has an intercept of unit prior variance.
    A unit's noise grows with its batch's size, so that one large study does not speak for all.
    """
    sizes = np.bincount(units.batch)[units.batch]
    noise = np.maximum(sizes / sizes.mean(), _LEAST_NOISE).astype(values.dtype)[:, None, None]
    batches, trains = units.batches, training[:, :, None]

    def pull_by_batch(duals: Array) -> list[Array]:
        return [np.tensordot(values[batch].T, duals[batch], 1) * prior[:, :, None] for batch in batches]

    def covariance_times(duals: Array) -> Array:
        pulls, product = pull_by_batch(duals), duals * noise
        common = shared * sum(pulls)
        for batch, own in zip(batches, pulls, strict=True):
            product[batch] += np.tensordot(values[batch], common + (1 - shared) * own, 1)
            product[batch] += duals[batch].sum(axis=0)
        return product * trains

    means = training.T @ targets / training.sum(axis=0)[:, None]
    duals = _conjugate_gradients(covariance_times, (targets[:, None, :] - means) * trains)
    # The mean over batches of each one's slopes, which for a lone batch is the ordinary ridge.
    return (shared + (1 - shared) / len(batches)) * np.sum(pull_by_batch(duals), axis=0)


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
