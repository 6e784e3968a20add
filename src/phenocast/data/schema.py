"""The columns that a model reads, and a cohort as one numeric matrix of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, has_values
from phenocast.data.blocks import CLINICAL, Block, BlockKind
from phenocast.data.cohort import Cohort, Kind, Notation

FEWEST_TO_NAME = 5  # subjects; a rarer value could be an id, or could point to a person
MANY_LEVELS = 10  # a category with more could be an id
RARE = "(rare values)"


@dataclass(frozen=True)
class Column:
    """One clinical predictor."""

    name: str
    type: Literal["number", "category", "date"]
    levels: tuple[str, ...] = ()
    block: str = CLINICAL
    # The fields of a `Notation`.
    unit: str = ""
    missing: tuple[str, ...] = ()
    code_bounds: tuple[float | None, float | None] = (None, None)

    def numbers(self, values: pd.Series) -> Array:
        """Numbers as they are, dates as days from 1970, categories as level codes.

        A label that is no level counts as `RARE` where that is one, and is otherwise -1.
        """
        if self.type == "date":
            values = (values - pd.Timestamp(0)) / pd.Timedelta(days=1)
        elif self.type == "category":
            codes = pd.Index(self.levels, dtype=object).get_indexer(values.astype(object))
            if self.levels[-1:] == (RARE,):
                codes[codes < 0] = len(self.levels) - 1
            return np.where(values.isna(), np.nan, codes)
        return values.to_numpy(dtype=np.float64, na_value=np.nan)


@dataclass(frozen=True)
class Schema:
    """The layout of the matrix that recipes fit and models score: each block, then the clinical columns."""

    blocks: tuple[Block, ...] = ()  # without their rows
    columns: tuple[Column, ...] = ()  # those of one table stand together

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        groups = cohort.groups
        columns = tuple(
            replace(
                _column(str(name), values, groups),
                **vars(cohort.notations.get(str(name), Notation())),
                block=cohort.column_blocks.get(str(name), CLINICAL),
            )
            for name, values in cohort.clinical.items()
        )
        return cls(tuple(block.without_rows() for block in cohort.blocks), columns)

    @property
    def kind(self) -> Kind:
        return "abundance" if any(block.kind != "records" for block in self.blocks) else "clinical"

    @property
    def kinds(self) -> dict[str, BlockKind]:
        """Each block's kind by its name, in the matrix's order."""
        tables: dict[str, BlockKind] = {column.block: "table" for column in self.columns}
        return {block.name: block.kind for block in self.blocks} | tables

    @property
    def has_named_blocks(self) -> bool:
        return any(block.named for block in self.blocks) or any(c.block != CLINICAL for c in self.columns)

    def only(self, name: str) -> Self:
        """The schema of one block, as if it were the main table."""
        blocks = tuple(replace(block, named=False) for block in self.blocks if block.name == name)
        columns = tuple(replace(column, block=CLINICAL) for column in self.columns if column.block == name)
        return replace(self, blocks=blocks, columns=columns)

    def main(self) -> Self:
        """Without the numeric blocks that came by --block."""
        return replace(self, blocks=tuple(block for block in self.blocks if not block.named))

    @property
    def units(self) -> str:
        """Those of the first block."""
        return self.blocks[0].units if self.blocks else ""

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(feature for block in self.blocks for feature in block.features)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name for each column of the matrix."""
        in_blocks = (name for block in self.blocks for name in (*block.features, *block.extra_columns))
        return (*in_blocks, *(column.name for column in self.columns))

    @cached_property
    def lineages(self) -> tuple[str, ...]:
        """A lineage, or "", for each column of the matrix."""
        in_blocks = (name for b in self.blocks for name in (*b.lineages, *[""] * len(b.extra_columns)))
        return (*in_blocks, *[""] * len(self.columns))

    @cached_property
    def owners(self) -> Array:
        """The name of each column's block."""
        names = [*(block.name for block in self.blocks), *(column.block for column in self.columns)]
        widths = [*(block.width for block in self.blocks), *[1] * len(self.columns)]
        return np.repeat(np.array(names, dtype=object), widths)

    @property
    def is_users(self) -> Array:
        """For each column of the matrix: False if it stands for taxa unknown to the model."""
        marks = np.ones(len(self.owners), dtype=bool)
        for block in self.blocks:
            marks[self.span(block.name)][len(block.features) :] = False
        return marks

    def span(self, name: str) -> slice:
        """The matrix's columns that belong to one block."""
        positions = np.flatnonzero(self.owners == name)
        return slice(int(positions[0]), int(positions[-1]) + 1)

    @property
    def clinical(self) -> slice:
        """The matrix's columns that belong to any table."""
        return slice(len(self.owners) - len(self.columns), len(self.owners))

    def column_at(self, position: int) -> Column | None:
        start = self.clinical.start
        return self.columns[position - start] if position >= start else None

    @property
    def categorical(self) -> tuple[int, ...]:
        """Positions of the categories among the clinical columns."""
        return tuple(i for i, column in enumerate(self.columns) if column.type == "category")

    def matrix(self, cohort: Cohort, aligned: Mapping[str, Matrix] | None = None) -> Matrix:
        """The matrix of a cohort: CSR if it has blocks, else dense.

        The blocks must have this schema's features, or else be given, at their full width, in `aligned`.
        """
        clinical = np.empty((len(cohort), len(self.columns)))
        for position, column in enumerate(self.columns):
            clinical[:, position] = column.numbers(cohort.clinical[column.name])
        if not self.blocks:
            return clinical
        values = aligned or {block.name: block.values for block in cohort.blocks}
        parts = []
        for block in self.blocks:
            given = values[block.name]
            rest = np.where(has_values(given), 0, np.nan)[:, None].repeat(
                block.width - given.shape[1], axis=1
            )
            parts += [given, sparse.csr_array(rest)]
        return sparse.hstack([*parts, sparse.csr_array(clinical)], format="csr", dtype=np.float64)


def _column(name: str, values: pd.Series, groups: Array) -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Column(name, "category", _shared_levels(values, groups))
    return Column(name, "date" if pd.api.types.is_datetime64_any_dtype(values) else "number")


def _shared_levels(values: pd.Series, groups: Array) -> tuple[str, ...]:
    """A schema is stored and shown, so labels that could point to a person become one last level."""
    labels, codes = values.cat.categories, values.cat.codes.to_numpy()
    pairs = pd.unique((groups.astype(np.int64) * len(labels) + codes)[codes >= 0])
    holders = np.bincount(pairs % max(len(labels), 1), minlength=len(labels))
    fewest = FEWEST_TO_NAME if len(labels) > MANY_LEVELS else 2
    kept = tuple(map(str, labels[holders >= fewest]))
    return (*kept, RARE) if ((holders > 0) & (holders < fewest)).any() else kept
