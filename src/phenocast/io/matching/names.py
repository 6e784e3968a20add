"""Which of a model's features each feature of a new table is."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.keys import name_key
from phenocast.io.lineages import GENUS, is_numbered, parts_of, up_to

UNKNOWN = -1

_SEQUENCE = re.compile("[ACGTUNacgtun]{30,}")
_HASH = re.compile("[0-9a-f]{32}")
_RENAMED_PHYLA = {
    "bacillota": "firmicutes",
    "bacteroidota": "bacteroidetes",
    "pseudomonadota": "proteobacteria",
    "actinomycetota": "actinobacteria",
    "actinobacteriota": "actinobacteria",
    "fusobacteriota": "fusobacteria",
    "verrucomicrobiota": "verrucomicrobia",
    "mycoplasmatota": "tenericutes",
    "spirochaetota": "spirochaetes",
    "synergistota": "synergistetes",
    "lentisphaerota": "lentisphaerae",
    "cyanobacteriota": "cyanobacteria",
    "chloroflexota": "chloroflexi",
    "planctomycetota": "planctomycetes",
    "acidobacteriota": "acidobacteria",
    "chlamydiota": "chlamydiae",
    "deferribacterota": "deferribacteres",
    "deinococcota": "deinococcusthermus",
    "elusimicrobiota": "elusimicrobia",
    "fibrobacterota": "fibrobacteres",
    "gemmatimonadota": "gemmatimonadetes",
    "nitrospirota": "nitrospirae",
    "campylobacterota": "epsilonbacteraeota",
    "methanobacteriota": "euryarchaeota",
}


def feature_key(name: str) -> str:
    """What all spellings of one feature share: its last known level, or the hash of its sequence."""
    return _levels(name)[-1]


def is_other_clustering(model: dict[str, str], new: dict[str, str]) -> bool:
    """Whether the numbered ids that two tables share stand for different organisms, by their lineages."""
    shared = [name for name in new if new[name] and model.get(name) and is_numbered(name)]
    disagree = sum(_disagree(model[name], new[name]) for name in shared)
    return disagree > 0.25 * len(shared)


def destinations(
    features: Sequence[str], lineages: Sequence[str], known: Sequence[str], known_lineages: Sequence[str]
) -> Array:
    """For each new feature, the position of the model's feature that it is or belongs to, or UNKNOWN.

    A feature's place does not depend on the other features, so a sample fares the same in any file.
    """
    by_id = {name: position for position, name in enumerate(known)}
    places = np.array([by_id.get(name, UNKNOWN) for name in features], dtype=np.int64)
    if (places != UNKNOWN).all():
        return places
    paths = [_levels(name) for name in known]
    by_path, by_last = _unique("|".join(path) for path in paths), _unique(path[-1] for path in paths)
    deepest = max((lineage.count(";") for lineage in known_lineages if lineage), default=GENUS)

    def by_name(name: str) -> int:
        path = _levels(name)
        return by_path.get("|".join(path), by_last.get(path[-1], UNKNOWN))

    for position in np.flatnonzero(places == UNKNOWN).tolist():
        place = by_name(features[position])
        # An OTU, or a species given to a model of genera, counts towards the taxon that holds it.
        if place == UNKNOWN and (lineage := up_to(lineages[position], deepest)):
            place = by_name(lineage)
        places[position] = place
    return places


def _levels(name: str) -> list[str]:
    if _SEQUENCE.fullmatch(name):  # QIIME 2 names a sequence by its MD5
        return [hashlib.md5(name.upper().encode(), usedforsecurity=False).hexdigest()]
    if _HASH.fullmatch(name):
        return [name]
    if "PWY" in name or name.startswith("UniRef"):  # HUMAnN may follow an id with its description
        return [name_key(re.sub(":[^|]*", "", name))]
    keys: list[str] = []
    for rank, level in parts_of(name):
        key = name_key(level)
        if keys and level[:1].islower() and rank in (None, GENUS + 1) and not level[-1].isdigit():
            key = keys[-1] + key  # a species given by its epithet alone
        if key:
            keys.append(_RENAMED_PHYLA.get(key, key))
    return keys or [name_key(name)]


def _unique(keys: Iterable[str]) -> dict[str, int]:
    ordered = list(keys)
    counts = Counter(ordered)
    return {key: position for position, key in enumerate(ordered) if counts[key] == 1}


def _disagree(first: str, second: str) -> bool:
    """Whether lineages differ at the deepest rank down to genus that both give."""
    pairs = [
        pair for pair in zip(first.split(";")[: GENUS + 1], second.split(";"), strict=False) if all(pair)
    ]
    if not pairs:
        return False
    ours, theirs = map(feature_key, pairs[-1])
    return ours not in theirs and theirs not in ours  # "Escherichia" is "Escherichia-Shigella"
