"""What a model remembers of its training data, to tell whether new samples resemble it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense, has_values
from phenocast.data.schema import Schema
from phenocast.io.matching.columns import ColumnProfile
from phenocast.io.matching.composition import CompositionProfile
from phenocast.io.matching.measurements import MeasurementProfile
from phenocast.io.matching.overlap import Marks, marked_rows
from phenocast.io.matching.records import RecordsProfile

# What each kind of block is summarised, aligned and judged by.
BLOCK_PROFILES: dict[str, Any] = {
    "composition": CompositionProfile,
    "measurements": MeasurementProfile,
    "records": RecordsProfile,
}


@dataclass(frozen=True, eq=False)
class Profile:
    """Summaries over the training samples. It holds no sample's values and no ids."""

    n_samples: int
    blocks: dict[str, Any]  # one of BLOCK_PROFILES for each block's name
    columns: ColumnProfile
    marks: tuple[Marks, ...] = ()  # by which `validate` knows the training samples again


def training_profile(schema: Schema, X: Matrix) -> Profile:
    """Summarise the schema's matrix of the training samples."""
    blocks = {}
    for block in schema.blocks:
        values = X[:, schema.span(block.name)]
        blocks[block.name] = BLOCK_PROFILES[block.kind].of(
            block, values if (present := has_values(values)).all() else values[present]
        )
    return Profile(X.shape[0], blocks, ColumnProfile.of(schema.columns, dense(X[:, schema.clinical])))


def training_rows(schema: Schema, profile: Profile, X: Matrix) -> tuple[Array, float]:
    """Which rows of a schema's matrix the model was trained on, and how many of those may be strangers."""
    if X.shape[0] == profile.n_samples and _is_same_table(schema, profile, training_profile(schema, X)):
        return np.ones(X.shape[0], dtype=bool), 0.0
    found = marked_rows(profile.marks, X)
    if schema.blocks:
        return found
    with np.errstate(all="ignore"):  # units mostly differ by powers of ten
        powers = np.round(np.log10(np.ma.masked_invalid(X).std(axis=0).filled(0) / profile.columns.spread))
    powers = np.where(np.isfinite(powers), powers, 0)
    again = marked_rows(profile.marks, X / 10**powers) if powers.any() else found
    return max(found, again, key=lambda rows: rows[0].sum())


def _is_same_table(schema: Schema, ours: Profile, theirs: Profile) -> bool:
    """Whether summaries that depend on neither order nor units agree beyond what sampling allows."""
    error = 1 / np.sqrt(ours.n_samples)
    for name in (block.name for block in schema.blocks if block.kind == "composition"):
        gap = np.abs(ours.blocks[name].mean_share - theirs.blocks[name].mean_share).sum()
        return bool(gap < 0.02 * error)
    varies = (ours.columns.spread > 0) & (theirs.columns.spread > 0)
    first, second = (one.columns.mean[varies] / one.columns.spread[varies] for one in (ours, theirs))
    # Designs fix some summaries, such as an even split of the sexes, or the mean of a z-score.
    is_free = np.isnan(theirs.columns.codes[varies, 0]) & (np.abs(first) > 0.01)
    agree = np.abs(first - second)[is_free] < 0.01 * error * (1 + np.abs(first[is_free]))
    return bool(agree.sum() >= max(2, 0.6 * is_free.sum()))
