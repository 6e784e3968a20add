"""mothur's shared files and taxonomy summaries."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.keys import name_key
from phenocast.io.abundance import transposed
from phenocast.io.counts import Counts
from phenocast.io.formats.clades import own_reads
from phenocast.io.matrix import read_counts
from phenocast.io.tables import Table

_USUAL_LABEL = "0.03"
_SUMMARY = ["taxlevel", "rankid", "taxon", "daughterlevels", "total"]


def read_shared(table: Table) -> Counts | None:
    ends = {name_key(name): name for name in (*table.names[:3], *table.names[-3:])}
    # The size column is named after what was counted: numOtus, numASVs, numPhylos.
    size = next((name for key, name in ends.items() if key.startswith("num") and key.endswith("s")), None)
    if size is None or not {"label", "group"} <= ends.keys():
        return None
    if name_key(size) not in ("numotus", "numasvs") and size not in table.names[2:3]:
        return None
    counts = read_counts(table, described=[ends["label"], ends["group"], size], ids=ends["group"])
    labels = counts.details.get(ends["label"], pd.Series()).fillna("")
    counts = replace(counts, format="mothur shared", oriented=True, details=pd.DataFrame())
    if labels.nunique() < 2 or len(set(counts.rows)) == len(counts.rows):
        return counts
    # Each label is another clustering of the same reads, with fewer OTUs than the header names.
    chosen = _USUAL_LABEL if (labels == _USUAL_LABEL).any() else labels[0]
    rows = np.flatnonzero(labels == chosen)
    counts = replace(counts.with_rows(rows), notes=())
    absent = counts.values.indices[np.isnan(counts.values.data)]
    note = f"The file holds {labels.nunique():,} clusterings. Read the one labelled {chosen!r}."
    return counts.with_features(np.bincount(absent, minlength=len(counts.columns)) < len(rows)).noting(note)


def read_summary(table: Table) -> Counts | None:
    """A tree in which each taxon follows its parent, one level below it."""
    names = {name_key(name): name for name in (*table.names[:5], *table.names[-5:])}
    if not set(_SUMMARY) <= names.keys():
        return None
    counts = read_counts(table, described=_SUMMARY, ids="taxon")
    levels = (
        pd.to_numeric(counts.details[names["taxlevel"]], errors="coerce").fillna(0).clip(0, 99).astype(int)
    )
    path, paths = list[str](), []
    for level, name in zip(levels, counts.rows, strict=True):
        path = [*path[: max(level - 1, 0)], name]
        paths.append("|".join(path))
    counts = transposed(replace(counts, rows=paths, details=pd.DataFrame(), format="mothur summary"))
    counts = own_reads(counts.with_features(levels.to_numpy() > 0))
    return replace(counts, lineages={name: name for name in counts.columns})
