"""The column that --compare names: a score or test that is in use today."""

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast.data.cohort import Roles
from phenocast.data.outcome import Outcome
from phenocast.io.clinical.columns import ColumnReader

_FEWEST = 5  # samples of each kind that a model needs


def existing_score(reader: ColumnReader, roles: Roles, outcome: Outcome) -> Array:
    """Numbers, or 0 and 1 for a test with two results; NaN where missing. The data say which way it runs."""
    name = str(roles.compare)
    if name in (roles.target, roles.duration):
        raise InputError(f"--compare {name} is the outcome itself. Name an existing score or risk.")
    if outcome.spec.kind == "multiclass":
        raise InputError(
            "One score cannot be compared on more than two classes. Choose the cases with --positive."
        )
    values, *others = reader.typed(name).values()
    if isinstance(values.dtype, pd.CategoricalDtype) and values.nunique() <= 2:
        values = values.cat.codes.where(values.notna()).astype(np.float64)
    if others or values.dtype.kind != "f":
        raise InputError(
            f"--compare needs numbers, or a test with two results, and column {name!r} of "
            f"{reader.sheet.name} holds {listed(reader.sheet.text(name).dropna().unique(), 4)}. "
            "Code its levels as numbers, in order."
        )
    known = values.notna().to_numpy()
    if values.nunique() < 2:
        raise InputError(f"--compare {name} does not vary in {reader.sheet.name}. Name another column.")
    for part, rows in outcome.needed().items():
        if (count := np.count_nonzero(known & rows)) < _FEWEST:
            raise InputError(
                f"--compare {name} is known for only {count} samples of {part}. It needs {_FEWEST}."
            )
    return values.to_numpy()
