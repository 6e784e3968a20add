"""What a model remembers of its training data, to tell whether new samples resemble it."""

from dataclasses import dataclass

from phenocast._util.arrays import Matrix, dense
from phenocast.data.schema import Schema
from phenocast.io.matching.columns import ColumnProfile
from phenocast.io.matching.composition import CompositionProfile

# What each kind of block is summarised, aligned and judged by.
BLOCK_PROFILES = {"composition": CompositionProfile}


@dataclass(frozen=True, eq=False)
class Profile:
    """Summaries over the training samples. It holds no sample's values and no ids."""

    n_samples: int
    blocks: dict[str, CompositionProfile]
    columns: ColumnProfile


def training_profile(schema: Schema, X: Matrix) -> Profile:
    """Summarise the schema's matrix of the training samples."""
    blocks = {b.name: BLOCK_PROFILES[b.kind].of(b, X[:, schema.span(b.name)]) for b in schema.blocks}
    return Profile(X.shape[0], blocks, ColumnProfile.of(schema.columns, dense(X[:, schema.clinical])))
