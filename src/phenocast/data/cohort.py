"""The one in-memory type for a table of samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.blocks import Block
from phenocast.data.outcome import Outcome

Kind = Literal["abundance", "clinical"]
RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")


@dataclass(frozen=True)
class Roles:
    """Which of the user's columns plays which part. Only a subgroup column can also be a predictor."""

    target: str | None = None
    duration: str | None = None
    id: str | None = None
    subject: str | None = None
    batch: str | None = None
    time: str | None = None
    compare: str | None = None  # an existing score, which is a predictor only if it is named as one
    subgroups: tuple[str, ...] = ()
    folds: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()  # left out of the predictors because they point to a person
    clustered: bool = False  # whether the subjects are clusters of look-alike rows, for want of a column


@dataclass(frozen=True)
class Notation:
    """How a clinical column was written, which a model keeps so as to read new cells the same way."""

    unit: str = ""
    missing: tuple[str, ...] = ()  # the codes that the user named
    code_bounds: tuple[float | None, float | None] = (
        None,
        None,
    )  # codes such as 999 from here on are missing


@dataclass(frozen=True)
class Cohort:
    """Samples with their predictors and, for training, their outcome. All parts share one row order."""

    sample_ids: Array  # text
    subjects: Array  # text; a sample with no subject is its own
    blocks: tuple[Block, ...]  # the numeric tables, such as taxa and metabolites
    clinical: pd.DataFrame  # predictors only, each float64, category or datetime64; may have no columns
    metadata: pd.DataFrame  # every column that is not a predictor, as text with missing values
    outcome: Outcome | None = None
    batches: Array | None = None  # text
    times: Array | None = None  # float64; dates count days from 1970
    existing: Array | None = None  # float64: the score to compare the model with
    horizon: float = 0.0  # how long after its time a row's outcome is known
    roles: Roles = field(default_factory=Roles)
    notes: tuple[str, ...] = ()  # what was understood and left out, in sentences that hold no ids
    flow: tuple[tuple[str, int], ...] = ()  # (stage, rows left) from the file to this cohort
    notations: Mapping[str, Notation] = field(default_factory=dict)  # of the clinical columns
    changes: tuple[str, ...] = ()  # those of the notes that count the cells that were changed
    column_blocks: Mapping[str, str] = field(default_factory=dict)  # where not the clinical one
    merge_log: pd.DataFrame | None = None  # what became of each study's features, if there are several

    def __len__(self) -> int:
        return len(self.sample_ids)

    @property
    def abundance(self) -> Block | None:
        """The first block, which is that of the main table unless this is clinical."""
        return next((block for block in self.blocks if block.kind != "records"), None)

    @property
    def kind(self) -> Kind:
        return "abundance" if self.abundance else "clinical"

    @property
    def observed(self) -> Outcome:
        """The outcome of a cohort that has one."""
        if self.outcome is None:
            raise ValueError("This cohort was read without a target.")
        return self.outcome

    @property
    def y(self) -> Array:
        return self.observed.y

    @property
    def classes(self) -> tuple[str, ...]:
        return self.outcome.spec.classes if self.outcome else ()

    @property
    def groups(self) -> Array:
        """Subjects as integer codes."""
        return pd.factorize(self.subjects, sort=True)[0]

    @property
    def n_features(self) -> int:
        return self.clinical.shape[1] + sum(len(block.features) for block in self.blocks)

    def take(self, rows: Array) -> Self:
        """The cohort of these row positions."""

        def part(values: Array | None) -> Array | None:
            return None if values is None else values[rows]

        rows = np.asarray(rows)
        return replace(
            self,
            sample_ids=self.sample_ids[rows],
            subjects=self.subjects[rows],
            blocks=tuple(block.take(rows) for block in self.blocks),
            clinical=self.clinical.iloc[rows].reset_index(drop=True),
            metadata=self.metadata.iloc[rows].reset_index(drop=True),
            outcome=self.outcome and self.outcome.take(rows),
            batches=part(self.batches),
            times=part(self.times),
            existing=part(self.existing),
        )
