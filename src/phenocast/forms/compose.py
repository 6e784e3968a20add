"""Forms made of other forms."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form


@dataclass(frozen=True, eq=False)
class Chain(Form):
    """Each step applied to the output of the one before."""

    kind = "chain"
    steps: tuple[Form, ...]

    def apply(self, X: Matrix) -> Matrix:
        for step in self.steps:
            X = step.apply(X)
        return X

    def sources(self, n_inputs: int) -> sparse.csr_array | None:
        shares = sparse.eye_array(n_inputs, format="csr")
        for step in self.steps:
            if (step_shares := step.sources(shares.shape[0])) is None:
                return None
            shares = step_shares @ shares
        return shares


def chain(*steps: Form) -> Chain:
    """A chain with any chains among its steps unpacked."""
    return Chain(
        tuple(part for step in steps for part in (step.steps if isinstance(step, Chain) else (step,)))
    )


@dataclass(frozen=True, eq=False)
class Beside(Form):
    """The outputs of several forms of one input, side by side and dense."""

    kind = "beside"
    parts: tuple[Form, ...]

    def apply(self, X: Matrix) -> Array:
        return np.hstack([dense(part.apply(X)) for part in self.parts])

    def sources(self, n_inputs: int) -> sparse.csr_array | None:
        shares = [part.sources(n_inputs) for part in self.parts]
        return None if any(share is None for share in shares) else sparse.vstack(shares, format="csr")


@dataclass(frozen=True, eq=False)
class Sum(Form):
    """A weighted sum of the members' scores, plus an offset per output."""

    kind = "sum"
    members: tuple[Form, ...]
    weights: Array
    offset: Array

    def apply(self, X: Matrix) -> Array:
        weighted = zip(self.weights, self.members, strict=True)
        return self.offset + sum(weight * member.apply(X) for weight, member in weighted)
