"""The clades that an atlas describes, and any table's abundances summed to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast.data.blocks import Block
from phenocast.forms.compose import Chain, chain
from phenocast.forms.composition import Close
from phenocast.forms.taxa import Profile, Totals
from phenocast.io.lineages import GENUS, SPECIES
from phenocast.io.taxa.resolver import placed, taxon_key

# One log with its floor at 0.01% transferred better than roots, ranks, presence, other floors or a mix.
LEVELS = Profile(("log",), 1e-4)
FAMILY = GENUS - 1
RANKS_OF_MODELS = {"genus": GENUS, "species": SPECIES}


def paths_of(block: Block) -> tuple[tuple[str, ...], ...]:
    """Each feature's levels under current names."""
    return _paths(block.features, block.lineages)


@lru_cache(maxsize=2)
def _paths(features: tuple[str, ...], lineages: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple(placed(*feature).levels for feature in zip(features, lineages, strict=True))


def keys_of(levels: Sequence[str]) -> list[tuple[int, str]]:
    """The clades below the domain that hold a taxon."""
    return [(rank, taxon_key(name)) for rank, name in enumerate(levels) if rank and name]


@dataclass(frozen=True, eq=False)
class Clades:
    lineages: tuple[str, ...]  # in current names, each after those that hold it
    is_distinct: Array  # False where one lower clade is nearly all of it, and so says the same

    def __len__(self) -> int:
        return len(self.lineages)

    @cached_property
    def ranks(self) -> Array:
        return np.array([lineage.count(";") for lineage in self.lineages])

    @cached_property
    def names(self) -> list[str]:
        return [lineage.rpartition(";")[2] for lineage in self.lineages]

    @cached_property
    def places(self) -> dict[tuple[int, str], int]:
        keys = zip(self.ranks.tolist(), map(taxon_key, self.names), strict=True)
        return {key: place for place, key in enumerate(keys)}

    def holding(self, levels: Sequence[str]) -> list[int]:
        """The clades that hold a taxon, broadest first."""
        return [self.places[key] for key in keys_of(levels) if key in self.places]

    def members(self, paths: Sequence[tuple[str, ...]], finest: int = SPECIES) -> sparse.csr_array:
        """Clades x features: ones where a feature, given by its current levels, is in a clade."""
        holders = {levels: self.holding(levels[: finest + 1]) for levels in set(paths)}
        held = [holders[levels] for levels in paths]
        rows = np.array([clade for clades in held for clade in clades], dtype=np.intp)
        starts = np.cumsum([0, *map(len, held)])
        return sparse.csc_array((np.ones(len(rows)), rows, starts), shape=(len(self), len(paths))).tocsr()

    def shares(self, members: sparse.csr_array, X: Matrix) -> Chain:
        """To each clade's share of a sample. Credit goes to features by their mass in `X`."""
        return chain(Close(), Totals.of(members, np.asarray(Close().apply(X).sum(axis=0)).ravel()))

    def in_block(self, block: Block) -> Array:
        """Samples x clades: each clade's share."""
        return np.asarray(self.shares(self.members(paths_of(block)), block.values).apply(block.values))

    def levels(self, shares: Array, finest: int = SPECIES) -> Array:
        """Log shares over their root mean square in the sample, so that depth counts for little."""
        return LEVELS.apply(shares * (self.ranks <= finest))

    @property
    def unit(self) -> float:
        """The level of a clade that is as abundant as each of a hundred others, whatever the atlas's size."""
        return float(np.sqrt(len(self) / 100))
