from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import phenocast
from phenocast.data.blocks import Block
from phenocast.data.cohort import Cohort
from phenocast.data.outcome import Classes
from phenocast.data.schema import Schema
from phenocast.recipes.base import Fitted, Plan
from phenocast.recipes.bayes_boost.learners import LearnerName
from phenocast.recipes.bayes_boost.recipe import BayesBoost
from phenocast.stats import splits
from tests import examples


def clinical(n_rows=400, n_classes=2):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["noise", "pressure", "weight", "gappy"])
    table["pressure_again"] = 2 * table["pressure"] + 0.01 * table["noise"]
    table["ward"] = pd.Categorical(rng.choice(list("abc"), n_rows))
    table.loc[::5, "gappy"] = np.nan
    y = rng.binomial(n_classes - 1, expit(3 * table["pressure"] + table["weight"]))
    ids = np.arange(n_rows).astype(str)
    return Cohort(ids, ids, (), table, table[[]], Classes.of(y))


def fitted(cohort, **settings):
    recipe, schema = BayesBoost(**BayesBoost.budgets["quick"] | settings), Schema.of(cohort)
    plan, X = Plan(schema, len(cohort), cohort.outcome.spec, "quick"), schema.matrix(cohort)
    train, test = splits.subject_folds(cohort.y, cohort.groups, 3, 0)[0]
    model = recipe.build(plan).fit(X[train], cohort.y[train], groups=cohort.groups[train])
    details = recipe.fold_details(model, X[test], cohort.y[test]) | {"rows": test}
    return recipe, Fitted(model, plan, cohort, X, [details])


def held_out_auroc(fit):
    details = fit.fold_details[0]
    return roc_auc_score(fit.cohort.y[details["rows"]], details["probabilities"][:, 1])


@pytest.mark.parametrize("learner", get_args(LearnerName))
def test_every_learner_finds_the_signal(learner):
    recipe, fit = fitted(clinical(), learner=learner, search_seeds=0, subsamples=2)
    assert held_out_auroc(fit) > 0.82
    has_gain = "gain-importance" in {exhibit.name for exhibit in recipe.exhibits(fit)}
    assert has_gain == (learner not in ("logistic", "network"))


def test_the_exhibits_name_the_user_s_features():
    recipe, fit = fitted(clinical())
    tables = {exhibit.name: exhibit.table for exhibit in recipe.exhibits(fit)}
    assert tables["gain-importance"]["Feature"].iloc[0] == "pressure"
    assert (
        tables["selected-features"].set_index("Feature").loc["pressure", "Also stands for"]
        == "pressure_again"
    )
    best = tables["search-progress"].query("`Score of` == 'Best so far'")
    assert best["Inner log loss"].is_monotonic_decreasing
    assert tables["search-stability"]["Search"].tolist() == ["bayes", "random", "grid"]
    assert tables["elimination"]["Features"].min() == 1
    means = tables["metric-stability"].set_index("Metric")["Mean"]
    assert means["AUROC"] == pytest.approx(held_out_auroc(fit), abs=0.01)


def test_three_classes_without_selection():
    recipe, fit = fitted(clinical(n_classes=3), selection="none", search="random", search_seeds=0)
    tables = {exhibit.name: exhibit.table for exhibit in recipe.exhibits(fit)}
    assert set(tables) == {"search-progress", "metric-stability", "gain-importance"}
    assert tables["metric-stability"].set_index("Metric").loc["AUROC", "Mean"] > 0.75
    assert "elimination" not in recipe.describe(fit.plan)


def test_a_wide_abundance_table_with_covariates():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 2
    counts = rng.poisson(rng.gamma(0.3, 20, (90, 300))) * 1.0
    counts[:, 7] += 200 * y
    taxa = Block(sparse.csr_array(counts), tuple(f"taxon{i}" for i in range(300)), ("",) * 300)
    ids, age = np.arange(90).astype(str), pd.DataFrame({"age": rng.normal(size=90)})
    recipe, fit = fitted(Cohort(ids, ids, (taxa,), age, age[[]], Classes.of(y)), search_seeds=0)
    assert held_out_auroc(fit) > 0.95
    assert recipe.exhibits(fit)[-1].table["Feature"].iloc[0] == "taxon7"


def test_very_wide_tables_are_warned_of_the_pairwise_cost():
    schema = Schema(columns=Schema.of(clinical()).columns * 2000)
    assert "square" in BayesBoost().check(Plan(schema, 100))[0]
    assert not BayesBoost(selection="elimination").check(Plan(schema, 100))


def test_one_wild_value_does_not_hide_its_column_from_trees():
    data = examples.clinical(subjects=200, samples_per_subject=1)
    data["table"].loc[::50, "crp"] = 1e15
    options = {"recipe": "bayes-boost", "effort": "quick", "folds": 2, "settings": {"search_seeds": 0}}
    assert phenocast.train(**data, **options, jobs=1).importance["feature"][0] == "crp"
