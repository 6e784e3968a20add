"""How a new table's features meet a model's: the match table, and what the model cannot be given."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast.data.blocks import CURRENT, NESTED, Block
from phenocast.data.cohort import RANKS
from phenocast.forms.composition import Close
from phenocast.io.abundance import REMAINDER
from phenocast.io.counts import sum_columns
from phenocast.io.lineages import GENUS, SPECIES, last_level, prefixed, up_to
from phenocast.io.matching.doubts import Doubts
from phenocast.io.matching.names import UNKNOWN, Matches, matches
from phenocast.io.taxa.merging import UNCLASSIFIED, cut_at
from phenocast.io.taxa.own_map import TaxonMap
from phenocast.io.taxa.resolver import placed, resolve, species_within, taxon_key

_MOST_MISSING = 0.1  # of a model's importance
_MOST_MISSING_OF_ATLAS = 0.25  # no one profiler has all of its taxa, and its AUROC allows for that
_BY_CHANCE = 0.01
_LEADING = 0.2  # a species takes part of its genus if it had this share of the genus's commonest in training


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where each feature of `theirs` goes among those of `ours`, the model's block."""

    ours: Block
    theirs: Block
    found: Matches  # places past the model's features are those that it ignores
    spread: sparse.csr_array  # theirs x ours: the shares in which a feature is dealt to the model's species

    @classmethod
    def of(cls, ours: Block, theirs: Block, mean_share: Array) -> Self:
        found = _matches(ours, theirs)
        if ours.naming == NESTED:
            _check_reach(ours, found)
        return cls(ours, theirs, found, _spread(ours, theirs, found, mean_share))

    def values(self) -> sparse.csr_array:
        """The block under the model's features, then each sample's total over the unknown taxa."""
        known, places = self.ours.features, self.found.places.copy()
        places[(places >= len(known)) | self._is_spread] = len(known) + 1
        places[places == UNKNOWN] = known.index(REMAINDER) if REMAINDER in known else len(known)
        values = sum_columns(self.theirs.values, places, len(known) + 2)[:, :-1]
        values.data[np.isnan(values.data) & (values.indices == len(known))] = 0
        return values + self.theirs.values @ self.spread if self.spread.nnz else values

    def nameless(self) -> Array:
        """Each sample's share in unknown mOTUs with no species name, which older profilers cannot see."""
        features = zip(self.theirs.features, self.found.places, strict=True)
        marks = [
            place == UNKNOWN and "mOTU" in name and len(resolve(name).levels) <= SPECIES
            for name, place in features
        ]
        return Close().apply(self.theirs.values) @ np.array(marks, dtype=float)

    def judge(self, importance: Array | None, prevalence: Array, doubts: Doubts) -> None:
        """Flag a table that lacks features which the model leans on, and which its samples should have."""
        everyone = np.ones(len(doubts.flags), dtype=bool)
        doubts.add(
            everyone & bool(self.spread.nnz and _has_only_genera(self.theirs)),
            "genera only",
            "coarser-table",
            "are profiled as genera, and the model reads species. Each genus was dealt to its species as in "
            "training, so trust the order of the samples more than their probabilities. A model trained with "
            "--rank genus suits them better.",
        )
        if importance is None or not importance.any():
            return
        # Many tools list only what they saw, and a marker may be far rarer here than in training.
        lost = importance * ~self._is_supplied * ((1 - prevalence / 2) ** len(everyone) < _BY_CHANCE)
        share, worst = lost.sum() / importance.sum(), np.argsort(-lost)[: min(np.count_nonzero(lost), 3)]
        doubts.add(
            everyone & (share > (_MOST_MISSING_OF_ATLAS if self.ours.naming == NESTED else _MOST_MISSING)),
            "missing features",
            "missing-features",
            f"were scored without features that carry {share:.0%} of the model's importance, such as "
            f"{listed(last_level(self.ours.features[i]) for i in worst)}. The table does not list them, so "
            "they count as absent. If the match table shows them under other names, give --taxon-map.",
        )

    def table(self, importance: Array | None) -> pd.DataFrame:
        """A row for each feature of the table, and for each of the model's that has none."""
        names, n_known = np.array([*self.ours.features, ""], dtype=object), len(self.ours.features)
        places, reasons = self.found.places, np.array(self.found.reasons, dtype=object)
        reasons[places >= n_known], reasons[self._is_spread] = "ignored", "dealt to its species"
        places = np.where(places < n_known, places, UNKNOWN)
        absent = np.flatnonzero(~self._is_supplied)
        targets = np.concatenate([places, absent])
        shares = np.full(n_known, np.nan) if importance is None else importance / (importance.sum() or 1)
        abundance = np.asarray(Close().apply(self.theirs.values).mean(axis=0)).ravel()
        table = pd.DataFrame(
            {
                "feature": [*self.theirs.features, *[""] * len(absent)],
                "model_feature": names[targets],
                "match": [*reasons, *["missing"] * len(absent)],
                "importance": np.append(shares, np.nan)[targets].round(5),
                "abundance": np.append(abundance, np.zeros(len(absent))).round(6),
            }
        )
        return table.sort_values(["importance", "abundance"], ascending=False, ignore_index=True)

    @property
    def _is_spread(self) -> Array:
        return np.diff(self.spread.indptr) > 0

    @property
    def _is_supplied(self) -> Array:
        """For each of the model's features. What is left over, of a clade or of all, always is."""
        is_rest = np.array([name == REMAINDER for name in self.ours.features])
        if self.ours.naming == NESTED:
            is_rest |= np.array([lineage.count(";") < GENUS for lineage in self.ours.lineages])
        return is_rest | np.isin(np.arange(len(is_rest)), [*self.found.places, *self.spread.indices])


