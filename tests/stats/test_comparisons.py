import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from phenocast.stats.delong import delong_paired
from phenocast.stats.scored import Scored
from phenocast.stats.venkatraman import venkatraman_paired, venkatraman_unpaired


@given(st.integers(0, 1000), st.booleans())
def test_row_order_does_not_matter_with_ties(seed, clustered):
    rng = np.random.default_rng(seed)
    y, second = np.arange(60) % 2, np.arange(60) >= 24
    a, b = (rng.integers(4, size=60) + y for _ in range(2))

    def tests(rows):
        groups = rows // 3 if clustered else None
        return (
            *venkatraman_paired(y[rows], a[rows], b[rows], groups, 20),
            *venkatraman_unpaired(y[rows], a[rows], second[rows], groups, 20),
        )

    assert tests(rng.permutation(60)) == approx(tests(np.arange(60)))


def test_the_unpaired_statistic_is_symmetric_for_unequal_sizes():
    rng = np.random.default_rng(0)
    y, second = np.arange(90) % 2, np.arange(90) >= 20
    scores = y + rng.normal(size=90)
    one, other = (venkatraman_unpaired(y, scores, side, n_permutations=0) for side in (second, ~second))
    assert one.statistic == approx(other.statistic)


def test_identical_curves_do_not_differ():
    y, scores = np.arange(30) % 2, np.random.default_rng(0).random(30)
    assert venkatraman_paired(y, scores, scores**2, n_permutations=20) == (0, 1)
    assert delong_paired(Scored.of(y, scores), Scored.of(y, scores**2)) == (0, 1)


def test_clustering_keeps_false_positives_rare_when_samples_repeat():
    groups = np.repeat(np.arange(40), 6)
    y, second = groups % 2, groups >= 16
    rejected = {"by subject": [], "by sample": []}
    for seed in range(60):
        rng = np.random.default_rng(seed)
        a, b = (y + rng.normal(size=40)[groups] + 0.2 * rng.normal(size=240) for _ in range(2))
        for name, units in (("by subject", groups), ("by sample", None)):
            tests = (
                delong_paired(Scored.of(y, a, units), Scored.of(y, b, units)),
                venkatraman_paired(y, a, b, units, 39, seed),
                venkatraman_unpaired(y, a, second, units, 39, seed),
            )
            rejected[name].append([test.p <= 0.05 for test in tests])
    assert np.mean(rejected["by subject"], axis=0).max() <= 0.12
    assert np.mean(rejected["by sample"], axis=0).min() > 0.25
