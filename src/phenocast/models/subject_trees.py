"""Extra trees in which every subject counts once, and no batch gives the outcome away."""

from typing import Self

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Count, Positive, Share, parameters
from phenocast.base import Classifier
from phenocast.models.forest import ForestClassifier
from phenocast.models.units import Units

_WEIGHT_STEPS = 8  # whole-number weights take the forest's fast path
_DRAWS_PER_SUBJECT = 2  # a tree sees 86% of the subjects, which leaves enough of them out of bag


@parameters
class SubjectTrees(Classifier):
    """Extremely randomised trees on each subject's mean row, with `held_out_` from out-of-bag trees.

    The classes weigh the same within each batch, so that a split that only recognises a batch gains nothing.

    Parameters
    ----------
    n_estimators
        How many trees.
    breadth
        Each split tries this times the square root of the number of features.
    min_leaf
        The least share of the subjects in a leaf, which never holds fewer than two.
    """

    n_estimators: Count = 300
    breadth: Positive = 2.0
    min_leaf: Share = 0.005
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        units = Units.of(y, groups, batches)
        cell = units.batch * len(self.classes_) + units.label
        weights = np.ceil(_WEIGHT_STEPS * np.bincount(units.batch)[units.batch] / np.bincount(cell)[cell])
        subjects = units.first_row if groups is None else np.asarray(groups)[units.first_row]
        forest = ForestClassifier(
            self.n_estimators,
            min_samples_leaf=max(round(self.min_leaf * len(units)), 2),
            max_features=min(round(self.breadth * X.shape[1] ** 0.5), X.shape[1]),
            max_samples=_DRAWS_PER_SUBJECT * len(np.unique(subjects)),
            extra_trees=True,
            random_state=self.random_state,
        ).fit(units.means(X), units.label, subjects, weights)
        self.form_ = forest.form_
        # New samples are scored one by one, so held-out scores are those of single rows, not of the means.
        drawn = np.unpackbits(forest.in_bag_, axis=1, bitorder="little")[:, units.of_row]
        in_bag = np.ascontiguousarray(np.packbits(drawn, axis=1, bitorder="little"))
        self.held_out_ = forest.form_.out_of_bag_means(X, in_bag)
        return self
