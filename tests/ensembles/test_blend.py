import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from phenocast._util.arrays import per_class
from phenocast.base import Classifier
from phenocast.ensembles.blend import Blend
from phenocast.ensembles.fold_average import FoldAverage
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear, Link
from phenocast.models.boosted import BoostedClassifier
from phenocast.models.splines import SplineClassifier
from phenocast.stats import splits


class Reads(Classifier):
    """Gives one column as its log-odds, or as its probability. It learns nothing."""

    def __init__(self, column, linked=True):
        self.column = column
        self.linked = linked

    def fit(self, X, y):
        X, y = self._training_data(X, y)
        picked = Linear(np.eye(X.shape[1])[:, [self.column]], np.zeros(1), np.zeros(X.shape[1]))
        self.form_ = chain(picked, Link()) if self.linked else picked
        return self


def table(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    return X, (rng.random(n_rows) < expit(X @ [1.2, 0.4, -0.5] - 1)) * 1


def test_free_weights_are_logistic_regression_s_but_never_negative():
    X, y = table(5000)
    blend = Blend([Reads(0), Reads(1), Reads(2)], evenness=0).fit(X, y)
    reference = LogisticRegression(alpha=0).fit(X[:, :2], y)
    assert blend.weights_ == pytest.approx([*reference.coef_[0], 0], abs=0.02)
    np.testing.assert_allclose(blend.predict_proba(X), reference.predict_proba(X[:, :2]), atol=0.01)


def test_few_rows_keep_the_weights_nearly_equal():
    X, y = table(30)
    assert np.ptp(Blend([Reads(0), Reads(1)]).fit(X, y).weights_) < 0.2


def test_the_exported_blend_is_the_one_that_was_held_out():
    X, y = table(300)
    X[:, 1] = expit(X[:, 0] + X[:, 1])
    blend = Blend([Reads(0), Reads(1, linked=False)]).fit(X, y)
    assert blend.weights_.all()
    np.testing.assert_allclose(blend.export().apply(X), blend.held_out_)


def test_fold_models_stop_together_at_the_best_round_and_are_averaged():
    X, y = table(300)
    groups = np.arange(300) // 2
    booster = BoostedClassifier("lightgbm", 12, learning_rate=0.4, early_stopping=False, random_state=0)
    average = FoldAverage(booster, n_folds=3, random_state=0).fit(X, y, groups)
    folds = splits.inner_folds(y, groups, 3, 0)

    def refits(rounds):
        booster.set_params(n_estimators=rounds)
        everywhere = np.array([booster.fit(X[train], y[train]).predict_proba(X)[:, 1] for train, _ in folds])
        held_out = np.empty(300)
        for predicted, (_, test) in zip(everywhere, folds, strict=True):
            held_out[test] = predicted[test]
        return held_out, expit(logit(everywhere).mean(axis=0))

    held_out, averaged = refits(average.size_)
    np.testing.assert_allclose(average.held_out_[:, 0], held_out)
    np.testing.assert_allclose(average.predict_proba(X)[:, 1], averaged)
    assert all(log_loss(y, refits(average.size_ + step)[0]) > log_loss(y, held_out) for step in (-1, 1))


def test_rows_of_unfitted_folds_have_no_held_out_score():
    X, y = table(200)
    blend = Blend([FoldAverage(SplineClassifier(), n_fitted=1, random_state=0)]).fit(X, y)
    assert np.isfinite(blend.held_out_).sum() == 40
    assert np.isfinite(per_class(blend.export().apply(X))).all()
