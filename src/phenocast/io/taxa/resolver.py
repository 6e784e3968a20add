"""What taxon a feature is, under NCBI's current names.

A name resolves by itself, so a feature fares the same in any table.
"""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache

from phenocast._util.keys import name_key
from phenocast.io.lineages import GENUS, SPECIES, is_numbered, prefixed
from phenocast.io.taxa.spelling import STRAIN, is_epithet, is_prokaryote, known_rank, levels_of, words_of
from phenocast.io.taxa.table import entry_key, name_table, plain_key

_SEQUENCE = re.compile("[ACGTUNacgtun]{30,}")
_HASH = re.compile("[0-9a-f]{32}")
_STRATUM = re.compile(r"(?P<function>(?:(?!__)[^|])+)\|(?P<taxon>g__[^|]*\.s__[^|]*|s__[^|]*|unclassified)")
_DESCRIBED = re.compile(r"(\S*PWY[^\s:]*|UniRef\d+_\w+|K\d{5}|\d+(?:\.[\dn-]+){3})(?::.*)?", re.S)
_MOTU = re.compile(r"[ ._\[]*((?:ref|meta|ext)_mOTU_v[\d.]+_\d+)[\].]?$")
_JOINED = re.compile(r"(\S+)[ _]([a-z]+(?:/[a-z]+)+)")
_BIN = re.compile(r"(?<![A-Za-z])SGB\d+")
_GTDB_SUFFIX = re.compile(r"_[A-Z]{1,2}$")
# SILVA, RDP and Greengenes name these groups in ways that no rule covers.
_GROUPS = {
    "escherichiashigella": "Escherichia",
    "prevotella9": "Segatella",
    "clostridiumxviii": "Thomasclavelia",
    "clostridiumxi": "Peptostreptococcaceae",
    "hafniaobesumbacterium": "Hafnia",
}


@dataclass(frozen=True)
class Taxon:
    """`key` is what all spellings of a feature share. A name that is no taxon is its own key.

    `levels` places it under current names, from domain down. It may be only a part of the last of them, as an
    mOTU is of its species and GTDB's Blautia_A of Blautia. `given` are the levels as the name spells them.
    """

    key: str
    levels: tuple[str, ...] = ()
    given: tuple[str, ...] = ()

    @property
    def lineage(self) -> str:
        return ";".join(self.levels)

    @property
    def is_whole(self) -> bool:
        return bool(self.levels) and self.key == taxon_key(self.levels[-1])


@lru_cache(maxsize=1 << 16)
def taxon_key(name: str) -> str:
    return plain_key(name).capitalize()


@lru_cache(maxsize=1 << 16)
def resolve(name: str) -> Taxon:
    """A feature's name or lineage, as any of the common databases spells it."""
    name = name.strip()
    if _SEQUENCE.fullmatch(name):  # QIIME 2 names a sequence by its MD5
        return Taxon(hashlib.md5(name.upper().encode(), usedforsecurity=False).hexdigest())
    if _HASH.fullmatch(name) or is_numbered(name):
        return Taxon(name)
    if (split := _STRATUM.fullmatch(name)) and not (function := resolve(split["function"])).levels:
        return Taxon(f"{function.key}|{resolve(split['taxon']).key}")
    if described := _DESCRIBED.fullmatch(name):  # HUMAnN may follow an id with its description
        return Taxon(described[1].replace(".", "-") if "PWY" in described[1] else described[1])
    unit = _MOTU.search(name)
    given = levels_of(name[: unit.start()] if unit else name) or []
    if not any(given):
        return Taxon(taxon_key(unit[1]) if unit else name)
    levels, key = _current(given)
    if unit or given[STRAIN]:
        key = taxon_key(unit[1] if unit else given[STRAIN])
    return Taxon(key, _trimmed(levels), _trimmed(given[:STRAIN]))


def of_lineage(lineage: str) -> Taxon:
    """From bare names joined by ";" in rank order."""
    alone = resolve(lineage) if ";" not in lineage else None  # a taxonomy may give one name, of any rank
    return alone if alone and alone.levels else resolve(prefixed(lineage))


def placed(name: str, lineage: str) -> Taxon:
    """A feature with the lineage that its table or taxonomy file gives it."""
    own = resolve(name)
    if not lineage:
        return own
    told = of_lineage(lineage)
    if own.levels and (len(own.levels) > len(told.levels) or own.key == told.key):
        above = (*told.levels, *[""] * len(own.levels))
        return Taxon(own.key, own.levels if own.levels[0] else _filled(own.levels, above), own.given)
    return Taxon(own.key, told.levels or own.levels, told.given or own.given)


def species_within(taxon: Taxon) -> list[Taxon]:
    """The species that an mOTU such as "Bacteroides dorei/vulgatus" cannot tell apart, if it is one."""
    return [resolve(f"s__{name}") for name in _joined_species("".join(taxon.given[SPECIES:]))]


def _joined_species(name: str) -> list[str]:
    found = _JOINED.fullmatch(name)
    return [f"{found[1]} {epithet}" for epithet in found[2].split("/")] if found else []


