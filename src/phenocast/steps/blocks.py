"""Separate preparation for the abundance block and the clinical block of one matrix."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.forms.compose import Beside, chain
from phenocast.pipeline import fit_steps


class ByBlock(Step):
    """Run one list of transformers on the first `n_abundance` columns and another on the rest."""

    def __init__(self, n_abundance: int, abundance: Sequence[Any] = (), clinical: Sequence[Any] = ()) -> None:
        self.n_abundance = n_abundance
        self.abundance = abundance
        self.clinical = clinical

    @property
    def supervised(self) -> bool:  # type: ignore[override]
        return any(step.supervised for step in (*self.abundance, *self.clinical))

    def fit(self, X: Matrix, y: Any = None, **given: Array | None) -> Self:
        X = self._training_matrix(X)
        rows = self._row_data(X, **given)
        taxa = Take(np.arange(self.n_abundance), densify=False)
        rest = Take(np.arange(self.n_abundance, X.shape[1]))
        self.abundance_ = fit_steps(self.abundance, taxa.apply(X), y, rows)[0]
        self.clinical_ = fit_steps(self.clinical, rest.apply(X), y, rows)[0]
        self.form_ = Beside(
            (
                chain(taxa, *(step.export() for step in self.abundance_)),
                chain(rest, *(step.export() for step in self.clinical_)),
            )
        )
        return self
