import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import roc_curve

from phenocast._util.errors import InputError
from phenocast.stats.prevalence import shift_prevalence
from phenocast.stats.thresholds import check_rule, choose_threshold


@given(st.integers(0, 1000))
def test_each_rule_picks_the_best_point_of_the_roc_curve_that_meets_it(seed):
    y = np.arange(60) % 2
    p = (0.1 + 0.2 * y + 0.6 * np.random.default_rng(seed).random(60)).round(2)
    false_alarms, sensitivity, _ = roc_curve(y, p, drop_intermediate=False)

    def point(rule):
        called = p >= choose_threshold(p[:, None], y, rule)
        return called[y == 1].mean(), called[y == 0].mean()

    assert np.subtract(*point("youden")) == approx((sensitivity - false_alarms).max())
    assert point("sensitivity=0.9")[0] >= 0.9
    assert point("sensitivity=0.9")[1] == approx(false_alarms[sensitivity >= 0.9].min())
    assert point("specificity=0.9")[0] == approx(sensitivity[false_alarms <= 0.1].max())


def test_a_number_is_kept_and_no_scores_give_the_prevalence():
    y = np.array([0, 0, 0, 1])
    assert choose_threshold(np.full(4, 0.5), y, "0.3") == 0.3
    assert choose_threshold(np.full(4, np.nan), y, "youden") == 0.25


@pytest.mark.parametrize("rule", ["best", "sensitivity", "sensitivity=90", "ppv=0.5", "0", "nan", ""])
def test_a_bad_rule_names_the_good_ones(rule):
    with pytest.raises(InputError, match="Use youden"):
        check_rule(rule)


def test_shifting_prevalence_follows_bayes_rule():
    # A likelihood ratio of 9 takes odds of 1:99 to 9:99.
    assert shift_prevalence([0.9, 0.5, 0, 1], 0.5, 0.01) == approx([9 / 108, 0.01, 0, 1])
    assert shift_prevalence([[0.5, 0.3, 0.2]], [0.5, 0.3, 0.2], [0.1, 0.1, 0.8])[0] == approx([0.1, 0.1, 0.8])
    with pytest.raises(InputError, match="between 0 and 1"):
        shift_prevalence([0.5], 0.5, 5)
