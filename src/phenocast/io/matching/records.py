"""A model's summaries of patient records: how often each was filled in training, and in a new table."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast.data.blocks import Block
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.io.matching.doubts import ENOUGH_SAMPLES, Doubts

_SHOWN = 20


@dataclass(frozen=True, eq=False)
class RecordsProfile:
    filled: Array  # for each summary, the share of rows in which it is not zero

    @classmethod
    def of(cls, ours: Block, values: Matrix) -> Self:
        return cls(sparse.csr_array(values).count_nonzero(axis=0) / values.shape[0])

    def matched(self, ours: Block, theirs: Block, doubts: Doubts) -> tuple[Matrix, Array]:
        """The table was read by the model's names. Few records are no misfit, as many patients have few."""
        n_rows = theirs.values.shape[0]
        expected = self.filled * (self.filled * n_rows >= ENOUGH_SAMPLES)
        lost = expected[self.of(ours, theirs.values).filled == 0].sum() / max(self.filled.sum(), 1e-9)
        if lost > 0.2:
            message = (
                f"The codes, drugs and labs that made up {lost:.0%} of the training records never occur in "
                "this table, so its patients look healthier than they are. Check how they are coded here."
            )
            doubts.findings.append(Finding("missing-features", message))
        return theirs.values, np.full(n_rows, 1 - lost)

    def drift(self, ours: Block, values: Matrix) -> list[Exhibit]:
        axis = "Change in the share of rows"
        table = pd.DataFrame({"Predictor": ours.features, axis: self.of(ours, values).filled - self.filled})
        table = table[table["Predictor"].str.endswith("_count")]
        largest = table.sort_values(axis, key=np.abs, ascending=False).head(_SHOWN)
        caption = "The share of rows with any record of each, in this cohort less that in training."
        title = "Largest changes in what is recorded"
        return [Exhibit("drift_records", title, caption, largest, "bar", axis, "Predictor", reference=0.0)]
