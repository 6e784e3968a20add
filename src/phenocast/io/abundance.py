"""From what a reader found to the abundance block of a cohort."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from phenocast.cohort import RANKS, Abundance
from phenocast.errors import InputError, listed, suggestion
from phenocast.io import vocabulary as words
from phenocast.io.counts import Counts, joined
from phenocast.io.lineages import lineages_in_names, normalised, prefixed, share_of_taxa, up_to
from phenocast.io.options import Options
from phenocast.io.ranks import without_nesting, without_strata
from phenocast.io.taxonomy import lineages_of
from phenocast.text import name_key

REMAINDER = "(taxa not chosen)"  # their sum keeps every chosen taxon's proportion as it was
EXCLUDED = "(excluded) "  # marks an empty column, so that a model leaves the same taxon out of new samples

# How much of a sample a tool could not place depends on its settings and on host reads.
_UNPLACED = {"UNCLASSIFIED", "UNKNOWN", "UNMAPPED", "UNINTEGRATED", "UNGROUPED", "READS_UNMAPPED"}

Evidence = Callable[[list[str], list[str]], float]
Units = Literal["counts", "proportions", "percentages", "other"]


def oriented(counts: Counts, evidence: Sequence[Evidence] = ()) -> Counts:
    """Put samples in rows. Each piece of evidence is above zero if the rows are the samples."""
    if counts.oriented:
        return counts
    scores = (weigh(counts.rows, counts.columns) for weigh in evidence)
    if (next(filter(None, scores), 0) or _own_evidence(counts)) > 0:
        return replace(counts, oriented=True).noting("Samples are in rows and features in columns.")
    return transposed(counts).noting("Features are in rows and samples in columns.")


def transposed(counts: Counts) -> Counts:
    """A table whose rows are features, turned so that they are its columns."""
    lineages = lineages_of(counts.details)
    return replace(
        counts,
        values=counts.values.T.tocsr(),
        rows=counts.columns,
        columns=counts.rows,
        oriented=True,
        details=pd.DataFrame(),
        lineages=dict(zip(counts.rows, lineages, strict=True)) if lineages else {},
    )


def combined(tables: Sequence[Counts]) -> Counts:
    """Oriented tables as one, in which no sample and no read appears twice."""
    counts = joined([without_nesting(without_strata(_tidied(table))) for table in tables])
    samples = pd.Index(counts.rows)
    if "" in samples:
        raise InputError(f"Sample {counts.rows.index('') + 1:,} of {counts.name} has no id. Give it one.")
    if samples.has_duplicates:
        repeated = listed(samples[samples.duplicated()].unique(), 4)
        raise InputError(
            f"{counts.name} holds these samples more than once: {repeated}. Rename or merge them."
        )
    return counts


def block_of(counts: Counts, taxonomy: dict[str, str], rank: str | None) -> tuple[Abundance, list[str]]:
    """The abundance block, and sentences that describe it."""
    units, notes = _units(counts), []
    placed = np.array([name not in _UNPLACED for name in counts.columns])
    if not placed.all() and placed.any():
        notes.append(
            f"Left out {listed(np.array(counts.columns)[~placed])}, which the profiler could not place."
        )
        counts = counts.with_features(placed)
    given = counts.lineages | taxonomy
    own = lineages_in_names(counts.columns)
    lineages = [normalised(given.get(name, "")) or own[i] for i, name in enumerate(counts.columns)]
    if known := sum(map(bool, lineages)):
        notes.append(f"{known:,} of {len(lineages):,} features have a lineage.")
    if rank and known:
        cut = [up_to(lineage, RANKS.index(rank)) for lineage in lineages]
        counts = counts.summed([prefixed(lineage) or "unclassified" for lineage in cut])
        lineages = list(dict.fromkeys(cut))
        notes.append(f"Summed them to {len(lineages):,} taxa at the rank of {rank}.")
    if blanks := int(np.isnan(counts.values.data).sum()):
        notes.append(f"{blanks:,} cells are missing values.")
    counts.values.sort_indices()
    features = tuple(counts.columns)
    summed_to = rank if rank and known else ""
    return Abundance(counts.values, features, tuple(lineages), units, counts.database, summed_to), notes


def chosen_taxa(block: Abundance, options: Options, other_names: Sequence[str]) -> Abundance:
    """Apply --features and --exclude, which name a taxon in full or by its last level."""
    if not options.features and not options.exclude:
        return block
    last = [re.split(r"[;|] ?", name.rstrip(";"))[-1] for name in block.features]

    def named(names: Sequence[str], flag: str) -> set[str]:
        found: set[str] = set()
        for name in names:
            hits = [f for f, end in zip(block.features, last, strict=True) if name in (f, end, end[3:])]
            if not hits:
                advice = (
                    "Metadata columns go in --covariates." if name in other_names else suggestion(name, last)
                )
                raise InputError(f"{flag} names {name!r}, which is not a feature of the table. {advice}")
            found.update(hits)
        return found

    metadata_keys = set(map(name_key, other_names))
    excluded = named([name for name in options.exclude if name_key(name) not in metadata_keys], "--exclude")
    kept = named(options.features, "--features") or set(block.features)
    values = block.values.copy()
    values.data[np.array([name in excluded for name in block.features])[values.indices]] = 0
    names = [EXCLUDED + f if f in excluded else f if f in kept else REMAINDER for f in block.features]
    counts = Counts("", "", values, [], list(block.features)).summed(names)
    lineages = dict(zip(names, block.lineages, strict=True)) | {REMAINDER: ""}
    features = tuple(counts.columns)
    return replace(
        block, values=counts.values, features=features, lineages=tuple(map(lineages.__getitem__, features))
    )


def _own_evidence(counts: Counts) -> float:
    """Judge by the names on either side, then by the corner's name, then by which sums are constant."""
    by_names = share_of_taxa(counts.columns) - share_of_taxa(counts.rows)
    if abs(by_names) > 0.2:
        return by_names
    if words.means(words.FEATURE, counts.corner) or lineages_of(counts.details):
        return -1
    by_sums = [_is_constant(counts.values.sum(axis=axis)) for axis in (1, 0)]
    if by_sums[0] != by_sums[1]:
        return by_sums[0] - by_sums[1]
    names_samples = words.means(words.SAMPLE, counts.corner) and name_key(counts.corner) != "id"
    return 1 if names_samples or not counts.details.empty else -1


