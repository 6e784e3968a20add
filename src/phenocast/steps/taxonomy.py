"""Taxa summed at every rank of their lineages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, Share, parameters
from phenocast.base import Step
from phenocast.forms.taxa import Totals


@dataclass(frozen=True, eq=False)
class Taxonomy:
    """The clades that hold more than one feature, as a features x clades matrix of ones."""

    members: sparse.csr_array

    @classmethod
    def of(cls, lineages: Sequence[str]) -> Self:
        """From names joined by ";", broadest first. Unnamed ranks, and clades with one child, are skipped."""
        lineage_of, distinct = pd.factorize(np.asarray(lineages, dtype=object))
        clades: dict[tuple[str, ...], list[int]] = {}
        for position, lineage in enumerate(distinct):
            names = tuple(lineage.split(";"))
            for depth, name in enumerate(names, 1):
                if name:
                    clades.setdefault(names[:depth], []).append(position)
        copies = np.bincount(lineage_of).tolist()
        kept = dict.fromkeys(tuple(held) for held in clades.values() if len(held) > 1 or copies[held[0]] > 1)
        rows = np.array([position for held in kept for position in held], dtype=np.intp)
        starts = np.cumsum([0, *map(len, kept)])
        by_lineage = sparse.csc_array((np.ones(len(rows)), rows, starts), shape=(len(distinct), len(kept)))
        return cls(by_lineage.tocsr()[lineage_of])


@parameters
class CladeSums(Step):
    """The features and the sum of each clade, as a dense matrix of those that are common in training.

    A clade is left out if one kept column makes up most of it, since the two would say the same thing twice.
    Rare features still count towards their clades.

    Parameters
    ----------
    taxonomy
        `Taxonomy.of(lineages)`. Without one there are no clades.
    min_prevalence, max_features
        A column must be present in this share of the rows, and in two. So many of the most prevalent stay.
    """

    non_negative = True
    taxonomy: Taxonomy | None = None
    min_prevalence: Share = 0.02
    max_features: Count = 3000

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Matrix, y: Array | None = None) -> Array:
        X = sparse.csr_array(self._training_matrix(X))
        n_rows, n_features = X.shape
        clades = sparse.csr_array((n_features, 0)) if self.taxonomy is None else self.taxonomy.members
        if clades.shape[0] != n_features:
            raise InputError(
                f"Give one lineage per column: there are {clades.shape[0]:,} for {n_features:,}."
            )
        members = sparse.hstack([sparse.eye_array(n_features, format="csr"), clades], format="csr")
        sums = X @ members
        counts = np.bincount(sums.indices, minlength=members.shape[1])  # a product stores no zeros
        common = np.flatnonzero(counts >= min(max(self.min_prevalence * n_rows, 2), counts.max()))
        totals = X.sum(axis=0)
        common = common[~_mostly_one_part(members[:, common], totals)]
        self.kept_ = np.sort(common[np.argsort(-counts[common], kind="stable")[: self.max_features]])
        self.form_ = Totals.of(members[:, self.kept_].T.tocsr(), totals)
        return sums[:, self.kept_].toarray()


def _mostly_one_part(members: sparse.csr_array, totals: Array) -> Array:
    """For features x nested groups: whether a smaller group holds more than half of each one's total."""
    sizes, sums = members.sum(axis=0), totals @ members
    whole, part = (members.T @ members).tocoo().coords
    return np.isin(
        np.arange(len(sizes)), whole[(sizes[part] < sizes[whole]) & (2 * sums[part] > sums[whole])]
    )
