"""mothur's shared files."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.keys import name_key
from phenocast.io.counts import Counts
from phenocast.io.matrix import read_counts
from phenocast.io.tables import Table

_USUAL_LABEL = "0.03"


def read(table: Table) -> Counts | None:
    ends = {name_key(name): name for name in (*table.names[:3], *table.names[-3:])}
    size = next((ends[key] for key in ("numotus", "numasvs") if key in ends), None)
    if size is None or not {"label", "group"} <= ends.keys():
        return None
    counts = read_counts(table, described=[ends["label"], ends["group"], size], ids=ends["group"])
    labels = counts.details[ends["label"]]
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
