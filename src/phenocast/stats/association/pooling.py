"""Random-effects meta-analysis of every feature at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from phenocast._util.arrays import Array
from phenocast.stats.association.effects import Effects
from phenocast.stats.association.estimates import Estimates, t_tails


@dataclass(frozen=True)
class Pooled(Estimates):
    tau2: Array  # the variance of the true effects between studies
    i2: Array  # the share of the effects' spread that chance does not explain
    heterogeneity_p: Array  # of Cochran's Q
    n_studies: Array


def pool(effects: Array, errors: Array) -> Pooled:
    """DerSimonian and Laird's estimate from studies x features, NaN where a study did not measure one."""
    is_known = ~np.isnan(effects) & (errors > 0)
    effects, variances = np.where(is_known, effects, 0), np.where(is_known, errors**2, np.inf)
    n_studies = is_known.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        weights = 1 / variances
        total = weights.sum(axis=0)
        q = (weights * (effects - (weights * effects).sum(axis=0) / total) ** 2).sum(axis=0)
        excess = np.where(n_studies > 1, np.maximum(q - (n_studies - 1), 0), np.nan)
        tau2 = excess / (total - (weights**2).sum(axis=0) / total)
        weights = 1 / (variances + np.nan_to_num(tau2))
        total = np.where(n_studies > 0, weights.sum(axis=0), np.nan)
        effect, se, df = (weights * effects).sum(axis=0) / total, total**-0.5, np.full(len(total), np.inf)
        i2, agreement = excess / np.maximum(q, 1e-12), special.chdtrc(n_studies - 1, q)
    return Pooled(
        effect,
        se,
        df,
        t_tails(effect / se, df),
        tau2,
        i2,
        np.where(n_studies > 1, agreement, np.nan),
        n_studies,
    )


def pooled_effects(studies: Sequence[Effects]) -> Effects:
    return Effects(*(_pool_tests([getattr(study, view) for study in studies]) for view in vars(studies[0])))


def _pool_tests(studies: list[Estimates]) -> Pooled:
    """Each study's error is first widened to what its own test implies, for pooling assumes normal ones."""
    effect, se, p = (np.array([getattr(study, name) for study in studies]) for name in ("effect", "se", "p"))
    z = -special.ndtri(np.maximum(p, 1e-300) / 2)
    return pool(effect, np.where(z > 0.5, np.maximum(se, np.abs(effect) / np.maximum(z, 0.5)), se))
