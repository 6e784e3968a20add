import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

from phenocast.ensembles import DESP, Candidate, FeatureSweep
from phenocast.models import NeighboursClassifier, SupportVectorClassifier
from phenocast.stats import splits
from phenocast.steps import ConsensusSelector

GRID = {"n_neighbors": (1, 5, 25)}


def sweep(counts, **settings):
    pool = {
        "knn": Candidate(NeighboursClassifier(), GRID),
        "svm": Candidate(SupportVectorClassifier(), {"C": (1,)}),
    }
    steps = [ConsensusSelector([RidgeClassifier()], max(counts), step=0.5)]
    return FeatureSweep(steps, pool, {"des": DESP(k=7)}, "des", counts, n_folds=3, random_state=0, **settings)


@pytest.fixture(scope="module")
def three_of_twelve():
    X = np.random.default_rng(0).normal(size=(240, 12))
    return X, (X[:, [2, 5, 7]].sum(axis=1) > 0).astype(int)


def test_the_fewest_features_that_do_as_well_are_kept(three_of_twelve):
    X, y = three_of_twelve
    fitted = sweep((1, 2, 3, 4, 50)).fit(X, y)
    assert list(fitted.models_) == [1, 2, 3, 4, 12]
    assert set(fitted.steps_[-1].kept_[: fitted.count_]) == {2, 5, 7}
    np.testing.assert_array_equal(fitted.compare(X)[2, -1, :, 0], fitted.predict_proba(X)[:, 1])
    assert sweep((1, 3), tolerance=0.5).fit(X, y).count_ == 1


def test_tuning_agrees_with_scikit_learns_grid_search(three_of_twelve):
    X, y = three_of_twelve
    groups = np.arange(240) // 3
    ours = sweep((12,)).fit(X, y, groups).models_[12]["knn"]
    folds = splits.inner_folds(y, groups, 3, 0)
    theirs = GridSearchCV(KNeighborsClassifier(), GRID, scoring="roc_auc", cv=folds).fit(X, y)
    assert ours.settings == theirs.best_params_
    assert ours.auroc == pytest.approx(theirs.best_score_)


def test_features_picked_from_noise_earn_no_held_out_auroc():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 1000)), np.arange(120) % 2
    assert sweep((20,)).fit(X, y).models_[20]["des"].auroc < 0.65
    picked_on_all_rows = ConsensusSelector([RidgeClassifier()], 20, 0.5).fit_transform(X, y)
    assert sweep((20,)).fit(picked_on_all_rows, y).models_[20]["des"].auroc > 0.85
