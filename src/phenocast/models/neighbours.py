"""Nearest-neighbour classification."""

from typing import Literal, Self

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast.base import Classifier
from phenocast.forms.compose import chain
from phenocast.forms.neighbours import Neighbours
from phenocast.models.inputs import standardiser


class NeighboursClassifier(Classifier):
    """A vote of the nearest training rows, or of all if there are fewer. Gaps take the column's mean."""

    def __init__(self, n_neighbors: int = 5, weights: Literal["uniform", "distance"] = "uniform") -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights

    def fit(self, X: Matrix, y: Array) -> Self:
        if self.n_neighbors < 1 or self.weights not in ("uniform", "distance"):
            raise InputError(
                "n_neighbors must be at least 1 and weights 'uniform' or 'distance', "
                f"not {self.n_neighbors} and {self.weights!r}."
            )
        X, y = self._training_data(X, y)
        front = standardiser(X, rescale=False)
        self.form_ = chain(front, Neighbours(front.apply(X), y, self.n_neighbors, self.weights == "distance"))
        return self
