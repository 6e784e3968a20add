"""Dates as people and databases write them.

Every spelling is read by `written_days`. Records keep the day that was written, and `to_dates` adds the
time of day, in UTC.
"""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast.io.tables.values import arrow_text, as_text, is_blank, to_numbers

type DateOrder = Literal["day-first", "month-first"]
# Where month-first dates stand beside dotted ones, the dots may still have the day first.
type Order = DateOrder | Literal["month-first, but for dots"] | None

EPOCH = date(1970, 1, 1)
FIRST_DAY, LAST_DAY = (date(1850, 1, 1) - EPOCH).days, (date(2299, 12, 31) - EPOCH).days
NO_DAY, BAD_DAY = FIRST_DAY - 1, FIRST_DAY - 2
# A two-digit year is one of the hundred years that end here. The clock has no say, so that runs repeat.
LAST_YEAR, LAST_BIRTH_YEAR = 2039, 2027

# What spreadsheets and SQL Server show for an empty date.
_PLACEHOLDERS = np.array(["1899-12-30", "1899-12-31", "1900-01-01"], "M8[us]")
_NO_MOMENT = np.datetime64("NaT", "us")
_NEVER = (date(9999, 1, 1) - EPOCH).days  # databases write 9999-12-31 for "has not happened"
_SPREADSHEET_EPOCH = (date(1899, 12, 30) - EPOCH).days
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR_LAST = r"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)[-/.](?P<year>\d\d|\d{4})"
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        _YEAR_LAST,
        rf"(?P<day>\d\d?)(st|nd|rd|th)?[-/. ]*{_MONTH}[-/, ]*(?P<year>\d\d|\d{{4}})",
        rf"{_MONTH} (?P<day>\d\d?)(st|nd|rd|th)?,? (?P<year>\d{{4}})",
    )
]
_DECIMAL = re.compile(r"-?\d{1,4}(\.\d+)?")
_SERIAL = re.compile(r"([1-7]\d{4})([.,]\d+)?", re.ASCII)
_TIME = (
    r"(?i)[T ,:]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r"(?:[ a-z]*(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?.*$"
)
_DATE_LIKE = re.compile(r"\d[-/.]\d+[-/.]\d|\d.{0,3}[A-Za-z]{3}.{0,9}\d\d|[A-Za-z]{3}.? \d+\w*,? \d{4}")
_NAMED_DATE = re.compile(
    r"(?i:(^|[\W_])(date|dt|fecha|admitted|discharged|diagnosed|enrolled|died|collected|sampled|seen)($|[\W_])"
    r"|^(admission|discharge|visit|onset|day)$|(?<!up)(?<!candi)(?<!vali)date$|datum|^date(?=of)|_(on|at)$)"
    r"|^[dD]ate[A-Z]"
)
_NAMED_BIRTH = re.compile(r"(?i)birth|(^|[\W_])(d\.?o\.?b|born)($|[\W_])|geburt|naissance|nacimiento")


def to_dates(values: pd.Series, where: str = "A column", expected: bool = False) -> pd.Series | None:
    """The dates of a column that holds dates, or else None. Times with a zone are taken to UTC.

    Plain numbers are dates only if the column is named for one, or if dates are `expected`.
    """
    dates = _dates(values, where, expected or _NAMED_DATE.search(str(values.name)) is not None)
    if dates is None:
        return None
    is_real = dates.between(*np.array([FIRST_DAY, LAST_DAY + 1], "M8[D]")) & ~dates.isin(_PLACEHOLDERS)
    return dates.where(is_real)


def _dates(values: pd.Series, where: str, expected: bool) -> pd.Series | None:
    if values.dtype.kind == "M":
        return pd.to_datetime(values, utc=True).dt.tz_localize(None).dt.as_unit("us")
    if values.dtype.kind != "m" and expected and (numbered := _numbered_dates(values)) is not None:
        return numbered
    if values.dtype.kind in "iufbm":
        return None
    if not any(map(_DATE_LIKE.search, _first_distinct(arrow_text(values)))):
        return None
    codes, found = pd.factorize(as_text(values))
    cells = pa.array(found, pa.string())
    positions, written = without_times(cells)
    last_year = LAST_BIRTH_YEAR if _NAMED_BIRTH.search(str(values.name)) else LAST_YEAR
    either = np.maximum(*(written_days(written, order, last_year) for order in ("day-first", "month-first")))
    if (either >= FIRST_DAY).sum() < max(not expected, 4 * (either == BAD_DAY).sum()):
        return None
    order = order_shown([written], where, "Save them as year-month-day, such as 2024-01-31.")
    days = written_days(written, order, last_year).take(positions)
    times = np.rint(1e6 * np.nan_to_num(seconds_of_day(cells, in_utc=True))).astype("m8[us]")
    moments = np.where(days >= FIRST_DAY, days.astype("M8[D]") + times, _NO_MOMENT)
    return pd.Series(np.append(moments, _NO_MOMENT)[codes], values.index, "datetime64[us]")


def without_times(cells: pa.Array) -> tuple[Array, pa.Array]:
    """Each cell's position among the distinct dates that are left without the times of day."""
    if not pc.any(pc.match_substring(cells, ":")).as_py():
        return np.arange(len(cells)), cells
    dates = pc.replace_substring_regex(cells, r"[T ,:]+\d{1,2}:\d\d.*$", "").dictionary_encode("encode")
    return dates.indices.to_numpy(), dates.dictionary


def order_shown(columns: Iterable[pa.Array], where: str, advice: str) -> Order:
    """Whether the day or the month comes first, or None if no cell turns on it. Dots imply the day."""
    found = [
        parts
        for cells in columns
        for parts in pc.extract_regex(cells, f"^{_YEAR_LAST}$").drop_null().to_pylist()
        if int(parts["day"]) != int(parts["month"])
    ]
    day_first, month_first = _firsts(found)
    dotted = [parts for parts in found if parts["mark"] == "."]
    slashed = [parts for parts in found if parts["mark"] != "."]
    if _firsts(slashed) == (False, True) and dotted and not _firsts(dotted)[1]:
        return "month-first, but for dots"
    if day_first != month_first:
        return "day-first" if day_first else "month-first"
    if unclear := [parts for parts in found if parts["mark"] != "." or month_first]:
        example = "{day}{mark}{month}{mark}{year}".format_map(unclear[0])
        raise InputError(
            f"{where} holds dates such as {example!r} that do not settle whether the day or the month "
            f"comes first. {advice}"
        )
    return None


def _firsts(dates: list[dict[str, str]]) -> tuple[bool, bool]:
    """Whether any date must have its day first, and whether any must have its month first."""
    first, second = (any(12 < int(parts[name]) < 32 for parts in dates) for name in ("day", "month"))
    return first, second


def written_days(cells: pa.Array, order: Order, last_year: int = LAST_YEAR) -> Array:
    """Days from 1970, with NO_DAY for a cell that is left blank and BAD_DAY for any other non-date."""
    try:
        return stored_days(cells.cast(pa.date32()))
    except pa.ArrowInvalid:  # not all are year-month-day
        texts = cells.fill_null("").to_pylist()
        return _checked(np.array([_day(text, order, last_year) for text in texts], np.int32))


def stored_days(column: pa.Array) -> Array:
    """The same for a column of dates or times, each on its day in its own zone."""
    if pa.types.is_timestamp(column.type):
        column = pc.local_timestamp(column)
    return _checked(column.cast(pa.date32(), safe=False).cast(pa.int32()).fill_null(NO_DAY).to_numpy())


def _checked(days: Array) -> Array:
    odd = np.flatnonzero((days < NO_DAY) | (days > LAST_DAY))
    days = days.copy()
    days[odd] = np.where(days[odd] >= _NEVER, NO_DAY, BAD_DAY)
    return days


@lru_cache(1 << 17)
def _day(text: str, order: Order, last_year: int) -> int:
    if serial := _SERIAL.fullmatch(text):
        return _SPREADSHEET_EPOCH + int(serial[1])
    match = next(filter(None, (form.fullmatch(text.lower()) for form in _FORMS)), None)
    if match is None:
        return NO_DAY if is_blank(text) else BAD_DAY
    year, month, day = match.group("year", "month", "day")
    mark = match.groupdict().get("mark")
    if mark and (order == "month-first" or (order == "month-first, but for dots" and mark != ".")):
        month, day = day, month
    full_year = last_year - (last_year - int(year)) % 100 if len(year) == 2 else int(year)
    try:
        return (
            date(full_year, _MONTHS.index(month) + 1 if month in _MONTHS else int(month), int(day)) - EPOCH
        ).days
    except ValueError:
        return BAD_DAY


def seconds_of_day(cells: pa.Array, in_utc: bool = False) -> Array:
    """Each cell's time of day, or NaN if it has none. In UTC it may fall before or after the day written."""
    parts = pc.extract_regex(cells, _TIME)

    def number(name: str) -> Array:
        digits = pc.binary_join_element_wise("0", pc.struct_field(parts, name).fill_null(""), "")
        return digits.cast(pa.float64()).to_numpy()

    def shows(name: str, value: str) -> Array:
        return np.asarray(pc.equal(pc.ascii_lower(pc.struct_field(parts, name)), value).fill_null(False))

    hour, is_late = number("hour"), shows("half", "pm")
    hour = np.where(is_late | shows("half", "am"), hour % 12 + 12 * is_late, hour)
    zone = np.where(shows("sign", "-"), -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
    seconds = 60 * (60 * hour + number("minute") - in_utc * zone) + number("second")
    return np.where(parts.is_valid(), seconds, np.nan)


def _first_distinct(cells: pa.ChunkedArray) -> list[str]:
    """Enough to tell whether a column may hold dates. Two small numbers show that it does not."""
    first = cells[:2].to_pylist()
    if all(cell and _DECIMAL.fullmatch(cell) for cell in first):
        return []
    return list(cells.unique().drop_null()[:20].to_pylist())


def _numbered_dates(values: pd.Series) -> pd.Series | None:
    """Numbers such as 20240131, or the day numbers that spreadsheets show for dates from 1941 to 2064."""
    numbers, unread = to_numbers(values)
    known = numbers[np.isfinite(numbers)]
    if unread.any() or not len(known):
        return None
    if np.mean((known > 18_500_000) & (known < 23_000_000)) > 0.8:
        days = written_days(pa.array(as_text(values), pa.string()), None)
        dates = pd.Series(np.where(days >= FIRST_DAY, days.astype("M8[D]"), _NO_MOMENT), values.index)
        return dates if dates.count() > 0.8 * len(known) else None
    if known.min() < 15_000 or np.median(known) < 30_000 or known.max() > 60_000:
        return None
    return pd.Series(pd.to_datetime(numbers, unit="D", origin="1899-12-30"), values.index).dt.as_unit("us")
