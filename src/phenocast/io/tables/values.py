"""Text cells as labels, numbers and dates."""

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
_NO_NUMBER = re.compile(r"none|nd|n\.d\.|[-–—.]+|[+-]?inf(inity)?", re.I)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.I)
_NUMERIC = re.compile(r"[<>≤≥]?=? ?[+\-−]?[.,]?\d[\d.,\xa0\u202f]*(e[+-]?\d+)?", re.I)
_LIMIT = re.compile(r"^[<>≤≥]=?\s*")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(\D|$))")
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d*)?") for mark in ".,"}
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DATE_LIKE = re.compile(r"\d[-/.]\d+[-/.]\d|\d.?[A-Za-z]{3}.*\d\d|[A-Za-z]{3}.? \d+,? \d{4}")
_TIME = r"([ T]+\d{1,2}:\d\d.*)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}"
_YEAR_LAST = rf"\d{{1,2}}([-/]\d{{1,2}}[-/](\d\d|\d{{4}})|\.\d{{1,2}}\.\d{{4}}){_TIME}"
_MONTH_NAMED = rf"(?i)(\d{{1,2}}[- ]?{_MONTH}[- ,]*\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}}){_TIME}"


def is_placeholder(cell: str) -> bool:
    return re.match(_PLACEHOLDER, cell) is not None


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
    cells = trimmed(_arrow(text))
    return pd.Series(cells, index=values.index, name=values.name, dtype="str")


def without_placeholders(text: pd.Series) -> pd.Series:
    """Text with "NA", "?", "not collected" and the like made missing."""
    distinct = _arrow(text).unique()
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
    A value beyond a test's range, such as <0.5, counts as that limit.
    """
    none_unread = np.zeros(len(values), dtype=bool)
    if values.dtype.kind in "iufb":
        return _finite(values.to_numpy(dtype=np.float64, na_value=np.nan)), none_unread
    if values.dtype.kind == "M":
        return np.full(len(values), np.nan), values.notna().to_numpy()
    if (plain := plain_numbers(_arrow(values), decimal)) is not None:
        return plain, none_unread
    codes, distinct = pd.factorize(values)
    cells = ["none" if is_placeholder(cell) else _bare_number(cell) for cell in distinct.tolist()]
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
    try:
        pc.cast(cells[:100], pa.float64())  # a failing cast still reads to the end
        numbers = _finite(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None
    if decimal == "." or not pc.any(pointed := pc.match_substring(cells, ".")).as_py():
        return numbers
    return numbers if decimal_mark(cells.filter(pointed)[:100].to_pylist()) == "." else None


def to_dates(values: pd.Series, where: str = "A column") -> pd.Series | None:
    """The dates of a column that holds dates, or else None. Times with a zone are taken to UTC."""
    if values.dtype.kind == "M":
        return pd.to_datetime(values, utc=True).dt.tz_localize(None)
    if (
        re.search(r"(?i)(^|[\W_])date($|[\W_])", str(values.name))
        and (serial := _serial_dates(values)) is not None
    ):
        return serial
    if values.dtype.kind in "iufb" or not any(
        map(_DATE_LIKE.search, _arrow(values).unique().drop_null()[:20].to_pylist())
    ):
        return None
    codes, found = pd.factorize(without_placeholders(values))
    distinct = pd.Series(found)
    year_first, year_last, named = (
        distinct.str.fullmatch(p) for p in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED)
    )
    if distinct.empty or (year_first | year_last | named).mean() < 0.8:
        return None
    parts = [pd.to_datetime(distinct[year_first], format="ISO8601", errors="coerce", utc=True)]
    if (rest := distinct[year_last | named]).size:
        day_first = _is_day_first(distinct[year_last], where)
        parts.append(pd.to_datetime(rest, format="mixed", dayfirst=day_first, errors="coerce", utc=True))
    dates = pd.concat([part.dt.tz_localize(None).dt.as_unit("us") for part in parts])
    return dates.reindex(codes).set_axis(values.index)


def _serial_dates(values: pd.Series) -> pd.Series | None:
    """The day numbers that spreadsheets show in place of dates between 1982 and 2064."""
    days, unread = to_numbers(values)
    known = days[np.isfinite(days)]
    if unread.any() or not len(known) or known.min() < 30_000 or known.max() > 60_000:
        return None
    return pd.Series(pd.to_datetime(days, unit="D", origin="1899-12-30"), values.index).dt.as_unit("us")


def _unclear(cells: list[str]) -> str | None:
    """A cell such as 1,234; or 1.234 where that never has other decimals and stands beside ones like 987."""
    marked = [cell for cell in cells if _EITHER_MARK.fullmatch(cell)]
    beside_hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)
    has_bare_thousands = any(len(cell) > 3 and cell.isdigit() for cell in cells)
    return next(
        (cell for cell in marked if "," in cell or (beside_hundreds and not has_bare_thousands)), None
    )


def _is_day_first(dates: pd.Series, where: str) -> bool:
    if dates.empty:
        return True
    first, second = dates.str.extract(r"(\d+)\D(\d+)").astype(int).to_numpy().T
    days_first, days_second = (first > 12).any(), (second > 12).any()
    if days_first != days_second:
        return bool(days_first)
    if not days_first and ((first == second).all() or dates.str.match(r"\d+\.").all()):
        return True
    raise InputError(
        f"{where} holds dates such as {dates.iloc[0]!r} that do not show whether the day or the month "
        "comes first. Save them as year-month-day, such as 2024-01-31."
    )


def _arrow(text: pd.Series) -> pa.ChunkedArray:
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
