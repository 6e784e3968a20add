"""Dates of birth, which identify people, and the ages that stand in for them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError
from phenocast.data import vocabulary as words
from phenocast.io.sheet import Sheet
from phenocast.io.tables import to_dates

# A model knows such a column by this name alone, and so can work it out again for new patients.
_AGE_NAME = re.compile(r"age \((?P<on>.+) − (?P<born>.+)\)")
_YEAR = pd.Timedelta(days=365.25)
_LATEST_TYPICAL_BIRTH = pd.Timestamp("2000-01-01")


def dates_in(sheet: Sheet, name: str) -> pd.Series | None:
    """A column's dates, also where they are written as 19650918 or as a spreadsheet's day numbers."""
    cells = sheet.cells[name]
    if (dates := to_dates(cells, f"Column {name!r} of {sheet.name}")) is not None:
        return dates
    first = pd.to_numeric(cells.dropna()[:50], errors="coerce")
    if first.between(19_000_101, 21_001_231).mean() > 0.9:
        dates = pd.to_datetime(sheet.text(name), format="%Y%m%d", errors="coerce")
        return dates if dates.count() > 0.9 * cells.count() else None
    if words.means(words.BIRTH_DATE, name) and first.between(1, 60_000).all() and first.median() > 10_000:
        return pd.to_datetime(pd.to_numeric(cells, errors="coerce"), unit="D", origin="1899-12-30")
    return None


def ages(
    sheet: Sheet, suspects: Sequence[str], others: Sequence[str | None], preferred: str | None
) -> dict[str, pd.Series | None]:
    """For each of the `suspects` that holds dates of birth, the ages, if `others` has a date to count to.

    That is the preferred date, or else the earliest that nearly everyone has. A later one, such as that of
    discharge or death, could carry the outcome into the age.
    """
    dates = {}
    for name in dict.fromkeys(filter(None, [*suspects, *others])):
        with suppress(InputError):  # unclear dates of birth are left out all the same
            if (found := dates_in(sheet, name)) is not None and found.count():
                dates[name] = found
    births = [name for name in dates if _are_births(name, dates)]
    usable = [name for name in dates if name not in births and dates[name].notna().mean() >= 0.9]
    on = preferred if preferred in usable else min(usable, key=lambda name: dates[name].mean(), default=None)
    return {
        born: _years(dates[born], dates[on]).rename(f"age ({on} − {born})") if on else None
        for born in births
        if born in suspects
    }


def _are_births(name: str, dates: Mapping[str, pd.Series]) -> bool:
    """Named so, or spread over many years and long before another date, or long ago."""
    values = dates[name]
    early, usual, late = values.quantile([0.05, 0.5, 0.95])
    leads = [((other - values) / _YEAR).quantile(0.25) for other in dates.values()]
    is_old = np.nanmax(leads) > 10 or (usual < _LATEST_TYPICAL_BIRTH and late - early > 20 * _YEAR)
    return words.means(words.BIRTH_DATE, name) or bool(is_old and late - early > 8 * _YEAR)


def age_again(sheet: Sheet, name: str) -> pd.Series | None:
    """The column that `ages` gave this name, if the name is such and the sheet has both dates."""
    if not (parts := _AGE_NAME.fullmatch(name)):
        return None
    dates = []
    for part in parts.group("born", "on"):
        if (column := sheet.lookup(part)) is None or (found := dates_in(sheet, column)) is None:
            raise InputError(
                f"The model works out each age from the dates in {parts['born']!r} and {parts['on']!r}, and "
                f"{sheet.name} has no dates in {part!r}. Add them, or the ages in a column {name!r}."
            )
        dates.append(found)
    return _years(*dates)


def _years(born: pd.Series, on: pd.Series) -> pd.Series:
    years = (on - born) / _YEAR
    return years.mask(years < -1, years + 100).round(2)  # a year of two digits, read a century late
