"""One block from the same block of several studies, however each names, ranks and scales its features."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import respelt_key
from phenocast._util.wording import counted, shortened
from phenocast.data.blocks import Block
from phenocast.data.cohort import RANKS
from phenocast.io.counts import sum_columns
from phenocast.io.lineages import is_numbered
from phenocast.io.matching.names import is_other_clustering
from phenocast.io.taxa.merging import at_rank
from phenocast.io.taxa.resolver import placed, resolve

_SCALES = {"composition": "counts or shares", "measurements": "intensities"}
_ABOVE_THE_END = re.compile(r"^(.*[;|] ?)?[a-z]__")
# The share of a study's abundance that others must name too, for its features to stay as they are.
_ALIKE = 0.8
_SHARED = 0.5  # and for a rank to count as reached, and as shared
_LEAST_SHARED = 0.2
_COARSEST = RANKS.index("family")
_EXPECTED_CARRIERS = 5  # a taxon that this many samples should hold is not left out for being absent


def merged_block(blocks: Mapping[str, Block]) -> tuple[Block, pd.DataFrame, list[str]]:
    """The studies' rows in order, what became of each of their features, and what to tell the user."""
    _check_scales(blocks)
    first, notes = next(iter(blocks.values())), list[str]()
    if first.kind == "composition":
        blocks, notes = _at_shared_rank(blocks)
    keys = _keys(blocks)
    names, lineages = _names(blocks, keys)
    is_one_unit = len({block.units for block in blocks.values()}) == 1
    parts, lists = [], []
    for study, block in blocks.items():
        places = names.index.get_indexer(keys[study])
        values = block.values if is_one_unit or first.kind != "composition" else _closed(block)
        parts.append(sum_columns(values, places, len(names)))
        lists.append(np.isin(np.arange(len(names)), places))
    unmeasured = _unmeasured(parts, np.array(lists), first.kind == "composition")
    for position, gaps in enumerate(unmeasured):
        row = sparse.csr_array(np.where(gaps, np.nan, 0)[None])
        parts[position] = parts[position] + row[np.zeros(parts[position].shape[0], dtype=np.intp)]

    notes.append(
        f"Merged {counted(len(names), 'feature')}, of which {np.all(lists, axis=0).sum():,} are in every "
        "table."
    )
    if not is_one_unit and first.kind == "composition":
        notes.append("The tables' units differ, so each sample was turned into proportions.")
    if unmeasured.any():
        notes.append(
            f"{counted(int(unmeasured.any(axis=0).sum()), 'feature')} that some table does not list count "
            "there as not measured. Features that are rare everywhere count as zeros."
        )
    databases = {block.database for block in blocks.values()}
    block = replace(
        next(iter(blocks.values())),
        values=sparse.csr_array(sparse.vstack(parts, format="csr")),
        features=tuple(names),
        lineages=lineages,
        units=first.units if is_one_unit else "proportions" if first.kind == "composition" else "other",
        database=databases.pop() if len(databases) == 1 else "",
        ignored=tuple(dict.fromkeys(name for block in blocks.values() for name in block.ignored)),
    )
    return block, _log(blocks, keys, names, np.array(lists), unmeasured), notes


def _keys(blocks: Mapping[str, Block]) -> dict[str, list[str]]:
    """The resolver's key for each feature. A bare name that it cannot place joins its respellings."""
    keys = {study: [resolve(name).key for name in block.features] for study, block in blocks.items()}
    ends = {
        study: [respelt_key(_ABOVE_THE_END.sub("", name)) for name in block.features]
        for study, block in blocks.items()
    }
    unclear = {end for own in ends.values() for end, count in Counter(own).items() if count > 1}
    bare: dict[str, str] = {}
    for study, block in blocks.items():
        for name, key, end in zip(block.features, keys[study], ends[study], strict=True):
            if end and end not in unclear and not resolve(name).lineage:
                bare.setdefault(end, key)
    same = {key: bare[end] for s in keys for key, end in zip(keys[s], ends[s], strict=True) if end in bare}
    return {study: [same.get(key, key) for key in own] for study, own in keys.items()}


def _check_scales(blocks: Mapping[str, Block]) -> None:
    scales = {study: block.transform or _SCALES[block.kind] for study, block in blocks.items()}
    if len(set(scales.values())) > 1:
        found = "; ".join(f"{study} holds {scale}" for study, scale in scales.items())
        raise InputError(f"The studies cannot share one scale: {found}. Give each one's untransformed table.")


