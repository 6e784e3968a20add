"""Column maps for taxa: sums along the taxonomy, and proportions on several scales at once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phenocast.arrays import Array, Matrix, dense
from phenocast.forms.base import Form
from phenocast.forms.columns import copied_from


@dataclass(frozen=True, eq=False)
class Totals(Form):
    """Output i is the sum of the inputs `members[starts[i] : starts[i + 1]]`, which split its credit by `shares`."""

    kind = "totals"
    starts: Array
    members: Array
    shares: Array

    def apply(self, X: Matrix) -> Array:
        return dense(X @ self._matrix(np.ones(len(self.members)), X.shape[1]).T)

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return self._matrix(self.shares, n_inputs)

    def _matrix(self, cells: Array, n_inputs: int) -> sparse.csr_array:
        matrix = sparse.csr_array((cells, self.members, self.starts), shape=(len(self.starts) - 1, n_inputs))
        matrix.check_format()  # SciPy's products do not check bounds, and these arrays may come from a file
        return matrix


def on_scales(proportions: Array, scales: tuple[str, ...], pseudocount: float) -> Array:
    """Rows x scales x columns, in the precision of `proportions`."""
    functions = {
        "log": lambda x: np.log(x + pseudocount),
        "presence": lambda x: x > 0,
        "fourth root": lambda x: np.sqrt(np.sqrt(x)),
        "square root": np.sqrt,
    }
    values = np.empty((len(proportions), len(scales), proportions.shape[1]), dtype=proportions.dtype)
    for position, scale in enumerate(scales):
        values[:, position] = functions[scale](proportions)
    return values


@dataclass(frozen=True, eq=False)
class Profile(Form):
    """Proportions on each of `scales`, less `center`, times `weights`, with each row brought to unit length.

    Unit length keeps a sample that is unusual in every way from getting an extreme score for that alone.
    """

    kind = "profile"
    scales: tuple[str, ...]
    pseudocount: float
    center: Array  # scales x inputs
    weights: Array

    def apply(self, X: Matrix) -> Array:
        values = on_scales(dense(X), self.scales, self.pseudocount)
        values -= self.center
        values *= self.weights
        values = values.reshape(len(values), self.center.size)
        values /= length(np.einsum("ij,ij->i", values, values))[:, None]
        return values

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return copied_from(np.tile(np.arange(n_inputs), len(self.scales)), n_inputs)


def length(squares: Array) -> Array:
    """The root of a sum of squares, kept clear of zero for a row that is exactly average."""
    return np.sqrt(squares + 1e-6)
