"""Dynamic ensemble selection: each row is scored by the members that did well on rows like it.

The rules are those of DESlib (Cruz et al. 2020), and give its labels. Its probabilities are vote shares
where members disagree and mean probabilities where they agree; here they are always one or the other.
"""

import warnings
from collections.abc import Sequence
from math import ceil
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from phenocast._util.arrays import Array, Matrix, compact, dense, per_class
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, Folds, check_parameters, parameters
from phenocast.base import Classifier, outputs
from phenocast.forms.base import Form
from phenocast.forms.compose import chain
from phenocast.forms.neighbours import (
    ClusterCompetence,
    DynamicVote,
    LocalCompetence,
    Rule,
    Voting,
    member_weights,
    nearest,
    vote,
)
from phenocast.models.inputs import standardiser
from phenocast.pipeline import cross_fitted
from phenocast.stats import splits
from phenocast.stats.metrics import auroc

View = tuple[splits.Split, Array]  # a fold, and all rows as that fold's members see them


def mean_auroc(y: Array, probabilities: Array, folds: Sequence[splits.Split]) -> float:
    """The mean over the folds that hold more than one class, or chance if none does."""
    scores = np.array([auroc(y[test], probabilities[test]) for _, test in folds])
    return 0.5 if np.isnan(scores).all() else float(np.nanmean(scores))


@parameters
class DynamicEnsemble(Classifier):
    """What the four rules share.

    Parameters
    ----------
    pool
        Any classifiers with `predict_proba`. Their competence on a row is judged by copies fitted without
        that row's subject. For members that were fitted elsewhere, wrap each in scikit-learn's
        `FrozenEstimator` and give `fit` rows that they have not seen.
    k
        The size of the neighbourhood, or several sizes to choose from by held-out AUROC.
    voting
        `"soft"` averages the chosen members' probabilities; `"hard"` gives the shares of their votes.
    n_folds
        The subject folds in which competence is judged.

    Attributes
    ----------
    members_, k_
        The pool fitted on all rows, and the chosen size.
    held_out_
        The ensemble's probabilities for each training row, with members and neighbours from other subjects.
    """

    rule: ClassVar[Rule]
    pool: Sequence[Any] = ()
    k: Count | Annotated[tuple[Count, ...], Field(min_length=1)] = (3, 5, 7, 11, 15)
    voting: Voting = "soft"
    n_folds: Folds = 5
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, **given: Array | None) -> Self:
        if len(self.pool) < 2:
            raise InputError(f"A dynamic ensemble needs a pool of two or more, not {len(self.pool)}.")
        X, y = self._training_data(X, y)
        rows = self._row_data(X, groups=groups, **given)
        # Every member must be judged on the same folds, even with no random_state.
        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        held_out = [per_class(cross_fitted(member, X, y, self.n_folds, seed, rows)) for member in self.pool]
        members = [rows.fit(clone(member), X, y) for member in self.pool]
        points = dense(X)
        views = [(split, points) for split in splits.inner_folds(y, groups, self.n_folds, seed)]
        return self.assemble(members, points, y, np.stack(held_out, axis=1), views)

    def assemble(
        self, members: Sequence[Any], X: Array, y: Array, held_out: Array, views: Sequence[View]
    ) -> Self:
        """Finish from fitted members, class codes, and held-out probabilities as rows x members x classes."""
        check_parameters(self)
        sizes = np.atleast_1d(self.k)
        n_classes = held_out.shape[2]
        # A row that no fold could score counts against every member alike.
        correct = (held_out.argmax(axis=2) == y[:, None]) & np.isfinite(held_out[:, :, 0])
        trials = np.full((len(sizes), len(y), n_classes), np.nan)
        for (train, test), points in views:
            points = standardiser(points[train], rescale=False).apply(points)
            weights = self._trial_weights(points[train], correct[train], points[test], sizes, n_classes)
            trials[:, test] = [vote(held_out[test], each, self.voting) for each in weights]
        best = np.argmax([mean_auroc(y, trial, [split for split, _ in views]) for trial in trials])
        self.members_, self.k_, self.held_out_ = list(members), int(sizes[best]), compact(trials[best])
        front = standardiser(X, rescale=False)
        self.competence_ = chain(front, self._competence(front.apply(X), correct, self.k_, n_classes))
        return self

    def member_weights(self, X: Matrix) -> Array:
        """Rows x members: the say of each member. Zero means that it was not chosen."""
        return self.competence_.apply(self._checked(X))

    def predict_proba(self, X: Matrix) -> Array:
        X = self._checked(X)
        probabilities = np.stack([per_class(outputs(member, X)) for member in self.members_], axis=1)
        return vote(probabilities, self.competence_.apply(X), self.voting)

    def export(self) -> Form:
        """The ensemble as a form, which needs members that export."""
        check_is_fitted(self, "competence_")
        return DynamicVote(tuple(member.export() for member in self.members_), self.competence_, self.voting)

    def _checked(self, X: Matrix) -> Matrix:
        check_is_fitted(self, "competence_")
        return self._validated(X, reset=False)

    def _competence(self, points: Array, correct: Array, k: int, n_classes: int) -> Form:
        return LocalCompetence(points, correct, self.rule, k, n_classes)

    def _trial_weights(
        self, points: Array, correct: Array, X: Array, sizes: Array, n_classes: int
    ) -> list[Array]:
        """The members' weights for `X` under each size."""
        record = correct[nearest(X, points, sizes.max())[0]]
        return [member_weights(self.rule, record[:, :k], n_classes) for k in sizes]


class DESP(DynamicEnsemble):
    """DES-Performance: the members that beat random guessing on the `k` nearest rows."""

    rule = "des-p"


class KNORAE(DynamicEnsemble):
    """KNORA-Eliminate: the members that are right on the most nearest rows in a row, up to `k`."""

    rule = "knora-e"


class KNORAU(DynamicEnsemble):
    """KNORA-Union: each member, with a vote for each of the `k` nearest rows that it got right."""

    rule = "knora-u"


class DESClustering(DynamicEnsemble):
    """In each of `k` k-means clusters: the most accurate half of the pool, then the most diverse third.

    A member is diverse if it seldom errs together with the rest of the pool.
    """

    def _competence(self, points: Array, correct: Array, k: int, n_classes: int) -> Form:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # on repeated rows
            clusters = KMeans(min(k, len(points)), random_state=self.random_state).fit(points)
        occupied = np.unique(clusters.labels_)
        weights = [_accurate_and_diverse(correct[clusters.labels_ == cluster]) for cluster in occupied]
        return ClusterCompetence(clusters.cluster_centers_[occupied], np.array(weights))

    def _trial_weights(
        self, points: Array, correct: Array, X: Array, sizes: Array, n_classes: int
    ) -> list[Array]:
        return [self._competence(points, correct, int(k), n_classes).apply(X) for k in sizes]


def _accurate_and_diverse(correct: Array) -> Array:
    """1 for the members chosen on these rows x members, else 0."""
    n_members = correct.shape[1]
    wrong = ~correct
    double_faults = (wrong.sum(axis=1) - 1) @ wrong
    accurate = np.argsort(correct.sum(axis=0), kind="stable")[::-1][: n_members // 2]
    diverse = np.argsort(-double_faults[accurate], kind="stable")[::-1][: ceil(0.33 * n_members)]
    return np.isin(np.arange(n_members), accurate[diverse]).astype(np.float64)
