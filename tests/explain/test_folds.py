import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from phenocast.data.blocks import OTHER_TAXA, Block
from phenocast.data.outcome import Classes
from phenocast.data.schema import Column, Schema
from phenocast.explain import (
    explain_fold,
    explanation_exhibits,
    feature_labels,
    importance_table,
    reasons,
    typical_row,
)
from phenocast.forms.columns import Indicators, Scale, Take
from phenocast.forms.compose import Beside, chain
from phenocast.forms.dense import Dense
from phenocast.forms.linear import Linear, Link
from phenocast.recipes.base import Plan
from phenocast.recipes.baselines import Forest, Ridge
from phenocast.stats.splits import subject_folds

CLINICAL = (Column("age", "number"), Column("site", "category", ("a", "b", "c")))
SCHEMA = Schema((Block(None, tuple(f"otu{i}" for i in range(20)), ("Bacteria;Firmicutes",) * 20),), CLINICAL)


def simulated(n_classes=2, n_rows=240):
    """otu0, youth and site c raise the risk, and otu1 lowers it."""
    rng = np.random.default_rng(0)
    taxa = np.round(rng.lognormal(3, 1, (n_rows, 20)) * (rng.random((n_rows, 20)) < 0.9))
    age, site = rng.normal(50, 10, n_rows), rng.integers(3, size=n_rows)
    risk = np.log1p(taxa[:, 0]) - np.log1p(taxa[:, 1]) - age / 8 + 3 * (site == 2)
    age[::20] = np.nan
    X = sparse.csr_array(np.column_stack([taxa, np.zeros(n_rows), age, site]))
    return X, risk.argsort().argsort() * n_classes // n_rows


def fitted(kind, X, y):
    recipe = Forest(trees=40) if kind == "forest" else Ridge(strength=0.05)
    form = recipe.build(Plan(SCHEMA, len(y), Classes.of(y).spec)).fit(X, y).export()
    if kind == "opaque":  # the ridge again, as a form that can only be sampled
        *maps, score, link = form.steps
        return chain(*maps, Dense((score.weights,), (score.intercept,)), link)
    return form


def explained(kind, n_classes=2):
    X, y = simulated(n_classes)
    return [
        explain_fold(fitted(kind, X[train], y[train]), X[train], X[test], SCHEMA, seed=0, budget=1 / 3)
        for train, test in subject_folds(y, None, 3, seed=0)
    ]


@pytest.mark.parametrize(
    ("kind", "method"), [("forest", "TreeSHAP"), ("ridge", "linear"), ("opaque", "sampling")]
)
def test_planted_features_lead_with_their_directions(kind, method):
    folds = pickle.loads(pickle.dumps(explained(kind)))
    table = importance_table(folds, SCHEMA).set_index("feature")
    assert OTHER_TAXA not in table.index
    assert set(table.index[:4]) == {"otu0", "otu1", "age", "site"}
    assert table["size"].is_monotonic_decreasing
    assert np.sign(table.loc[["otu0", "otu1", "age"], "direction"]).tolist() == [1, -1, -1]
    assert np.isnan(table.loc["site", "direction"])
    assert (table["stability"][:4] == 1).all()
    assert ("gain" in table, "odds_ratio" in table) == (kind == "forest", kind == "ridge")

    exhibits = {exhibit.name: exhibit for exhibit in explanation_exhibits(folds, SCHEMA, ("control", "case"))}
    assert method in exhibits["top-features"].caption
    assert f"{sum(len(fold.values) for fold in folds)} " in exhibits["contributions"].caption
    bars = exhibits["top-features"].table.set_index("Feature")["Direction"]
    assert (bars["Firmicutes (otu0)"], bars["age"]) == ("Higher points to case", "Lower points to case")
    assert exhibits["dependence-levels"].table["Level"][0] == "site: c"
    for exhibit in exhibits.values():
        assert {exhibit.x, exhibit.y, exhibit.hue, exhibit.panel} - {""} <= set(exhibit.table)


@pytest.mark.parametrize("kind", ["forest", "ridge"])
def test_three_classes_name_the_class_that_a_direction_is_about(kind):
    folds, classes = explained(kind, n_classes=3), ("low", "middle", "high")
    row = importance_table(folds, SCHEMA, classes).set_index("feature").loc["otu0"]
    assert (row["class"], row["direction"] > 0) in [("low", False), ("high", True)]
    bars = explanation_exhibits(folds, SCHEMA, classes)[0].table
    assert f"Firmicutes (otu0) → {row['class']}" in set(bars["Feature"])


