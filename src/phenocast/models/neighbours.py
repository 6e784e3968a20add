"""Nearest-neighbour classification."""

from typing import Literal, Self

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Count, parameters
from phenocast.base import Classifier
from phenocast.forms.compose import chain
from phenocast.forms.neighbours import Neighbours
from phenocast.models.inputs import standardiser


@parameters
class NeighboursClassifier(Classifier):
    """A vote of the nearest training rows, or of all if there are fewer. Gaps take the column's mean.

    Parameters
    ----------
    n_neighbors, weights
        How many vote, and whether the nearer count for more.
    """

    n_neighbors: Count = 5
    weights: Literal["uniform", "distance"] = "uniform"

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = self._training_data(X, y)
        front = standardiser(X, rescale=False)
        self.form_ = chain(front, Neighbours(front.apply(X), y, self.n_neighbors, self.weights == "distance"))
        return self
