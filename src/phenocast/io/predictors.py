"""Which columns are predictors, and whether each holds numbers, categories or dates."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import label_key
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.cohort import Roles
from phenocast.data.schema import Column
from phenocast.io.options import Options
from phenocast.io.sheet import Sheet
from phenocast.io.tables import to_dates, to_numbers

_FEW_LEVELS = 10
_MANY_LEVELS = 20


def chosen_predictors(
    sheet: Sheet, candidates: Sequence[str], options: Options, roles: Roles
) -> tuple[pd.DataFrame, list[str]]:
    """Typed predictors and notes on them. Of `candidates`, those that look like ids are left out."""
    named = [sheet.find(name, "--covariates") for name in options.covariates]
    named += [sheet.find(name, "--features") for name in options.features]
    excluded = {sheet.find(name, "--exclude") for name in options.exclude}
    categorical = {sheet.find(name, "--categorical") for name in options.categorical}
    reserved = _reserved(sheet, roles)
    if clash := [name for name in named if name in reserved]:
        raise InputError(
            f"Column {clash[0]!r} is {reserved[clash[0]]}, so it cannot be a predictor. "
            "Take it out of --features and --covariates."
        )
    columns, notes, id_like, empty = {}, list[str](), [], []
    for name in dict.fromkeys([*([] if options.features else candidates), *named]):
        if name in excluded or name in reserved:
            continue
        if name not in named and name not in categorical and _has_id_name(sheet, name):
            id_like.append(name)
            continue
        values = _typed(sheet, sheet.find(name, "a predictor"), name in categorical, notes)
        if values.isna().all():
            empty.append(name)
        elif name not in named and name not in categorical and _has_id_values(values, name == sheet.names[0]):
            id_like.append(name)
        else:
            columns[name] = values
    if id_like:
        notes.append(f"Not predictors, because they look like ids, folds or free text: {listed(id_like)}.")
    if empty:
        notes.append(f"Not predictors, because they are empty: {listed(empty)}.")
    frame = pd.DataFrame(columns, index=sheet.cells.index, copy=False)
    return frame, [_summary(frame), *notes] if columns else notes


def model_predictors(sheet: Sheet, columns: Sequence[Column]) -> tuple[pd.DataFrame, list[str]]:
    """The columns that a model reads, under its names, with its types and its spelling of each level."""
    found = {column.name: sheet.lookup(column.name) for column in columns}
    if absent := [name for name, own in found.items() if own is None]:
        raise InputError(
            f"The model needs columns that {sheet.name} lacks: {listed(absent)}. Add them to the table "
            "or its --metadata; a cell may be left empty where the value is unknown."
        )
    typed, notes = {}, list[str]()
    for column in columns:
        name = str(found[column.name])
        cells, where = sheet.cells[name], f"Column {name!r} of {sheet.name}"
        if column.type == "category":
            levels, labels = {label_key(level): level for level in column.levels}, sheet.labels(name)
            spelled = {label: levels.get(label_key(label), label) for label in labels.dropna().unique()}
            typed[column.name] = labels.map(spelled).astype("category")
        elif column.type == "date":
            dates = to_dates(cells, where)
            if dates is None and sheet.text(name).notna().any():
                raise _wrong_type(where, sheet.text(name).dropna(), "dates such as 2024-01-31")
            typed[column.name] = pd.Series(pd.NaT, cells.index, "datetime64[us]") if dates is None else dates
        else:
            numbers, unread = to_numbers(cells, sheet.decimal, where)
            if unread.sum() > np.isfinite(numbers).sum():
                raise _wrong_type(where, cells[unread], "numbers")
            typed[column.name] = _numbers(name, numbers, unread, notes)
    return pd.DataFrame(typed, index=sheet.cells.index), notes


def horizon_of(sheet: Sheet) -> float:
    """The days after each visit in which a visit table looked for the outcome."""
    name = sheet.lookup("info_horizon_days")
    return 0.0 if name is None else float(np.nan_to_num(to_numbers(sheet.cells[name])[0]).max())


def _reserved(sheet: Sheet, roles: Roles) -> dict[str, str]:
    reserved = dict.fromkeys(roles.folds, "a fold column")
    if sheet.lookup("patient_id") and (date := sheet.lookup("date")):
        described = [date, *(name for name in sheet.names if name.lower().startswith("info_"))]
        reserved |= dict.fromkeys(described, "only a description of the visit")
    for role in ("time", "batch", "subject", "id", "target"):
        if name := getattr(roles, role):
            reserved[name] = f"the {role}"
    return reserved


def _has_id_name(sheet: Sheet, name: str) -> bool:
    if words.means(words.FOLD, name) or name.startswith(("(column ", "Unnamed: ")):
        return True
    if words.means(words.SUBJECT, name) or words.means(words.SAMPLE, name):
        return words.ends_in_id(name) or sheet.cells[name].nunique() > 2
    return words.ends_in_id(name) and sheet.cells[name].nunique() > max(_MANY_LEVELS, len(sheet) / 20)


def _has_id_values(values: pd.Series, is_first: bool) -> bool:
    """Text that hardly repeats, or whole numbers that count the rows."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = len(values.cat.categories)
        return levels > max(_MANY_LEVELS, values.count() / 2) or _FEW_LEVELS <= levels == values.count()
    if values.dtype.kind != "f" or len(values) < _MANY_LEVELS:
        return False
    numbers = values.to_numpy()
    if (numbers[:_MANY_LEVELS] % 1 != 0).any():
        return False
    is_serial = np.ptp(numbers) == len(numbers) - 1 and values.is_unique
    return bool(is_serial or (is_first and (np.diff(numbers) > 0).all()))


