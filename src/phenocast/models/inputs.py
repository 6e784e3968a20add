"""The preparation that models built on distances or gradients give their own inputs."""

import numpy as np

from phenocast.arrays import Matrix, dense
from phenocast.forms.columns import Fill, Scale
from phenocast.forms.compose import Chain, chain


def standardiser(X: Matrix, rescale: bool = True) -> Chain:
    """A form that fills gaps with the means of `X`, centres, and if asked scales to unit variance."""
    X = dense(X)
    observed = ~np.isnan(X)
    center = np.where(observed, X, 0).sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    spread = np.where(observed, X, center).std(axis=0)
    varies = spread > 1e-12 * np.abs(center)
    return chain(Fill(center), Scale(center, np.where(varies & rescale, spread, 1.0)))