def former_genus(taxon: Taxon) -> str:
    """The genus in which older databases list a species, or ""."""
    is_species = len(taxon.levels) > SPECIES
    return name_table().former_genera.get(entry_key(SPECIES, taxon.levels[-1]), "") if is_species else ""


def _trimmed(levels: list[str]) -> tuple[str, ...]:
    return tuple(";".join(levels).rstrip(";").split(";")) if any(levels) else ()


def _filled(levels: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(level or other for level, other in zip(levels, others, strict=False))


def _current(given: list[str]) -> tuple[list[str], str]:
    """The current levels and the key of the deepest name. A known name brings its own lineage."""
    levels: list[str] = []
    key, is_listed = "", is_prokaryote(given)
    for rank, name in enumerate(given[:STRAIN]):
        if not name:
            continue
        if rank == SPECIES:
            levels, key = _species(name, levels, is_listed)
        elif is_listed and (found := _higher(rank, name, levels)):
            levels, key = found
        else:
            levels, key = _under(levels, rank, name), _own_key(name)
    return levels, key


def _own_key(name: str) -> str:
    # Greengenes' [Ruminococcus] is not Ruminococcus.
    return f"[{taxon_key(name)}]" if re.fullmatch(r"\[\w+\]", name) else taxon_key(name)


def _under(levels: list[str], rank: int, name: str) -> list[str]:
    return [*(levels + [""] * rank)[:rank], name]


def _listed(rank: int, name: str) -> list[str]:
    table = name_table()
    taxon = table.names.get(entry_key(rank, name))
    return [] if taxon is None else table.levels(taxon)


def _holder(rank: int, name: str) -> list[str]:
    table = name_table()
    taxon = table.holders.get(entry_key(rank, name))
    return [] if taxon is None else table.levels(taxon)


def _higher(rank: int, name: str, above: list[str]) -> tuple[list[str], str] | None:
    """A name above species that NCBI knows, or that is a part of one."""
    if rank == GENUS and name.startswith("[") and name.endswith("]"):
        return None
    if levels := _listed(rank, name):
        return levels, taxon_key(levels[-1])
    key = taxon_key(name)
    if group := _GROUPS.get(name_key(name)):
        levels = _listed(known_rank(group, GENUS) or GENUS, group)
        return (levels, taxon_key(group)) if len(levels) > rank else (_under(levels, rank, name), key)
    if levels := _holder(rank, name):
        return levels, key
    first, *others = words_of(name)
    if rank == GENUS and others[1:] == ["group"] and is_epithet(others[0]):  # "[Ruminococcus] gnavus group"
        levels = _listed(SPECIES, f"{first} {others[0]}")[:SPECIES]
        return (levels, key) if levels[GENUS:] and levels[GENUS] else None
    stem = re.sub(r"(_[A-Z]{1,2}|[ _.]\d{1,2}|[ _.]sensu[ _.]stricto.*)$", "", name)
    if stem != name and (levels := _listed(rank, stem)):
        parent = rank - 1
        if len(above) <= parent or not above[parent] or above[parent] == levels[parent]:
            return levels, key
    return None


def _species(name: str, above: list[str], is_listed: bool) -> tuple[list[str], str]:
    first, *others = words_of(name)
    genus = _GTDB_SUFFIX.sub("", first)
    is_binomial = bool(others) and is_epithet(others[0]) and not {"phage", "virus"} & set(others)
    binomial = f"{genus} {others[0]}" if is_binomial and "/" not in name else ""
    whole = binomial if len(others) == 1 and binomial else name.replace("_", " ")
    if not is_listed or {"phage", "virus"} & set(others):
        return _under(above, SPECIES, whole), taxon_key(whole)
    if levels := _listed(SPECIES, whole):
        return levels, taxon_key(levels[-1])
    if len(genera := {resolve(f"s__{one}").levels[:SPECIES] for one in _joined_species(name)}) == 1:
        return _under(list(genera.pop()), SPECIES, whole), taxon_key(whole)
    if genome_bin := _BIN.search(name):  # its number outlasts the names that MetaPhlAn gives it
        key = taxon_key(genome_bin[0])
        if levels := _holder(SPECIES, key):
            return levels, key
    else:
        key = taxon_key(whole)
    if binomial and (levels := _listed(SPECIES, binomial)):
        return levels, key
    stated = _stated_genus(genus if binomial else first, above)
    return _under(stated, SPECIES, binomial or whole), key


def _stated_genus(word: str, above: list[str]) -> list[str]:
    """The lineage that a species' first word gives, which may be a family or above."""
    rank = known_rank(word, GENUS)
    if rank == GENUS and (found := _higher(GENUS, word, above)):
        return found[0]
    if rank is not None and rank < GENUS and len(above) <= rank and (found := _higher(rank, word, above)):
        return found[0]
    is_genus = rank is None and len(above) <= GENUS and word[:1].isupper() and not word.endswith("aceae")
    return _under(above, GENUS, word) if is_genus else above
