"""How much of the best model's score is owed to its having been picked."""

from collections.abc import Sequence

import numpy as np

from phenocast.stats.scored import Scored
from phenocast.stats.scoring import bootstrap_primary


def selection_optimism(candidates: Sequence[Scored], n_resamples: int, seed: int) -> float:
    """The amount to take off the highest score, by bootstrap bias correction (Tsamardinos 2018).

    Each resample of subjects picks its own winner, which is then scored on the subjects it left out.
    """
    if len(candidates) < 2:
        return 0.0
    drawn = np.array([bootstrap_primary(scored, n_resamples, seed) for scored in candidates])
    missed = np.array([bootstrap_primary(scored, n_resamples, seed, left_out=True) for scored in candidates])
    estimates = drawn[:, 0]
    usable = np.isfinite(drawn + missed).all(axis=0)
    if not usable.any():
        return 0.0
    drawn, missed = drawn[:, usable], missed[:, usable]
    # Centring removes Monte Carlo noise, so that a model that always wins loses exactly nothing.
    missed += (estimates - missed.mean(axis=1))[:, None]
    winners = missed[drawn.argmax(axis=0), np.arange(drawn.shape[1])]
    return float(max(estimates.max() - winners.mean(), 0))
