"""Features as the pixels of a square image, and the convolutional network that scores it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import require_extra
from phenocast.forms.base import Form

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Pixels(Form):
    """Scale features to [0, 1], average those that share a pixel, and add a constant to occupied pixels.

    A feature becomes `(x - low) / span` when scaled independently, and `ln(x - low + 1) / span` when all
    share one scale. The output is sparse, with a column for each pixel, row by row.
    """

    kind = "pixels"
    size: int
    pixel: Array  # of each feature
    normalisation: Literal["independent", "shared"]
    low: Array
    span: Array
    constant: float

    @cached_property
    def _averaging(self) -> tuple[Array, sparse.csr_array]:
        """The occupied pixels, and the occupied pixels x features matrix that averages into them."""
        occupied, place, counts = np.unique(self.pixel, return_inverse=True, return_counts=True)
        return occupied, sparse.csr_array((1 / counts[place], (place, np.arange(len(place)))))

    def apply(self, X: Matrix) -> sparse.csr_array:
        occupied, averaging = self._averaging
        n_rows = X.shape[0]
        if sparse.issparse(X) and not self.low.any():
            scaled = sparse.csr_array(X, copy=True)
            scaled.data = self._scaled(scaled.data, self.span[scaled.indices])
            values = dense(scaled @ averaging.T)
        else:
            step = max(_BLOCK_CELLS // X.shape[1], 1)
            blocks = (dense(X[start : start + step]) - self.low for start in range(0, n_rows, step))
            values = np.vstack([self._scaled(block, self.span) @ averaging.T for block in blocks])
        layout = (np.tile(occupied, n_rows), np.arange(n_rows + 1) * len(occupied))
        return sparse.csr_array(((values + self.constant).ravel(), *layout), shape=(n_rows, self.size**2))

    def _scaled(self, above_low: Array, span: Array) -> Array:
        above_low = np.maximum(above_low, 0)
        return np.minimum(
            (above_low if self.normalisation == "independent" else np.log1p(above_low)) / span, 1
        )

    def sources(self, n_inputs: int) -> sparse.csr_array:
        shares = 1 / np.bincount(self.pixel)[self.pixel]
        return sparse.csr_array((shares, (self.pixel, np.arange(n_inputs))), shape=(self.size**2, n_inputs))


@dataclass(frozen=True, eq=False)
class Convolutional(Form):
    """Log-odds from flattened images. It runs in double precision, so every device gives the same score."""

    kind = "convolutional"
    architecture: Literal["small", "resnet50"]
    size: int
    weights: bytes  # safetensors

    @property
    def multiplications(self) -> float:
        """To score one image."""
        return self.size**2 * (500 if self.architecture == "small" else 82_000)

    def apply(self, X: Matrix) -> Array:
        return _networks().scores(self._network(), X)[:, None]

    def integrated_gradients(self, X: Matrix, background: Matrix) -> tuple[Array, Array]:
        """Each pixel's share of the change in score from the mean background image, and its score."""
        values, base = _networks().integrated_gradients(
            self._network(), dense(X), dense(background).mean(axis=0)
        )
        return values[:, :, None], np.full((len(values), 1), base)

    def activation_maps(self, X: Matrix) -> Array:
        """Samples x size x size, positive where the image raises the score."""
        return _networks().activation_maps(self._network(), X)

    def _network(self) -> Any:
        return _networks().restore(self.architecture, self.size, self.weights)


def _networks() -> Any:
    require_extra("torch", "deep", "A convolutional model")
    from phenocast.forms import networks

    return networks
