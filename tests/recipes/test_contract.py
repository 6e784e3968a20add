"""What every recipe must satisfy."""

from dataclasses import replace
from functools import wraps

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.metrics import roc_auc_score

import phenocast
from phenocast import io
from phenocast._util.parallel import Runner
from phenocast.atlas.content import open_atlas
from phenocast.atlas.loan import Loan
from phenocast.evaluation import Protocol, cross_validation, evaluate, holdout_folds
from phenocast.models import ForestClassifier
from phenocast.recipes import RECIPES
from phenocast.recipes.choose import choose_recipes
from phenocast.recipes.portable.recipe import borrowing
from phenocast.search import aquila
from phenocast.stats import splits
from tests import examples

CASES = (
    [(name, None) for name in RECIPES]
    + [("auto", examples.gut)]
    + [(name, examples.clinical) for name in ("auto", "forest", "signature")]
)
every_recipe = pytest.mark.parametrize(
    ("name", "example"),
    CASES,
    ids=[f"{name}-{example.__name__}" if example else name for name, example in CASES],
)


def inputs(name, example, **sizes):
    return example(**sizes) if example else examples.example_for(name, **sizes)


def disease_of(features):
    """The gut example is the one that borrows."""
    return "crc" if examples.GUT_MARKERS[0] in features else None


def run(name, cohort, folds):
    recipes = choose_recipes([name], effort="quick")
    if cohort.abundance and (disease := disease_of(cohort.abundance.features)):
        recipes = borrowing(recipes, Loan.for_cohort(open_atlas(), disease, cohort))
    return evaluate(cohort, recipes, folds, Protocol("quick"), Runner(1)).results[name]


@every_recipe
def test_spy_sees_no_split_that_shares_a_subject_or_scores_a_synthetic_row(name, example, monkeypatch):
    cohort = io.read_cohort(**inputs(name, example, subjects=60, samples_per_subject=3))
    cohort = cohort.take(np.flatnonzero((cohort.y == 0) | (cohort.groups < 30)))  # so that samplers have work
    folds = holdout_folds(cohort, 0.25)
    seen, draws, places, grow = [], [], splits._subject_places, ForestClassifier.fit

    def spy(y, groups, rng):
        seen.append((y, groups))
        return places(y, groups, rng)

    @wraps(grow)
    def spy_on_draws(forest, X, y, groups=None, *rest, **named):
        grow(forest, X, y, groups, *rest, **named)
        draws.append((y, groups, np.unpackbits(forest.in_bag_, axis=1, count=len(y), bitorder="little")))
        return forest

    monkeypatch.setattr(splits, "_subject_places", spy)
    monkeypatch.setattr(ForestClassifier, "fit", spy_on_draws)
    # This one is fitted to a search's trials, not to patients.
    monkeypatch.setattr(aquila, "ForestClassifier", type("Unwatched", (ForestClassifier,), {"fit": grow}))
    for splitter in ("KFold", "StratifiedKFold", "ShuffleSplit", "StratifiedShuffleSplit"):
        monkeypatch.setattr(
            getattr(model_selection, splitter), "split", lambda *_, **__: pytest.fail("row split")
        )
    (result,) = run(name, cohort, folds)

    (fold,) = folds
    label_of = dict(zip(cohort.groups[fold.train], cohort.y[fold.train], strict=True))
    assert seen or draws  # the calibration's held-out scores came from somewhere
    for y, groups, drawn in draws:
        assert groups is not None
        assert [label_of.get(group) for group in groups] == list(y)
        _, first, subject = np.unique(groups, return_index=True, return_inverse=True)
        assert_array_equal(drawn, drawn[:, first[subject]])  # a tree draws all of a subject's rows, or none
    for y, groups in seen:
        assert groups is not None
        assert [label_of.get(group) for group in groups] == list(y)  # real training subjects, row for row
        assert np.bincount(groups).max() <= 3  # more rows than a subject has would be synthetic
    assert_array_equal(result.rows, fold.test)
    assert len(result.predicted) == len(fold.test)


@every_recipe
def test_null_check(name, example):
    cohort = io.read_cohort(**inputs(name, example, subjects=80))
    aurocs, briers = [], []
    for seed in range(10):
        shuffled = replace(
            cohort, outcome=cohort.outcome.permuted(cohort.groups, np.random.default_rng(seed))
        )
        for result in run(name, shuffled, cross_validation(shuffled, 2, seed=seed)):
            truth, probability = shuffled.y[result.rows], result.predicted[:, 0]
            aurocs.append(roc_auc_score(truth, probability))
            briers.append(np.mean((truth - probability) ** 2))
    assert abs(np.mean(aurocs) - 0.5) < 0.06
    assert np.mean(briers) < 0.28  # inner scores that had seen their subject would be calibrated as certain


@every_recipe
def test_a_seed_fixes_the_result_and_test_labels_cannot_move_it(name, example):
    cohort = io.read_cohort(**inputs(name, example))
    folds = holdout_folds(cohort, 0.3)
    flipped = cohort.y.copy()
    flipped[folds.folds[0].test] ^= 1
    flipped = replace(cohort.outcome, y=flipped)
    (first,), (second,) = run(name, cohort, folds), run(name, replace(cohort, outcome=flipped), folds)
    assert_allclose(first.predicted, second.predicted, rtol=0, atol=1e-9)
    assert first.threshold == second.threshold


@every_recipe
def test_learns_saves_loads_explains_and_scores_one_sample_alone(name, example, tmp_path):
    data = inputs(name, example, subjects=60, samples_per_subject=1)
    data["disease"] = disease_of(data["table"].index)
    study = phenocast.train(**data, recipe=name, effort="quick", folds=3, repeats=1, jobs=1)
    study.model.save(tmp_path / "model.phenocast")
    model, table = phenocast.load(tmp_path / "model.phenocast"), data["table"]
    scored = model.predict(table)
    alone = model.predict(table.iloc[:, [5]] * 0.37 if "metadata" in data else table.iloc[[5]], explain=True)

    assert study.summary["recipes"][name]["auroc"]["estimate"] > 0.65
    assert_array_equal(scored["probability"], study.model.predict(table)["probability"])
    assert_allclose(alone["probability"], scored["probability"][5], rtol=0, atol=1e-7)
    assert " by " in alone["reasons"].iloc[0]
    assert study.importance["size"].is_monotonic_decreasing
    assert study.importance["size"][0] > 0
    assert set(study.importance["feature"]) <= {*table.index, *table.columns}
    assert name != "auto" or not model.saved.holds_rows
