"""Separate preparation for each block of one matrix."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense, has_values
from phenocast.base import Step
from phenocast.forms.base import Form
from phenocast.forms.blocks import WherePresent
from phenocast.forms.columns import Take
from phenocast.forms.compose import Beside, chain
from phenocast.pipeline import exported, fit_steps


class ByBlock(Step):
    """Run each block's transformers on its columns. The fitted copies are in `steps_`, by block.

    Parameters
    ----------
    blocks : mapping
        For each block's name, the slice of its columns and its transformers.
    optional : collection
        The blocks that a row may lack altogether. Such a row gets the mean of the prepared columns.
    """

    def __init__(
        self, blocks: Mapping[str, tuple[slice, Sequence[Any]]], optional: Collection[str] = ()
    ) -> None:
        self.blocks = blocks
        self.optional = optional

    @property
    def supervised(self) -> bool:  # type: ignore[override]
        return any(step.supervised for _, steps in self.blocks.values() for step in steps)

    def fit(self, X: Matrix, y: Any = None, **given: Array | None) -> Self:
        X = self._training_matrix(X)
        rows = self._row_data(X, **given)
        self.steps_, parts = {}, []
        for name, (span, steps) in self.blocks.items():
            take = Take(np.arange(X.shape[1])[span], densify=False)
            values = take.apply(X)
            present = np.flatnonzero(has_values(values)) if name in self.optional else np.array([])
            if len(present):
                labels: Any = None if y is None else np.asarray(y)[present]
                fitted, prepared, *_ = fit_steps(steps, values[present], labels, rows.take(present))
                form: Form = WherePresent(exported(fitted), np.nanmean(dense(prepared), axis=0))
            else:
                fitted = fit_steps(steps, values, y, rows)[0]
                form = exported(fitted)
            self.steps_[name] = fitted
            parts.append(chain(take, form))
        self.form_ = Beside(tuple(parts))
        return self
