"""Tables that list a taxon and its parts are reduced to features that do not overlap."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast.io.counts import Counts

_DOT_BEFORE_RANK = re.compile(r"\.(?=[a-z]__)")  # as R rewrites column names
_STRATA = ("g__", "s__", "unclassified")
_STRAIN = re.compile(r"[;|.] ?t__[^;|]*$")
_SPECIES = re.compile(r"[;|.] ?s__[^;|]+$")
_ROUNDING = 1e-3  # the share of a taxon by which its rounded parts may miss it
_LAST_DIGIT = 1e-6  # the same, as a share of the sample


def without_strata(counts: Counts) -> Counts:
    """Keep a function's total and drop its split by species, where a table has both."""
    parts = [name.partition("|") for name in counts.columns if "|" in name]
    splits = [part for part in parts if "__" not in part[0] and part[2].startswith(_STRATA)]
    totals = set(counts.columns) if splits else set()
    strata = {"".join(part) for part in splits if part[0] in totals}
    if not strata:
        return counts
    note = "Kept each function's total and left out its rows by species."
    return counts.with_features(np.array([name not in strata for name in counts.columns])).noting(note)


def without_nesting(counts: Counts) -> Counts:
    """Keep species, and of each higher taxon only what its listed members leave over."""
    parents = _parents(counts.columns)
    if (parents < 0).all() or not _is_cumulative(counts, parents):
        return counts
    is_strain = np.array([bool(_STRAIN.search(name)) for name in counts.columns]) & (parents >= 0)
    if is_strain.any():
        counts = counts.with_features(~is_strain)
        parents = _parents(counts.columns)
    values = _observed(counts)
    left = (values - _members_sum(values, parents)).tocoo()
    has_members = np.isin(np.arange(len(parents)), parents)
    slack = _slack(values, parents, left.row, left.col)
    # Where the species already make up a sample, a rest is only a quirk of the database's lineages.
    is_species = np.array([bool(_SPECIES.search(name)) for name in counts.columns]) & ~has_members
    totals = values @ (parents < 0).astype(float)
    is_unplaced = (parents < 0) & ~has_members & ~is_species
    shortfall = totals - values @ (is_species | is_unplaced).astype(float)
    is_complete = (shortfall <= 10 * _LAST_DIGIT * totals) & slack.any()
    is_quirk = is_complete[left.row] & ~(is_species | is_unplaced)[left.col]
    left.data[is_quirk | (has_members[left.col] & (left.data <= slack))] = 0
    left.eliminate_zeros()
    keep = is_species | np.isin(np.arange(len(parents)), left.col)
    note = "The table lists several ranks. Kept species and what each higher taxon holds beyond its members."
    return replace(counts, values=left.tocsr()).with_features(keep).noting(note)


def _parents(names: list[str]) -> Array:
    """The position of each feature's nearest listed ancestor, or -1."""
    text = "\0".join(names)
    if "|" not in text and ";" not in text and ".p__" not in text:
        return np.full(len(names), -1)
    paths = _DOT_BEFORE_RANK.sub(";", text).replace("|", ";").split("\0")
    positions = {path.rstrip("; "): position for position, path in enumerate(paths)}

    @cache
    def nearest(path: str) -> int:
        above = path.rpartition(";")[0]
        return positions[path] if path in positions else nearest(above) if above else -1

    return np.array([nearest(path.rstrip("; ").rpartition(";")[0]) for path in paths])


def _observed(counts: Counts) -> sparse.csr_array:
    values = counts.values.copy()
    values.data = np.nan_to_num(values.data)
    return values


def _members_sum(values: sparse.csr_array, parents: Array) -> sparse.csr_array:
    members = np.flatnonzero(parents >= 0)
    shape = (len(parents), len(parents))
    return values @ sparse.csr_array((np.ones(len(members)), (members, parents[members])), shape=shape)


def _slack(values: sparse.csr_array, parents: Array, rows: Array, columns: Array) -> Array:
    """How far a taxon and the sum of its members may differ by rounding. Whole counts are exact."""
    if not len(rows) or ((values.data % 1 == 0).all() and values.data.max() > 100):
        return np.zeros(len(rows))
    totals = values @ (parents < 0).astype(float)
    return _ROUNDING * values[rows, columns] + _LAST_DIGIT * totals[rows]


def _is_cumulative(counts: Counts, parents: Array) -> bool:
    """Whether a taxon's number includes its members'. In some tables it is only the unassigned rest."""
    values = _observed(counts)
    members = _members_sum(values, parents).tocoo()
    if not members.nnz:
        return False
    excess = values[members.row, members.col] - members.data
    slack = _slack(values, parents, members.row, members.col)
    is_tree = np.mean(parents >= 0) >= 0.7
    return bool(np.mean(excess >= -slack) >= 0.95 and (is_tree or np.mean(np.abs(excess) <= slack) >= 0.5))