def _is_constant(sums: np.ndarray) -> int:
    return int(len(sums) > 2 and sums.min() > 0.98 * sums.max())


def _tidied(counts: Counts) -> Counts:
    values = counts.values
    if (negative := values.data < 0).any():
        cell = int(negative.argmax())
        sample = counts.rows[np.searchsorted(values.indptr, cell, side="right") - 1]
        raise InputError(
            f"{counts.name} holds {values.data[cell]:g} for {counts.columns[values.indices[cell]]!r} in sample "
            f"{sample!r}, but an abundance cannot be negative. Give counts or proportions, or pass "
            "--kind clinical to use transformed values as they are."
        )
    if values.nnz == values.shape[0] * values.shape[1] and np.isnan(values.data).any():
        values = values.copy()
        values.data = np.nan_to_num(values.data)
        values.eliminate_zeros()
        counts = replace(counts, values=values).noting(
            "The table has no zeros, so its blanks count as zeros."
        )
    names = [name or "(unnamed)" for name in counts.columns]
    if repeats := len(names) - len(set(names)):
        return counts.summed(names).noting(f"Added {repeats:,} features to others of the same name.")
    return replace(counts, columns=names)


def _units(counts: Counts) -> Units:
    totals = Abundance(counts.values, (), ()).totals
    largest = totals.max(initial=0)
    cells = counts.values.data
    if largest <= 1.02:
        return "proportions"
    is_whole = not (np.rint(cells) < cells).any() and not (np.rint(cells) > cells).any()
    if largest <= 102 and (not is_whole or (totals[totals > 0] == 100).all()):
        return "percentages"
    return "counts" if is_whole else "other"
