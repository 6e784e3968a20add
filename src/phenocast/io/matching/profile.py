"""What a model remembers of its training data, to tell whether new samples resemble it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.data.schema import Schema
from phenocast.forms.composition import Close
from phenocast.io.abundance import REMAINDER

_TAIL = 0.01


def _empty() -> Array:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Profile:
    """Summaries over the training samples. It holds no sample's values and no ids."""

    n_samples: int = 0
    # For each taxon:
    prevalence: Array = field(default_factory=_empty)
    mean_share: Array = field(default_factory=_empty)
    centre: Array = field(default_factory=_empty)  # the direction of the mean root proportions
    # For a training sample:
    usual_known: float = 1.0  # the median share of its abundance on taxa that other samples have too
    low_known: float = 1.0
    low_likeness: float = 0.0
    low_depth: float = 0.0  # 0 unless the table held counts
    # For each clinical column:
    low: Array = field(default_factory=_empty)
    median: Array = field(default_factory=_empty)
    high: Array = field(default_factory=_empty)
    mean: Array = field(default_factory=_empty)
    spread: Array = field(default_factory=_empty)
    missing: Array = field(default_factory=_empty)
    level_shares: Array = field(default_factory=_empty)  # all categories' levels, end to end


def training_profile(schema: Schema, X: Matrix) -> Profile:
    """Summarise the schema's matrix of the training samples."""
    taxa = _abundance_summary(schema, X) if schema.features else {}
    clinical = clinical_block(schema, X)
    summaries = np.zeros((6, len(schema.columns)))
    shares = [_empty()]
    for position, column in enumerate(schema.columns):
        values = clinical[:, position]
        seen = values[~np.isnan(values)]
        summaries[5, position] = 1 - len(seen) / len(values)
        if column.type == "category":
            shares.append(level_shares(seen, len(column.levels))[1:])
        elif len(seen):
            summaries[:5, position] = *np.quantile(seen, [_TAIL, 0.5, 1 - _TAIL]), seen.mean(), seen.std()
    named: dict[str, Any] = dict(
        zip(("low", "median", "high", "mean", "spread", "missing"), summaries, strict=True)
    )
    return Profile(n_samples=X.shape[0], level_shares=np.concatenate(shares), **named, **taxa)


def proportions(schema: Schema, X: Matrix) -> sparse.csr_array:
    """Each of the model's taxa as a share of the whole sample."""
    return Close().apply(sparse.csr_array(X)[:, : schema.n_abundance])[:, :-1]


def clinical_block(schema: Schema, X: Matrix) -> Array:
    return dense(X[:, schema.n_abundance :])


def likeness(shares: sparse.csr_array, centre: Array) -> Array:
    """The cosine between each sample's root proportions and the training samples' mean."""
    return shares.sqrt() @ centre


def level_shares(codes: Array, n_levels: int) -> Array:
    """The share of unseen levels, then that of each level."""
    return np.bincount(codes.astype(int) + 1, minlength=n_levels + 1) / max(len(codes), 1)


def are_named(schema: Schema) -> Array:
    return np.array([name != REMAINDER for name in schema.features])


def _abundance_summary(schema: Schema, X: Matrix) -> dict:
    shares = proportions(schema, X)
    n_samples = shares.shape[0]
    carriers = np.bincount(shares.indices[shares.data > 0], minlength=shares.shape[1])
    roots = shares.sqrt().sum(axis=0)
    centre = roots / (np.linalg.norm(roots) or 1)
    # Taxa that only one sample has are what a model trained without that sample would not know.
    known = shares @ ((carriers > 1) & are_named(schema)).astype(float)
    block = sparse.csr_array(X)[:, : schema.n_abundance]
    block.data = np.nan_to_num(block.data)
    return {
        "prevalence": carriers / n_samples,
        "mean_share": shares.sum(axis=0) / n_samples,
        "centre": centre,
        "usual_known": float(np.median(known)),
        "low_known": float(np.quantile(known, _TAIL)),
        "low_likeness": float(np.quantile(likeness(shares, centre), _TAIL)),
        "low_depth": float(np.quantile(block.sum(axis=1), 0.05)) if schema.units == "counts" else 0.0,
    }
