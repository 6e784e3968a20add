from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from phenocast._util.errors import InputError
from phenocast._util.rows import RowData
from phenocast.data.blocks import Block
from phenocast.data.cohort import Cohort
from phenocast.data.outcome import Classes
from phenocast.data.schema import Schema
from phenocast.evaluation.folds import cross_validation
from phenocast.evaluation.loop import evaluate
from phenocast.evaluation.task import Protocol
from phenocast.recipes.base import Fitted, Plan
from phenocast.recipes.choose import choose_recipes
from phenocast.steps import CutMix


def simulated(depths=10_000, n=90, units="counts"):
    """Two samples a subject. A third are cases, in whom taxa 3 and 11 are raised."""
    rng = np.random.default_rng(0)
    y = (np.arange(n) // 2 % 3 == 0).astype(int)
    shares = np.exp(rng.normal(size=(n, 30)) + 2.5 * np.outer(y, np.isin(np.arange(30), [3, 11])))
    counts = rng.multinomial(np.broadcast_to(depths, n), shares / shares.sum(axis=1, keepdims=True))
    names = tuple(f"otu{i}" for i in range(30))
    return Cohort(
        np.array([f"sample{i}" for i in range(n)]),
        np.array([f"subject{i // 2}" for i in range(n)]),
        (Block(sparse.csr_array(counts, dtype=float), names, tuple(f"Bacteria;{x}" for x in names), units),),
        pd.DataFrame(index=range(n)),
        pd.DataFrame({"site": np.resize(["gum", "saliva"], n)}),
        Classes.of(y, ("control", "case")),
    )


def quick(**settings):
    return choose_recipes(["epheclass"], settings, "quick")["epheclass"]


def fitted(cohort, **settings):
    recipe, schema = quick(**settings), Schema.of(cohort)
    X = schema.matrix(cohort)
    model = recipe.build(Plan(schema, len(cohort), effort="quick"))
    return RowData(cohort.groups, extras=recipe.row_data(cohort)).fit(model, X, cohort.y), X


def test_shallow_samples_are_scored_but_teach_nothing():
    cohort = simulated(np.r_[np.full(6, 2499), np.full(84, 8000)])
    model, X = fitted(cohort)
    without, _ = fitted(cohort.take(np.arange(6, 90)))
    assert model.pseudocount_ == 1 / 8000
    np.testing.assert_array_equal(model.predict_proba(X), without.predict_proba(X))
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X * 100))


def test_the_depth_filter_spares_shallow_cohorts_and_tables_that_are_not_counts():
    shallow, _ = fitted(simulated(500))
    assert shallow.deep_.all() and shallow.depth_waived_
    percentages, _ = fitted(simulated(100, units="percentages"))
    assert percentages.deep_.all() and not percentages.depth_waived_
    assert percentages.pseudocount_ is None


@pytest.mark.parametrize("balance", ["cutmix", "downsample", "none"])
def test_a_covariate_competes_with_the_taxa(balance):
    cohort = simulated()
    marker = np.where(np.arange(90) % 10, cohort.y + np.random.default_rng(1).normal(0, 0.2, 90), np.nan)
    model, _ = fitted(replace(cohort, clinical=pd.DataFrame({"marker": marker})), balance=balance)
    assert set(model.columns_[:3]) == {3, 11, 31}


def test_strata_reach_cutmix_in_every_inner_fold(monkeypatch):
    seen, resample = [], CutMix.resample

    def spy(self, X, y, strata=None):
        seen.append(np.bincount(strata).tolist())
        return resample(self, X, y, strata)

    monkeypatch.setattr(CutMix, "resample", spy)
    fitted(simulated(), strata="site")
    assert sorted(seen) == [[22, 22], [23, 23], [45, 45]]


def test_settings_are_checked():
    assert quick(counts="8, 4").counts == (8, 4)
    assert quick(counts=6).counts == (6,)
    with pytest.raises(InputError, match="counts"):
        quick(counts="0")
    with pytest.raises(InputError, match="Did you mean 'site'"):
        quick(strata="sites").row_data(simulated())
    with pytest.raises(InputError, match="CutMix"):
        quick(strata="site", balance="none").check(Plan(Schema(), 90))


def test_a_class_of_one_subject_still_gives_a_model():
    model, X = fitted(simulated().take(np.array([0, 1, 2, 3, 4, 5, 8, 9])))
    assert np.isfinite(model.predict_proba(X)).all()


def test_exhibits_show_the_sweep_the_comparisons_and_the_planted_taxa():
    cohort, recipe = simulated(), quick(counts="2,6")
    run = evaluate(cohort, {"it": recipe}, cross_validation(cohort, 2), Protocol("quick", refit=True))
    final, details = run.finals["it"], [result.details for result in run.results["it"]]
    shown = recipe.exhibits(Fitted(final.estimator, final.plan, cohort, None, details))
    sweep, comparisons, taxa, _ = (exhibit.table for exhibit in shown)
    assert len(sweep) == 2 * 2 * 9
    assert sweep.query("Model == 'DES-P'")["AUROC"].min() > 0.9
    assert len(comparisons) == 2 * 8 and comparisons["p"].between(0, 1).all()
    assert set(taxa["Lineage"][:2]) == {"Bacteria; otu3", "Bacteria; otu11"}
    assert taxa["Selection frequency"][:2].tolist() == [1, 1]
    assert "DES-P" in recipe.describe(final.plan)
