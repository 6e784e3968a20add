"""Taxon names, in the spellings of the common databases."""

import re
from collections.abc import Sequence
from functools import lru_cache

from phenocast._util.wording import shortened
from phenocast.data.cohort import RANKS

GENUS, SPECIES = RANKS.index("genus"), RANKS.index("species")

_RANK_LETTERS = {"d": 0, "sk": 0, "k": 0, "p": 1, "c": 2, "o": 3, "f": 4, "g": 5, "s": 6}
_SEPARATOR = re.compile(r"[;|]|\.+(?=[a-z]__)|,(?=[a-z]:)")  # R turns the first two into dots
_PART = re.compile(r"(?:(?P<letter>sk|[a-z])(?:__|:)|D_\d+__|__)?(?P<name>.*?)(?:\(\d+(?:\.\d+)?\))?", re.S)
_NO_NAME = re.compile(
    r"na|nan|none|null|other|[a-z]|sp\.?|incertae.sedis|.*[ _](unclassified|noname)|(\w+[ _])?metagenome"
    r"|(unclassified|uncultured|unidentified|unassigned|unknown|ambiguous)([ _].*)?|",
    re.I,
)
_BINOMIAL = re.compile(r"(\[?(?:Candidatus[ _])?[A-Z][a-z]{3,}\]?)[\s_](?:[a-z]{4,}|sp\b|sp_)")
_LATIN_BINOMIAL = re.compile(
    r"\[?(Candidatus[ _])?[A-Z][a-z]{2,}(a|us|um|er|es|[ai]s|io|x|ae)\]?[\s_]"
    r"([a-z]{3,}(a|ae|i|[iue]s|um|[ae]ns|er|ale|ile)|sp|unclassified)(\b|_)"
)
_SURE_TAXON = re.compile(
    r"(.*[;|.] ?)?(sk|[dkpcofgs]|D_\d)__.*|(Bacteria|Archaea|Eukaryota)[;|(].*|[ACGTNacgtn]{40,}|[0-9a-f]{32}"
    r"|.*mOTU.*|.*PWY.*|UniRef\d+_.*|(K\d{5}|[1-7](\.\d{1,3}){3})(:.*)?",
    re.S,
)
_NUMBERED = re.compile(r"(z?otu|asv|sv|esv|seq|denovo|taxon|phylo|new\.\w*\.?referenceotu)[ _.-]?\d+", re.I)
_LINEAGE_START = re.compile(r"\w{1,3}__|[dk]:|[A-Z][a-z]+(\(\d+\))?(;|\|[A-Z])")
_LATIN = re.compile(r".*(aceae|ales|bacter|bacterium|coccus|bacillus|monas|ella|oides|spira|vibrio|idium)\b")


def is_taxon(name: str, surely: bool = False) -> bool:
    """Whether a name reads as a feature. Without `surely`, names that merely look Latin count too."""
    if _NUMBERED.fullmatch(name) or _SURE_TAXON.fullmatch(name):
        return True
    return not surely and is_latin(name)


def is_latin(name: str) -> bool:
    return bool(_LATIN_BINOMIAL.match(name) or _LATIN.match(name.replace("_", " ")))


@lru_cache(maxsize=1 << 16)
def is_unnamed(level: str) -> bool:
    """Whether a level only says that it has no name, as "uncultured" does."""
    return bool(_NO_NAME.fullmatch(level))


def share_of_taxa(names: Sequence[str], surely: bool = False) -> float:
    some = names[:: len(names) // 200 + 1]
    return sum(is_taxon(name, surely) for name in some) / max(len(some), 1)


def is_numbered(name: str) -> bool:
    """Whether an id is a serial number, which another clustering gives to another organism."""
    return bool(_NUMBERED.fullmatch(name) or re.fullmatch(r"(?i)(x|f|feature|cluster)?[ _.-]?\d+", name))


def parts_of(name: str) -> list[tuple[int | None, str]]:
    """Each level's rank, where a prefix gives it, and its bare name, "" if it names nothing."""
    return [(rank, "" if is_unnamed(level) else level) for rank, level in raw_parts(name)]


def raw_parts(name: str) -> list[tuple[int | None, str]]:
    """Each level's rank, where a prefix gives it, and what follows the prefix."""
    return [_part(part) for part in _SEPARATOR.split(name.strip('"; '))]


@lru_cache(maxsize=1 << 16)
def _part(part: str) -> tuple[int | None, str]:
    found = _PART.fullmatch(part.strip().strip('"'))
    assert found is not None
    name = " ".join(found["name"].strip('_"').split())
    rank = _RANK_LETTERS.get(found["letter"], len(RANKS)) if found["letter"] else None
    return rank, name


@lru_cache(maxsize=1 << 16)
def normalised(lineage: str) -> str:
    """Bare names joined by ";" in rank order, up to the deepest that is known. Species are binomials."""
    names, place = [""] * len(RANKS), 0
    for rank, name in parts_of(lineage):
        if name.casefold() in ("root", "cellular organisms"):
            continue
        place = place if rank is None else rank
        if place < len(RANKS) and not names[place]:
            names[place] = name
        place += 1
    species = names[SPECIES].replace("_", " ")
    names[SPECIES] = f"{names[GENUS]} {species}" if species[:1].islower() and names[GENUS] else species
    if not any(names[:SPECIES]) and (binomial := _BINOMIAL.match(species)):
        names[GENUS] = binomial[1]
    return ";".join(names).rstrip(";")


def lineages_in_names(features: Sequence[str]) -> list[str]:
    """What the features' own names tell: a lineage, or the genus of a species."""
    some = features[:: len(features) // 200 + 1]
    are_species = sum(bool(_LATIN_BINOMIAL.match(name)) for name in some) > len(some) / 4

    if not are_species and not any(mark in "".join(features) for mark in ("__", ";", "|", ":")):
        return [""] * len(features)

    def lineage(name: str) -> str:
        if _LINEAGE_START.match(name):
            return normalised(name)
        if are_species and (binomial := _BINOMIAL.match(name)):
            return normalised(f"g__{binomial[1]};s__{name.partition(' [')[0]}")
        return ""

    return [lineage(name) for name in features]


def last_level(name: str) -> str:
    """The end of a lineage, for a message."""
    return shortened(re.sub(r"([;|] ?([a-z]?__)?)*$", "", name).replace("|", ";").rpartition(";")[2])


def up_to(lineage: str, rank: int) -> str:
    return ";".join(lineage.split(";")[: rank + 1]).rstrip(";")


def prefixed(lineage: str) -> str:
    """A normalised lineage as a feature's name, such as "k__Bacteria;p__Firmicutes"."""
    levels = zip("kpcofgs", lineage.split(";"), strict=False)
    return ";".join(f"{letter}__{name}" for letter, name in levels if name)
