"""Bases that tie a model to its kind of outcome."""

from dataclasses import KW_ONLY
from typing import Literal

from sklearn.utils import ClassifierTags, RegressorTags, Tags

from phenocast._util.arrays import Array
from phenocast._util.parameters import parameters
from phenocast.base import Learner, SurvivalEstimator
from phenocast.stats.losses import CoxLoss, EarlyCoxLoss, Loss

type Kind = Literal["classes", "continuous", "time"]


@parameters
class AnyOutcome(Learner):
    """A model that one parameter turns to any kind."""

    _: KW_ONLY
    outcome: Kind = "classes"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.outcome == "classes":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif self.outcome == "continuous":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


@parameters
class CoxModel(SurvivalEstimator):
    """A model that minimises Cox's loss."""

    _: KW_ONLY
    early: bool = False

    def _loss(self, y: Array, weights: Array | None = None) -> Loss:
        return (EarlyCoxLoss if self.early else CoxLoss)(y, weights)