def _typed(sheet: Sheet, name: str, categorical: bool, notes: list[str]) -> pd.Series:
    cells, where = sheet.cells[name], f"Column {name!r} of {sheet.name}"
    if categorical or words.ends_in_id(name):
        return sheet.labels(name).astype("category")
    if (dates := to_dates(cells, where)) is not None:
        if lost := int(sheet.text(name).count() - dates.count()):
            notes.append(f"Column {name!r} has {counted(lost, 'cell')} with no date, taken as missing.")
        return dates
    numbers, unread = to_numbers(cells, sheet.decimal, where)
    if _are_measurements(cells, numbers, unread):
        return _numbers(name, numbers, unread, notes)
    return sheet.labels(name).astype("category")


def _are_measurements(cells: pd.Series, numbers: Array, unread: Array) -> bool:
    """Whether a column is numbers with a few remarks, and not codes or levels such as 1, 2, 3+ or >300."""
    if not unread.any():
        return cells.dtype.kind in "iuf" or not _are_bands(
            cells.dropna().unique()[: _FEW_LEVELS + 1].tolist()
        )
    read = numbers[np.isfinite(numbers)]
    if len(read) <= unread.sum():
        return False
    codes = cells[unread].drop_duplicates().str.fullmatch(r"[A-Za-z]{1,2}\d[\d.]*|\d+[A-Za-z]").sum()
    return codes < 2 and (
        len(np.unique(read)) > _FEW_LEVELS or (read % 1 != 0).any() or len(read) <= _FEW_LEVELS
    )


def _are_bands(levels: list[str]) -> bool:
    """Levels such as "None", ">200" and ">300", among which there is no plain number."""
    return len(levels) <= _FEW_LEVELS and not any(re.match(r"[+-]?[.,]?\d", level) for level in levels)


def _numbers(name: str, numbers: Array, unread: Array, notes: list[str]) -> pd.Series:
    if unread.any():
        notes.append(f"Column {name!r} has {counted(unread.sum(), 'cell')} with no number, taken as missing.")
    return pd.Series(numbers, dtype=np.float64)


def _wrong_type(where: str, cells: pd.Series, wanted: str) -> InputError:
    return InputError(
        f"{where} holds {listed(cells.unique(), 3)}, but the model was trained on {wanted} there."
    )


def _summary(frame: pd.DataFrame) -> str:
    kinds = [dtype.kind for dtype in frame.dtypes]
    counts = {"numeric": kinds.count("f"), "categorical": kinds.count("O"), "of dates": kinds.count("M")}
    parts = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    missing = frame.isna().to_numpy().mean()
    return f"Predictor columns: {parts}" + (
        f"; {missing:.1%} of their cells are missing." if missing else "."
    )
