import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from phenocast._util.errors import InputError
from phenocast.steps import ConsensusSelector, elimination_order

X, y = make_classification(120, 14, n_informative=6, random_state=0)
X = (X - X.mean(axis=0)).astype(np.float32)


def stock_selection(estimator, count, step=1):
    return set(RFE(estimator, n_features_to_select=count, step=step).fit(X, y).get_support(indices=True))


@pytest.mark.parametrize("step", [1, 4])
def test_every_count_read_off_one_order_is_what_rfe_selects(step):
    order = elimination_order(RidgeClassifier(), X, y, step)
    for count in (1, 3, 6, 11):
        assert set(order[:count]) == stock_selection(RidgeClassifier(), count, step)


def test_the_consensus_is_the_intersection_of_the_selections():
    estimators = [RidgeClassifier(), LinearSVC(C=0.1), DecisionTreeClassifier(max_depth=8, random_state=0)]
    selector = ConsensusSelector(estimators, n_features=14, step=1).fit(X, y)
    for target in (6, 9):
        shared = set.intersection(*(stock_selection(each, target) for each in estimators))
        assert shared
        assert set(selector.kept_[: len(shared)]) == shared
    assert selector.set_params(n_features=3).fit_transform(X, y).shape == (120, 3)


def test_an_estimator_that_ranks_nothing_is_refused():
    with pytest.raises(InputError, match="GaussianNB"):
        elimination_order(GaussianNB(), X, y)
