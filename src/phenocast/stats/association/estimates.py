"""Effects with their uncertainty, and the arithmetic of p-values."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import special

from phenocast._util.arrays import Array


@dataclass(frozen=True)
class Estimates:
    """One entry for each feature, NaN where it could not be tested."""

    effect: Array
    se: Array
    df: Array
    p: Array

    @classmethod
    def unknown(cls, n_features: int) -> Self:
        return cls(*np.full((len(fields(cls)), n_features), np.nan))

    def put(self, features: Array, found: Estimates) -> None:
        for name, values in vars(found).items():
            getattr(self, name)[features] = values

    @property
    def limits(self) -> tuple[Array, Array]:
        """The 95% interval."""
        reach = special.stdtrit(np.minimum(self.df, 1e9), 0.975) * self.se
        return self.effect - reach, self.effect + reach


def t_tails(t: Array, df: Array) -> Array:
    return 2 * special.stdtr(np.minimum(df, 1e9), -np.abs(t))


def moment_tails(z: Array, skew: Array, kurtosis: Array) -> Array:
    """The chance of a size beyond |z|, from the Pearson curve with this skew and excess kurtosis.

    A taxon that few subjects carry has far heavier tails than Student's t allows for.
    """
    z, skew = np.abs(z), np.maximum(np.abs(skew), 1e-3)
    with np.errstate(all="ignore"):
        total = np.maximum(3 * (kurtosis - skew**2 + 2) / (1.5 * skew**2 - kurtosis), 1e-3)
        alpha = total / 2 * (1 - (1 + 16 * (total + 1) / ((total + 2) * skew) ** 2) ** -0.5)
        beta = total - alpha
        mean, reach = alpha / total, z * np.sqrt(alpha * beta / (total + 1)) / total
        bounded = special.betaincc(alpha, beta, np.minimum(mean + reach, 1))
        bounded += special.betainc(alpha, beta, np.maximum(mean - reach, 0))
        # Beyond the kurtosis of a gamma curve, take that curve or a t curve, whichever has more to spare.
        shape, df = 4 / skew**2, 4 + 6 / np.maximum(kurtosis, 1e-6)
        skewed = special.gammaincc(shape, shape + z * np.sqrt(shape))
        skewed += special.gammainc(shape, np.maximum(shape - z * np.sqrt(shape), 0))
        unbounded = np.maximum(skewed, t_tails(z * np.sqrt(df / (df - 2)), df))
    return np.where(kurtosis < 1.5 * skew**2, bounded, unbounded)


def combined(p: Array, weights: Array) -> Array:
    """Liu and Xie's Cauchy combination down the rows, which holds however the tests depend on each other."""
    shares = np.where(np.isnan(p), 0, weights[:, None])
    sizes = 1 / np.tan(np.pi * np.clip(np.nan_to_num(p, nan=0.5), 1e-300, 0.99))
    with np.errstate(invalid="ignore"):
        return np.arctan2(1, (shares * sizes).sum(axis=0) / shares.sum(axis=0)) / np.pi


def q_values(p: Array) -> Array:
    """Benjamini and Hochberg's, over the entries that were tested."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return q
