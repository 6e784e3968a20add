from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phenocast import InputError, io
from phenocast._util.parallel import Runner, usable_cores
from phenocast.evaluation import column_folds, cross_validation, evaluate, forward_folds
from phenocast.recipes.choose import choose_recipes
from tests import examples


@pytest.fixture(scope="module")
def cohort():
    return io.read_cohort(**examples.microbiome())


def with_column(cohort, values):
    return replace(cohort, metadata=cohort.metadata.assign(given=values))


def test_a_fold_column_that_splits_subjects_loses_their_training_rows(cohort):
    given = np.where((cohort.groups < 20) ^ (np.arange(80) == 0), "a", "b")
    folds = column_folds(with_column(cohort, given), ["given"])
    assert [(len(fold.train), len(fold.test)) for fold in folds] == [(40, 39), (38, 41)]
    assert "dropped 2 training rows" in folds.notes[0]


def test_a_training_fold_with_one_class_is_an_error(cohort):
    folds = column_folds(with_column(cohort, cohort.y.astype(str)), ["given"])
    with pytest.raises(InputError, match="no sample of class 'control' to train on"):
        evaluate(cohort, choose_recipes(["ridge"]), folds)


def test_forward_folds_train_only_on_outcomes_known_before_the_test_period(cohort):
    times = np.random.default_rng(0).uniform(0, 1000, len(cohort))
    folds = forward_folds(replace(cohort, times=times, horizon=180))
    start = min(times[fold.test].min() for fold in folds)
    assert all((times[fold.train] + 180 < start).all() for fold in folds)
    assert all(set(cohort.groups[fold.train]).isdisjoint(cohort.groups[fold.test]) for fold in folds)
    assert sum(len(fold.test) for fold in folds) == (times >= start).sum()


@pytest.mark.parametrize("names", [["auto", "lasso"], ["epheclass"]], ids=["threads", "processes"])
def test_the_number_of_jobs_changes_nothing(cohort, names):
    recipes, folds = choose_recipes(names, effort="quick"), cross_validation(cohort, 3)
    one, two = (evaluate(cohort, recipes, folds, runner=Runner(jobs)).predictions() for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, rtol=0, atol=1e-9)


def test_checkpoints_are_reused_only_for_the_same_work(cohort, tmp_path):
    def fits(cohort, settings=None, seed=0):
        totals = [0]
        runner = Runner(1, progress=lambda stage, done, total: totals.append(total), checkpoints=tmp_path)
        evaluate(
            cohort, choose_recipes(["ridge"], settings), cross_validation(cohort, 3, seed=seed), runner=runner
        )
        return totals[-1]

    assert fits(cohort) == 3
    assert fits(cohort) == 0
    next(tmp_path.glob("*.fold")).write_bytes(b"cut short")
    assert fits(cohort) == 1
    assert fits(cohort, {"strength": 1}) == 3
    assert fits(cohort, seed=1) == 3
    values = cohort.abundance.values.copy()
    values.data[0] += 1
    assert fits(replace(cohort, blocks=(replace(cohort.abundance, values=values),))) == 3


def test_slurm_limits_the_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert usable_cores() == 1
