"""Within one table: a taxon's spellings added up, and features summed to a rank."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError
from phenocast._util.wording import counted
from phenocast.data.blocks import CURRENT, Block
from phenocast.data.cohort import RANKS
from phenocast.io.counts import sum_columns
from phenocast.io.lineages import SPECIES, last_level, prefixed
from phenocast.io.taxa.own_map import TaxonMap
from phenocast.io.taxa.resolver import Taxon, of_lineage, placed, resolve, taxon_key
from phenocast.io.taxa.spelling import is_ncbi_name, words_of

UNCLASSIFIED = "unclassified"
type Noted = tuple[Block, list[str]]


def harmonised(block: Block, rank: str | None, source: str, keep_names: bool = False) -> Noted:
    """A training table under its own `renamings`, with one feature a taxon, and what to tell the user."""
    if block.transform and rank:
        raise InputError(
            f"{source} holds {block.transform}, which cannot be summed to the rank of {rank}. "
            "Give the counts or proportions that they were made from."
        )
    if block.kind != "composition":
        return block, []
    block, notes = _renamed(block)
    if keep_names and not rank:
        return block, notes
    summed, more = at_rank(block, rank) if rank else one_spelling(block)
    if rank:
        _check_rank(block, summed, source)
    return summed, [*notes, *more]


def _check_rank(block: Block, summed: Block, source: str) -> None:
    rank = summed.rank
    if not any(summed.lineages):
        raise InputError(f"--rank needs lineages, and {source} has none. Give them with --taxonomy.")
    if (depth := max(lineage.count(";") for lineage in summed.lineages)) < RANKS.index(rank):
        raise InputError(
            f"--rank {rank} needs lineages that reach it, and those of {source} stop at {RANKS[depth]}. "
            f"Use --rank {RANKS[depth]}, or give fuller lineages with --taxonomy."
        )
    if len(summed.features) == 1 < len(block.features):
        raise InputError(
            f"--rank {rank} would sum all of {source} to one feature, {last_level(summed.features[0])!r}. "
            "Choose a finer rank, or check the lineages."
        )


def _summed(block: Block, names: Sequence[str], lineages: Sequence[str]) -> Block:
    """Features that get one name are added up, under the fullest of their lineages."""
    codes, distinct = pd.factorize(np.array(names, dtype=object))
    fullest = [""] * len(distinct)
    for code, lineage in zip(codes.tolist(), lineages, strict=True):
        fullest[code] = max(fullest[code], lineage, key=len)
    values = sum_columns(block.values, codes, len(distinct))
    return replace(block, values=values, features=tuple(distinct), lineages=tuple(fullest))


def _renamed(block: Block) -> Noted:
    if not block.renamings:
        return block, []
    own_map = TaxonMap(block.renamings)
    names, lineages = list(map(own_map.renamed, block.features)), list(map(own_map.relined, block.lineages))
    before = zip(block.features, block.lineages, strict=True)
    changed = sum(old != new for old, new in zip(before, zip(names, lineages, strict=True), strict=True))
    return _summed(block, names, lineages), [f"--taxon-map renamed {counted(changed, 'feature')}."]


def one_spelling(block: Block) -> Noted:
    """The table with each taxon under the first of its spellings."""
    spellings = defaultdict(list)
    for position, name in enumerate(block.features):
        spellings[resolve(name).key].append(position)
    names = list(block.features)
    merged = [same for same in spellings.values() if len(same) > 1 and not _are_namesakes(block, same)]
    # One database may keep apart species that NCBI has since joined. Only respellings show several databases.
    if not any(_are_respellings(block, same) for same in merged):
        return block, []
    for same in merged:
        for position in same:
            names[position] = names[same[0]]
    summed = _summed(block, names, block.lineages)
    # Spellings from several databases bring several trees, which would split every clade.
    lineages = tuple(
        placed(*feature).lineage for feature in zip(summed.features, summed.lineages, strict=True)
    )
    example = " and ".join(repr(last_level(block.features[position])) for position in merged[0][:2])
    added = counted(len(names) - len(lineages), "feature")
    return replace(summed, lineages=lineages), [
        f"Added {added} to other names of the same taxa, such as {example}."
    ]


def at_rank(block: Block, rank: str) -> Noted:
    """The table summed to a rank under current names."""
    depth = RANKS.index(rank)
    taxa = [placed(*feature) for feature in zip(block.features, block.lineages, strict=True)]
    cuts = [cut_at(taxon, depth) for taxon in taxa]
    spelled = _spellings(cuts, [taxon.given[: depth + 1] for taxon in taxa])
    short = sum(len(cut) <= depth for cut in spelled)
    note = f"Summed them to {len(spelled):,} taxa at the rank of {rank}"
    notes = [f"{note}; the lineages of {short:,} of these stop above it." if short else f"{note}."]
    if moved := [taxon for taxon, cut in zip(taxa, cuts, strict=True) if _has_moved(taxon, cut, depth)]:
        notes.append(
            f"Under NCBI's current names, {counted(len(moved), 'feature')} went to another {rank}, such as "
            f"{moved[0].given[-1]} to {moved[0].levels[depth]}."
        )
    lineages = [spelled[cut] for cut in cuts]
    summed = _summed(block, [prefixed(lineage) or UNCLASSIFIED for lineage in lineages], lineages)
    return replace(summed, rank=rank, naming=CURRENT), notes


def cut_at(taxon: Taxon, depth: int) -> tuple[str, ...]:
    """The current levels down to `depth`. A group that only GTDB or SILVA has stays the table's own."""
    levels = list(taxon.levels[: depth + 1])
    own = taxon.given[depth] if len(taxon.given) > depth else ""
    if own and depth < SPECIES and not is_ncbi_name(depth, own):
        group = of_lineage(";".join(taxon.given[: depth + 1]))
        if len(group.levels) > depth and not group.is_whole:
            levels = [*group.levels[:depth], own]
    while levels and not levels[-1]:
        levels.pop()
    return tuple(levels)


