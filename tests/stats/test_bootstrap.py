from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit, softmax
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from phenocast.stats import curves
from phenocast.stats.bootstrap import subject_counts
from phenocast.stats.delong import delong_variance
from phenocast.stats.intervals import share_limits, standard_error
from phenocast.stats.metrics import auroc
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import bootstrap, intervals, training_inflation
from phenocast.stats.selection import selection_optimism


def predictions(n, seed=0, effect=1.0, digits=12):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    return y, expit(effect * (y - 0.5) + rng.normal(size=n)).round(digits).clip(0.01, 0.99)


def by_scikit_learn(y, p):
    called = p >= 0.5
    false_alarms, sensitivity, _ = metrics.roc_curve(y, p)
    return {
        "auroc": metrics.roc_auc_score(y, p),
        "auprc": metrics.average_precision_score(y, p),
        "sensitivity": metrics.recall_score(y, called),
        "specificity": metrics.recall_score(y, called, pos_label=0),
        "ppv": metrics.precision_score(y, called),
        "npv": metrics.precision_score(y, called, pos_label=0),
        "accuracy": metrics.accuracy_score(y, called),
        "f1": metrics.f1_score(y, called),
        "mcc": metrics.matthews_corrcoef(y, called),
        "ks": np.abs(sensitivity - false_alarms).max(),
        "brier": metrics.brier_score_loss(y, p),
        "log_loss": metrics.log_loss(y, p),
    }


@given(st.integers(0, 1000), st.sampled_from([1, 2, 12]))
def test_a_resample_equals_scikit_learn_on_the_resampled_subjects(seed, digits):
    y, p = predictions(90, seed, digits=digits)
    groups = np.arange(90) // 3
    ours = bootstrap(Scored.of(y, p, groups), 1, seed)
    for column, counts in enumerate(next(subject_counts(30, 1, seed)).T):
        rows = np.repeat(np.arange(90), counts[groups])
        expected = by_scikit_learn(y[rows], p[rows])
        assert {name: ours[name][column] for name in expected} == approx(expected)
    assert auroc(y, p) == approx(ours["auroc"][0])


def test_one_newton_step_gives_the_spread_of_refitted_slopes():
    y, p = predictions(400)
    ours = bootstrap(Scored.of(y, p), 50, 0)["calibration_slope"]
    model = LogisticRegression(alpha=0, tol=1e-8)
    refits = [model.fit(logit(p)[:, None], y, w).coef_[0, 0] for w in next(subject_counts(400, 50, 0)).T]
    assert standard_error(ours) == approx(standard_error(np.array(refits)), rel=0.06)


def test_three_classes_match_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=150)
    p = softmax(np.eye(3)[y] + rng.normal(size=(150, 3)), axis=1)
    ours, called = bootstrap(Scored.of(y, p), 0, 0), p.argmax(axis=1)
    expected = {
        "auroc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "auroc/2": metrics.roc_auc_score(y == 2, p[:, 2]),
        "sensitivity": metrics.recall_score(y, called, average="macro"),
        "f1": metrics.f1_score(y, called, average="macro"),
        "accuracy": metrics.accuracy_score(y, called),
        "mcc": metrics.matthews_corrcoef(y, called),
        "brier": metrics.brier_score_loss(y, p),
        "log_loss": metrics.log_loss(y, p),
    }
    assert {name: ours[name][0] for name in expected} == approx(expected)
    assert auroc(y, p) == approx(expected["auroc"])


def test_auroc_is_the_mean_over_folds_with_both_classes_and_the_area_of_the_curve():
    y, p = predictions(200)
    fold = np.repeat([0, 1, 2], [40, 159, 1])
    scored = replace(Scored.of(y, p), fold=fold)
    expected = np.mean([metrics.roc_auc_score(y[fold == k], p[fold == k]) for k in (0, 1)])
    assert bootstrap(scored, 0, 0)["auroc"][0] == approx(expected)
    assert delong_variance(scored)[0] == approx(expected)
    false_alarms, sensitivity = curves.roc_curve(scored)
    assert np.trapezoid(sensitivity, false_alarms) == approx(expected, abs=0.005)


def test_the_precision_recall_curve_averages_to_the_average_precision():
    y, p = predictions(200)
    precision = curves.precision_recall_curve(Scored.of(y, p))[1]
    assert precision.mean() == approx(metrics.average_precision_score(y, p))


def test_copies_of_a_subject_do_not_narrow_an_interval():
    y, p = predictions(80)
    once, copied = Scored.of(y, p), Scored.of(np.tile(y, 6), np.tile(p, 6), np.tile(np.arange(80), 6))
    first, second = (intervals(scored, bootstrap(scored, 500, 0)) for scored in (once, copied))
    for name, interval in first.items():
        assert tuple(second[name]) == approx(tuple(interval), abs=0.015)
    assert delong_variance(copied) == approx(delong_variance(once))
    assert standard_error(bootstrap(copied, 2000, 0)["auroc"]) ** 2 == approx(
        delong_variance(once)[1], rel=0.1
    )


def test_a_perfect_score_on_few_subjects_keeps_a_wide_interval():
    y = np.repeat([0, 1], 6)
    scored = Scored.of(y, 0.2 + 0.6 * y)
    found = intervals(scored, bootstrap(scored, 200, 0))
    assert found["auroc"].estimate == found["sensitivity"].high == 1
    assert found["auroc"].low < 0.85 and found["sensitivity"].low < 0.65
    assert np.isnan(found["calibration_slope"].estimate)


def test_share_limits_are_wilsons_for_independent_trials():
    expected = binomtest(8, 40).proportion_ci(method="wilson")
    assert share_limits(0.2, np.sqrt(0.16 / 40), 1.959964, 40, 40) == approx(tuple(expected))


def test_intervals_widen_only_as_far_as_scores_move_between_repeats():
    y, p = predictions(100)
    rows, repeat = np.tile(np.arange(100), 2), np.repeat([0, 1], 100)

    def inflation(again):
        both = np.r_[p, again]
        return training_inflation(
            Scored(y[rows], both, both > 0.5, rows, rows, repeat, 5 * repeat + rows % 5)
        )

    assert inflation(p) == approx(1)
    assert inflation(predictions(100, seed=1)[1]) == approx(np.sqrt(2))
    assert training_inflation(Scored.of(y, p)) == 1


def test_the_best_of_many_useless_models_is_corrected_towards_chance():
    raw, corrected = [], []
    for cohort in range(20):
        models = [Scored.of(*predictions(100, 10 * cohort + model, effect=0)) for model in range(10)]
        raw.append(max(auroc(model.y, model.probability) for model in models))
        corrected.append(raw[-1] - selection_optimism(models, 200, 0))
    assert np.mean(raw) > 0.57
    assert np.mean(corrected) == approx(0.5, abs=0.025)


def test_a_clear_winner_is_not_corrected():
    models = [Scored.of(*predictions(300, seed, effect)) for seed, effect in enumerate((0, 3))]
    assert selection_optimism(models, 200, 0) == approx(0, abs=1e-12)
