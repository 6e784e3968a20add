"""A model's block of measurements: its training summary, and how a new table is aligned and judged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import respelt_key
from phenocast._util.wording import shortened
from phenocast.data.blocks import Block
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.forms.blocks import SIZING_FEATURES
from phenocast.io.matching.doubts import LEAST_FIT, Doubts

_SHOWN = 20
_FAR = 3  # standard deviations, of a sample's median feature


@dataclass(frozen=True, eq=False)
class MeasurementProfile:
    """For each feature, over the training samples. Intensities are summarised as logarithms."""

    mean: Array
    spread: Array
    missing: Array

    @classmethod
    def of(cls, ours: Block, values: Matrix) -> Self:
        levels = pd.DataFrame(_levels(ours, values))
        return cls(levels.mean().to_numpy(), levels.std().to_numpy(), np.isnan(dense(values)).mean(axis=0))

    def matched(self, ours: Block, theirs: Block, doubts: Doubts) -> tuple[Matrix, Array]:
        """The new block in the model's columns, and the share of them that each sample has."""
        if not ours.transform and (theirs.values.data < 0).any():
            raise InputError(
                f"The model's {ours.name} were intensities, and these hold negative values. Give them as "
                "they were before any transformation."
            )
        places = _places(ours.features, theirs.features)
        absent = [name for name, place in zip(ours.features, places, strict=True) if place < 0]
        if len(absent) > LEAST_FIT * len(places):
            raise InputError(
                f"The table has {len(places) - len(absent):,} of the model's {len(places):,} {ours.name}. It "
                f"lacks {listed(map(shortened, absent), 3)}, and has names such as "
                f"{listed(map(shortened, theirs.features), 3)}. Use the training table's names."
            )
        if absent:
            message = (
                f"The table lacks {len(absent):,} of the model's {len(places):,} {ours.name}, such as "
                f"{listed(map(shortened, absent), 3)}. They were taken as not measured, and given typical "
                "values."
            )
            doubts.findings.append(Finding("missing-features", message))
        values = np.where(places < 0, np.nan, dense(theirs.values[:, np.maximum(places, 0)]))
        is_far = pd.DataFrame(np.abs(self._scores(ours, values))).median(axis=1).to_numpy() > _FAR
        if is_far.mean() > 0.5:
            raise InputError(
                f"These {ours.name} are on another scale than in training, where they were "
                f"{ours.transform or 'intensities'}. Give them in the training table's units."
            )
        explanation = f"have {ours.name} far from those of any training sample. Check their units."
        doubts.add(is_far, f"unlike training {ours.name}", "unlike-training", explanation)
        fit = (~np.isnan(values)).mean(axis=1) / max(1 - self.missing.mean(), 1e-9)
        return sparse.csr_array(values), np.minimum(fit, 1)

    def drift(self, ours: Block, values: Matrix) -> list[Exhibit]:
        axis = "Standardised difference"
        table = pd.DataFrame(
            {"Feature": ours.features, axis: pd.DataFrame(self._scores(ours, values)).mean()}
        )
        largest = table.dropna().sort_values(axis, key=np.abs, ascending=False).head(_SHOWN)
        caption = (
            "The mean in this cohort less that in training, in standard deviations of the training samples."
        )
        title = "Largest changes in level"
        return [Exhibit("drift_levels", title, caption, largest, "bar", axis, "Feature", reference=0.0)]

    def _scores(self, ours: Block, values: Matrix) -> Array:
        departures = _levels(ours, values) - self.mean
        if not ours.transform and np.sum(self.missing < 0.3) >= SIZING_FEATURES:  # as the model does
            departures -= pd.DataFrame(departures).median(axis=1).to_numpy()[:, None]
        return departures / np.where(self.spread > 0, self.spread, np.nan)


def _levels(block: Block, values: Matrix) -> Array:
    cells = dense(values)
    return cells if block.transform else np.log(np.where(cells > 0, cells, np.nan))


def _places(ours: tuple[str, ...], theirs: tuple[str, ...]) -> Array:
    """Each of our features' position among theirs, by its exact name or else as R respells it; or -1."""
    places = pd.Index(theirs).get_indexer(ours)
    free = np.setdiff1d(np.arange(len(theirs)), places)
    spare = pd.Series(free, [respelt_key(theirs[i]) for i in free], dtype=np.intp)
    lacking = pd.Series(np.flatnonzero(places < 0), [respelt_key(n) for n in np.array(ours)[places < 0]])
    spare, lacking = (side[~side.index.duplicated(keep=False)] for side in (spare, lacking))
    places[lacking.to_numpy()] = spare.reindex(lacking.index, fill_value=-1).to_numpy()
    return places
