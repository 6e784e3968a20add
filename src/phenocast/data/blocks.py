"""A named table of numeric features: taxa, pathways, metabolites or genes."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, with_gaps

# A composition's values mean something only as shares of their sum; measurements each stand alone. A table
# is a run of typed clinical columns, which a cohort holds as a DataFrame. Records are the rest of a large
# visit table: its summaries of codes, drugs and labs, which are mostly zero.
BlockKind = Literal["composition", "measurements", "table", "records"]
TABLE_NAMES = {
    "composition": "abundance",
    "measurements": "measurement",
    "table": "clinical",
    "records": "large visit",
}
TAXA, CLINICAL, RECORDS = "taxa", "clinical", "records"  # the blocks that the user does not name
OTHER_TAXA = "(taxa unknown to the model)"
CURRENT = "current"  # features were summed to a rank under NCBI's current names
NESTED = "nested"  # each feature is a clade, and stands for what it holds beyond the features below it


@dataclass(frozen=True)
class Block:
    """Samples x features in the file's own units. A stored NaN is a missing cell; a zero is not.

    A schema keeps its blocks without their rows, so the field names are part of the model file's format.
    """

    values: sparse.csr_array = field(compare=False, repr=False)
    features: tuple[str, ...]
    lineages: tuple[str, ...]  # per feature: bare names joined by ";" in RANKS order; "" where unknown
    units: Literal["counts", "proportions", "percentages", "other"] = "other"
    database: str = ""  # the profiler's database, where the file names it
    rank: str = ""  # the rank that features were summed to, if any
    ignored: tuple[str, ...] = ()  # the file's excluded taxa and other columns, which no total includes
    transform: str = ""  # how the file's values had already been transformed, if they had
    name: str = TAXA
    kind: BlockKind = "composition"
    named: bool = False  # given by --block, so that a sample may lack it
    naming: str = ""  # CURRENT, NESTED, or "" if the features are as the file spells them
    renamings: tuple[tuple[str, str], ...] = ()  # the pairs of --taxon-map

    @property
    def totals(self) -> Array:
        """Each sample's sum, which for counts is its read depth."""
        observed = self.values.copy()
        observed.data = np.nan_to_num(observed.data)
        return np.asarray(observed.sum(axis=1)).ravel()

    @property
    def extra_columns(self) -> tuple[str, ...]:
        """What follows the features in a model's matrix.

        A composition ends with a column that is zero in training. For new samples it holds the taxa that
        the model does not know, so that closure still divides by the sample's whole total.
        """
        return (OTHER_TAXA,) if self.kind == "composition" else ()

    @property
    def width(self) -> int:
        return len(self.features) + len(self.extra_columns)

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def is_filled(self) -> Array:
        """Whether each sample has any value other than zero."""
        return replace(self, values=abs(self.values)).totals > 0

    def placed(self, rows: Array) -> Self:
        """Like `take`, where -1 is a sample that lacks the block."""
        return replace(self, values=with_gaps(self.values, rows))

    def without_rows(self) -> Self:
        return replace(self, values=sparse.csr_array((0, len(self.features))))
