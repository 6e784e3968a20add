"""A sheet's column as typed predictors, for training or as a model asks, with a note on every change."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.cohort import Notation
from phenocast.data.schema import Column
from phenocast.io.clinical.codes import Bounds, code_bounds, coded, named_codes, without_codes
from phenocast.io.clinical.measurements import Measurement, read_measurement
from phenocast.io.clinical.units import parse_unit, split_name
from phenocast.io.sheet import Sheet
from phenocast.io.tables import as_text, to_dates, without_placeholders
from phenocast.io.tables.synonyms import one_spelling
from phenocast.io.tables.values import arrow_text, is_blank

FEW_LEVELS = 10
_MOST_DECLARED_LEVELS = 20  # older versions of R made a factor of any column with one word in it
_PRESSURE = r"(?i)^(?P<systolic>\d{2,3}) ?[/\\] ?(?P<diastolic>\d{2,3}) ?(?:mm ?hg)?$"
_DIGIT = re.compile(r"\d")
_SIDES = ("systolic", "diastolic")


@dataclass
class ColumnReader:
    """Types a sheet's columns one by one, and keeps account of how each was written."""

    sheet: Sheet
    missing: Collection[str] = ()  # the codes of --missing, which the sheet is already without
    notations: dict[str, Notation] = field(default_factory=dict)
    _labelling: set[str] = field(default_factory=set)
    _changes: dict[str, Counter[str]] = field(default_factory=dict)

    def typed(self, name: str, categorical: bool = False) -> dict[str, pd.Series]:
        """A column as numbers, dates or a category. Blood pressures give two columns."""
        cells = self.sheet.cells[name]
        self.notations[name] = Notation(missing=named_codes(self.missing, name))
        is_declared = (
            isinstance(cells.dtype, pd.CategoricalDtype) and cells.nunique() <= _MOST_DECLARED_LEVELS
        )
        if categorical or is_declared or words.ends_in_id(name) or _are_words(cells):
            return {name: self._category(name, cells)}
        if (dates := to_dates(cells, self._where(name))) is not None:
            return {name: self._dates(name, cells, dates)}
        column = read_measurement(cells, self.sheet.decimal, self._where(name))
        if _are_measurements(cells, column):
            declared = self._declared_unit(name)
            try:
                unit = column.own_unit(declared)
                return {name: self._learned(name, name, column, column.convert(unit, declared), unit)}
            except InputError:
                if cells.nunique() > FEW_LEVELS:  # a few doses in different units are levels
                    raise
        elif _are_pressures(cells):
            sides = {f"{name} {side}": self._side(name, cells, side) for side in _SIDES}
            return {own: self._learned(own, name, side, side.values, "mmHg") for own, side in sides.items()}
        return {name: self._category(name, cells)}

    def for_model(self, column: Column) -> pd.Series:
        """The column that a model reads, with its type, its unit and its spelling of each level."""
        name = str(source_of(self.sheet, column.name))
        cells, count = without_codes(self.sheet.cells[name], column.missing)
        self._note(name, {"with a code that training took as missing": count})
        if column.type == "category":
            return self._category(name, cells, column.levels)
        where = self._where(name)
        if column.type == "date":
            dates = to_dates(cells, where, expected=True)
            if dates is None and (text := without_placeholders(as_text(cells)).dropna()).size:
                raise _wrong_type(where, text, "dates such as 2024-01-31")
            return (
                pd.Series(pd.NaT, cells.index, "datetime64[us]")
                if dates is None
                else self._dates(name, cells, dates)
            )
        unit = column.unit or split_name(column.name)[1]
        if (side := _side_of(column.name)) and name_key(name) == name_key(column.name.removesuffix(side)):
            read = self._side(name, cells, side)
        else:
            read = read_measurement(cells, self.sheet.decimal, where, unit)
        values = read.for_model(unit, self._declared_unit(name))
        if read.unread.sum() > np.isfinite(values).sum():
            raise _wrong_type(where, cells[read.unread], "numbers")
        return self._numbers(name, read, values, column.code_bounds)

    def count_spellings(self, name: str) -> None:
        """Account for a column of labels that is no predictor, such as the outcome."""
        cells = self.sheet.cells[name]
        if cells.dtype.kind == "O" and cells.nunique() <= 2 * _MOST_DECLARED_LEVELS:
            self._category(name, cells)
            self._labelling.add(name)

    def changes(self, used: Collection[str | None]) -> list[str]:
        """A sentence for each column whose cells were changed, leaving aside those that are not used."""
        notes = []
        for name in self.sheet.names:
            changes = Counter({"named by --missing, taken as missing": self.sheet.blanked.get(name, 0)})
            changes += (
                self._changes.get(name, Counter()) if name in used or name in self._labelling else Counter()
            )
            if changes:
                parts = (f"{counted(count, 'cell')} {change}" for change, count in changes.items())
                notes.append(f"Column {name!r} has {'; '.join(parts)}.")
        return notes

    def _where(self, name: str) -> str:
        return f"Column {name!r} of {self.sheet.name}"

    def _declared_unit(self, name: str) -> str:
        below = self.sheet.units.get(name, "").strip("()[] ")
        return split_name(name)[1] or (below if parse_unit(below) else "")

    def _note(self, name: str, changes: dict[str, int]) -> None:
        """A change that is noted twice, as for the two sides of a pressure, counts once."""
        self._changes[name] = self._changes.get(name, Counter()) | Counter(changes)

    def _category(self, name: str, cells: pd.Series, levels: tuple[str, ...] = ()) -> pd.Series:
        text = without_placeholders(as_text(cells))
        labels = one_spelling(text, levels)
        if labels is not text:
            self._note(
                name,
                {
                    "with another spelling of a level, merged with it": int(
                        (labels != text)[text.notna()].sum()
                    )
                },
            )
        return labels.astype("category")

    def _dates(self, name: str, cells: pd.Series, dates: pd.Series) -> pd.Series:
        lost = without_placeholders(as_text(cells[dates.isna()])).count()
        self._note(name, {"with no date, taken as missing": int(lost)})
        return dates

    def _side(self, name: str, cells: pd.Series, side: str) -> Measurement:
        text = without_placeholders(as_text(cells))
        values = text.str.extract(_PRESSURE)[side].astype(float).to_numpy()
        column = Measurement(
            name, self._where(name), values, np.isnan(values) & text.str.contains(r"\w").to_numpy()
        )
        column.changes["split into systolic and diastolic pressure"] = int(np.isfinite(values).sum())
        return column

    def _learned(self, own: str, name: str, column: Measurement, values: Array, unit: str) -> pd.Series:
        bounds = code_bounds(values)
        self.notations[own] = Notation(unit, named_codes(self.missing, name), bounds)
        return self._numbers(name, column, values, bounds)

    def _numbers(self, name: str, column: Measurement, values: Array, bounds: Bounds) -> pd.Series:
        changes = column.changes
        if (is_code := coded(values, bounds) | coded(np.where(column.bare, column.values, 0), bounds)).any():
            for code, count in zip(*np.unique(column.values[is_code], return_counts=True), strict=True):
                changes[f"with the code {code:.12g}, taken as missing"] = int(count)
            values = np.where(is_code, np.nan, values)
        changes["with no number, taken as missing"] = int(column.unread.sum())
        self._note(name, changes)
        return pd.Series(values, dtype=np.float64)


