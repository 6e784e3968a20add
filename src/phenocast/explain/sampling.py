"""Shapley values of any form, estimated from walks between a background row and the row to explain.

A walk switches features to the row's values in a random order, and credits each with the change in score.
When there are too many features to score every step, the stretches that changed the score most are halved
again and again, and the others share their change evenly. Either way the credit adds up exactly.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form
from phenocast.forms.trees import Trees

_SECONDS_PER_ROW = 0.004  # what is spent on a row, if the form is cheap enough to allow it
_LEAST_SCORES, _MOST_SCORES = 96, 2048
_MOST_PAIRS = 16
_SECONDS_PER_CALL = 2e-5  # for each form within the form


class SampledShapley:
    """The effort depends on the form alone, never on the rows or the clock."""

    def __init__(self, form: Form, n_inputs: int, seed: int | None) -> None:
        self.form, self.seed = form, seed
        parts = list(form.walk())
        seconds_per_score = 5e-9 * n_inputs + sum(map(_seconds_per_score, parts))
        self.n_scores = int(np.clip(_SECONDS_PER_ROW / seconds_per_score, _LEAST_SCORES, _MOST_SCORES))
        n_calls = 1 if 2 * n_inputs <= self.n_scores else 2 * np.log2(n_inputs)
        self.seconds_per_row = self.n_scores * seconds_per_score + n_calls * _SECONDS_PER_CALL * (
            len(parts) + 4
        )

    def values(self, X: Matrix, background: Matrix) -> tuple[Array, Array]:
        """Contributions (rows x inputs x outputs), and the score that each row's walks started from."""
        background = dense(background)
        rng = np.random.default_rng(self.seed)
        explained = []
        for row in range(X.shape[0]):
            if len(background) == 1:  # the same orders for every row, whatever its place in the file
                rng = np.random.default_rng(self.seed)
            explained.append(self._explain(dense(X[row : row + 1])[0], background, rng))
        values, bases = zip(*explained, strict=True)
        return np.array(values), np.array(bases)

    def _explain(self, row: Array, background: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        differing = np.flatnonzero(
            ~((background == row) | (np.isnan(background) & np.isnan(row))).all(axis=0)
        )
        n_steps = max(len(differing), 1)
        n_pairs = int(np.clip(self.n_scores // (2 * n_steps), 1, _MOST_PAIRS))
        # Each order is also walked backwards from the same start, which cancels pairwise interactions.
        starts = np.repeat(background[np.resize(rng.permutation(len(background)), n_pairs)], 2, axis=0)
        orders = rng.permuted(np.tile(np.arange(len(differing)), (n_pairs, 1)), axis=1)
        turn = np.zeros(starts.shape, dtype=np.intp)
        turn[0::2, differing], turn[1::2, differing] = orders, n_steps - 1 - orders

        def scores_after(steps: Array) -> Array:
            mixed = np.where(turn[:, None, :] < steps[:, :, None], row, starts[:, None, :])
            return dense(self.form.apply(mixed.reshape(steps.size, -1))).reshape(*steps.shape, -1)

        steps, scores = _trace(scores_after, len(starts), n_steps, self.n_scores // len(starts))
        values = np.zeros((len(row), scores.shape[2]))
        for walk in range(len(starts) if len(differing) else 0):
            rates = np.diff(scores[walk], axis=0) / np.diff(steps[walk])[:, None]
            values[differing] += rates[np.searchsorted(steps[walk], turn[walk, differing], side="right") - 1]
        return values / len(starts), scores[:, 0].mean(axis=0)


def _trace(scores_after: Any, n_walks: int, n_steps: int, allowed: int) -> tuple[Array, Array]:
    """Where each walk was scored, in order, and its scores there."""
    n_first = n_steps if n_steps <= allowed else allowed // 3
    steps = np.tile(np.arange(n_first + 1) * n_steps // n_first, (n_walks, 1))
    scores = scores_after(steps)
    n_rounds = int(np.ceil(np.log2(n_steps / n_first)))
    for _ in range(n_rounds):
        divisible = np.diff(steps, axis=1) > 1
        n_new = min((allowed - n_first) // n_rounds, divisible.sum(axis=1).min())
        if n_new == 0:
            break
        changes = np.where(divisible, np.abs(np.diff(scores, axis=1)).sum(axis=2), -1)
        chosen = np.argsort(-changes, axis=1, kind="stable")[:, :n_new]
        middles = np.take_along_axis((steps[:, :-1] + steps[:, 1:]) // 2, chosen, axis=1)
        steps, scores = np.hstack([steps, middles]), np.hstack([scores, scores_after(middles)])
        order = np.argsort(steps, axis=1)
        steps, scores = np.take_along_axis(steps, order, 1), np.take_along_axis(scores, order[:, :, None], 1)
    return steps, scores


def _seconds_per_score(form: Any) -> float:
    """A rough cost of one row, apart from any forms inside. A form may state its `multiplications`."""
    if isinstance(form, Trees):
        return 3e-9 * form.n_trees * np.log2(2 + len(form.feature) / max(form.n_trees, 1))
    values = [getattr(form, field.name) for field in fields(form)]
    arrays = [part for value in values for part in (value if isinstance(value, tuple) else (value,))]
    n_numbers = sum(array.size for array in arrays if isinstance(array, np.ndarray))
    return 2e-8 + 1e-10 * getattr(form, "multiplications", 2 * n_numbers)
