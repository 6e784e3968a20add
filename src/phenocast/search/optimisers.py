"""Optimisers by name.

An optimiser is a function `(loss, space, n_trials, rng) -> None` that calls `loss` on points of the unit
cube with `len(space)` axes. It keeps no record and need not count exactly: `minimise` ends it at the budget.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any, Literal

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, suggestion
from phenocast.search.aquila import aquila, improved_aquila
from phenocast.search.bayes import bayes
from phenocast.search.space import Dimension, Space
from phenocast.search.tpe import tpe

Method = Literal["bayes", "random", "grid", "tpe", "aquila", "improved-aquila"]
Loss = Callable[[Array], float]
Optimiser = Callable[[Loss, Space, int, np.random.Generator], None]


def random(loss: Loss, space: Space, n_trials: int, rng: np.random.Generator) -> None:
    """Independent uniform points."""
    for point in rng.random((n_trials, len(space))):
        loss(point)


def grid(loss: Loss, space: Space, n_trials: int, rng: np.random.Generator) -> None:
    """The centres of the finest regular grid within the budget, in random order."""
    counts = [1] * len(space)
    while finer := [
        axis
        for axis, count in enumerate(counts)
        if count < space.dimensions[axis].size and prod(counts) // count * (count + 1) <= n_trials
    ]:
        counts[min(finer, key=counts.__getitem__)] += 1
    points = np.array(list(product(*((np.arange(count) + 0.5) / count for count in counts))))
    for point in rng.permutation(points):
        loss(point)


OPTIMISERS: dict[str, Optimiser] = {
    "bayes": bayes,
    "random": random,
    "grid": grid,
    "tpe": tpe,
    "aquila": aquila,
    "improved-aquila": improved_aquila,
}


class _BudgetSpent(Exception):
    pass


def minimise(
    function: Callable[[dict[str, Any]], float],
    dimensions: Mapping[str, Dimension],
    method: str = "bayes",
    n_trials: int = 30,
    seed: int | None = None,
) -> list[tuple[dict[str, Any], float]]:
    """Try at most `n_trials` settings on any function. Returns each with its loss, in the order tried."""
    if method not in OPTIMISERS:
        raise InputError(f"There is no search method {method!r}. {suggestion(method, OPTIMISERS)}")
    if n_trials < 1 or not dimensions:
        raise InputError("A search needs at least one trial and one dimension.")
    space = Space(dimensions)
    trials: list[tuple[dict[str, Any], float]] = []

    def loss(point: Array) -> float:
        if len(trials) == n_trials:
            raise _BudgetSpent
        params = space.params(point)
        trials.append((params, float(function(params))))
        return trials[-1][1]

    with suppress(_BudgetSpent):
        OPTIMISERS[method](loss, space, n_trials, np.random.default_rng(seed))
    return trials
