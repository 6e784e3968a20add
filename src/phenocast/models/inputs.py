"""The preparation that models built on distances or gradients give their own inputs."""

import numpy as np

from phenocast.arrays import Matrix, dense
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
