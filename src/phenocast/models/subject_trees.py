"""Extra trees in which every subject counts once, and no batch gives the outcome away."""

from typing import Self

import numpy as np

from phenocast.arrays import Array, Matrix
from phenocast.estimator import Classifier
from phenocast.models.forest import ForestClassifier
from phenocast.models.units import Units

_WEIGHT_STEPS = 32  # whole-number weights take the forest's fast path


class SubjectTrees(Classifier):
    """Extremely randomised trees on a bootstrap of subjects, with `held_out_` from out-of-bag trees.

    A subject's rows share one subject's weight, and the classes weigh the same within each batch, so that
    a split that only recognises a batch gains nothing. Each split tries `breadth` times the usual number
    of features, the square root.
    """

    def __init__(
        self,
        n_estimators: int = 300,
        breadth: float = 2.0,
        min_leaf: float = 2,
        draws: float = 1.0,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.breadth = breadth
        self.min_leaf = min_leaf
        self.draws = draws
        self.random_state = random_state

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        units = Units.of(y, groups, batches)
        cell = units.batch * len(self.classes_) + units.label
        weights = np.bincount(units.batch)[units.batch] / np.bincount(cell)[cell] / units.sizes
        n_subjects = len(y) if groups is None else len(np.unique(groups))
        forest = ForestClassifier(
            self.n_estimators,
            min_samples_leaf=round(self.min_leaf * len(y) / len(units)),
            max_features=min(round(self.breadth * X.shape[1] ** 0.5), X.shape[1]),
            max_samples=round(self.draws * n_subjects),
            oob_score=True,
            extra_trees=True,
            random_state=self.random_state,
        ).fit(X, y, groups, np.ceil(_WEIGHT_STEPS * weights)[units.of_row])
        self.form_, self.held_out_ = forest.form_, forest.held_out_
        return self
