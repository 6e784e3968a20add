"""Moving probabilities from one population's prevalence to another's."""

import numpy as np
from numpy.typing import ArrayLike

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError


def shift_prevalence(probabilities: ArrayLike, from_prevalence: ArrayLike, to_prevalence: ArrayLike) -> Array:
    """Bayes' rule, for a population that differs only in how common each class is.

    Prevalences are the positive class's share, or else a share for each column of `probabilities`.
    """
    p = np.asarray(probabilities, dtype=np.float64)
    old, new = np.asarray(from_prevalence, dtype=np.float64), np.asarray(to_prevalence, dtype=np.float64)
    if not np.all((new > 0) & (new < 1)):
        raise InputError(f"A prevalence is a share between 0 and 1, such as 0.05 for 5%; got {new.tolist()}.")
    weighted = p * new / old
    if new.size == 1:
        return weighted / (weighted + (1 - p) * (1 - new) / (1 - old))
    return weighted / weighted.sum(axis=1, keepdims=True)
