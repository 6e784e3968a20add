"""From what a reader found to the abundance block of a cohort."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError, listed, suggestion
from phenocast._util.keys import name_key
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.blocks import Block
from phenocast.io.counts import Counts, joined
from phenocast.io.lineages import lineages_in_names, normalised, share_of_taxa
from phenocast.io.options import Options
from phenocast.io.ranks import without_nesting, without_strata
from phenocast.io.scales import has_signed_scale, scale_of
from phenocast.io.tables.table import UNNAMED
from phenocast.io.taxa.resolver import resolve
from phenocast.io.taxonomy import lineages_of

REMAINDER = "(taxa not chosen)"  # their sum keeps every chosen taxon's proportion as it was

# How much of a sample a tool could not place depends on its settings and on host reads.
_UNPLACED = re.compile(r"(UNCLASSIFIED|UNKNOWN|(READS_)?UNMAPPED|UNINTEGRATED|UNGROUPED)(?=$|\|)")

Evidence = Callable[[list[str], list[str]], float]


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
    if counts.is_numbered:
        counts = replace(counts, rows=lineages or [f"feature {i + 1}" for i in range(len(counts.rows))])
        counts = counts if lineages else counts.noting("No column names the features, so they are numbered.")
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
    counts = joined(
        [t if t.is_disjoint else without_nesting(without_strata(t)) for t in map(_tidied, tables)]
    )
    samples = pd.Index(counts.rows)
    if "" in samples:
        raise InputError(f"Sample {counts.rows.index('') + 1:,} of {counts.name} has no id. Give it one.")
    if samples.has_duplicates:
        repeated = listed(samples[samples.duplicated()].unique(), 4)
        raise InputError(
            f"{counts.name} holds these samples more than once: {repeated}. Rename or merge them."
        )
    return counts


def block_of(counts: Counts, taxonomy: dict[str, str]) -> tuple[Block, list[str]]:
    """The abundance block, and sentences that describe it."""
    (units, transform), notes = scale_of(counts.values), []
    if transform:
        notes.append(
            f"The values are {transform}, and not counts or percentages, so they are used as they are. "
            "The table from before that transformation usually gives a better model."
        )
    unplaced = _unplaced(counts)
    if 0 < len(unplaced) < len(counts.columns):
        kinds = sorted({name.partition("|")[0] for name in unplaced})
        notes.append(f"Left out {listed(kinds)}, which the profiler could not place.")
        counts = counts.with_features(np.array([name not in unplaced for name in counts.columns]))
    given = counts.lineages | taxonomy
    lineages = lineages_in_names(counts.columns)
    if given:
        lineages = [
            normalised(given.get(name, "")) or own for name, own in zip(counts.columns, lineages, strict=True)
        ]
    if known := len(lineages) - lineages.count(""):
        notes.append(f"{known:,} of {len(lineages):,} features have a lineage.")
    if blanks := int(np.isnan(counts.values.data).sum()):
        notes.append(f"The table has {counted(blanks, 'missing value')}.")
    counts.values.sort_indices()
    features = tuple(counts.columns)
    ignored = tuple(name for name in counts.details.columns if not UNNAMED.fullmatch(name))
    block = Block(counts.values, features, tuple(lineages), units, counts.database, ignored=ignored)
    return replace(block, transform=transform, kind="measurements") if transform else block, notes


def chosen_taxa(block: Block, options: Options, other_names: Sequence[str]) -> Block:
    """Apply --features and --exclude. `other_names` are the columns of the metadata."""
    other_keys = set(map(name_key, other_names))
    excluded = _taxa_named(block, [n for n in options.exclude if name_key(n) not in other_keys], "--exclude")
    kept = _taxa_named(block, options.features, "--features")
    if not excluded and not kept:
        return block
    counts = Counts("", "", block.values, [], list(block.features))
    counts = counts.with_features(np.array([name not in excluded for name in block.features]))
    if not counts.columns:
        raise InputError("--exclude names every feature of the table, so none is left to predict from.")
    if kept and block.kind == "measurements":
        counts = counts.with_features(np.array([name in kept for name in counts.columns]))
    counts = counts.summed([name if name in kept or not kept else REMAINDER for name in counts.columns])
    lineages = dict(zip(block.features, block.lineages, strict=True))
    return replace(
        block,
        values=counts.values,
        features=tuple(counts.columns),
        lineages=tuple(lineages.get(name, "") for name in counts.columns),
        ignored=(*block.ignored, *sorted(excluded)),
    )


def _unplaced(counts: Counts) -> set[str]:
    names = set(filter(_UNPLACED.match, counts.columns))
    # MetaPhlAn 2 marks a failed sample so. In other tables, "unclassified" is a part of the community.
    if "unclassified" in counts.columns:
        marked = counts.values[:, [counts.columns.index("unclassified")]].nonzero()[0]
        is_alone = len(marked) and (np.diff(counts.values.indptr)[marked] == 1).all()
        if is_alone or any(name.startswith("k__") and "|" in name for name in counts.columns):
            names.add("unclassified")
    return names


def features_named(block: Block, names: Sequence[str]) -> tuple[str, ...]:
    """Those of the names that stand for features of the block."""
    return tuple(filter(_by_name(block).__contains__, names)) if names else ()


def _by_name(block: Block) -> dict[str, list[str]]:
    by_name = defaultdict(list)
    for feature in block.features:
        last = re.split(r"[;|] ?", feature.rstrip(";"))[-1]
        for spelling in (feature, last, re.sub("^[a-z]__", "", last)):
            by_name[spelling].append(feature)
    return by_name


def _taxa_named(block: Block, names: Sequence[str], flag: str) -> set[str]:
    """The features that the user names in full or by their last level."""
    by_name = _by_name(block) if names else {}
    for name in names:
        key = resolve(name).key  # the table may have another of its names
        if name not in by_name and (same := [one for one in block.features if resolve(one).key == key]):
            by_name[name] = same
        if name not in by_name:
            raise InputError(
                f"{flag} names {name!r}, which is not a feature of the table. {suggestion(name, by_name)} "
                "Columns of the metadata are predictors only if --covariates names them."
            )
    return {feature for name in names for feature in by_name[name]}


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
    if (negative := values.data < 0).any() and not has_signed_scale(values.data):
        cell = int(negative.argmax())
        sample = counts.rows[np.searchsorted(values.indptr, cell, side="right") - 1]
        raise InputError(
            f"{counts.name} holds {values.data[cell]:g} for {counts.columns[values.indices[cell]]!r} in "
            f"sample {sample!r}, but an abundance cannot be negative. Correct it, or pass --kind clinical "
            "if these are no abundances."
        )
    if values.nnz == values.shape[0] * values.shape[1] and np.isnan(values.data).any():
        values = values.copy()
        values.data = np.nan_to_num(values.data)
        values.eliminate_zeros()
        counts = replace(counts, values=values).noting(
            "The table has no zeros, so its blanks count as zeros."
        )
    distinct = set(counts.columns)
    names = [name or "(unnamed)" for name in counts.columns] if "" in distinct else counts.columns
    if repeats := len(names) - len(distinct):
        return counts.summed(names).noting(f"Added {counted(repeats, 'feature')} to others of the same name.")
    return replace(counts, columns=names)
