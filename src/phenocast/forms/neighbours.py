"""Forms that look up a row's nearest stored rows: to vote, or to choose which models vote."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phenocast._util.arrays import Array, Matrix, compact, dense, per_class
from phenocast.forms.base import Form

Rule = Literal["des-p", "knora-e", "knora-u"]
Voting = Literal["soft", "hard"]
_BLOCK_CELLS = 2**18


def nearest(X: Matrix, points: Array, k: int) -> tuple[Array, Array]:
    """Positions and Euclidean distances of each row's `k` nearest points, nearest and then earliest first."""
    from scipy.spatial.distance import cdist

    points, k, found = dense(points), min(k, len(points)), []
    for block in np.array_split(dense(X), 1 + X.shape[0] * len(points) // _BLOCK_CELLS):
        # Unlike a matrix product, cdist breaks ties the same way whatever rows are scored together.
        squares = np.fmin(cdist(block, points, "sqeuclidean"), np.inf)
        rows, near = np.nonzero(squares <= np.partition(squares, k - 1)[:, k - 1, None])
        ranked = near[np.lexsort((squares[rows, near], rows))]
        first = ranked[np.searchsorted(rows, np.arange(len(block)))[:, None] + np.arange(k)]
        found.append((first, np.sqrt(np.take_along_axis(squares, first, axis=1))))
    positions, distances = map(np.vstack, zip(*found, strict=True))
    return positions, distances


@dataclass(frozen=True, eq=False)
class Neighbours(Form):
    """The class shares among the `k` nearest points, weighted by inverse distance if `by_distance`."""

    kind = "neighbours"
    holds_rows = True
    points: Array
    labels: Array  # class codes
    k: int
    by_distance: bool = False

    def apply(self, X: Matrix) -> Array:
        positions, distances = nearest(X, self.points, self.k)
        weights = 1 / np.maximum(distances, 1e-12) if self.by_distance else np.ones_like(distances)
        votes = np.eye(max(self.labels.max() + 1, 2))[self.labels[positions]]
        return compact(_weighted_mean(votes, weights))


def member_weights(rule: Rule, correct: Array, n_classes: int) -> Array:
    """Rows x members: each member's say, given whether it was right on rows x neighbours x members.

    Where the rule would silence every member, all have the same say.
    """
    if rule == "knora-e":
        run = np.logical_and.accumulate(correct, axis=1).sum(axis=1)
        weights = run == run.max(axis=1, keepdims=True)
    else:
        hits = correct.sum(axis=1)
        weights = hits if rule == "knora-u" else hits * n_classes > correct.shape[1]
    return np.where(weights.any(axis=1, keepdims=True), weights, 1.0)


@dataclass(frozen=True, eq=False)
class LocalCompetence(Form):
    """Each member's say for a row, by its record on the `k` nearest points."""

    kind = "local-competence"
    holds_rows = True
    points: Array
    correct: Array  # points x members
    rule: Rule
    k: int
    n_classes: int

    def apply(self, X: Matrix) -> Array:
        return member_weights(self.rule, self.correct[nearest(X, self.points, self.k)[0]], self.n_classes)


@dataclass(frozen=True, eq=False)
class ClusterCompetence(Form):
    """Each member's say for a row, fixed for the nearest cluster."""

    kind = "cluster-competence"
    holds_rows = True  # a cluster may be a single row
    centers: Array
    weights: Array  # clusters x members

    def apply(self, X: Matrix) -> Array:
        return self.weights[nearest(X, self.centers, 1)[0][:, 0]]


def vote(probabilities: Array, weights: Array, voting: Voting) -> Array:
    """Rows x classes from rows x members x classes: the mean probability, or the share of hard votes."""
    if voting == "hard":
        probabilities = np.eye(probabilities.shape[2])[probabilities.argmax(axis=2)]
    return _weighted_mean(probabilities, weights)


@dataclass(frozen=True, eq=False)
class DynamicVote(Form):
    """The members' probabilities, weighted row by row by the output of `competence`."""

    kind = "dynamic-vote"
    members: tuple[Form, ...]
    competence: Form
    voting: Voting = "soft"

    def apply(self, X: Matrix) -> Array:
        probabilities = np.stack([per_class(member.apply(X)) for member in self.members], axis=1)
        return compact(vote(probabilities, self.competence.apply(X), self.voting))


def _weighted_mean(values: Array, weights: Array) -> Array:
    return (weights[:, :, None] * values).sum(axis=1) / weights.sum(axis=1, keepdims=True)
