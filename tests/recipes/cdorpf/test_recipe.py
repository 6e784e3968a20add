from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from phenocast._util.errors import InputError
from phenocast.data.blocks import Block
from phenocast.data.cohort import Cohort
from phenocast.data.outcome import Classes
from phenocast.data.schema import Schema
from phenocast.recipes.base import Fitted, Plan
from phenocast.recipes.cdorpf.missing import missingness_tests
from phenocast.recipes.cdorpf.recipe import Cdorpf
from phenocast.simulate.microbiome import simulate_microbiome
from phenocast.stats.metrics import auroc

pytest.importorskip("torch")


def simulated(taxa=True, covariates=False, gaps=0.15):
    rng = np.random.default_rng(0)
    study = simulate_microbiome(subjects=100, samples_per_subject=2, taxa=30, effect=2.5)
    counts = study.table.to_numpy(float).T.copy()
    counts[(rng.random(counts.shape) < gaps) & (np.arange(30) % 2 == 0)] = np.nan
    y = (study.metadata["diagnosis"] == "case").to_numpy().astype(int)
    clinical = pd.DataFrame(
        {
            "sex": study.metadata["sex"].astype("category"),
            **{
                name: np.where(rng.random(200) < gaps, np.nan, rng.normal(y)) for name in ("crp", "esr", "hb")
            },
        }
    )
    return Cohort(
        study.metadata["sample_id"].to_numpy(),
        study.metadata["subject"].to_numpy(),
        (Block(sparse.csr_array(counts), tuple(study.table.index), ("",) * 30),) if taxa else (),
        clinical if covariates else clinical[[]],
        study.metadata,
        Classes.of(y, ("control", "case")),
    )


def fit(cohort, **settings):
    recipe, schema = Cdorpf(**Cdorpf.budgets["quick"] | settings), Schema.of(cohort)
    plan, X = Plan(schema, len(cohort), effort="quick"), schema.matrix(cohort)
    return recipe, Fitted(recipe.build(plan).fit(X, cohort.y, groups=cohort.groups), plan, cohort, X, [])


@pytest.mark.parametrize(("taxa", "covariates"), [(True, False), (True, True), (False, True)])
def test_a_table_with_gaps_is_learned_and_described(taxa, covariates):
    cohort = simulated(taxa, covariates)
    recipe, fitted = fit(cohort.take(np.arange(140)))
    new = cohort.take(np.arange(140, 200))
    assert auroc(new.y, fitted.estimator.predict_proba(fitted.plan.schema.matrix(new))) > 0.7
    exhibits = {exhibit.name: exhibit for exhibit in recipe.exhibits(fitted)}
    assert list(exhibits) == [
        *("missing-correlation", "missing-tests", "missing-distributions"),
        *("dimension-search", "search-progress", "forest-sensitivity"),
    ]
    for exhibit in exhibits.values():
        assert {exhibit.x, exhibit.y, exhibit.hue, exhibit.panel, exhibit.value} - {""} <= set(exhibit.table)
        assert exhibit.table.notna().all(axis=None)
    with_gaps = {*fitted.plan.schema.features[::2], "crp", "esr", "hb"}
    assert set(exhibits["missing-correlation"].table["feature"]) <= with_gaps


@pytest.mark.parametrize(
    "settings",
    [{"reducer": "vae", "optimiser": "aquila"}, {"reducer": "pca"}, {"reducer": "none", "smote": False}],
)
def test_alternatives_on_a_complete_table(settings):
    recipe, fitted = fit(simulated(gaps=0), **settings)
    names = [exhibit.name for exhibit in recipe.exhibits(fitted)]
    assert names == ["dimension-search"] * (recipe.reducer != "none") + [
        "search-progress",
        "forest-sensitivity",
    ]
    assert ("SMOTE" in recipe.describe(fitted.plan)) == recipe.smote


def test_the_settled_recipe_refits_the_same_model_without_searching():
    _, fitted = fit(simulated())
    again = fitted.estimator.settled().fit(fitted.X, fitted.cohort.y, groups=fitted.cohort.groups)
    np.testing.assert_array_equal(again.predict_proba(fitted.X), fitted.estimator.predict_proba(fitted.X))
    assert not any(form.holds_rows for form in again.export().walk())


def test_only_the_autoencoders_need_torch(monkeypatch):
    monkeypatch.setattr("phenocast._util.errors.find_spec", lambda name: None)
    plan = Plan(Schema(), 100)
    assert Cdorpf(reducer="pca").check(plan) == []
    with pytest.raises(InputError, match="deep"):
        Cdorpf().check(plan)


def test_missingness_tests_are_t_tests_on_one_row_per_subject():
    X = np.random.default_rng(0).normal(size=(120, 3))
    X[X[:, 1] > 0.5, 0] = X[::7, 2] = np.nan
    tests = missingness_tests(X, np.array(["a", "b", "c"]), np.array([0]), np.arange(120) // 2)
    first, lacking = X[::2], np.isnan(X[::2, 0])
    expected = stats.ttest_ind(first[lacking, 1:], first[~lacking, 1:], nan_policy="omit").pvalue
    assert tests["compared feature"].tolist() == ["b", "c"]
    np.testing.assert_allclose(tests["p"], expected)


def test_the_diagnostics_name_levels_and_cope_with_scales_outliers_and_lone_gaps():
    rng = np.random.default_rng(0)
    ward = rng.choice(["acute", "day", "night"], 200)
    table = pd.DataFrame(rng.normal(size=(200, 4)), columns=["crp", "esr", "hb", "mcv"])
    table = table.assign(ward=pd.Categorical(ward), pain=rng.integers(5, size=200).astype(float))
    table.loc[ward == "day", "pain"] = table.loc[::4, "crp"] = table.loc[0, ["hb", "mcv"]] = np.nan
    table.loc[1, "crp"] = 1e6
    recipe, fitted = fit(replace(simulated(taxa=False), clinical=table), reducer="none")
    shown = {exhibit.name: exhibit.table for exhibit in recipe.exhibits(fitted)}
    assert set(shown["missing-correlation"]["feature"]) == {"pain", "crp"}
    assert shown["missing-tests"].iloc[0, 1].startswith("ward: ")
    bins = shown["missing-distributions"].groupby("feature")["value"]
    assert bins.unique()["pain"].tolist() == [0, 1, 2, 3, 4]
    assert bins.max()["crp"] < 5
    scores = shown["search-progress"].groupby("Score of")["Inner AUROC"]
    assert scores.last()["Best so far"] == scores.max()["This trial"]
