import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from phenocast import InputError, models, steps
from phenocast.base import SurvivalEstimator
from phenocast.forms.linear import Linear
from phenocast.pipeline import Pipeline, cross_fitted
from phenocast.search import Categorical, Search

FOREST = models.ForestClassifier(50, oob_score=True, random_state=0)


@pytest.fixture
def twins():
    """Noise in which each subject's three rows are alike, so that splitting a subject scores perfectly."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 3)
    return rng.normal(size=(60, 8))[groups] + rng.normal(0, 0.01, (180, 8)), groups % 2, groups


def test_a_misspelt_argument_is_refused(twins):
    X, y, groups = twins
    with pytest.raises(InputError, match="Did you mean 'groups'"):
        Pipeline([steps.Standardise(), FOREST]).fit(X, y, group=groups)
    with pytest.raises(InputError, match="each of 180 rows"):
        Pipeline([steps.Standardise(), FOREST]).fit(X, y, groups=groups[1:])


def test_subjects_reach_a_model_inside_scikit_learns_pipeline(twins):
    X, y, groups = twins
    nested = Pipeline([make_pipeline(StandardScaler(), FOREST)])
    assert roc_auc_score(y, nested.fit(X, y).steps_[0][-1].held_out_) > 0.95
    assert roc_auc_score(y, nested.fit(X, y, groups=groups).steps_[0][-1].held_out_) < 0.7


def test_row_data_that_a_step_declares_is_taken():
    X, y = np.random.default_rng(0).random((12, 3)), np.tile([0, 0, 1], 4)
    strata = np.repeat([0, 1], 6)
    Pipeline([steps.CutMix(), FOREST]).fit(X, y, strata=strata)
    with pytest.raises(InputError, match="'strata'"):
        Pipeline([steps.SMOTE(), FOREST]).fit(X, y, strata=strata)


def test_weights_are_used_or_refused(twins):
    X, y, _ = twins
    weights = 1.0 + 5 * y
    weighted = Pipeline([steps.Standardise(), LogisticRegression()]).fit(X, y, sample_weight=weights)
    assert weighted.predict_proba(X)[:, 1].mean() > 0.7
    with pytest.raises(InputError, match="cannot weigh"):
        Pipeline([steps.Standardise(), models.NeighboursClassifier()]).fit(X, y, sample_weight=weights)


def test_scikit_learns_steps_run_and_only_export_is_refused(twins):
    X, y, _ = twins
    parts = [StandardScaler(), LogisticRegression()]
    ours = Pipeline(parts).fit(X, y)
    assert_allclose(ours.predict_proba(X), make_pipeline(*parts).fit(X, y).predict_proba(X))
    assert Pipeline([StandardScaler(), FOREST]).fit(X, y).held_out_ is None
    with pytest.raises(InputError, match="StandardScaler has no form"):
        ours.export()


def test_nested_parameters_work_in_a_grid_search(twins):
    X, y, _ = twins
    pipeline = Pipeline([steps.Standardise(), steps.Standardise(), clone(FOREST)])
    assert pipeline.get_params()["standardise-2__damping"] == 0
    best = GridSearchCV(pipeline, {"forestclassifier__max_depth": [1]}, cv=2).fit(X, y).best_estimator_
    assert (best.steps_[-1].max_depth, pipeline.steps[-1].max_depth) == (1, None)
    assert isinstance(pipeline.set_params(forestclassifier=Ridge()).steps[-1], Ridge)
    with pytest.raises(InputError, match="Did you mean 'ridge'"):
        pipeline.set_params(rigde__alpha=1)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_negative_abundances_are_refused_by_row(container):
    X, y = np.ones((6, 3)), np.arange(6) % 2
    model = Pipeline([steps.Closure(), steps.CLR(), FOREST]).fit(X, y)
    X[4, 1] = -2
    for call in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(InputError, match="row 4 has -2 in column 1"):
            call(container(X))


def test_steps_name_their_outputs(twins):
    table = pd.DataFrame({"age": [30.0, 40, 50], "site": [0, 1, 2]})
    encoded = steps.OneHot((1,)).set_output(transform="pandas").fit_transform(table)
    assert list(encoded) == ["age", "site_0", "site_1", "site_2"]
    assert list(steps.PrincipalComponents(1).fit(table).get_feature_names_out()) == ["principalcomponents0"]
    with config_context(transform_output="pandas"):
        X, y = sparse.csr_array(np.abs(twins[0])), twins[1]
        assert Pipeline([steps.Closure(), FOREST]).fit(X, y).score(X, y) == 1


def test_a_regressor_is_wrapped_as_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 3))
    y = X @ [2.0, -1, 0] + 7
    pipeline = Pipeline([steps.Standardise(), LinearRegression()])
    assert not hasattr(pipeline, "predict_proba")
    assert pipeline.fit(X, y).score(X, y) == pytest.approx(1)
    assert_allclose(cross_fitted(pipeline, X, y, 3, 0)[:, 0], y)
    search = Search(
        Ridge(), {"alpha": Categorical([1e-3, 1e3])}, "grid", scoring=lambda y, p: np.var(y - p.T)
    )
    assert search.fit(X, y).best_params_ == {"alpha": 1e-3}


def test_a_survival_estimator_is_wrapped_as_one():
    class FirstColumn(SurvivalEstimator):
        def fit(self, X, y):
            X, self.y_ = self._training_data(X, y)
            self.form_ = Linear(np.eye(2)[:, :1], np.zeros(1), np.zeros(2))
            return self

    X = np.random.default_rng(0).normal(size=(30, 2))
    y = np.array([(row % 2, row + 1) for row in range(30)], dtype=[("dead", bool), ("days", int)])
    pipeline = Pipeline([steps.MedianImputer(), FirstColumn()]).fit(X, y)
    assert_array_equal(pipeline.steps_[-1].y_["time"], y["days"])
    assert_array_equal(pipeline.predict(X), X[:, 0])
    assert_array_equal(cross_fitted(pipeline, X, pipeline.steps_[-1].y_, 3, 0), X[:, :1])
    with pytest.raises(InputError, match="Row 2 of y"):
        pipeline.fit(X, y[["days", "dead"]].astype([("a", int), ("b", int)])[np.r_[0, 0, 2:30]])