def _at_shared_rank(blocks: Mapping[str, Block]) -> tuple[Mapping[str, Block], list[str]]:
    """The tables as they are if they name the same things, and else at the finest rank that they share."""
    depths = {study: _depth(block) for study, block in blocks.items()}
    has_lineages = min(depths.values()) >= 0
    overlap = _overlap(blocks) if _ids_agree(blocks) else dict.fromkeys(blocks, 0.0)
    if min(overlap.values()) >= (_ALIKE if has_lineages else _LEAST_SHARED) and (
        len(set(depths.values())) == 1 or not has_lineages
    ):
        return blocks, []
    if has_lineages:
        finest = min(depths.values())
        for depth in range(finest, min(finest, _COARSEST) - 1, -1):
            summed = {study: at_rank(block, RANKS[depth])[0] for study, block in blocks.items()}
            overlap = _overlap(summed)
            if min(overlap.values()) >= (_SHARED if depth > _COARSEST else _LEAST_SHARED):
                return summed, [
                    f"Summed every study to the rank of {RANKS[depth]}, the finest that they share."
                ]
    study = min(overlap, key=lambda study: (depths[study] >= 0, overlap[study]))
    other = next(name for name in blocks if name != study)
    ours, theirs = (listed(map(shortened, blocks[name].features), 2) for name in (study, other))
    raise InputError(
        f"The features of {study} ({ours}) cannot be matched with those of the other studies, such as "
        f"{other} ({theirs}). Numbered ids mean other organisms in each study, so give their lineages, in "
        "the table or with --taxonomy. Tables of different kinds belong in --block."
    )


def _ids_agree(blocks: Mapping[str, Block]) -> bool:
    """Serial numbers stand for the same organism only if the lineages say so, or the lists are the same."""
    first, *others = (dict(zip(b.features, b.lineages, strict=True)) for b in blocks.values())
    if sum(map(is_numbered, first)) < len(first) / 2:
        return True
    if all(any(table.values()) for table in (first, *others)):
        return not any(is_other_clustering(first, other) for other in others)
    return all(other.keys() == first.keys() for other in others)


def _depth(block: Block) -> int:
    """The deepest rank that half of the table's named abundance reaches; -1 if little of it is named."""
    reached = np.array(
        [len(placed(*feature).levels) for feature in zip(block.features, block.lineages, strict=True)]
    )
    weights = _mean_shares(block) * (reached > 0)
    shares = np.array([weights[reached > depth].sum() for depth in range(len(RANKS))])
    return int(np.flatnonzero(shares >= _SHARED * shares[0])[-1]) if shares[0] >= _LEAST_SHARED else -1


def _overlap(blocks: Mapping[str, Block]) -> dict[str, float]:
    """The share of each study's abundance in features that at least half of the other studies list."""
    keys = _keys(blocks)
    lists = Counter(key for own in keys.values() for key in set(own))
    needed = 1 + len(blocks) // 2
    return {
        study: float(_mean_shares(block) @ np.array([lists[key] >= needed for key in keys[study]]))
        for study, block in blocks.items()
    }


def _closed(block: Block) -> sparse.csr_array:
    totals = block.totals
    return sparse.csr_array(sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ block.values)


def _mean_shares(block: Block) -> Array:
    shares = _closed(block)
    sums = np.bincount(shares.indices, np.nan_to_num(shares.data), len(block.features))
    return sums / (sums.sum() or 1)


def _names(blocks: Mapping[str, Block], keys: Mapping[str, list[str]]) -> tuple[pd.Series, tuple[str, ...]]:
    """Each key's first spelling, and one tree of lineages for them all."""
    names: dict[str, str] = {}
    given: dict[str, set[str]] = {}
    for study, block in blocks.items():
        for key, name, lineage in zip(keys[study], block.features, block.lineages, strict=True):
            names.setdefault(key, name)
            given.setdefault(key, set()).add(lineage)
    fullest = [
        max(sorted(given[key]), key=lambda lineage: sum(map(bool, lineage.split(";")))) for key in names
    ]
    if any(len(spellings) > 1 for spellings in given.values()):
        fullest = [
            placed(name, lineage).lineage for name, lineage in zip(names.values(), fullest, strict=True)
        ]
    return pd.Series(names, dtype=object), tuple(fullest)


def _unmeasured(parts: list[sparse.csr_array], lists: Array, is_composition: bool) -> Array:
    """Studies x features. Profilers leave out what they never saw, so a rare taxon's absence is a zero."""
    if not is_composition:
        return ~lists
    sizes = np.array([part.shape[0] for part in parts])[:, None]
    prevalence = np.array([(part > 0).sum(axis=0) for part in parts]) / sizes
    lowest = np.where(lists, prevalence, np.inf).min(axis=0)
    return ~lists & (lowest * sizes >= _EXPECTED_CARRIERS)


def _log(
    blocks: Mapping[str, Block],
    keys: Mapping[str, list[str]],
    names: pd.Series,
    lists: Array,
    unmeasured: Array,
) -> pd.DataFrame:
    frames = []
    for (study, block), has, gaps in zip(blocks.items(), lists, unmeasured, strict=True):
        own, merged = np.array(block.features, dtype=object), names[keys[study]].to_numpy()
        kept = {"feature": own, "merged_as": merged, "action": np.where(own == merged, "kept", "renamed")}
        absent = {"merged_as": names.to_numpy()[~has], "action": np.where(gaps[~has], "not measured", "zero")}
        frames += [pd.DataFrame({"study": study, **part}) for part in (kept, absent)]
    return pd.concat(frames, ignore_index=True)
