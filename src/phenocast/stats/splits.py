"""Fold indices. Every split in phenocast, inner or outer, comes from here and keeps subjects whole."""

from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.outcome import strata


class Split(NamedTuple):
    train: Array
    test: Array


def subject_folds(y: Array, groups: Array | None, n_folds: int, seed: int | None) -> list[Split]:
    """Stratified folds in which each subject's rows stay together. No groups: each row is a subject."""
    rng = np.random.default_rng(seed)
    places = _subject_places(strata(y), groups, rng)
    fold_of_row = rng.permutation(n_folds)[places % n_folds]
    return [_split(fold_of_row == fold) for fold in np.unique(fold_of_row)]


def subject_holdout(y: Array, groups: Array | None, fraction: float, seed: int | None) -> Split:
    """One stratified split that tests on this fraction of the subjects."""
    rng = np.random.default_rng(seed)
    places = _subject_places(strata(y), groups, rng)
    return _split((places * fraction + rng.uniform()) % 1 < fraction)


def inner_folds(y: Array, groups: Array | None, n_folds: int, seed: int | None) -> list[Split]:
    """`subject_folds` without those whose training side lacks a stratum, so possibly none at all."""
    y = strata(y)
    n_strata = len(np.unique(y))
    folds = subject_folds(y, groups, n_folds, seed)
    return [split for split in folds if len(np.unique(y[split.train])) == n_strata]


def _split(tested: Array) -> Split:
    return Split(np.flatnonzero(~tested), np.flatnonzero(tested))


def _subject_places(y: Array, groups: Array | None, rng: np.random.Generator) -> Array:
    """For each row, its subject's place in a line sorted by the subjects' classes and roughly by size.

    Dealing from that line like cards stratifies. scikit-learn's StratifiedGroupKFold instead loops over
    subjects in Python, which takes minutes on a million rows.
    """
    subject = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    classes, label = np.unique(y, return_inverse=True)
    n_subjects = subject.max() + 1
    cells = np.bincount(subject * len(classes) + label, minlength=n_subjects * len(classes))
    counts = cells.reshape(n_subjects, len(classes))
    # The jitter lets subjects of similar size trade places, so that repeats differ.
    size = counts.sum(axis=1) * rng.uniform(1, 2, n_subjects)
    commonest_first = np.argsort(-(counts > 0).sum(axis=0), kind="stable")
    order = np.lexsort((size, *(counts[:, commonest_first] > 0).T))
    return np.argsort(order)[subject]