def test_odds_ratios_are_per_unit_of_the_users_own_column():
    schema = Schema(columns=CLINICAL)
    X = simulated()[0][1:20, -2:].toarray()
    prepare = Beside((Take(np.array([0])), Indicators(np.array([1, 1]), np.array([0.0, 2.0]))))
    score = Linear(np.array([[0.5], [0.1], [-1.0]]), np.zeros(1), np.zeros(3))
    form = chain(prepare, Scale(np.zeros(3), np.array([10, 0.5, 0.5])), score, Link())
    table = importance_table([explain_fold(form, X, X, schema, seed=0)], schema).set_index("feature")
    assert_allclose(table.loc[["age", "site"], "odds_ratio"], np.exp([0.05, -2]))
    assert table.loc["site", "level"] == "c"


def test_a_model_that_uses_nothing_has_no_exhibits():
    X, _ = simulated()
    form = chain(Linear(np.zeros((23, 1)), np.zeros(1), np.zeros(23)), Link())
    folds = [explain_fold(form, X, X, SCHEMA, seed=0)]
    assert not importance_table(folds, SCHEMA)["size"].any()
    assert explanation_exhibits(folds, SCHEMA, ("control", "case")) == []
    assert reasons(form, X[:2], typical_row(X, SCHEMA), SCHEMA) == ["", ""]


def test_the_budget_sets_a_repeatable_sample_of_rows():
    X, y = simulated()
    form = fitted("forest", X, y)
    first, again, more = (explain_fold(form, X, X, SCHEMA, 1, budget) for budget in (0.01, 0.01, 0.05))
    assert len(first.values) < len(more.values) < 240
    assert_allclose(first.contributions, again.contributions)


@pytest.mark.parametrize("kind", ["forest", "ridge", "opaque"])
def test_reasons_depend_on_neither_units_nor_other_samples(kind):
    X, y = simulated()
    form, background = fitted(kind, X, y), typical_row(X, SCHEMA)
    together = reasons(form, X[:6], background, SCHEMA)
    rescaled = X @ sparse.diags_array(np.r_[np.full(21, 0.37), 1, 1])
    assert [reasons(form, rescaled[[row]], background, SCHEMA)[0] for row in range(6)] == together
    assert all(sentence.count(" by ") == 3 for sentence in together)


def test_reasons_read_in_the_users_terms():
    schema = Schema(columns=CLINICAL)
    form = chain(Linear(np.array([[0.1], [-0.2]]), np.zeros(1), np.array([50.0, 0])), Link())
    background = typical_row(np.array([[40, 0], [50, 0], [np.nan, 1], [90, np.nan]]), schema)
    assert reasons(form, np.array([[71.5, 2]]), background, schema) == [
        "raised by age: 71.5 (typically 50); lowered by site: c (typically a)"
    ]


def test_typical_taxa_are_median_proportions_that_closure_leaves_alone():
    schema = Schema((Block(None, ("a", "b", "c"), ("",) * 3),))
    X = sparse.csr_array([[1.0, 1, 8, 0], [30, 70, 0, 0], [4, 1, 0, 0]])
    assert_allclose(typical_row(X, schema), [[0.3, 0.2, 0, 0.5]], rtol=1e-6)


def test_taxa_get_short_distinct_labels():
    family = "Bacteria;Firmicutes;Clostridia;Clostridiales;Lachnospiraceae"
    taxa = {
        "k__Bacteria|g__Blautia|s__Blautia_obeum": f"{family};Blautia;Blautia_obeum",
        "4481427": f"{family};Roseburia;faecis",
        "Otu7": "",
        "k__Bacteria;f__Lachnospiraceae": family,
        "k__Bacteria;f__Lachnospiraceae;g__": f"{family};",
    }
    schema = replace(SCHEMA, blocks=(Block(None, tuple(taxa), tuple(taxa.values())),))
    assert feature_labels(schema, [0, 1, 2, 3, 4, 6]) == [
        "Blautia obeum",
        "Roseburia faecis (4481427)",
        "Otu7",
        "Lachnospiraceae (feature 4)",
        "Lachnospiraceae (feature 5)",
        "age",
    ]
