"""Preparation of metabolite, protein and other intensities."""

from typing import Self

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Count, parameters
from phenocast.base import Step
from phenocast.forms.blocks import SIZING_FEATURES, LogIntensities

_COMMON = 0.7  # the share of samples in which a feature must be seen to help size them
_FLOOR_QUANTILE = 0.05


@parameters
class Intensities(Step):
    """Logarithms of intensities, after dividing each sample by its median ratio to the training medians.

    The division removes dilution and units (Dieterle 2006). A zero becomes the feature's low end, and a gap
    stays a gap.

    Parameters
    ----------
    min_features
        With fewer common features than this, samples are not divided.
    """

    non_negative = True
    min_features: Count = SIZING_FEATURES

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        X = dense(self._training_matrix(X))
        common = (X > 0).mean(axis=0) > _COMMON
        reference = np.where(common & (common.sum() >= self.min_features), _of_positives(X, 0.5), np.nan)
        sized = LogIntensities(reference, np.zeros(0)).sized(X)
        self.form_ = LogIntensities(reference, _of_positives(sized, _FLOOR_QUANTILE))
        return self


def _of_positives(X: Array, quantile: float) -> Array:
    return pd.DataFrame(np.where(X > 0, X, np.nan)).quantile(quantile).fillna(1.0).to_numpy()
