"""What every recipe must satisfy on continuous outcomes and times to event."""

from dataclasses import replace
from functools import wraps

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection

import phenocast
from phenocast import explain, io
from phenocast._util.errors import InputError
from phenocast._util.parallel import Runner
from phenocast.data.schema import Schema
from phenocast.evaluation import Protocol, evaluate, holdout_folds
from phenocast.models import ForestRegressor, SurvivalForest
from phenocast.recipes import RECIPES, recipe_class
from phenocast.recipes.base import Plan
from phenocast.recipes.choose import choose_recipes
from phenocast.stats import splits
from phenocast.stats.concordance import concordance
from tests import examples

KINDS = ("continuous", "time")


def wide(**sizes):
    """The clinical example, with more columns of noise than it has rows."""
    data = examples.clinical(**sizes)
    subject = pd.factorize(data["table"]["patient_id"])[0]
    noise = np.random.default_rng(1).normal(size=(subject.max() + 1, 130))[subject]
    noise[:, :15] += np.log(data["table"][["crp"]].to_numpy()) / 2
    return data | {"table": data["table"].join(pd.DataFrame(noise).add_prefix("gene"))}


def with_covariates(**sizes):
    return examples.microbiome(**sizes) | {"covariates": ["age", "sex"]}


def usual_example(name):
    return (
        examples.clinical
        if name == "bayes-boost" or "composition" not in recipe_class(name).kinds
        else examples.microbiome
    )


CASES = [
    (name, usual_example(name), kind)
    for name in RECIPES
    for kind in KINDS
    if kind in recipe_class(name).outcomes
]
CASES += [("auto", example, kind) for example in (examples.clinical, wide, with_covariates) for kind in KINDS]
every_case = pytest.mark.parametrize(("name", "example", "kind"), CASES)


def run(name, cohort, folds, effort="quick"):
    recipes = choose_recipes([name], effort=effort)
    return evaluate(cohort, recipes, folds, Protocol(effort), Runner(1)).results[name]


def score(y, predicted):
    """Harrell's C less a half, or R²."""
    return (
        concordance(y, predicted).value - 0.5
        if y.dtype.names
        else 1 - np.mean((y - predicted) ** 2) / y.var()
    )


@every_case
def test_spy_sees_no_split_or_draw_that_parts_a_subject(name, example, kind, monkeypatch):
    cohort = io.read_cohort(**example(subjects=50, samples_per_subject=3, outcome=kind))
    (fold,) = folds = holdout_folds(cohort, 0.25)
    seen, places = [], splits._subject_places

    def spy(y, groups, rng):
        seen.append(groups)
        return places(y, groups, rng)

    def watched(fit):
        @wraps(fit)
        def spy_on_draws(forest, X, y, groups=None, *rest, **named):
            fit(forest, X, y, groups, *rest, **named)
            drawn = np.unpackbits(forest.in_bag_, axis=1, count=len(y), bitorder="little")
            _, first, subject = np.unique(groups, return_index=True, return_inverse=True)
            assert_array_equal(drawn, drawn[:, first[subject]])
            seen.append(groups)
            return forest

        return spy_on_draws

    monkeypatch.setattr(splits, "_subject_places", spy)
    for forest in (ForestRegressor, SurvivalForest):
        monkeypatch.setattr(forest, "fit", watched(forest.fit))
    for splitter in (model_selection.KFold, model_selection.ShuffleSplit):
        monkeypatch.setattr(splitter, "split", lambda *_, **__: pytest.fail("row split"))
    (result,) = run(name, cohort, folds, "standard" if name == "auto" else "quick")

    assert seen
    for groups in seen:
        assert set(groups) <= set(cohort.groups[fold.train])
        assert set(np.unique(groups, return_counts=True)[1]) == {3}
    assert_array_equal(result.rows, fold.test)


@pytest.mark.parametrize(
    ("name", "example", "kind"), [case for case in CASES if case[1] is not with_covariates]
)
def test_null_check(name, example, kind):
    cohort = io.read_cohort(**example(subjects=120, outcome=kind))
    scores = []
    for seed in range(10):
        shuffled = replace(
            cohort, outcome=cohort.outcome.permuted(cohort.groups, np.random.default_rng(seed))
        )
        (result,) = run(name, shuffled, holdout_folds(shuffled, 0.4, seed=seed))
        scores.append(score(shuffled.y[result.rows], result.predicted[:, 0]))
    assert abs(np.mean(scores)) < 0.06


@every_case
def test_test_outcomes_cannot_move_a_prediction(name, example, kind):
    cohort = io.read_cohort(**example(outcome=kind))
    (fold,) = folds = holdout_folds(cohort, 0.3)
    rows = np.arange(len(cohort))
    rows[fold.test] = fold.test[::-1]
    (first,), (second,) = (
        run(name, cohort, folds),
        run(name, replace(cohort, outcome=cohort.outcome.take(rows)), folds),
    )
    assert_allclose(first.predicted, second.predicted, rtol=0, atol=1e-9)


@every_case
def test_learns_saves_loads_explains_and_scores_one_sample_alone(name, example, kind, tmp_path):
    data = example(subjects=90, samples_per_subject=1, outcome=kind)
    study = phenocast.train(**data, recipe=name, effort="quick", folds=3, repeats=1, jobs=1)
    study.model.save(tmp_path / "model.phenocast")
    model, table = phenocast.load(tmp_path / "model.phenocast"), data["table"]
    metadata = {"metadata": data["metadata"]} if "covariates" in data else {}
    one = table.iloc[:, [5]] * 0.37 if "metadata" in data else table.iloc[[5]]
    scored, alone = model.predict(table, **metadata), model.predict(one, **metadata, explain=True)

    metric, least, column = ("c_index", 0.6, "probability") if kind == "time" else ("r2", 0.1, "prediction")
    assert study.summary["recipes"][name][metric]["estimate"] > least
    assert_allclose(alone[column], scored[column][5], rtol=1e-6)
    assert " by " in alone["reasons"].iloc[0]
    assert study.importance["size"][0] > 0
    assert not model.saved.holds_rows


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("example", [examples.clinical, examples.microbiome, wide])
def test_autos_explanations_are_exact_and_add_up(example, kind):
    cohort = io.read_cohort(**example(subjects=60, outcome=kind))
    schema = Schema.of(cohort)
    X = schema.matrix(cohort)
    model = (
        recipe_class("auto")()
        .build(Plan(schema, len(cohort), cohort.outcome.spec))
        .fit(X, cohort.y, cohort.groups)
    )
    found = explain.attribute(model.export(), X[:9], X)
    assert found.exact
    assert_allclose((found.base + found.values.sum(axis=1))[:, 0], model.predict(X[:9]), atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("learner", ["lightgbm", "gbdt", "logistic", "forest", "tree", "network"])
def test_each_learner_of_bayes_boost_runs_or_is_refused(learner, kind):
    cohort = io.read_cohort(**examples.clinical(80, 1, outcome=kind))
    recipe, schema = (
        recipe_class("bayes-boost")(learner=learner, trials=2, rounds=20, selection="none"),
        Schema.of(cohort),
    )
    plan, X = Plan(schema, len(cohort), cohort.outcome.spec), schema.matrix(cohort)
    if learner == "network" or (learner, kind) == ("gbdt", "time"):
        with pytest.raises(InputError, match=f"'{learner}' cannot predict.*xgboost"):
            recipe.check(plan)
    else:
        assert score(cohort.y, recipe.build(plan).fit(X, cohort.y).predict(X)) > 0.1
