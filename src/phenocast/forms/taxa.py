"""Column maps for taxa: sums along the taxonomy, and proportions on several scales at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form
from phenocast.forms.columns import copied_from


@dataclass(frozen=True, eq=False)
class Totals(Form):
    """Output i sums the inputs `members[starts[i] : starts[i + 1]]`, which split its credit by `shares`."""

    kind = "totals"
    starts: Array
    members: Array
    shares: Array

    @classmethod
    def of(cls, members: sparse.csr_array, abundance: Array) -> Self:
        """From outputs x inputs. A sum's credit goes to its members by their `abundance`."""
        masses = abundance[members.indices] + np.finfo(float).tiny
        output = np.repeat(np.arange(members.shape[0]), np.diff(members.indptr))
        return cls(members.indptr, members.indices, masses / np.bincount(output, masses)[output])

    def apply(self, X: Matrix) -> Array:
        return dense(X @ self._matrix(np.ones(len(self.members)), X.shape[1]).T)

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return self._matrix(self.shares, n_inputs)

    def _matrix(self, cells: Array, n_inputs: int) -> sparse.csr_array:
        matrix = sparse.csr_array((cells, self.members, self.starts), shape=(len(self.starts) - 1, n_inputs))
        matrix.check_format()  # SciPy's products do not check bounds, and these arrays may come from a file
        return matrix


@dataclass(frozen=True, eq=False)
class Profile(Form):
    """Proportions on each of `scales` in turn, each divided by its root mean square within the row.

    The division keeps a sample that detects more of everything, such as a deeper one, from standing out.
    """

    kind = "profile"
    scales: tuple[str, ...]
    pseudocount: float = 1.0  # of the log

    def apply(self, X: Matrix) -> Array:
        return self.at_precision(dense(X))

    def at_precision(self, proportions: Array) -> Array:
        """The outputs, in the floating-point type of the inputs."""
        functions: dict[str, Callable[[Array], Array]] = {
            "log": lambda x: np.log(1 + x / self.pseudocount),
            "presence": lambda x: (x > 0).astype(x.dtype),
            "fourth root": lambda x: np.sqrt(np.sqrt(x)),
            "square root": np.sqrt,
        }
        n_rows, n_inputs = proportions.shape
        outputs = np.empty((n_rows, len(self.scales) * n_inputs), dtype=proportions.dtype)
        for scale, part in zip(self.scales, np.hsplit(outputs, len(self.scales)), strict=True):
            values = functions[scale](proportions)
            size = np.sqrt(np.einsum("ij,ij->i", values, values) / n_inputs)
            np.divide(values, np.where(size > 0, size, 1)[:, None], out=part)
        return outputs

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return copied_from(np.tile(np.arange(n_inputs), len(self.scales)), n_inputs)
