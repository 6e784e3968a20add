"""What every form offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import fields
from typing import Any, ClassVar

from scipy import sparse

from phenocast._util.arrays import Matrix


class Form(ABC):
    """A fitted function from a matrix to a matrix, row by row.

    Fields may be arrays, bytes, numbers, text, None, forms, or tuples of those. Scores and
    probabilities have one column for two classes (the second class's), else one column per class.
    """

    kind: ClassVar[str]
    holds_rows: ClassVar[bool] = False  # whether training rows are stored, as for neighbours

    @abstractmethod
    def apply(self, X: Matrix) -> Matrix:
        """Evaluate the form, leaving `X` unchanged."""

    def sources(self, n_inputs: int) -> sparse.csr_array | None:
        """Outputs x inputs: the share of each output's credit owed to each input. Rows sum to 1.

        None where outputs mix their inputs, and for forms that score.
        """
        return None

    def walk(self) -> Iterator[Form]:
        """This form and every form inside it."""
        yield self
        instance: Any = self
        for field in fields(instance):
            value = getattr(self, field.name)
            for part in value if isinstance(value, tuple) else (value,):
                if isinstance(part, Form):
                    yield from part.walk()


class ColumnWise(Form):
    """A form whose every output stands for the input in the same position."""

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return sparse.eye_array(n_inputs, format="csr")
