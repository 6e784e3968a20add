"""The optimisers on standard test functions, whose minima are moved to random places."""

from contextlib import suppress
from functools import partial

import numpy as np

from phenocast.search import OPTIMISERS, Real, Space
from phenocast.search.aquila import improved_aquila

N_AXES = 4  # as many as the forest has settings


def _ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


# Each has its minimum of zero at the origin, and comes with the width of its usual domain.
FUNCTIONS = {
    "sphere": (lambda x: np.sum(x**2), 10.24),
    "rosenbrock": (lambda x: np.sum(100 * (x[1:] + 1 - (x[:-1] + 1) ** 2) ** 2 + x[:-1] ** 2), 4.096),
    "rastrigin": (lambda x: np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x)), 10.24),
    "ackley": (_ackley, 65.536),
    "griewank": (
        lambda x: 1 + np.sum(x**2) / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(len(x)) + 1))),
        1200,
    ),
}
METHODS = {
    **{name: OPTIMISERS[name] for name in ("random", "aquila", "improved-aquila")},
    "improved-aquila as printed": partial(improved_aquila, as_printed=True),
}


def lowest(function: str, method: str, n_trials: int, seed: int) -> float:
    """The lowest value that one run finds."""
    formula, width = FUNCTIONS[function]
    minimum = np.random.default_rng([1, seed]).uniform(0.1, 0.9, N_AXES)
    values = []

    def loss(point):
        if len(values) == n_trials:
            raise StopIteration
        values.append(float(formula((point - minimum) * width)))
        return values[-1]

    with suppress(StopIteration):
        space = Space({str(axis): Real(0, 1) for axis in range(N_AXES)})
        METHODS[method](loss, space, n_trials, np.random.default_rng(seed))
    return min(values)


def median_lowest(method: str, n_trials: int, n_seeds: int = 30) -> dict[str, float]:
    return {
        function: float(np.median([lowest(function, method, n_trials, seed) for seed in range(n_seeds)]))
        for function in FUNCTIONS
    }
