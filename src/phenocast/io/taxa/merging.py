"""Within one table: a taxon's spellings added up, and features summed to a rank."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from phenocast._util.errors import InputError, listed
from phenocast._util.wording import counted, shortened
from phenocast.data.cohort import RANKS
from phenocast.io.counts import Counts
from phenocast.io.lineages import SPECIES, prefixed
from phenocast.io.taxa.resolver import Taxon, placed, resolve, taxon_key
from phenocast.io.taxa.spelling import is_ncbi_name


def one_spelling(counts: Counts, lineages: Sequence[str]) -> tuple[Counts, list[str], list[str]]:
    """The table with each taxon under its first spelling, its lineages, and what to tell the user."""
    spellings = defaultdict(list)
    for position, name in enumerate(counts.columns):
        spellings[resolve(name).key].append(position)
    first = np.arange(len(lineages))
    for positions in spellings.values():
        if len(positions) > 1 and not _are_namesakes(counts, positions):
            first[positions] = positions[0]
    merged = np.flatnonzero(first != np.arange(len(first)))
    if not len(merged):
        return counts, list(lineages), []
    fullest = list(lineages)
    for position in merged.tolist():
        fullest[first[position]] = max(fullest[first[position]], lineages[position], key=len)
    kept = np.unique(first)
    # Spellings from several databases bring several trees, which would split every clade.
    current = [placed(counts.columns[i], fullest[i]).lineage for i in kept]
    example = " and ".join(repr(_last(counts.columns[i])) for i in (first[merged[0]], merged[0]))
    note = f"Added {counted(len(merged), 'feature')} to another name of the same taxon, such as {example}."
    return counts.summed([counts.columns[i] for i in first]), current, [note]


def at_rank(
    counts: Counts, lineages: Sequence[str], rank: str, strict: bool = True
) -> tuple[Counts, list[str], list[str]]:
    """The table summed to a rank under current names, its lineages, and what to tell the user.

    With `strict`, a table that does not reach the rank, or that would become one feature, is refused.
    """
    depth = RANKS.index(rank)
    taxa = [placed(name, lineage) for name, lineage in zip(counts.columns, lineages, strict=True)]
    cuts = [_cut(taxon, depth) for taxon in taxa]
    names = _names(cuts, [taxon.given[: depth + 1] for taxon in taxa])
    reached = {cut for cut in cuts if len(cut) > depth}
    if strict and not reached:
        deepest = RANKS[max(max(map(len, cuts)), 1) - 1]
        raise InputError(
            f"--rank {rank} needs lineages that reach it, and those of {counts.name} stop at {deepest}. "
            f"Use --rank {deepest}, or give fuller lineages with --taxonomy."
        )
    if strict and len(names) == 1 < len(counts.columns):
        raise InputError(
            f"--rank {rank} would sum all of {counts.name} to one feature, {listed([cuts[0][-1]])}. "
            "Choose a finer rank, or check the lineages."
        )
    short = len(names) - len(reached)
    note = f"Summed them to {len(reached):,} taxa at the rank of {rank}"
    notes = [f"{note}, and {short:,} whose lineages stop above it." if short else f"{note}."]
    moved = [
        taxon
        for taxon, cut in zip(taxa, cuts, strict=True)
        if len(taxon.given) > depth + 1 and taxon.given[depth] and _is_moved(taxon.given[: depth + 1], cut)
    ]
    if moved:
        notes.append(
            f"Under NCBI's current names, {counted(len(moved), 'feature')} went to another {rank}, such as "
            f"{moved[0].given[-1]} to {moved[0].levels[min(depth, len(moved[0].levels) - 1)]}."
        )
    summed = counts.summed([prefixed(names[cut]) or "unclassified" for cut in cuts])
    by_name = {prefixed(lineage) or "unclassified": lineage for lineage in names.values()}
    return summed, [by_name[name] for name in summed.columns], notes


def _last(name: str) -> str:
    return shortened(name.replace("|", ";").rstrip(";").rpartition(";")[2])


def _are_namesakes(counts: Counts, positions: list[int]) -> bool:
    """Whether a table tells these apart itself, as Greengenes does Clostridium in several families."""
    taxa = [resolve(counts.columns[position]) for position in positions]
    if len(taxa[0].levels) > SPECIES or not taxa[0].given:
        return False
    if len({taxon_key(taxon.given[-1]) for taxon in taxa if taxon.given}) > 1:
        return False
    return bool(((counts.values[:, positions] > 0).sum(axis=1) > 1).any())


def _cut(taxon: Taxon, depth: int) -> tuple[str, ...]:
    """The current levels down to `depth`. A group that only GTDB or SILVA has stays the table's own."""
    levels = list(taxon.levels[: depth + 1])
    own = taxon.given[depth] if len(taxon.given) > depth else ""
    if own and depth < SPECIES and not is_ncbi_name(depth, own):
        group = placed(own, ";".join(taxon.given[: depth + 1]))
        if not group.is_whole and len(group.levels) > depth:
            levels = [*group.levels[:depth], own]
    while levels and not levels[-1]:
        levels.pop()
    return tuple(levels)


def _is_moved(given: tuple[str, ...], cut: tuple[str, ...]) -> bool:
    return _cut(placed("", ";".join(given)), len(given) - 1)[-1:] != cut[-1:]


def _names(cuts: list[tuple[str, ...]], given: list[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """Each sum's lineage: as the table mostly spells it where that means the same, and else as NCBI does."""
    names: dict[tuple[str, ...], str] = {}
    for (cut, own), _ in Counter(zip(cuts, given, strict=True)).most_common():
        if (
            cut not in names
            and len(own) == len(cut) > 0
            and _cut(placed("", ";".join(own)), len(own) - 1) == cut
        ):
            names[cut] = ";".join(own)
    return {cut: names.get(cut, ";".join(cut)) for cut in cuts}
