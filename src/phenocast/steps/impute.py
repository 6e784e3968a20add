"""Imputation by chained Bayesian ridge regressions that share one Gram matrix."""

from dataclasses import replace
from typing import Self, cast

import numpy as np
from sklearn.metrics.pairwise import nan_euclidean_distances

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.jit import kernel
from phenocast._util.parameters import Count, Natural, NonNegative, parameters
from phenocast.base import Step
from phenocast.forms.columns import Scale
from phenocast.forms.imputation import ChainedEquations
from phenocast.steps.basic import Standardise

_MOST_DONORS = 500
_NARROW = 200  # columns; up to here, a decomposition for each column is cheap
_PENALTIES = np.logspace(-5, 3, 65)  # relative to the mean eigenvalue of the Gram matrix


@parameters
class ChainedImputer(Step):
    """Fill gaps from the nearest rows, then refine them by regressing each column on all the others.

    Each regression is a ridge fitted to the rows where its column is observed, with the penalty of greatest
    evidence. While fitting, estimates get a random residual. Without one they would follow each other too
    closely, and equations learned from them diverge on rows with many gaps.

    `transform` gives expected values. Only NaN is missing. Observed cells never change, and estimates stay
    within the column's training range, so abundances stay non-negative. Encode categories first.

    Parameters
    ----------
    n_neighbors
        Rows that the first guess averages. 0 starts from column means, as plain chained equations do.
    max_iter, tol
        Sweeps end when the equations change by under `tol` standard deviations at the gaps, or by more than
        in the sweep before.
    standardise
        False suits columns that share a unit.
    max_rows
        A taller table is fitted on so many evenly spaced rows.
    """

    n_neighbors: Natural = 5
    max_iter: Count = 10
    tol: NonNegative = 0.02
    standardise: bool = True
    max_rows: Count = 20000
    random_state: int | None = 0

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        X = dense(self._training_matrix(X))
        form = self._means(X)
        Z = (_evenly_spaced(X, self.max_rows) - form.center) / form.scale
        gaps = np.isnan(Z)
        Z = _from_neighbours(Z, self.n_neighbors) if self.n_neighbors and gaps.any() else np.nan_to_num(Z)
        self.form_ = self._sweeps(form, np.ascontiguousarray(Z), gaps)
        return self

    def _sweeps(self, form: ChainedEquations, Z: Array, gaps: Array) -> ChainedEquations:
        rng = np.random.default_rng(self.random_state)
        gap_columns, n_observed = np.nonzero(gaps)[1], np.maximum((~gaps).sum(axis=0), 1)
        change = np.inf
        for sweep in range(self.max_iter):
            self.n_iter_ = sweep + 1
            regressions, earlier = _Regressions(Z), form
            if not sweep:  # later, columns predict each other through their own estimates, and too well
                self.penalties_ = _penalties(regressions, Z, gaps)
            loadings, intercept = regressions.solve(gaps, self.penalties_)
            form = replace(form, basis=regressions.basis, loadings=loadings, intercept=intercept)
            if not len(gap_columns):
                break
            predictions = form.predictions(Z)
            if sweep:
                before, change = change, np.sqrt(np.mean((predictions - earlier.predictions(Z))[gaps] ** 2))
                if not self.tol < change < before:
                    break
            spread = np.sqrt((np.where(gaps, 0, Z - predictions) ** 2).sum(axis=0) / n_observed)
            form.refine(Z, gaps, spread[gap_columns] * rng.standard_normal(len(gap_columns)), n_rounds=1)
        return form

    def _means(self, X: Array) -> ChainedEquations:
        """Equations with no coefficients yet."""
        scaling = cast(Scale, Standardise().fit(X).form_)
        center, scale = scaling.center, scaling.scale
        if not self.standardise:
            scale = np.full_like(scale, np.sqrt(np.mean(scale**2)))
        low, high = np.nan_to_num(np.fmin.reduce(X)), np.nan_to_num(np.fmax.reduce(X))
        nothing = np.empty((len(center), 0))
        return ChainedEquations(center, scale, low, high, nothing, nothing, np.zeros(len(center)))


