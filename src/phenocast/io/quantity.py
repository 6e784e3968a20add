"""A column of an outcome's numbers, read as a predictor's would be: with units, limits and codes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.io.clinical.columns import ColumnReader
from phenocast.io.sheet import Sheet
from phenocast.io.tables import to_numbers


class Numbers(NamedTuple):
    values: Array  # NaN where a cell holds none
    unit: str
    notes: list[str]


def numbers_of(sheet: Sheet, name: str) -> Numbers | None:
    """None if the column holds words or dates."""
    reader = ColumnReader(replace(sheet, blanked={}))
    if (typed := reader.typed(name).get(name)) is not None and typed.dtype.kind == "f":
        return Numbers(typed.to_numpy(), reader.notations[name].unit, reader.changes([name]))
    values, unread = to_numbers(sheet.text(name), sheet.decimal or ".")  # such as a factor of numbers
    return None if unread.any() or not np.isfinite(values).any() else Numbers(values, "", [])
