"""The preparation that models give their own inputs."""

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError
from phenocast.forms.columns import Fill, Scale
from phenocast.forms.compose import Chain, chain


def standardiser(X: Matrix, rescale: bool = True) -> Chain:
    """A form that fills gaps with the means of `X`, centres, and if asked scales to unit variance."""
    X = dense(X)
    center = X.mean(axis=0)
    if np.isnan(center).any():
        center = np.ma.masked_invalid(X).mean(axis=0).filled(0)
    fill = Fill(center)
    spread = fill.apply(X).std(axis=0) if rescale else np.ones_like(center)
    return chain(fill, Scale(center, np.where(spread > 1e-12 * np.abs(center), spread, 1.0)))


def row_weights(sample_weight: Array | None, n_rows: int) -> Array:
    """Ones by default. Given weights are checked, as compiled code would read past the end of too few."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,) or not (np.isfinite(weights).all() and weights.min() >= 0 < weights.max()):
        raise InputError(
            f"sample_weight needs a number for each of the {n_rows:,} rows, none negative and not all zero."
        )
    return weights