class _Regressions:
    """Every column's ridge on the others, from one eigendecomposition of the smaller Gram matrix.

    With G the columns' Gram matrix over the rows where column j is observed, its coefficients are column j
    of the inverse of G + penalty, divided by minus the diagonal entry. That G is the shared one, less a
    rank-one term for each row left out.
    """

    def __init__(self, Z: Array) -> None:
        self.means = Z.mean(axis=0)
        centred = Z - self.means
        wide = Z.shape[1] > len(Z)
        values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
        real = values > 1e-10 * max(values[-1], 1)
        self.eigenvalues, vectors = values[real], np.ascontiguousarray(vectors[:, real])
        self.basis = centred.T @ (vectors / np.sqrt(self.eigenvalues)) if wide else vectors
        self.scores = vectors * np.sqrt(self.eigenvalues) if wide else centred @ vectors

    def likeliest_penalties(self) -> Array:
        """Each column's penalty of greatest marginal likelihood, with its noise variance profiled out."""
        if not len(self.eigenvalues):
            return np.ones(len(self.basis))
        grid = _PENALTIES * self.eigenvalues.mean()
        ratios = self.eigenvalues[:, None] / grid
        leverage = np.clip(self.basis**2 @ (ratios / (1 + ratios)), 1e-300, 1 - 1e-14)
        residual = grid * leverage / (1 - leverage)
        log_determinant = np.log1p(ratios).sum(axis=0) + np.log1p(-leverage)
        return grid[((len(self.scores) - 1) * np.log(residual) + log_determinant).argmin(axis=1)]

    def solve(self, gaps: Array, penalties: Array) -> tuple[Array, Array]:
        """Loadings and intercepts, each column's fitted without the rows where it has a gap."""
        n_rows, n_gaps = len(gaps), gaps.sum(axis=0)
        diagonals = self.eigenvalues + penalties[:, None]
        solved = self.basis / diagonals
        shifts = np.zeros_like(solved)  # the mean scores of the rows that are kept
        for j in np.flatnonzero((n_gaps > 0) & (n_gaps < n_rows)):
            left_out, n_kept = self.scores[gaps[:, j]], n_rows - n_gaps[j]
            shifts[j] = -left_out.sum(axis=0) / n_kept
            removed = np.vstack([left_out, shifts[j] * np.sqrt(n_kept)])  # the last row re-centres
            solved[j] = _solve_downdated(diagonals[j], removed, self.basis[j])
        loadings = self.basis - penalties[:, None] * solved
        own = np.einsum("jk,jk->j", loadings, self.basis)
        loadings /= (1 - own)[:, None]
        # Each equation passes through the mean of its own rows.
        target_means = self.means + np.einsum("jk,jk->j", shifts, self.basis)
        predicted = np.einsum("jk,jk->j", shifts + self.means @ self.basis, loadings)
        return loadings, target_means / (1 - own) - predicted


def _penalties(shared: _Regressions, Z: Array, gaps: Array) -> Array:
    """From the shared decomposition, unless a column's starting guesses would drown what was observed."""
    penalties = shared.likeliest_penalties()
    if Z.shape[1] <= _NARROW:
        for j in np.flatnonzero((gaps.mean(axis=0) > 0.7) & ~gaps.all(axis=0)):
            penalties[j] = _Regressions(Z[~gaps[:, j]]).likeliest_penalties()[j]
    return penalties


def _solve_downdated(diagonal: Array, removed: Array, target: Array) -> Array:
    """Solve (diag(diagonal) - removed' removed) x = target, in whichever space is smaller."""
    if len(removed) >= len(diagonal):
        return np.linalg.solve(np.diag(diagonal) - removed.T @ removed, target)
    scaled = removed / diagonal
    correction = np.linalg.solve(np.eye(len(removed)) - scaled @ removed.T, scaled @ target)
    return target / diagonal + correction @ scaled


def _evenly_spaced(rows: Array, most: int) -> Array:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(np.intp)]


def _from_neighbours(Z: Array, k: int) -> Array:
    """Each gap as the mean of the `k` nearest rows that have the value, or zero if none has."""
    donors = np.ascontiguousarray(_evenly_spaced(Z, _MOST_DONORS))
    filled = np.array(Z, order="C")
    incomplete = np.flatnonzero(np.isnan(Z).any(axis=1))
    for rows in np.array_split(incomplete, len(incomplete) // 2000 + 1):
        _average_donors(filled, rows, donors, np.argsort(nan_euclidean_distances(Z[rows], donors), axis=1), k)
    return filled


@kernel
def _average_donors(filled: Array, rows: Array, donors: Array, nearest_first: Array, k: int) -> None:
    for position, i in enumerate(rows):
        for j in range(filled.shape[1]):
            if np.isnan(filled[i, j]):
                total, found = 0.0, 0
                for donor in nearest_first[position]:
                    if not np.isnan(donors[donor, j]):
                        total += donors[donor, j]
                        found += 1
                        if found == k:
                            break
                filled[i, j] = total / max(found, 1)
