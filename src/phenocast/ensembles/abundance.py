"""A ridge with a learned prior and extra trees, on taxa at every rank."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Natural, Share, parameters
from phenocast.base import Classifier
from phenocast.forms.base import Form
from phenocast.forms.columns import Take
from phenocast.forms.compose import Beside, Chain, Sum, chain
from phenocast.forms.linear import Link
from phenocast.forms.taxa import Profile
from phenocast.models.profile_ridge import ProfileRidge
from phenocast.models.subject_trees import SubjectTrees
from phenocast.pipeline import fit_steps
from phenocast.stats.losses import LogLoss
from phenocast.steps.basic import MedianImputer, OneHot
from phenocast.steps.blocks import ByBlock
from phenocast.steps.composition import Closure
from phenocast.steps.taxonomy import CladeSums
from phenocast.steps.unskew import Unskew


@parameters
class AbundanceClassifier(Classifier):
    """A ridge and extra trees on counts or proportions, summed at every rank, and on any covariates.

    Parameters
    ----------
    taxa, ridge, trees
        By default `CladeSums()`, `ProfileRidge()` and `SubjectTrees()`.
    tree_share
        The trees' part, once both members' held-out scores have the same spread. It is fixed because a cohort
        of a hundred subjects cannot tell the better member from the luckier one.
    n_covariates, categorical
        How many of the last columns are not taxa, and which of those hold codes.
    """

    taxa: Any = None
    ridge: Any = None
    trees: Any = None
    tree_share: Share = 1 / 3
    n_covariates: Natural = 0
    categorical: tuple[int, ...] = ()
    random_state: int | None = None

    @property
    def non_negative(self) -> bool:  # type: ignore[override]
        return not self.n_covariates

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        steps = [Closure(), self.taxa or CladeSums()]
        if self.n_covariates:
            prepared = [Unskew(self.categorical), OneHot(self.categorical), MedianImputer()]
            covariates = slice(-self.n_covariates, None), prepared
            steps = [ByBlock({"taxa": (slice(-self.n_covariates), steps), "covariates": covariates})]
        steps, X, *_ = fit_steps(steps, X, y)
        n_taxa = len((steps[0].steps_["taxa"] if self.n_covariates else steps)[-1].kept_)

        # Random cuts fall evenly over a column's range, so the trees need a compressed scale too.
        roots: Form = Profile(("fourth root",))
        if X.shape[1] > n_taxa:
            roots = Beside((chain(Take(np.arange(n_taxa)), roots), Take(np.arange(n_taxa, X.shape[1]))))
        self.ridge_ = clone(self.ridge or ProfileRidge()).set_params(random_state=self.random_state)
        self.ridge_.set_params(n_covariates=X.shape[1] - n_taxa).fit(X, y, groups, batches)
        self.trees_ = clone(self.trees or SubjectTrees()).set_params(random_state=self.random_state)
        self.trees_.fit(roots.apply(X), y, groups, batches)

        members = (Chain(self.ridge_.form_.steps[:-1]), chain(roots, self.trees_.form_))
        scores = np.stack([self.ridge_.held_out_scores_, self.trees_.held_out_])
        weights, offset = _evenly_spread(scores, np.array([1 - self.tree_share, self.tree_share]))
        offset += LogLoss.of(y).constant()
        self.held_out_ = Link().apply(np.tensordot(weights, scores, 1) + offset)
        self.form_ = chain(*(step.export() for step in steps), Sum(members, weights, offset), Link())
        return self


def _evenly_spread(scores: Array, shares: Array) -> tuple[Array, Array]:
    """For members x rows x outputs: weights that give each the first one's spread, and a centring offset."""
    scores = scores[:, np.isfinite(scores).all(axis=(0, 2))]
    if not scores.shape[1]:
        return shares, np.zeros(scores.shape[2])
    spreads = np.sqrt(scores.var(axis=1).mean(axis=1)) + 1e-3
    weights = shares * spreads[0] / spreads
    return weights, -weights @ scores.mean(axis=1)
