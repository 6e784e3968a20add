"""Riley's minimum sample size for developing a model of a binary outcome (BMJ 2020;368:m441)."""

import math


def riley_minimum(n_parameters: int, prevalence: float, r_squared: float | None = None) -> int:
    """The subjects needed for little overfitting and a precise overall risk.

    `r_squared` is the expected Cox-Snell R-squared; without one, 15% of its maximum.
    """
    ceiling = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    expected = 0.15 * ceiling if r_squared is None else r_squared
    shrinkage = max(0.9, expected / (expected + 0.05 * ceiling))
    for_overfitting = n_parameters / ((shrinkage - 1) * math.log(1 - expected / shrinkage))
    return math.ceil(max(for_overfitting, (1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)))
