"""An abundance table as a reader found it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed


@dataclass(frozen=True)
class Counts:
    """A labelled sparse matrix. Once `oriented`, its rows are samples and its columns features."""

    name: str
    format: str
    values: sparse.csr_array
    rows: list[str]
    columns: list[str]
    oriented: bool = True
    corner: str = ""  # the name above the row labels
    is_numbered: bool = False  # no column labels the rows
    details: pd.DataFrame = field(default_factory=pd.DataFrame)  # what else the file says of each row
    lineages: dict[str, str] = field(default_factory=dict)  # by feature, as the file spells them
    database: str = ""
    is_disjoint: bool = False  # the format guarantees that no feature includes another
    notes: tuple[str, ...] = ()

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def with_features(self, keep: Array) -> Self:
        positions = np.flatnonzero(keep)
        return replace(self, values=self.values[:, positions], columns=[self.columns[i] for i in positions])

    def with_rows(self, rows: Array) -> Self:
        details = self.details.reindex(rows).reset_index(drop=True)
        return replace(self, values=self.values[rows], rows=[self.rows[i] for i in rows], details=details)

    def summed(self, names: Sequence[str]) -> Self:
        """Add up the features that get the same new name."""
        codes, distinct = pd.factorize(np.array(names, dtype=object))
        return replace(self, values=sum_columns(self.values, codes, len(distinct)), columns=list(distinct))


def sum_columns(values: sparse.csr_array, destinations: Array, width: int) -> sparse.csr_array:
    """Move each column to its destination. A sum is missing only where all that it adds up is missing."""

    def moved(data: Array) -> sparse.csr_array:
        parts = (data, destinations[values.indices].astype(values.indices.dtype), values.indptr.copy())
        matrix = sparse.csr_array(parts, shape=(values.shape[0], width))
        matrix.sum_duplicates()
        return matrix

    missing = np.isnan(values.data)
    result = moved(np.where(missing, 0, values.data))
    if missing.any():
        sources = np.bincount(destinations, minlength=width)
        result.data[moved(missing.astype(float)).data == sources[result.indices]] = np.nan
    result.eliminate_zeros()
    return result


def one_sample(name: str, format: str, sample: str, features: Sequence[str], values: Array) -> Counts:
    return Counts(
        name, format, sparse.csr_array(np.atleast_2d(values), dtype=float), [sample], list(features)
    )


def no_reads(name: str, format: str, samples: list[str]) -> Counts:
    """Samples in which the profiler found nothing."""
    return Counts(name, format, sparse.csr_array((len(samples), 1)), samples, ["UNCLASSIFIED"])


def joined(tables: Sequence[Counts]) -> Counts:
    """The samples of several oriented tables. A feature that a table does not list is zero there."""
    first = tables[0]
    if len(tables) == 1:
        return first
    features = pd.Index(list(dict.fromkeys(name for table in tables for name in table.columns)))
    blocks = [sum_columns(t.values, features.get_indexer(t.columns), len(features)) for t in tables]
    lineages: dict[str, str] = {}
    for table in tables:
        for feature, lineage in table.lineages.items():
            if lineages.setdefault(feature, lineage) != lineage and feature[-1:].isdigit():
                raise InputError(
                    f"{table.name} gives {feature!r} another lineage than an earlier file does, so the "
                    "files number their features differently. Give them one at a time."
                )
    databases = list(dict.fromkeys(table.database for table in tables if table.database))
    notes = [
        note for note, count in Counter(n for t in tables for n in t.notes).items() if count == len(tables)
    ]
    if len(databases) > 1:
        notes.append(f"The files come from different profiler databases: {listed(databases)}.")
    return Counts(
        name=f"{first.name} (and {len(tables) - 1:,} more)",
        format=" and ".join(dict.fromkeys(table.format for table in tables)),
        values=sparse.vstack(blocks, format="csr"),
        rows=[sample for table in tables for sample in table.rows],
        columns=list(features),
        details=pd.concat([t.details.reindex(range(len(t.rows))) for t in tables], ignore_index=True),
        lineages=lineages,
        database=" + ".join(databases),
        notes=(f"Joined {len(tables):,} files.", *notes),
    )
