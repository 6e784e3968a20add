import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from phenocast._util.errors import InputError
from phenocast.base import Classifier, Resampled, Sampler
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear, Link
from phenocast.pipeline import Pipeline
from phenocast.search import Categorical, Integer, Real, Search, minimise
from phenocast.search.bayes import expected_improvement
from phenocast.stats import splits
from phenocast.steps.basic import Standardise


class Shrunk(Classifier):
    """A cheap model with one setting that matters."""

    def __init__(self, scale=1.0):
        self.scale = scale

    def fit(self, X, y):
        X, y = self._training_data(X, y)
        weights = self.scale * (X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))
        self.form_ = chain(Linear(weights[:, None], -X.mean(axis=0)[None] @ weights, X.mean(axis=0)), Link())
        return self


class Repeat(Sampler):
    def __init__(self, times=1):
        self.times = times

    def resample(self, X, y):
        source = np.tile(np.arange(len(y)), self.times)
        return Resampled(X[source], y[source], source)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 3)
    y = groups % 2
    return rng.normal(size=(180, 4)) + y[:, None] * 0.7, y, groups


@given(st.floats(0, 1), st.integers(1, 20), st.integers(0, 300), st.booleans())
def test_integers_stay_in_range_and_snapping_keeps_the_value(unit, low, width, log):
    axis = Integer(low, low + width, log)
    assert low <= axis.value(unit) <= low + width
    assert axis.value(axis.snap(np.array([unit]))[0]) == axis.value(unit)


def test_a_log_dimension_is_even_in_ratio():
    assert [Real(0.01, 100, log=True).value(u) for u in (0, 0.5, 1)] == pytest.approx([0.01, 1, 100])


def test_expected_improvement_is_the_integral():
    wanted = integrate.quad(lambda x: (0.2 - x) * stats.norm.pdf(x, 0.5, 0.4), -5, 0.2)[0]
    assert expected_improvement(np.array([0.5]), np.array([0.4]), 0.2)[0] == pytest.approx(wanted)


def test_bayes_beats_random_search_on_branin():
    def branin(p):
        bowl = (p["y"] - 5.1 * p["x"] ** 2 / (4 * np.pi**2) + 5 * p["x"] / np.pi - 6) ** 2
        return bowl + 10 * (1 - 1 / (8 * np.pi)) * np.cos(p["x"]) + 10

    def best(method):
        runs = (
            minimise(branin, {"x": Real(-5, 10), "y": Real(0, 15)}, method, 25, seed) for seed in range(3)
        )
        return np.median([min(loss for _, loss in trials) for trials in runs])

    assert best("bayes") < min(0.6, best("random"))


@pytest.mark.parametrize("method", ["grid", "bayes"])
def test_a_small_space_is_covered_and_then_left(method):
    trials = minimise(lambda p: p["n"], {"n": Integer(1, 3), "c": Categorical(["a", None])}, method, 30, 0)
    assert len({tuple(params.values()) for params, _ in trials}) == 6
    assert len(trials) < 10


@pytest.mark.parametrize(
    ("ours", "theirs", "shift"),
    [("log-loss", "neg_log_loss", 0), ("brier", "neg_brier_score", 0), ("auroc", "roc_auc", 1)],
)
def test_a_grid_agrees_with_scikit_learn(table, ours, theirs, shift):
    X, y, groups = table
    choices = [0.001, 0.1, 10]
    search = Search(
        LogisticRegression(),
        {"alpha": Categorical(choices)},
        "grid",
        scoring=ours,
        prune=False,
        random_state=1,
    ).fit(X, y, groups)
    folds = splits.inner_folds(y, groups, 5, 1)
    reference = GridSearchCV(LogisticRegression(), {"alpha": choices}, scoring=theirs, cv=folds).fit(X, y)
    losses = search.trials_.sort_values("alpha")["loss"]
    np.testing.assert_allclose(losses, shift - reference.cv_results_["mean_test_score"])


def test_pruning_skips_folds_and_finds_the_same_best(table):
    full, pruned = (
        Search(Shrunk(), {"scale": Real(0.01, 30, log=True)}, "random", 15, prune=prune, random_state=0).fit(
            *table
        )
        for prune in (False, True)
    )
    assert pruned.best_params_ == full.best_params_
    assert pruned.trials_["folds"].sum() < 0.7 * full.trials_["folds"].sum()


def test_steps_are_addressed_by_class_and_settled(table):
    pipeline = Pipeline([Standardise(), Repeat(), Shrunk()])
    space = {"Repeat.times": Integer(2, 3), "scale": Real(0.1, 0.9)}
    search = Search(pipeline, space, n_trials=4, random_state=0).fit(*table)
    _, sampler, model = search.settled().steps
    assert {"Repeat.times": sampler.times, "scale": model.scale} == search.best_params_
    assert pipeline.steps[1].times == 1
    np.testing.assert_array_equal(search.export().apply(table[0])[:, 0], search.predict_proba(table[0])[:, 1])


def test_an_evaluator_sees_whole_subjects_and_no_synthetic_test_rows(table):
    _, y, groups = table
    seen = []

    def evaluator(model, X_train, y_train, X_test, y_test, groups):
        assert not set(X_train[:, 0]) & set(X_test[:, 0])
        np.testing.assert_array_equal(groups, X_train[:, 0])
        seen.append(len(X_test))
        return lambda params: np.full((len(X_test), 2), 0.5)

    pipeline = Pipeline([Repeat(2), Shrunk()])
    Search(pipeline, {"scale": Real(0, 1)}, n_trials=3, evaluator=evaluator).fit(groups[:, None], y, groups)
    assert len(seen) == 5 and sum(seen) == len(y)


def test_two_subjects_allow_no_split_and_get_the_centre(table):
    X, y, _ = table
    search = Search(Shrunk(), {"scale": Real(0, 1)}).fit(X, y, groups=y)
    assert search.best_params_ == {"scale": 0.5} and search.trials_.empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"scael": Real(0, 1)}}, "Did you mean 'scale'"),
        ({"space": {"Shrink.scale": Real(0, 1)}}, "Did you mean 'Shrunk'"),
        ({"method": "bayesian"}, "It should be 'bayes'"),
        ({"scoring": "logloss"}, "Did you mean 'log-loss'"),
        ({"n_trials": 0}, "n_trials=0"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        Search(Shrunk(), **{"space": {"scale": Real(0, 1)}, **options}).fit(*table)
