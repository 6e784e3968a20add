"""Classifiers that start from what the atlas expects. They read the taxa in the first columns."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Count, parameters
from phenocast._util.rows import RowData
from phenocast.atlas.clades import LEVELS
from phenocast.atlas.prior import Evidence, Prior
from phenocast.base import Classifier
from phenocast.forms.base import Form
from phenocast.forms.columns import Take
from phenocast.forms.compose import Sum, chain
from phenocast.forms.linear import Linear, Link
from phenocast.models.forest import ForestClassifier
from phenocast.models.units import Units
from phenocast.stats import splits

_INNER_FOLDS = 5
# Before any training row is seen, in standard deviations of the outcome:
_EXPECTED_SLOPE, _SLOPE_VARIANCE = 0.3, 0.02  # on the atlas's standardised score
_OWN_VARIANCE = 0.1  # of this study's own part, spread over the clades by the size of their known effects
_ATLAS_SHARE, _FOREST_SHARE = 0.7, 2.8  # added to the log-odds of the cohort's own model
_MORE_IF_SMALL, _SMALL = 0.4, 20  # the atlas's further share with so few subjects, which fades as 1 / n


class _Borrower(Classifier):
    prior: Any
    members: Any
    random_state: int | None
    allow_nan = True

    def _clade_shares(self, X: Matrix) -> tuple[Form, Array]:
        n_taxa = self.members.shape[1]
        taxa = sparse.csr_array(X[:, :n_taxa])
        form = self.prior.clades.shares(self.members, taxa)
        return chain(Take(np.arange(n_taxa)), form), np.asarray(form.apply(taxa))

    def _linear(
        self, solve: Callable[[Array], Array], levels: Array, units: Units, y: Array, groups: Array | None
    ) -> tuple[Form, Array]:
        """The score from `solve(which units train)`, and each row's score from a fit without its subject."""
        held_out = np.full((len(y), 1), np.nan)
        for train, test in splits.inner_folds(y, groups, _INNER_FOLDS, self.random_state):
            weights = solve(np.isin(units.first_row, train))
            held_out[test, 0] = levels[test] @ weights - levels[train].mean(axis=0) @ weights
        weights, center = solve(np.ones(len(units), dtype=bool))[:, None], levels.mean(axis=0)
        return chain(LEVELS, Linear(weights, -center @ weights, center)), held_out


@parameters
class PortableClassifier(_Borrower):
    """A linear score of the effects that studies of this disease share, with each batch as one more.

    Parameters
    ----------
    prior, members
        What the atlas expects, and clades x columns: which of its clades hold each taxon.
    """

    prior: Any = None
    members: Any = None
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        to_shares, shares = self._clade_shares(X)
        units = Units.of(y, groups, batches)
        levels = LEVELS.apply(shares)
        means = units.means(levels)

        def solve(trains: Array) -> Array:
            weights = self.prior.weights(_own_evidence(means[trains], units, trains, self.prior))
            return weights / (np.std(means[trains] @ weights) + 1e-9)

        score, held_out = self._linear(solve, levels, units, y, groups)
        self.held_out_ = Link().apply(held_out)
        self.form_ = chain(to_shares, score, Link())
        return self


