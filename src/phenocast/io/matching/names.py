"""Which of a model's features each feature of a new table is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from phenocast._util.arrays import Array
from phenocast.io.lineages import GENUS, is_numbered
from phenocast.io.taxa.own_map import TaxonMap
from phenocast.io.taxa.resolver import Taxon, former_genus, of_lineage, placed, resolve, taxon_key

UNKNOWN = -1
_NO_MAP = TaxonMap()


@dataclass(frozen=True, eq=False)
class Matches:
    """For each new feature, the position of the model's feature that it counts towards, and why."""

    places: Array  # UNKNOWN if there is none
    reasons: list[str]


def feature_key(name: str) -> str:
    """What all spellings and former names of one feature share."""
    return resolve(name).key


def is_other_clustering(model: dict[str, str], new: dict[str, str]) -> bool:
    """Whether the numbered ids that two tables share stand for different organisms, by their lineages."""
    shared = [name for name in new if new[name] and model.get(name) and is_numbered(name)]
    disagree = sum(_disagree(model[name], new[name]) for name in shared)
    return disagree > 0.25 * len(shared)


def destinations(
    features: Sequence[str], lineages: Sequence[str], known: Sequence[str], known_lineages: Sequence[str]
) -> Array:
    """For each new feature, the position of the model's feature that it is or belongs to, or UNKNOWN."""
    return matches(features, lineages, known, known_lineages).places


def matches(
    features: Sequence[str],
    lineages: Sequence[str],
    known: Sequence[str],
    known_lineages: Sequence[str],
    own_map: TaxonMap = _NO_MAP,
    nested: bool = False,
) -> Matches:
    """Match by name, then by taxon, then by the taxon that holds a feature at the model's finest rank.

    With `nested`, each known taxon stands for whatever it holds beyond the known taxa below it.
    A feature's place does not depend on the other features, so a sample fares the same in any file.
    """
    by_id = {name: position for position, name in enumerate(known)}
    places = np.array([by_id.get(name, UNKNOWN) for name in features], dtype=np.int64)
    reasons = ["same name" if place != UNKNOWN else "unknown" for place in places]
    if (places != UNKNOWN).all():
        return Matches(places, reasons)
    index = _Index([own_map.renamed(name) for name in known], [*map(own_map.relined, known_lineages)], nested)
    for position in np.flatnonzero(places == UNKNOWN).tolist():
        name, lineage = own_map.renamed(features[position]), own_map.relined(lineages[position])
        place, reason = index.find(placed(name, lineage))
        if place != UNKNOWN and (name, lineage, index.names[place]) != (
            features[position],
            lineages[position],
            known[place],
        ):
            reason = "taxon map"
        places[position], reasons[position] = place, reason
    return Matches(places, reasons)


class _Index:
    """A model's features, by the taxa that they are."""

    def __init__(self, names: list[str], lineages: list[str], nested: bool) -> None:
        self.names, self.nested = names, nested
        self.taxa = [resolve(name) for name in names]
        self.depth = max((lineage.count(";") for lineage in lineages if lineage), default=GENUS)
        self.by_key = _positions(taxon.key for taxon in self.taxa)
        self.parts = _positions(taxon_key(taxon.levels[-1]) if taxon.levels else "" for taxon in self.taxa)

    def find(self, taxon: Taxon) -> tuple[int, str]:
        if same := self.by_key.get(taxon.key):
            place = self._closest(taxon, same)
            ours, theirs = ("".join(one.given[-1:]) for one in (self.taxa[place], taxon))
            is_renamed = taxon_key(ours) != taxon_key(theirs) and ours and theirs
            return place, "renamed" if is_renamed else "other spelling"
        if not taxon.levels:
            return UNKNOWN, "unknown"
        # An OTU, or a species given to a model of genera, counts towards the taxon that holds it.
        current = [level for level in taxon.levels[: self.depth + 1] if level]
        given = of_lineage(";".join(taxon.given[: self.depth + 1])).key
        holders = [taxon_key(level) for level in (current[::-1] if self.nested else current[-1:])]
        if not self.nested:
            is_own_group = given in self.by_key and not self.taxa[self.by_key[given][0]].is_whole
            former = former_genus(taxon) if self.depth == GENUS else ""
            holders = [given] if is_own_group else [*holders, given, taxon_key(former)]
        for holder in filter(None, holders):
            if same := self.by_key.get(holder):
                return self._closest(taxon, same), "part of it"
        if taxon.is_whole and len(parts := self.parts.get(taxon.key, [])) == 1:
            return parts[0], "holds it"  # a species, where the model has its only mOTU
        return UNKNOWN, "unknown"

    def _closest(self, taxon: Taxon, namesakes: list[int]) -> int:
        """Of the model's features of one name, the one whose lineage is spelled most alike."""
        if len(namesakes) == 1:
            return namesakes[0]
        ours = set(map(taxon_key, taxon.given))
        return min(namesakes, key=lambda place: len(ours ^ set(map(taxon_key, self.taxa[place].given))))


def _positions(keys: Iterable[str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    return dict(positions)


def _disagree(first: str, second: str) -> bool:
    """Whether lineages differ at the deepest rank down to genus that both give, under any of its names."""
    taxa = of_lineage(first), of_lineage(second)
    for ours, theirs in ((taxa[0].given, taxa[1].given), (taxa[0].levels, taxa[1].levels)):
        pairs = [pair for pair in zip(ours[: GENUS + 1], theirs, strict=False) if all(pair)]
        if not pairs:
            return False
        one, other = (taxon_key(name).casefold() for name in pairs[-1])
        if one in other or other in one:  # "Escherichia" is "Escherichia-Shigella"
            return False
    return True
