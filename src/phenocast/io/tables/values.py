"""Text cells as labels and numbers."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError

_PLACEHOLDER = (
    r"(?i)^(na|n/a|n\.a\.?|nan|nat|<na>|null|\?+|\\N|unknown|unspecified|#n/a|#[a-z/0]+[!?]"
    r"|not[ _](collected|provided|applicable|available|recorded|reported)|restricted access|missing(:.*)?)$"
)
# "None" and "-" are real levels of a category, but no number.
_NO_NUMBER = re.compile(r"none|unk|declined|nd|n\.d\.|[-–—.]+|[+-]?inf(inity)?", re.I)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.I)
_NUMERIC = re.compile(r"[<>≤≥]?=? ?[+\-−]?[.,]?\d[\d.,\xa0\u202f]*(e[+-]?\d+)?", re.I)
_LIMIT = re.compile(r"^[<>≤≥]=?\s*")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(\D|$))")
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d*)?") for mark in ".,"}
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def is_placeholder(cell: str) -> bool:
    return re.match(_PLACEHOLDER, cell) is not None


def is_blank(cell: str) -> bool:
    """Whether a cell that should hold a number or a date says that there is none."""
    return not cell or is_placeholder(cell) or _NO_NUMBER.fullmatch(cell) is not None


def looks_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells without surrounding space, with accents composed, and missing where empty."""
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:
        cells = pc.utf8_trim(pc.utf8_trim_whitespace(cells), "\ufeff\u200b")
        encoded = cells.combine_chunks().dictionary_encode()
        composed = [unicodedata.normalize("NFC", cell) for cell in encoded.dictionary.to_pylist()]
        cells = pa.chunked_array([pa.array(composed, cells.type).take(encoded.indices)])
    else:
        cells = pc.ascii_trim_whitespace(cells)
    empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells


def as_text(values: pd.Series) -> pd.Series:
    """Any column as trimmed text. Whole numbers get no decimal point, and dates no midnight."""
    text = values.astype("str")
    if values.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    cells = trimmed(arrow_text(text))
    return pd.Series(cells, index=values.index, name=values.name, dtype="str")


def without_placeholders(text: pd.Series) -> pd.Series:
    """Text with "NA", "?", "not collected" and the like made missing."""
    distinct = arrow_text(text).unique()
    placeholders = distinct.filter(pc.match_substring_regex(distinct, _PLACEHOLDER)).to_pylist()
    return text.mask(text.isin(placeholders)) if placeholders else text


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of these cells show. 1,234 and 1.234 show neither."""
    votes = 0
    for cell in cells:
        last = max(cell.rfind("."), cell.rfind(","))
        if last >= 0 and looks_numeric(cell) and not _EITHER_MARK.fullmatch(cell):
            mark = cell[last]
            if cell.count(mark) == 1:
                votes += 1 if mark == "," else -1
            elif _GROUPED[mark].fullmatch(cell):
                votes += 1 if mark == "." else -1
    return None if votes == 0 else "," if votes > 0 else "."


def to_numbers(values: pd.Series, decimal: str | None = ".", where: str = "A column") -> tuple[Array, Array]:
    """Float64 values, and a mask of the cells that are neither a number nor missing.

    `decimal` is the file's decimal mark, for cells such as 1,234 that do not show their own.
    A value beyond a test's range, such as <0.5, counts as that limit. Durations count days.
    """
    none_unread = np.zeros(len(values), dtype=bool)
    if values.dtype.kind in "iufb":
        return _finite(values.to_numpy(dtype=np.float64, na_value=np.nan)), none_unread
    if values.dtype.kind == "m":
        return (values / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan), none_unread
    if values.dtype.kind == "M":
        return np.full(len(values), np.nan), values.notna().to_numpy()
    if (plain := plain_numbers(arrow_text(values), decimal)) is not None:
        return plain, none_unread
    codes, distinct = pd.factorize(values)
    cells = ["none" if is_blank(cell) else _bare_number(cell) for cell in map(str.strip, distinct.tolist())]
    mark = decimal_mark(cells) or decimal
    if mark is None and (unclear := _unclear(cells)):
        raise InputError(
            f"{where} holds {unclear!r}, whose separator may mark decimals or thousands. "
            "Save the numbers with no thousands separator, or as comma-separated text with decimal points."
        )
    numbers = np.array([*(_number(cell, mark or ".") for cell in cells), np.nan])
    unread = np.isnan(numbers) & np.array([*(not _NO_NUMBER.fullmatch(cell) for cell in cells), False])
    return _finite(numbers)[codes], unread[codes]


def plain_numbers(cells: pa.Array | pa.ChunkedArray, decimal: str | None) -> Array | None:
    """The values of cells that are all ordinary numbers whatever the decimal mark, or else None."""
    if decimal == "," and not pc.any(pc.match_substring(cells, ".")).as_py():
        cells, decimal = pc.replace_substring(cells, ",", "."), "."
    try:
        pc.cast(cells[:100], pa.float64())  # a failing cast still reads to the end
        numbers = _finite(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None
    if decimal == "." or not pc.any(pointed := pc.match_substring(cells, ".")).as_py():
        return numbers
    return numbers if decimal_mark(cells.filter(pointed)[:100].to_pylist()) == "." else None


def _unclear(cells: list[str]) -> str | None:
    """A cell such as 1,234; or 1.234 where that never has other decimals and stands beside ones like 987."""
    marked = [cell for cell in cells if _EITHER_MARK.fullmatch(cell)]
    beside_hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)
    has_bare_thousands = any(len(cell) > 3 and cell.isdigit() for cell in cells)
    return next(
        (cell for cell in marked if "," in cell or (beside_hundreds and not has_bare_thousands)), None
    )


def arrow_text(text: pd.Series) -> pa.ChunkedArray:
    if isinstance(text.dtype, pd.CategoricalDtype):
        text = text.astype("str")
    cells = pa.array(text, pa.large_string(), from_pandas=True)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _finite(numbers: Array) -> Array:
    infinite = np.isinf(numbers)
    return np.where(infinite, np.nan, numbers) if infinite.any() else numbers


def _bare_number(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    cell = _SPACED_THOUSANDS.sub("", _LIMIT.sub("", cell)).removesuffix("%").strip()
    negative = _NEGATIVE.fullmatch(cell)
    return f"-{negative[1] or negative[2]}" if negative else cell


def _number(cell: str, decimal: str) -> float:
    thousands = "." if decimal == "," else ","
    if _GROUPED[thousands].fullmatch(cell):
        cell = cell.replace(thousands, "")
    cell = cell.replace(",", ".")
    return float(cell) if _NUMBER.fullmatch(cell) else np.nan
