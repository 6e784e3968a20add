"""Column maps for compositions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import ColumnWise

# Proportions keep 24 bits, so that counts and percentages of one sample give the very same numbers
# and fall on the same side of every tree threshold.
_PRECISION = np.float32


@dataclass(frozen=True, eq=False)
class Close(ColumnWise):
    """Divide each row by its observed total. Sparse stays sparse, and an empty row stays empty."""

    kind = "close"
    keep_missing: bool = False

    def apply(self, X: Matrix) -> Matrix:
        closed = sparse.csr_array(X, dtype=np.float64, copy=True)
        cells = closed.data
        closed.data = np.nan_to_num(cells)
        totals = np.asarray(closed.sum(axis=1)).ravel()
        divisors = np.repeat(np.where(totals > 0, totals, 1), np.diff(closed.indptr))
        shares = (cells if self.keep_missing else closed.data) / divisors
        closed.data = shares.astype(_PRECISION).astype(np.float64)
        return closed if sparse.issparse(X) else closed.toarray()


@dataclass(frozen=True, eq=False)
class Rescale(ColumnWise):
    """Proportions on another scale. `parameter` is the pseudocount of a log, or the exponent of a power."""

    kind = "rescale"
    scale: Literal["log", "clr", "power", "presence"]
    parameter: float = 0.0

    def apply(self, X: Matrix) -> Array:
        X = dense(X)
        if self.scale == "presence":
            return (X > 0).astype(np.float64)
        if self.scale == "power":
            return X**self.parameter
        logs = np.log(X + self.parameter)
        return logs - logs.mean(axis=1, keepdims=True) if self.scale == "clr" else logs
