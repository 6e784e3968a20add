"""Which features go with an outcome: effects, intervals and tests, in one study or pooled over several."""

from phenocast.stats.association.design import Design
from phenocast.stats.association.effects import Effects, effects, maaslin2_effects
from phenocast.stats.association.estimates import Estimates, q_values
from phenocast.stats.association.pooling import Pooled, pool, pooled_effects

__all__ = [
    "Design",
    "Effects",
    "Estimates",
    "Pooled",
    "effects",
    "maaslin2_effects",
    "pool",
    "pooled_effects",
    "q_values",
]
