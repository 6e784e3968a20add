"""Optuna's tree-structured Parzen estimator as an optimiser over the unit cube."""

from collections.abc import Callable

import numpy as np

from phenocast._util.arrays import Array
from phenocast.search.space import Space


def tpe(loss: Callable[[Array], float], space: Space, n_trials: int, rng: np.random.Generator) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    random_trials = min(10, n_trials // 2 + 1)
    sampler = optuna.samplers.TPESampler(n_startup_trials=random_trials, seed=int(rng.integers(2**31)))
    study = optuna.create_study(sampler=sampler)
    for _ in range(n_trials):
        trial = study.ask()
        study.tell(trial, loss(np.array([trial.suggest_float(name, 0, 1) for name in space.names])))