def _are_namesakes(block: Block, positions: list[int]) -> bool:
    """Whether a table tells these apart itself, as Greengenes does Clostridium in several families."""
    taxa = [resolve(block.features[position]) for position in positions]
    if (
        len(taxa[0].levels) > SPECIES
        or len({taxon_key(taxon.given[-1]) for taxon in taxa if taxon.given}) > 1
    ):
        return False
    return bool(((block.values[:, positions] > 0).sum(axis=1) > 1).any())


def _are_respellings(block: Block, positions: list[int]) -> bool:
    """Whether two keep a stem, as Eubacterium rectale and Agathobacter rectalis do, or divide the samples."""
    taxa = [resolve(block.features[position]) for position in positions]
    names = [words_of(taxon.given[-1]) if taxon.given else [taxon.key] for taxon in taxa]
    stems = [taxon_key(" ".join(words[1:] or words))[:5] for words in names]
    present = block.values[:, positions] > 0
    second, first = np.sort(present.sum(axis=0))[-2:]
    should_meet = first * second >= 2 * present.shape[0]
    return len(set(stems)) < len(stems) or bool(should_meet and present.sum(axis=1).max() == 1)


def _meaning(given: tuple[str, ...]) -> tuple[str, ...]:
    return cut_at(of_lineage(";".join(given)), len(given) - 1)


def _has_moved(taxon: Taxon, cut: tuple[str, ...], depth: int) -> bool:
    is_below = len(taxon.given) > depth + 1 and len(cut) > depth and taxon.given[depth]
    return bool(is_below) and _meaning(taxon.given[: depth + 1])[-1:] != cut[-1:]


def _spellings(cuts: list[tuple[str, ...]], given: list[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """Each sum's lineage: as the table mostly spells it where that means the same, and else as NCBI does."""
    own: dict[tuple[str, ...], str] = {}
    for (cut, levels), _ in Counter(zip(cuts, given, strict=True)).most_common():
        if cut not in own and len(levels) == len(cut) > 0 and levels[0] and _meaning(levels) == cut:
            own[cut] = ";".join(levels)
    return {cut: own.get(cut, ";".join(cut)) for cut in cuts}
