"""A feature's name taken apart into ranks, before any renaming."""

import re

from phenocast.data.cohort import RANKS
from phenocast.io.lineages import GENUS, SPECIES, is_latin, is_unnamed, raw_parts
from phenocast.io.taxa.table import entry_key, name_table, plain_key

STRAIN = len(RANKS)  # the place of anything below a species

_OTHER_DOMAINS = {"eukaryota", "eukarya", "fungi", "viruses", "viroids"}
_ROOTS = {"root", "cellular organisms"}
_REST_OF = re.compile(
    r"(?:unclassified|unknown|uncultured|unidentified)[ _.]+(?P<before>[^ _.]+)(?:[ _.]+(?:bacterium|sp\.?))?"
    r"|(?P<after>[^ _.]+)[ _.]+(?:unclassified|noname|spp?\.?|species|(?:\w+[ _.]+)?incertae[ _.]sedis)",
    re.I,
)
_WORD_BREAK = re.compile(r"[ _.]+")
_EPITHET = re.compile(r"(?!(bacterium|archaeon|species|incertae|sensu|group|phage|virus|spp|gen)$)[a-z]{3,}")


def words_of(name: str) -> list[str]:
    """The words of a name, with "Candidatus" dropped and a GTDB genus such as "Blautia_A" kept whole."""
    words = [word for word in _WORD_BREAK.split(name) if word and word != "Candidatus"] or [name]
    if len(words) > 1 and re.fullmatch("[A-Z]{1,2}", words[1]):
        return [f"{words[0]}_{words[1]}", *words[2:]]
    return words


def is_epithet(word: str) -> bool:
    return bool(_EPITHET.fullmatch(word))


def known_rank(name: str, usual: int = 0) -> int | None:
    """The rank above species at which NCBI or GTDB uses a name: `usual` if it is among several."""
    table, plain = name_table(), plain_key(name)
    for rank in (min(usual, GENUS), *range(SPECIES)):
        if (key := f"{rank}{plain}") in table.names or key in table.holders:
            return rank
    return None


def is_prokaryote(levels: list[str]) -> bool:
    return levels[0].casefold() not in _OTHER_DOMAINS


def levels_of(name: str) -> list[str] | None:
    """The names that a feature gives at each rank and below, "" where it gives none. None if it is no taxon.

    The unnamed rest of a taxon, such as "s__Parvimonas_unclassified", gives that taxon.
    """
    levels, place, is_taxon = [""] * (STRAIN + 1), 0, False
    for stated, part in raw_parts(name):
        if part.casefold() in _ROOTS:
            continue
        rank = place if stated is None else stated
        is_taxon |= stated is not None or part.casefold() in _OTHER_DOMAINS
        place = min(rank + 1, STRAIN)
        if rest := _REST_OF.fullmatch(part):
            holder = rest["before"] or rest["after"]
            above = known_rank(holder)
            is_taxon |= above is not None or is_latin(part)
            if above is not None or not any(levels):
                above = GENUS if above is None else above
                levels[above] = levels[above] or holder
        elif not is_unnamed(part):
            if stated is None and (found := _rank_of(part, rank)) is not None:
                rank, place, is_taxon = found, min(found + 1, STRAIN), True
                levels[rank:] = [""] * (len(levels) - rank)  # a clade between ranks had taken its place
            levels[rank] = part if rank == STRAIN else levels[rank] or part
    species = levels[SPECIES]
    if species[:1].islower() and levels[GENUS] and not species.startswith(levels[GENUS].casefold()):
        levels[SPECIES] = f"{levels[GENUS]} {species}"
    return levels if is_taxon else None


def _rank_of(name: str, usual: int) -> int | None:
    """The rank of a name without a prefix, or None if nothing shows it to be a taxon."""
    if (rank := known_rank(name, usual)) is not None:
        return rank if usual <= SPECIES else None
    first, *others = words_of(name)
    above = known_rank(first, GENUS)
    if above is None and not is_latin(name):
        return None
    if usual == 0 and not others:
        return {"aceae": GENUS - 1, "ales": GENUS - 2}.get(re.sub(".*(aceae|ales)$", r"\1", name), GENUS)
    if usual == 0 or (others and is_epithet(others[0]) and usual < GENUS and above == GENUS):
        is_group = others[-1:] == ["group"] or others[:1] == ["sensu"] or bool(others and others[0].isdigit())
        return GENUS if is_group else SPECIES
    return usual


def is_ncbi_name(rank: int, name: str) -> bool:
    return not name.startswith("[") and entry_key(rank, name) in name_table().names
