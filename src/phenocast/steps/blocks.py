"""Separate preparation for each block of one matrix."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.forms.compose import Beside, chain
from phenocast.pipeline import fit_steps


class ByBlock(Step):
    """Run each block's transformers on its columns. The fitted copies are in `steps_`, by block.

    Parameters
    ----------
    blocks : mapping
        For each block's name, the slice of its columns and its transformers.
    """

    def __init__(self, blocks: Mapping[str, tuple[slice, Sequence[Any]]]) -> None:
        self.blocks = blocks

    @property
    def supervised(self) -> bool:  # type: ignore[override]
        return any(step.supervised for _, steps in self.blocks.values() for step in steps)

    def fit(self, X: Matrix, y: Any = None, **given: Array | None) -> Self:
        X = self._training_matrix(X)
        rows = self._row_data(X, **given)
        self.steps_, parts = {}, []
        for name, (span, steps) in self.blocks.items():
            take = Take(np.arange(X.shape[1])[span], densify=False)
            self.steps_[name] = fit_steps(steps, take.apply(X), y, rows)[0]
            parts.append(chain(take, *(step.export() for step in self.steps_[name])))
        self.form_ = Beside(tuple(parts))
        return self
