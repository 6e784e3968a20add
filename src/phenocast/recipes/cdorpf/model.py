"""CDORPF's two searches joined: the reducer's dimension, then the classifier's settings."""

from typing import Any, Self

from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix
from phenocast.base import Classifier
from phenocast.pipeline import Pipeline
from phenocast.search import Search
from phenocast.steps.reduce_search import DimensionSearch


class DimensionThenSettings(Classifier):
    """Choose a reducer's dimension, then run a search whose pipeline starts with that reducer.

    As a mere step before the search, the reducer would have seen the labels of every fold that scores it.
    """

    def __init__(self, dimension: DimensionSearch | None, search: Search) -> None:
        self.dimension = dimension
        self.search = search

    def fit(self, X: Matrix, y: Array, groups: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        self.dimension_ = None if self.dimension is None else clone(self.dimension).fit(X, y, groups)
        front = [] if self.dimension_ is None else [self.dimension_.settled()]
        pipeline = Pipeline([*front, *self.search.estimator.steps])
        self.search_ = clone(self.search).set_params(estimator=pipeline).fit(X, y, groups)
        self.form_ = self.search_.export()
        return self

    def settled(self) -> Any:
        return self.search_.settled()
