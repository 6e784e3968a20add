"""Profiles in which a clade's reads include those of its members."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from phenocast.io.counts import Counts


def own_reads(counts: Counts) -> Counts:
    """Keep species, and what each other clade holds beyond its members. Features are paths joined by "|"."""
    counts = counts.summed(counts.columns)
    width = len(counts.columns)
    positions = {path: position for position, path in enumerate(counts.columns)}

    def parent(path: str) -> int:
        while (path := path.rpartition("|")[0]) and path not in positions:
            pass
        return positions.get(path, -1)

    parents = np.array([parent(path) for path in counts.columns], dtype=int)
    members = np.flatnonzero(parents >= 0)
    upward = sparse.csr_array((np.ones(len(members)), (members, parents[members])), shape=(width, width))
    reads = counts.values.copy()
    reads.data = np.nan_to_num(reads.data)
    own = (reads - reads @ upward).maximum(0)  # Bracken rounds each clade by itself
    own.eliminate_zeros()
    keep = np.array([path.rpartition("|")[2].startswith("s__") for path in counts.columns], dtype=bool)
    keep[own.indices] = True
    counts = replace(counts, values=own, is_disjoint=True)
    counts = counts.noting("Kept species and what each higher taxon holds beyond its members.")
    return counts.with_features(keep) if keep.any() else counts
