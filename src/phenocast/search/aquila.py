"""The Aquila optimiser (Abualigah et al. 2021), and the improved variant of the CDORPF paper.

Equation numbers are that paper's. docs/methods/cdorpf.md gives the readings of equations 11, 17 and 20.
"""

from collections.abc import Callable
from math import ceil, gamma, log2, pi, sin, sqrt

import numpy as np

from phenocast._util.arrays import Array
from phenocast.models.forest import ForestClassifier
from phenocast.search.space import Space

_BETA = 1.5
_SIGMA = (
    gamma(1 + _BETA) * sin(pi * _BETA / 2) / (gamma((1 + _BETA) / 2) * _BETA * 2 ** ((_BETA - 1) / 2))
) ** (1 / _BETA)
# The original rules add constants to positions, so they need a box of the size that they were made for.
_BOX = 100.0
_USUAL_BOUND = 0.75  # of an axis; the start goes beyond it only on the important ones
_MUTATION_RATE = 0.1


class _Flock:
    """Points and their losses. A point gives way only to one as good, so the best is never lost."""

    def __init__(self, loss: Callable[[Array], float], points: Array) -> None:
        self.loss, self.points = loss, points
        self.losses = np.array([loss(point) for point in points])

    @property
    def best(self) -> Array:
        return self.points[self.losses.argmin()]

    def offer(self, member: int, point: Array) -> None:
        if (loss := self.loss(point)) <= self.losses[member]:
            self.points[member], self.losses[member] = point, loss


def levy(rng: np.random.Generator, size: int) -> Array:
    """Heavy-tailed steps by Mantegna's method (equation 19)."""
    return rng.normal(0, _SIGMA, size) / np.abs(rng.normal(size=size)) ** (1 / _BETA)


def aquila(loss: Callable[[Array], float], space: Space, n_trials: int, rng: np.random.Generator) -> None:
    """A random start, two exploring rules for two thirds of the run, then two exploiting ones."""
    size, n_axes = _flock_size(n_trials), len(space)
    flock = _Flock(lambda x: loss((x / _BOX + 1) / 2), rng.uniform(-_BOX, _BOX, (size, n_axes)))
    axis = np.arange(1, n_axes + 1)
    angle = 3 * pi / 2 - 0.005 * axis
    spiral = (10 + 0.00565 * axis) * (np.cos(angle) - np.sin(angle))
    n_rounds = max(ceil(n_trials / size) - 1, 2)
    for t in range(1, n_rounds + 1):
        left = 1 - t / n_rounds
        for member in range(size):
            best, mean, r = flock.best, flock.points.mean(axis=0), rng.random(5)
            exploring, broad = 3 * t <= 2 * n_rounds, r[0] < 0.5
            if exploring and broad:
                point = best * left + r[1] * (mean - best)
            elif exploring:
                point = best * levy(rng, n_axes) + rng.choice(flock.points) + r[1] * spiral
            elif broad:
                point = 0.1 * (best - mean) - r[1] + 0.1 * _BOX * (2 * r[2] - 1)
            else:
                quality, motion = t ** ((2 * r[1] - 1) / (1 - n_rounds) ** 2), 2 * r[2] - 1
                point = quality * best - motion * flock.points[member] * r[3]
                point += r[4] * motion - 2 * left * levy(rng, n_axes)
            flock.offer(member, np.clip(point, -_BOX, _BOX))


def improved_aquila(
    loss: Callable[[Array], float],
    space: Space,
    n_trials: int,
    rng: np.random.Generator,
    as_printed: bool = False,
) -> None:
    """A Sobol start, then four moves chosen by diversity, with shrinking steps and mutation.

    `as_printed` takes the signs of equations 17 and 20 from the paper's formulas and not from its prose.
    """
    size, n_axes = _flock_size(n_trials), len(space)
    tried: set[bytes] = set()

    def noted(point: Array) -> float:
        tried.add(space.snap(point[None]).tobytes())
        return loss(point)

    flock = _sobol_start(noted, n_axes, size, rng)
    sign = -1 if as_printed else 1
    first_diversity = _diversity(flock.points)
    n_rounds = ceil(n_trials / size) - 2
    for iteration in range(n_rounds):
        alpha = 1 - iteration / n_rounds  # equation 14
        mean, worst = flock.points.mean(axis=0), flock.points[flock.losses.argmax()].copy()
        diversity = _diversity(flock.points) / first_diversity
        for member, x in enumerate(flock.points):
            diverse, first = rng.random() < diversity, rng.random() < 0.5
            if diverse and first:
                step = rng.random(n_axes) * (flock.best - x)  # equation 16
            elif diverse:
                step = levy(rng, n_axes) * (x - flock.best)  # equation 18
            elif first:
                step = sign * rng.random(n_axes) * (x - worst)  # equation 17
            else:
                step = sign * rng.random(n_axes) * (mean - x)  # equation 20
            mutated = rng.random(n_axes) < _MUTATION_RATE * alpha  # equation 15
            point = np.where(mutated, rng.random(n_axes), np.clip(x + alpha * step, 0, 1))
            if space.snap(point[None]).tobytes() in tried:  # a move that goes nowhere would waste a trial
                point[rng.integers(n_axes)] = rng.random()
            flock.offer(member, point)


def _flock_size(n_trials: int) -> int:
    return int(np.clip(round(sqrt(n_trials) / 1.5), 3, 30))


def _diversity(points: Array) -> float:
    """Equation 21."""
    return float(points.std(axis=0).mean())


def _sobol_start(loss: Callable[[Array], float], n_axes: int, size: int, rng: np.random.Generator) -> _Flock:
    """The better half of two batches of Sobol points. The first tells which axes deserve a wider second."""
    from scipy.stats import qmc

    sobol = qmc.Sobol(n_axes, rng=rng).random_base2(ceil(log2(2 * size)))  # equation 12
    flock = _Flock(loss, sobol[:size] * _USUAL_BOUND)
    good = flock.losses <= np.median(flock.losses)
    forest = ForestClassifier(50, random_state=int(rng.integers(2**31))).fit(flock.points, good)
    important = forest.feature_importances_ >= 1 / n_axes  # equation 10
    second = _Flock(loss, sobol[size : 2 * size] * np.where(important, 1, _USUAL_BOUND))  # equations 11, 13
    losses = np.concatenate([flock.losses, second.losses])
    kept = np.argsort(losses, kind="stable")[:size]
    flock.points, flock.losses = np.vstack([flock.points, second.points])[kept], losses[kept]
    return flock
