import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phenocast.stats.splits import inner_folds, subject_folds, subject_holdout


@given(st.integers(0, 1000), st.integers(10, 80), st.integers(2, 6), st.integers(2, 3))
def test_folds_cover_every_row_keep_subjects_whole_and_balance_classes(seed, n_subjects, n_folds, n_classes):
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n_subjects)
    groups = rng.permutation(np.repeat(np.arange(n_subjects), rng.integers(1, 6, n_subjects)))
    folds = subject_folds(labels[groups], groups, n_folds, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    counts = [np.bincount(labels[np.unique(groups[test])], minlength=n_classes) for _, test in folds]
    assert np.ptp(counts, axis=0).max() <= 1


@given(st.integers(0, 1000), st.floats(0.1, 0.9))
def test_a_holdout_takes_its_fraction_of_each_class(seed, fraction):
    y = np.repeat([0, 1], [70, 30])
    tested = np.bincount(y[subject_holdout(y, None, fraction, seed).test], minlength=2)
    assert np.abs(tested - fraction * np.array([70, 30])).max() <= 1 + 1e-9


def test_inner_folds_always_train_on_every_class():
    y = np.array([1, 0, 0, 0, 0, 0])
    folds = inner_folds(y, None, 3, 0)
    assert len(folds) == 2
    assert all(0 in train for train, _ in folds)
