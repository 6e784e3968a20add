"""Fold indices. Every split in phenocast, inner or outer, comes from here and keeps subjects whole."""

from typing import NamedTuple

import numpy as np

from phenocast.arrays import Array


class Split(NamedTuple):
    train: Array
    test: Array


def subject_folds(y: Array, groups: Array | None, n_folds: int, seed: int | None) -> list[Split]:
    """Stratified folds in which each subject's rows stay together. No groups: each row is a subject."""
    fold_of_row = _assign_folds(np.asarray(y), groups, n_folds, seed)
    return [
        Split(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in np.unique(fold_of_row)
    ]


def inner_folds(y: Array, groups: Array | None, n_folds: int, seed: int | None) -> list[Split]:
    """`subject_folds` without those whose training side lacks a class, so possibly none at all."""
    y = np.asarray(y)
    n_classes = len(np.unique(y))
    folds = subject_folds(y, groups, n_folds, seed)
    return [split for split in folds if len(np.unique(y[split.train])) == n_classes]


def _assign_folds(y: Array, groups: Array | None, n_folds: int, seed: int | None) -> Array:
    """Deal subjects to folds like cards, sorted by the classes that they have and roughly by size.

    scikit-learn's StratifiedGroupKFold loops over subjects in Python, which takes minutes on a million rows.
    """
    rng = np.random.default_rng(seed)
    subject = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    classes, label = np.unique(y, return_inverse=True)
    n_subjects = subject.max() + 1
    counts = np.bincount(subject * len(classes) + label, minlength=n_subjects * len(classes))
    counts = counts.reshape(n_subjects, len(classes))
    # The jitter lets subjects of similar size trade places, so that repeats differ.
    size = counts.sum(axis=1) * rng.uniform(1, 2, n_subjects)
    commonest_first = np.argsort(-(counts > 0).sum(axis=0), kind="stable")
    order = np.lexsort((size, *(counts[:, commonest_first] > 0).T))
    fold_of_subject = np.empty(n_subjects, dtype=np.intp)
    fold_of_subject[order] = rng.permutation(n_folds)[np.arange(n_subjects) % n_folds]
    return fold_of_subject[subject]
