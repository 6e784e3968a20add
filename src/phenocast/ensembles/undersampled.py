"""A classifier trained on evened-out classes, with its probabilities taken back to the real prevalence."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast._util.parameters import PositiveShare, parameters
from phenocast._util.rows import RowData
from phenocast.base import Classifier, settled
from phenocast.forms.base import Form
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear, Link
from phenocast.steps.balance import Undersample

_ENOUGH_RARE_ROWS = 5000  # held-out scores beyond this many of the rarer class add nothing to calibration


@parameters
class UndersampledClassifier(Classifier):
    """Fit a classifier after undersampling the larger of two classes, then correct by Bayes' rule.

    The correction adds `shift_` to the log-odds: those of the training rows, less those of the sample.

    Parameters
    ----------
    estimator
        With a `ForestClassifier`, `held_out_` scores training rows by the trees that never drew their
        subject, whether or not undersampling kept the row. A tall table has only a random sample scored.
    ratio
        The smaller class's size as a share of the larger's, afterwards.
    """

    estimator: Any
    ratio: PositiveShare = 1.0
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} class(es)."
            )
        subject = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        sample = Undersample(self.ratio, self.random_state).resample(X, y)
        sampled = subject[sample.source] if groups is None else np.asarray(groups)[sample.source]
        self.estimator_ = RowData(sampled).fit(clone(self.estimator), sample.X, sample.y)
        self.shift_ = _log_odds(y) - _log_odds(sample.y)
        self.form_ = _shifted(self.estimator_.export(), self.shift_)
        self.held_out_ = None
        if hasattr(self.estimator_, "in_bag_"):
            self.held_out_ = self._out_of_bag(X, y, subject, sample.source)
        return self

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def settled(self) -> UndersampledClassifier:
        return UndersampledClassifier(settled(self.estimator_), self.ratio, self.random_state)

    def _out_of_bag(self, X: Matrix, y: Array, subject: Array, sampled: Array) -> Array:
        share = _ENOUGH_RARE_ROWS / np.bincount(y).min()
        scored = np.flatnonzero(np.random.default_rng(self.random_state).random(len(y)) < share)
        # Trees draw whole subjects, so any one sampled row tells whether a tree drew its subject.
        witness = np.full(subject.max() + 1, -1)
        witness[subject[sampled]] = np.arange(len(sampled))
        rows = witness[subject[scored]]
        drawn = np.array(
            [
                np.packbits(np.unpackbits(bits, bitorder="little")[rows] & (rows >= 0), bitorder="little")
                for bits in self.estimator_.in_bag_
            ]
        )
        held_out = np.full((len(y), 1), np.nan)
        held_out[scored] = self.estimator_.export().out_of_bag_means(X[scored], drawn)
        return _correction(self.shift_).apply(held_out)


def _log_odds(y: Array) -> float:
    return float(np.log(y.mean() / (1 - y.mean())))


def _correction(shift: float) -> Form:
    return chain(Link("logit"), Linear(np.ones((1, 1)), np.array([shift]), np.zeros(1)), Link())


def _shifted(form: Form, shift: float) -> Form:
    """A logistic model takes the shift into its intercept, and so stays a plain linear model."""
    match chain(form).steps:
        case (*front, Linear() as linear, Link(function="logistic") as link):
            return chain(*front, replace(linear, intercept=linear.intercept + shift), link)
    return chain(form, _correction(shift))