def _matches(ours: Block, theirs: Block) -> Matches:
    own_map, known = TaxonMap.of(_merged(ours.renamings, theirs.renamings)), ours.features + ours.ignored
    found = matches(theirs.features, theirs.lineages, known, ours.lineages, own_map, ours.naming == NESTED)
    if not ours.rank:
        return found
    # Sum as in training: under current names or, for a model from before they were known, as spelled.
    depth = RANKS.index(ours.rank)
    features = zip(map(own_map.renamed, theirs.features), map(own_map.relined, theirs.lineages), strict=True)
    cuts = [
        ";".join(cut_at(placed(name, lineage), depth)) if ours.naming == CURRENT else up_to(lineage, depth)
        for name, lineage in features
    ]
    summed = matches([prefixed(cut) or UNCLASSIFIED for cut in cuts], cuts, known, ours.lineages, own_map)
    places = np.where(summed.places == UNKNOWN, found.places, summed.places)
    is_same = (places == found.places).tolist()
    return Matches(
        places, [why if same else "part of it" for why, same in zip(found.reasons, is_same, strict=True)]
    )


def _check_reach(ours: Block, found: Matches) -> None:
    is_species = np.array([lineage.count(";") == SPECIES for lineage in ours.lineages])
    places = found.places[found.places != UNKNOWN]
    if is_species.any() and places.size and not is_species[places].any():
        raise InputError(
            "This model reads species, and the table names none that it knows. "
            "Make one of genera with 'phenocast atlas model DISEASE --rank genus'."
        )


def _merged(stored: tuple[tuple[str, str], ...], given: tuple[tuple[str, str], ...]) -> list[tuple[str, str]]:
    """A pair that is given now takes the place of a stored one that it repeats, changes or reverses."""
    return [*(pair for pair in stored if pair[0] not in dict(given) and pair[::-1] not in given), *given]


def _spread(ours: Block, theirs: Block, found: Matches, mean_share: Array) -> sparse.csr_array:
    """Deal an mOTU of several species to them, and in a table of genera each genus to its species."""
    shares = sparse.lil_array((len(theirs.features), ours.width))
    unknown = np.flatnonzero(found.places == UNKNOWN)
    if ours.naming == NESTED or not unknown.size:
        return shares.tocsr()
    members = defaultdict(list)  # the model's species, by their own keys and by their genera's
    for place, taxon in enumerate(map(placed, ours.features, ours.lineages, strict=True)):
        if taxon.is_whole and len(taxon.levels) > SPECIES and mean_share[place]:
            members[taxon.key].append(place)
            members[taxon_key(taxon.levels[GENUS])].append(place)
    has_genera = _has_only_genera(theirs)
    for position in unknown:
        taxon = placed(theirs.features[position], theirs.lineages[position])
        keys = (
            map(taxon_key, taxon.levels[GENUS:]) if has_genera else (one.key for one in species_within(taxon))
        )
        if species := [place for key in dict.fromkeys(keys) for place in members.get(key, ())]:
            masses = mean_share[species] * (mean_share[species] >= _LEADING * mean_share[species].max())
            shares[position, species] = masses / masses.sum()
    return shares.tocsr()


def _has_only_genera(block: Block) -> bool:
    return all(
        len(taxon.levels) <= SPECIES for taxon in map(placed, block.features, block.lineages, strict=True)
    )
