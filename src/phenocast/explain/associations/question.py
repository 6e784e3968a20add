"""What is compared with what, in which samples, and adjusted for what."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.blocks import CLINICAL, Block
from phenocast.data.cohort import Cohort
from phenocast.data.columns import class_names, levels, nameable
from phenocast.io.classes import is_healthy
from phenocast.stats.association import Design, Effects, effects, maaslin2_effects, pooled_effects
from phenocast.stats.censoring import FollowUp

DEPTH = "read depth"
_FEWEST_IN_STUDY, _FEWEST_ON_A_SIDE = 10, 3  # subjects
_MOST_LEVELS = 100


@dataclass(frozen=True)
class Contrast:
    """Some rows' outcome. Of more than two classes, each is set against the reference class."""

    name: str
    rows: Array
    y: Array
    sides: tuple[int, int] = (0, 1)  # in `Question.sides`


@dataclass(frozen=True)
class Question:
    cohort: Cohort
    covariates: Sequence[str] = ()  # columns of `cohort.clinical`; its other columns are features
    as_maaslin2: bool = False

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        columns = self.cohort.clinical.drop(columns=list(self._covariates))
        return (*self.cohort.blocks, *filter(None, [_as_block(columns, self.cohort.groups)]))

    @cached_property
    def sides(self) -> tuple[Array, list[str], Array]:
        """For summaries: each row's group or -1, their names, and weights that count a subject once."""
        cohort = self.cohort
        rows, classes = cohort.observed.contrast()
        codes = np.full(len(cohort), -1)
        codes[rows] = classes.y
        cells = np.unique(cohort.groups * (codes.max() + 2) + codes + 1, return_inverse=True)[1]
        weights = 1 / np.bincount(cells)[cells]
        if cohort.observed.spec.kind == "time":
            weights *= FollowUp(cohort.y).weights(cohort.y, cohort.observed.spec.horizons[0])
        names = class_names(cohort) or [name.removeprefix("the ") for name in classes.spec.classes]
        return codes, names, weights

    @cached_property
    def contrasts(self) -> list[Contrast]:
        cohort, rows = self.cohort, self._complete
        y, names = cohort.y[rows], cohort.classes
        if cohort.observed.spec.kind == "continuous":
            return [Contrast("", rows, (y - y.mean()) / (y.std(ddof=1) or 1))]
        if len(names) < 3:
            return [Contrast("", rows, y)]
        healthy = [code for code, name in enumerate(names) if is_healthy(name)]
        base = healthy[0] if healthy else int(np.bincount(y).argmax())
        chosen = ((code, np.isin(y, (base, code))) for code in range(len(names)) if code != base)
        return [
            Contrast(f"{names[code]} vs {names[base]}", rows[pair], 1 * (y[pair] == code), (base, code))
            for code, pair in chosen
        ]

    @cached_property
    def adjusters(self) -> list[str]:
        """The covariates, the batch and the depth, by name."""
        if self.as_maaslin2:
            return list(self._covariates)
        has_counts = any(b.kind == "composition" and b.units == "counts" for b in self.cohort.blocks)
        return list(dict.fromkeys([*self._terms, *[DEPTH] * has_counts]))

    @cached_property
    def batches(self) -> dict[str, Array]:
        """The rows of each batch that is large and varied enough to be analysed alone."""
        cohort = self.cohort
        if cohort.batches is None:
            return {}
        codes, _, _ = self.sides

        def is_enough(rows: Array) -> bool:
            on_sides = pd.Series(cohort.groups[rows]).groupby(codes[rows]).nunique().drop(-1, errors="ignore")
            is_varied = (on_sides >= _FEWEST_ON_A_SIDE).sum() > 1
            return bool(is_varied) and len(np.unique(cohort.groups[rows])) >= _FEWEST_IN_STUDY

        parts = pd.Series(self._complete).groupby(cohort.batches[self._complete])
        return {str(name): rows.to_numpy() for name, rows in parts if is_enough(rows.to_numpy())}

    @cached_property
    def is_pooled(self) -> bool:
        """Studies are pooled by random effects. Other batches, and many small studies, are covariates."""
        are_studies = words.means(words.STUDY, self.cohort.roles.batch or "") and not self.as_maaslin2
        covered = sum(map(len, self.batches.values())) / len(self._complete)
        return are_studies and len(self.batches) > 1 and covered > 0.5

    @property
    def notes(self) -> list[str]:
        notes, batches = [], self.cohort.batches
        if lost := len(self.cohort) - len(self._complete):
            notes.append(f"The tests leave out {counted(lost, 'sample')} with a missing covariate.")
        if unrecorded := [name for name in self._covariates if self._is_unrecorded(name).any()]:
            notes.append(f"Studies that did not record {listed(unrecorded)} are not adjusted for that.")
        if self.is_pooled and batches is not None and (small := len(set(batches)) - len(self.batches)):
            notes.append(
                f"Studies with too few subjects, or with one outcome only, are left out ({small:,})."
            )
        return notes

    @property
    def confounders(self) -> list[str]:
        """The adjusters that each fix the outcome."""
        contrast = self.contrasts[0]
        y = self._design(contrast, ()).exposure

        def left_over(terms: Array) -> float:
            terms = np.column_stack([np.ones(len(y)), terms[contrast.rows]])
            return float(np.var(y - terms @ np.linalg.lstsq(terms, y)[0]) / np.var(y))

        return [name for name, terms in self._terms.items() if left_over(terms) < 1e-6]

    def test(self, block: Block, contrast: Contrast, features: Array, adjusters: Collection[str]) -> Effects:
        if self.as_maaslin2:
            return maaslin2_effects(block, self._design(contrast, adjusters), contrast.rows, features)
        if self.is_pooled and self.cohort.roles.batch in adjusters:
            return pooled_effects(list(self.by_batch(block, contrast, features, adjusters).values()))
        design = self._design(contrast, adjusters)
        return effects(_rows_of(block, contrast.rows), design, features, DEPTH in adjusters)

    def by_batch(
        self, block: Block, contrast: Contrast, features: Array, adjusters: Collection[str]
    ) -> dict[str, Effects]:
        design = self._design(contrast, [name for name in adjusters if name != self.cohort.roles.batch])
        places = {name: np.flatnonzero(np.isin(contrast.rows, rows)) for name, rows in self.batches.items()}
        return {
            name: effects(block.take(contrast.rows[at]), design.take(at), features, DEPTH in adjusters)
            for name, at in places.items()
        }

    def _design(self, contrast: Contrast, adjusters: Collection[str]) -> Design:
        terms = [self._terms[name][contrast.rows] for name in adjusters if name != DEPTH]
        return Design(contrast.y, self.cohort.groups[contrast.rows], np.hstack(terms) if terms else None)

    @cached_property
    def _covariates(self) -> dict[str, pd.Series]:
        wanted = set(map(name_key, self.covariates))
        return {
            str(name): values for name, values in self.cohort.clinical.items() if name_key(name) in wanted
        }

    @cached_property
    def _terms(self) -> dict[str, Array]:
        columns, batch = dict(self._covariates), self.cohort.roles.batch
        if batch and self.cohort.batches is not None and len(set(self.cohort.batches)) > 1:
            columns.setdefault(batch, pd.Series(self.cohort.batches, dtype="category", name=batch))
        return {name: _terms_of(values) for name, values in columns.items()}

    def _is_unrecorded(self, name: str) -> Array:
        """The rows of the studies that lack a covariate altogether."""
        if self.cohort.batches is None or not words.means(words.STUDY, self.cohort.roles.batch or ""):
            return np.zeros(len(self.cohort), dtype=bool)
        return self._covariates[name].isna().groupby(self.cohort.batches).transform("all").to_numpy()

    @cached_property
    def _complete(self) -> Array:
        gaps = {n: v.isna().to_numpy() & ~self._is_unrecorded(n) for n, v in self._covariates.items()}
        rows = np.flatnonzero(~np.any([np.zeros(len(self.cohort), dtype=bool), *gaps.values()], axis=0))
        if len(rows) < len(self.cohort) / 2:
            raise InputError(
                f"Only {len(rows):,} of {len(self.cohort):,} samples have every covariate. Leave "
                f"{max(gaps, key=lambda name: gaps[name].sum())!r} out of --covariates, or choose the "
                "samples that have it with --where."
            )
        return rows


