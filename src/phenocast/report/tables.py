"""The one CSV writer, which keeps a spreadsheet from running text as a formula."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"[+-](\d+\.?\d*([eE][+-]?\d+)?)?")  # a signed number, or a lone sign


def write_csv(frame: pd.DataFrame, path: str | Path, separator: str = ",") -> None:
    """Write UTF-8 without the index. Text that could be a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            codes, distinct = pd.factorize(frame.iloc[:, position])
            safe.isetitem(position, np.array([*map(_as_text, distinct.tolist()), None], dtype=object)[codes])
    header = [_as_text(name) for name in frame.columns]
    safe.to_csv(path, sep=separator, index=False, header=header, lineterminator="\n")


def _as_text(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    value = value.replace("\r", " ")  # it would be written unquoted, and so start a new row
    return f"'{value}" if _FORMULA.match(value) and not _HARMLESS.fullmatch(value) else value
