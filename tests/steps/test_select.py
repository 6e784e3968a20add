import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression

from phenocast.stats import splits
from phenocast.steps.select import CorrelationFilter, RecursiveElimination


def test_the_paper_s_six_nuclear_features_are_kept():
    cancer = load_breast_cancer()
    kept = CorrelationFilter(0.8).fit(cancer.data[:, :10]).kept_
    wanted = ["radius", "texture", "smoothness", "compactness", "symmetry", "fractal dimension"]
    assert [name.removeprefix("mean ") for name in cancer.feature_names[kept]] == wanted


@given(st.integers(0, 100), st.floats(0.3, 0.95), st.sampled_from([5, 400]))
def test_kept_columns_are_unlike_and_each_other_is_like_its_representative(seed, threshold, width):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 3)) @ rng.normal(size=(3, width)) + rng.normal(size=(30, width))
    step, alike = CorrelationFilter(threshold).fit(X), np.abs(np.corrcoef(X.T))
    assert (np.triu(alike[np.ix_(step.kept_, step.kept_)], 1) <= threshold).all()
    assert (alike[np.arange(width), step.representative_] > threshold).all()
    assert set(step.representative_) == set(step.kept_)


def test_constant_and_empty_columns_go_but_one_always_stays():
    X = np.array([[0.1, np.nan, 1], [0.1, np.nan, 2], [0.1, np.nan, np.nan]])
    assert CorrelationFilter().fit(X).kept_.tolist() == [2]
    assert CorrelationFilter().fit_transform(X[:, :2]).shape == (3, 1)


def test_elimination_agrees_with_scikit_learn_on_subject_folds():
    X, y = make_classification(150, 8, n_informative=3, n_redundant=0, random_state=0)
    groups = np.arange(150) // 3
    ours = RecursiveElimination(LogisticRegression(), step=1, n_folds=3, random_state=0).fit(X, y, groups)
    folds = splits.inner_folds(y, groups, 3, 0)
    reference = RFECV(LogisticRegression(), cv=folds, scoring="neg_log_loss").fit(X, y)
    assert ours.curve_["loss"].to_numpy() == pytest.approx(-reference.cv_results_["mean_test_score"])
    assert ours.kept_.tolist() == reference.get_support(indices=True).tolist()
    assert len(ours.kept_) < 8
    again = ours.settled().fit(X, y)
    assert again.curve_.empty and again.kept_.tolist() == ours.kept_.tolist()
