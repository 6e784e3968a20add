"""The columns that a model reads, and a cohort as one numeric matrix of them."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast.data.cohort import Cohort, Kind

OTHER_TAXA = "(taxa unknown to the model)"


@dataclass(frozen=True)
class Column:
    """One clinical predictor."""

    name: str
    type: Literal["number", "category", "date"]
    levels: tuple[str, ...] = ()

    def numbers(self, values: pd.Series) -> Array:
        """Numbers as they are, dates as days from 1970, categories as level codes (-1 if unseen)."""
        if self.type == "date":
            values = (values - pd.Timestamp(0)) / pd.Timedelta(days=1)
        elif self.type == "category":
            codes = pd.Index(self.levels, dtype=object).get_indexer(values.astype(object))
            return np.where(values.isna(), np.nan, codes)
        return values.to_numpy(dtype=np.float64, na_value=np.nan)


@dataclass(frozen=True)
class Schema:
    """The layout of the matrix that recipes fit and models score: abundances, then clinical columns.

    The abundance block ends with one column that is zero in training. For new samples it holds the
    taxa that the model does not know, so that closure still divides by the sample's whole total.
    """

    features: tuple[str, ...] = ()
    lineages: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    units: str = ""
    database: str = ""
    rank: str = ""
    ignored: tuple[str, ...] = ()

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        columns = tuple(_column(str(name), values) for name, values in cohort.clinical.items())
        if (block := cohort.abundance) is None:
            return cls(columns=columns)
        return cls(
            block.features, block.lineages, columns, block.units, block.database, block.rank, block.ignored
        )

    @property
    def kind(self) -> Kind:
        return "abundance" if self.features else "clinical"

    @property
    def n_abundance(self) -> int:
        """The width of the abundance block."""
        return len(self.features) + 1 if self.features else 0

    @property
    def block_lineages(self) -> tuple[str, ...]:
        """A lineage for each column of the abundance block."""
        return (*self.lineages, "") if self.features else ()

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each column of the matrix."""
        taxa = (*self.features, OTHER_TAXA) if self.features else ()
        return (*taxa, *(column.name for column in self.columns))

    @property
    def categorical(self) -> tuple[int, ...]:
        """Positions of the categories within the clinical block."""
        return tuple(i for i, column in enumerate(self.columns) if column.type == "category")

    def matrix(self, cohort: Cohort, unknown: Array | None = None) -> Matrix:
        """The matrix of a cohort whose features are this schema's: CSR with abundances, else dense.

        `unknown` is each sample's total over taxa that matched none of the schema's.
        """
        clinical = np.empty((len(cohort), len(self.columns)))
        for position, column in enumerate(self.columns):
            clinical[:, position] = column.numbers(cohort.clinical[column.name])
        if cohort.abundance is None or not self.features:
            return clinical
        other = np.zeros(len(cohort)) if unknown is None else unknown
        rest = sparse.csr_array(np.column_stack([other, clinical]))
        return sparse.hstack([cohort.abundance.values, rest], format="csr", dtype=np.float64)


def _column(name: str, values: pd.Series) -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Column(name, "category", tuple(map(str, values.cat.categories)))
    return Column(name, "date" if pd.api.types.is_datetime64_any_dtype(values) else "number")
