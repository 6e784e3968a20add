"""What an atlas's studies agree on. People who were profiled twice count once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phenocast._util.arrays import Array
from phenocast.atlas.content import Contrast
from phenocast.stats.association.pooling import Pooled, pool

_LEAST_AUROC, _LEAST_OF_TWO, _BEYOND_CHANCE = 0.6, 0.7, 0.55


def independent(contrasts: Iterable[Contrast]) -> list[Contrast]:
    """The largest contrast of each group of people."""
    return list({one.study.people: one for one in sorted(contrasts, key=lambda one: one.size)}.values())


def measuring(contrasts: Iterable[Contrast], clade: int) -> list[Contrast]:
    return independent(one for one in contrasts if one.error[clade] > 0)


def standardised(contrasts: Sequence[Contrast], clade: int) -> tuple[Array, Array]:
    """A clade's effects and their errors, in standard deviations of each study."""
    found = np.array([[one.effect[clade], one.error[clade], one.spread[clade]] for one in contrasts], float)
    effect, error, spread = found.reshape(-1, 3).T
    return effect / spread, error / spread


def pooled(effects: Array, errors: Array) -> Pooled:
    return pool(effects[:, None], errors[:, None])


@dataclass(frozen=True)
class Transfer:
    """A disease's AUROC in studies whose people the atlas left out, pooled by random effects."""

    n_studies: int
    auroc: float
    low: float
    high: float
    lowest: float
    highest: float
    alone: float  # the mean AUROC of a single study's model in the others

    @classmethod
    def of(cls, contrasts: Iterable[Contrast], rank: str = "genus") -> Self | None:
        """None unless two groups of people have the disease."""
        studies = independent(one for one in contrasts if rank in one.kept and one.alone is not None)
        if len(studies) < 2:
            return None
        aurocs = np.array([one.kept[rank].auroc for one in studies])
        # The variance that an AUROC has by chance, which does not favour the studies that score well.
        errors = np.sqrt([1 / (12 * one.size) for one in studies])
        found = pooled(aurocs, errors)
        low, high = (float(limit[0].clip(0, 1)) for limit in found.limits)
        alone = float(np.mean([one.alone or 0 for one in studies]))
        return cls(len(studies), float(found.effect[0]), low, high, aurocs.min(), aurocs.max(), alone)

    @property
    def holds(self) -> bool:
        """Whether the model is of use, and owes that to the disease's studies and not to illness alone."""
        least = _LEAST_AUROC if self.n_studies > 2 else _LEAST_OF_TWO
        return self.auroc >= least and min(self.low, self.alone) > _BEYOND_CHANCE