@parameters
class BorrowingClassifier(_Borrower):
    """A cohort's own model, plus a ridge whose prior mean is the atlas's score and a forest on its clades.

    Parameters
    ----------
    own
        A classifier of all the columns that gives `held_out_`.
    prior, members
        What the atlas expects, and clades x columns: which of its clades hold each taxon.
    n_trees
        Of the forest.
    """

    own: Any = None
    prior: Any = None
    members: Any = None
    n_trees: Count = 100
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        self.own_ = RowData(groups, batches).fit(clone(self.own), X, y)
        to_shares, shares = self._clade_shares(X)
        units = Units.of(y, groups, batches)
        levels = LEVELS.apply(shares)
        ridge, by_ridge = self._linear(
            _ridge(units.means(levels), units, self.prior), levels, units, y, groups
        )
        forest, by_forest = self._forest(shares, y, groups, units)

        share = _ATLAS_SHARE + _MORE_IF_SMALL * min(_SMALL / len(units), 1)
        weights = np.array([share / max(float(y.std()), 0.2), _FOREST_SHARE])
        offset = np.array([-_FOREST_SHARE / 2])
        borrowed = chain(to_shares, Sum((ridge, forest), weights, offset))
        own = chain(self.own_.export(), Link("logit"))
        self.form_ = chain(Sum((own, borrowed), np.ones(2), np.zeros(1)), Link())
        added = weights[0] * by_ridge + weights[1] * by_forest + offset
        self.held_out_ = Link().apply(Link("logit").apply(self.own_.held_out_) + added)
        return self

    def _forest(self, shares: Array, y: Array, groups: Array | None, units: Units) -> tuple[Form, Array]:
        """The classes weigh the same within each batch, and so does each subject."""
        carriers = (shares > 0).sum(axis=0) * self.prior.clades.is_distinct
        kept = Take(np.flatnonzero(carriers >= min(max(0.02 * len(y), 2), carriers.max())))
        cell = 2 * units.batch + units.label
        weights = np.bincount(units.batch)[units.batch] / np.bincount(cell)[cell] / units.sizes
        forest = ForestClassifier(
            self.n_trees, min_samples_leaf=2, oob_score=True, random_state=self.random_state
        )
        forest.fit(kept.apply(shares), y, groups, np.ceil(8 * weights)[units.of_row])
        return chain(kept, forest.form_), np.asarray(forest.held_out_)


def _own_evidence(levels: Array, units: Units, trains: Array, prior: Prior) -> Evidence | None:
    """Each batch that has both classes, as one more study."""
    studies = []
    for batch in np.unique(units.batch[trains]):
        rows = units.batch[trains] == batch
        own, is_case = levels[rows], units.label[trains][rows] == 1
        if 0 < is_case.sum() < len(own):
            effect = own[is_case].mean(axis=0) - own[~is_case].mean(axis=0)
            studies.append((effect, own.std(axis=0), (own > 0).mean(axis=0), len(own) * is_case.var()))
    if not studies:
        return None
    effects, spreads, prevalence, sizes = map(np.array, zip(*studies, strict=True))
    return Evidence.of(effects, spreads, prevalence, sizes, prior.clades)


def _ridge(levels: Array, units: Units, prior: Prior) -> Callable[[Array], Array]:
    """The posterior weights as a function of which units train. Each batch has its own intercept."""
    expected = prior.weights()
    seen = np.flatnonzero(levels.any(axis=0))
    spreads = (np.abs(prior.effects()) * prior.scale)[seen]
    columns = np.column_stack([levels[:, seen] * spreads, levels @ expected, units.label])

    def solve(trains: Array) -> Array:
        centred = units.within_batches(columns, trains[:, None].astype(np.float64))[trains, 0]
        sizes = centred.std(axis=0) + 1e-9
        scales = np.append(
            np.full(len(seen), np.sqrt(_OWN_VARIANCE) / np.linalg.norm(sizes[:-2])),
            np.sqrt(_SLOPE_VARIANCE) / sizes[-2],
        )
        design = centred[:, :-1] * scales
        left = centred[:, -1] / sizes[-1] - _EXPECTED_SLOPE * centred[:, -2] / sizes[-2]
        slopes = scales * _posterior_mean(design, left)
        weights = expected * (_EXPECTED_SLOPE / sizes[-2] + slopes[-1])
        weights[seen] += spreads * slopes[:-1]
        return weights

    return solve


def _posterior_mean(design: Array, target: Array) -> Array:
    """Of slopes and noise with unit variance, by the smaller of the two systems."""
    if len(design) < design.shape[1]:
        return design.T @ linalg.solve(design @ design.T + np.eye(len(design)), target, assume_a="pos")
    return linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ target, assume_a="pos")
