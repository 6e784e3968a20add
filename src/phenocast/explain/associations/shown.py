"""The few features that the figures show, with each sample's level."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.schema import Schema
from phenocast.explain.associations.question import Question
from phenocast.explain.features import feature_labels
from phenocast.stats.association.levels import Levels, where_present, with_absences


@dataclass(frozen=True)
class Shown:
    question: Question
    tests: pd.DataFrame  # their rows of the association table, each with a `label`
    present: pd.DataFrame  # samples x labels: log10 where present, or the value of a transformed feature
    filled: pd.DataFrame  # the same, with an absent feature at half of its least value

    @classmethod
    def of(cls, question: Question, table: pd.DataFrame, most: int) -> Self:
        """The first features of a table, with all their contrasts."""
        keys = table[["block", "position"]].drop_duplicates().head(most)
        keys["label"] = labels_of(question, keys)
        present: dict[str, Array] = {}
        filled: dict[str, Array] = {}
        for block in question.blocks:
            if (own := keys[keys["block"] == block.name]).empty:
                continue
            levels = Levels.of(block)
            logs = whole = values = levels.values(own["position"].to_numpy())
            if levels.is_logged:
                logs = where_present(values)
                logs, whole = logs * np.log10(2), with_absences(logs, values) * np.log10(2)
            present.update(zip(own["label"], logs, strict=True))
            filled.update(zip(own["label"], whole, strict=True))
        order = keys["label"].tolist()
        return cls(question, keys.merge(table), pd.DataFrame(present)[order], pd.DataFrame(filled)[order])

    @property
    def scale(self) -> str:
        """What the levels are."""
        names = {
            "value"
            if not Levels.is_raw(block)
            else "log10 share"
            if block.kind == "composition"
            else "log10 level"
            for block in self.question.blocks
            if block.name in set(self.tests["block"])
        }
        return names.pop() if len(names) == 1 else "level"

    @property
    def effect_name(self) -> str:
        kind = self.question.cohort.observed.spec.kind
        change = (
            "log2 fold change"
            if self.scale.startswith("log")
            else "difference"
            if self.scale == "value"
            else "effect"
        )
        return {"time": "log hazard ratio per SD", "continuous": f"{change} per SD"}.get(kind, change)


def labels_of(question: Question, tests: pd.DataFrame) -> list[str]:
    """Short names for rows of the association table."""
    schema = Schema(question.blocks)
    starts = {block.name: schema.span(block.name).start for block in question.blocks}
    codes, columns = pd.factorize(tests["block"].map(starts) + tests["position"])
    return np.array(feature_labels(schema, columns.to_numpy()), dtype=object)[codes].tolist()