def source_of(sheet: Sheet, name: str) -> str | None:
    """The sheet's column for a predictor: the same, the same in another unit, or both pressures."""
    if (found := sheet.lookup(name)) is not None:
        return found
    if (side := _side_of(name)) and (found := sheet.lookup(name.removesuffix(f" {side}"))):
        return found
    stem = name_key(split_name(name)[0])
    alike = [own for own in sheet.names if (parts := split_name(own))[1] and name_key(parts[0]) == stem]
    return alike[0] if len(alike) == 1 else None


def _side_of(name: str) -> str | None:
    return next((side for side in _SIDES if name.endswith(f" {side}")), None)


def _are_words(cells: pd.Series) -> bool:
    """A quick way past the tests for dates and numbers."""
    if cells.dtype != "str" or any(
        map(_DIGIT.search, filter(None, (text := arrow_text(cells))[:3].to_pylist()))
    ):
        return False
    distinct = text.unique().drop_null().to_pylist()
    return not any(map(_DIGIT.search, distinct)) and not all(map(is_blank, distinct))


def _are_pressures(cells: pd.Series) -> bool:
    """Whether a column holds pairs such as 117/74, and not 6/12, 20/40 or 03/21."""
    if cells.dtype.kind != "O":
        return False
    text = without_placeholders(as_text(pd.Series(cells.unique()[:200]))).dropna()
    if not text.str.contains(r"[/\\]").any():
        return False
    systolic, diastolic = text.str.extract(_PRESSURE).astype(float).to_numpy().T
    return bool(np.mean((systolic > diastolic + 5) & (diastolic >= 20) & (systolic >= 50)) >= 0.7)


def _are_measurements(cells: pd.Series, column: Measurement) -> bool:
    """Whether a column is numbers with a few remarks, and not codes or levels such as 1, 2, 3+ or >300."""
    unread = column.unread
    if not unread.any():
        return column.is_plain or not _are_bands(cells.dropna().unique()[: FEW_LEVELS + 1].tolist())
    read = column.values[np.isfinite(column.values)]
    if len(read) <= unread.sum() or (column.units and cells.nunique() <= FEW_LEVELS < len(read)):
        return False
    codes = cells[unread].drop_duplicates().str.fullmatch(r"[A-Za-z]{1,2}\d[\d.]*|\d+[A-Za-z]").sum()
    return codes < 2 and (
        len(np.unique(read)) > FEW_LEVELS or (read % 1 != 0).any() or len(read) <= FEW_LEVELS
    )


def _are_bands(levels: list[str]) -> bool:
    """Levels such as "None", ">200" and ">300", among which there is no plain number."""
    return len(levels) <= FEW_LEVELS and not any(re.match(r"[$€£]?[+-]?[.,]?\d", level) for level in levels)


def _wrong_type(where: str, cells: pd.Series, wanted: str) -> InputError:
    return InputError(
        f"{where} holds {listed(cells.unique(), 3)}, but the model was trained on {wanted} there."
    )
