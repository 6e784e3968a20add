"""Subjects, not rows, as the unit of evidence."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast.data.outcome import strata

_SMALLEST_BATCH = 8  # subjects; smaller batches say too little about themselves, and are pooled


@dataclass(frozen=True)
class Units:
    """Each subject's rows of one class, or stratum, in one batch form a unit. Units are sorted by batch."""

    of_row: Array
    sizes: Array
    first_row: Array
    label: Array
    batch: Array

    @classmethod
    def of(cls, y: Array, groups: Array | None, batches: Array | None) -> Self:
        if y.dtype.kind in "fV":
            y = np.unique(strata(y), return_inverse=True)[1]
        subject = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        batch = np.zeros(len(y), np.intp) if batches is None else np.unique(batches, return_inverse=True)[1]
        n_subjects = np.bincount(np.unique(batch * len(y) + subject) // len(y))
        batch = np.unique(np.where(n_subjects[batch] < _SMALLEST_BATCH, -1, batch), return_inverse=True)[1]
        key = (batch * len(y) + subject) * (y.max() + 1) + y
        _, first_row, of_row, sizes = np.unique(key, True, True, True)
        return cls(of_row, sizes, first_row, y[first_row], batch[first_row])

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def batches(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([0, *np.cumsum(np.bincount(self.batch))])]

    def means(self, values: Array) -> Array:
        """Each unit's mean row."""
        shares = (1 / self.sizes[self.of_row]).astype(values.dtype)
        return sparse.csr_array((shares, (self.of_row, np.arange(len(shares))))) @ values

    def within_batches(self, values: Array, training: Array) -> Array:
        """Units x fits x columns: each fit's training units less their batch's mean, and 0 for the rest."""
        departures = values[:, None, :] * training[:, :, None]
        for batch in self.batches:
            means = departures[batch].sum(axis=0) / np.maximum(training[batch].sum(axis=0), 1)[:, None]
            departures[batch] -= means * training[batch, :, None]
        return departures