def _rows_of(block: Block, rows: Array) -> Block:
    return block if len(rows) == block.values.shape[0] else block.take(rows)


def _terms_of(values: pd.Series) -> Array:
    """A column as rows x terms. Gaps get a constant."""
    if values.dtype.kind in "fM":
        spread = values - values.mean()
        return np.nan_to_num((spread / spread.abs().max()).to_numpy(dtype=float))[:, None]
    if values.nunique() > _MOST_LEVELS:
        raise InputError(
            f"Column {values.name!r} has {values.nunique():,} different values, too many to adjust for. "
            "Group them, or leave it out of --covariates (for a batch, pass --batch none)."
        )
    return pd.get_dummies(values, drop_first=True).to_numpy(dtype=float)


def _as_block(columns: pd.DataFrame, groups: Array) -> Block | None:
    """Clinical numbers in standard deviations, and each common level of a category as 0 or 1."""
    features: dict[str, pd.Series | Array] = {}
    for name, values in columns.items():
        if values.dtype.kind == "f":
            features[str(name)] = (values - values.mean()) / (values.std() or 1)
        elif values.dtype.kind != "M":
            found = levels(values)
            common = [code for code in nameable(found, groups) if values[found.codes == code].notna().all()]
            for code in common[values.nunique() == len(common) == 2 :]:
                features[f"{name}={found.names[code]}"] = np.where(values.isna(), np.nan, found.codes == code)
    if not features:
        return None
    values = sparse.csr_array(pd.DataFrame(features).to_numpy(dtype=float))
    return Block(
        values,
        tuple(features),
        ("",) * len(features),
        transform="standard scores",
        name=CLINICAL,
        kind="measurements",
    )
