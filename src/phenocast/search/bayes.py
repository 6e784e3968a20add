"""Bayesian optimisation: a Gaussian process of the loss, and the point of greatest expected improvement."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtr

from phenocast._util.arrays import Array
from phenocast.search.space import Categorical, Space

_CANDIDATES = 512
_REMEMBERED = 200  # the process costs the cube of its points, so a long search keeps only its best
_RETUNE_EVERY = 4


def bayes(loss: Callable[[Array], float], space: Space, n_trials: int, rng: np.random.Generator) -> None:
    """Start at the centre and on a Latin hypercube, then follow expected improvement."""
    n_spread = min(n_trials - 1, max(3, len(space) + 1))
    strata = rng.permuted(np.tile(np.arange(n_spread), (len(space), 1)), axis=1).T
    spread = (strata + rng.random(strata.shape)) / max(n_spread, 1)
    points = space.snap(np.vstack([np.full(len(space), 0.5), spread]))
    losses = np.array([loss(point) for point in points])
    kernel = None
    for step in range(n_trials - len(points)):
        kept = np.argsort(losses, kind="stable")[:_REMEMBERED]
        candidates = _candidates(space, points, points[kept[:3]], rng)
        if not len(candidates):  # a small discrete space has been exhausted
            return
        target = _warped(losses[kept])
        process = _process(_encoded(space, points[kept]), target, kernel, retune=step % _RETUNE_EVERY == 0)
        kernel = process.kernel_
        mean, deviation = process.predict(_encoded(space, candidates), return_std=True)
        # The white noise is in every prediction, and no trial can improve on it.
        deviation = np.sqrt(np.maximum(deviation**2 - kernel.k2.noise_level, 1e-12))
        chosen = candidates[expected_improvement(mean, deviation, target.min()).argmax()]
        points, losses = np.vstack([points, chosen]), np.append(losses, loss(chosen))


def expected_improvement(mean: Array, deviation: Array, best: float) -> Array:
    """E[max(best - loss, 0)] for normal losses."""
    z = (best - mean) / deviation
    return deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


def _warped(losses: Array) -> Array:
    """Standardised losses with the bad ones compressed, so that one disaster does not flatten the rest."""
    excess = losses - losses.min()
    logs = np.log1p(excess / (np.median(excess) or 1.0))
    return (logs - logs.mean()) / (logs.std() or 1.0)


def _candidates(space: Space, tried: Array, leaders: Array, rng: np.random.Generator) -> Array:
    """Untried points: half anywhere, half at various distances from the best so far."""
    shape = (_CANDIDATES, len(space))
    steps = rng.normal(size=shape) * rng.choice([0.02, 0.07, 0.2], (_CANDIDATES, 1))
    near = np.clip(rng.choice(leaders, _CANDIDATES) + steps, 0, 1)
    points = space.snap(np.vstack([rng.random(shape), near]))
    seen = {point.tobytes() for point in tried}
    return points[[point.tobytes() not in seen for point in points]]


def _encoded(space: Space, points: Array) -> Array:
    """Choices have no order, so each becomes a column of its own."""
    columns = [
        np.eye(len(axis.choices))[(units * axis.size).astype(int)] / 2
        if isinstance(axis, Categorical)
        else units
        for axis, units in zip(space.dimensions, points.T, strict=True)
    ]
    return np.column_stack(columns)


def _process(inputs: Array, target: Array, kernel: Any, retune: bool) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    if kernel is None:
        smooth = Matern(np.full(inputs.shape[1], 0.5), (0.15, 3.0), nu=2.5)
        kernel = ConstantKernel(1.0, (0.2, 10.0)) * smooth + WhiteKernel(0.01, (1e-5, 0.5))
    process = GaussianProcessRegressor(kernel, optimizer="fmin_l_bfgs_b" if retune else None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a length scale at its bound is expected
        return process.fit(inputs, target)
