import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.cdorpf.functions import FUNCTIONS, median_lowest
from phenocast.search import Categorical, Integer, Real, minimise
from phenocast.search.aquila import levy

MIXED = {"depth": Integer(1, 9), "rate": Real(1e-4, 1, log=True), "kind": Categorical(["a", "b", "c"])}


def mixed_loss(params):
    return abs(params["depth"] - 9) + abs(np.log10(params["rate"]) + 3) + (params["kind"] != "b")


def test_the_improved_optimiser_beats_random_search():
    improved, random = (median_lowest(method, 120, n_seeds=7) for method in ("improved-aquila", "random"))
    assert all(improved[name] < random[name] for name in FUNCTIONS)


def test_the_original_closes_in_on_a_central_minimum():
    space = dict.fromkeys("abcd", Real(-100, 100))
    trials = minimise(lambda params: sum(x**2 for x in params.values()), space, "aquila", 600, seed=0)
    assert min(loss for _, loss in trials) < 1  # random search reaches about 500


def test_the_end_of_a_range_is_reached_in_a_mixed_space():
    best, loss = min(minimise(mixed_loss, MIXED, "improved-aquila", 200, seed=0), key=lambda trial: trial[1])
    assert (best["depth"], best["kind"]) == (9, "b")
    assert loss < 0.1


@given(st.sampled_from(["aquila", "improved-aquila"]), st.integers(1, 40), st.integers(0, 99))
def test_a_run_spends_exactly_its_budget_and_repeats(method, n_trials, seed):
    trials = minimise(mixed_loss, MIXED, method, n_trials, seed)
    assert len(trials) == n_trials
    assert trials == minimise(mixed_loss, MIXED, method, n_trials, seed)


@pytest.mark.parametrize("method", ["aquila", "improved-aquila"])
def test_a_flat_loss_on_one_choice_ends(method):
    assert len(minimise(lambda params: 0, {"only": Categorical([1])}, method, 30, seed=0)) == 30


def test_levy_steps_have_the_tail_of_a_stable_law():
    steps = levy(np.random.default_rng(0), 400_000)
    assert np.mean(np.abs(steps) > 10) == pytest.approx(2 * stats.levy_stable.sf(10, 1.5, 0), rel=0.1)
