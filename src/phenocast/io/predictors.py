"""Which columns are predictors, and whether each holds numbers, categories or dates."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import label_key
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.cohort import Roles
from phenocast.data.schema import Column
from phenocast.io.birth_dates import age_again, ages
from phenocast.io.identifiers import holds_identifiers, is_named_as_identifier
from phenocast.io.options import Options
from phenocast.io.roles import subjects_of
from phenocast.io.sheet import Sheet
from phenocast.io.tables import to_dates, to_numbers

_FEW_LEVELS = 10


def chosen_predictors(
    sheet: Sheet, candidates: Sequence[str], options: Options, roles: Roles
) -> tuple[pd.DataFrame, list[str], tuple[str, ...]]:
    """Typed predictors, notes on them, and those of `candidates` that were left out as identifiers."""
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
    subjects = np.arange(len(sheet))
    if roles.subject:
        subjects = pd.factorize(subjects_of(sheet, roles.subject, subjects.astype(str))[0])[0]
    insisted = {*named, *categorical}
    wanted = dict.fromkeys([*([] if options.features else candidates), *named])
    columns, notes, unlabelled, personal, empty = {}, list[str](), [], [], []
    for name in (name for name in wanted if name not in excluded and name not in reserved):
        if name not in insisted and (
            words.means(words.FOLD, name) or name.startswith(("(column ", "Unnamed: "))
        ):
            unlabelled.append(name)
        elif name not in insisted and is_named_as_identifier(name, sheet.cells[name]):
            personal.append(name)
        else:
            values = _typed(sheet, sheet.find(name, "a predictor"), name in categorical, notes)
            if values.isna().all():
                empty.append(name)
            elif name not in insisted and holds_identifiers(name, values, subjects):
                personal.append(name)
            else:
                columns[name] = values
    on = roles.time or (sheet.lookup("date") if sheet.lookup("patient_id") else None)
    dated = [*personal, *(name for name, values in columns.items() if values.dtype.kind == "M")]
    for born, age in ages(sheet, [name for name in dated if name not in insisted], [*dated, on], on).items():
        columns.pop(born, None)
        personal += [] if born in personal else [born]
        if age is not None and not any(_is_same_age(age, other) for other in columns.values()):
            columns[str(age.name)] = age
            notes.append(f"Turned the dates of birth into the predictor {age.name!r}.")
    if unlabelled:
        notes.append(f"Not predictors, because they are folds or have no name: {listed(unlabelled)}.")
    if personal:
        notes.append(
            f"Not predictors, because they look like identifiers or free text: {listed(personal, 20)}."
        )
    if empty:
        notes.append(f"Not predictors, because they are empty: {listed(empty)}.")
    frame = pd.DataFrame(columns, index=sheet.cells.index, copy=False)
    return frame, [_summary(frame), *notes] if columns else notes, tuple(personal)


def model_predictors(sheet: Sheet, columns: Sequence[Column]) -> tuple[pd.DataFrame, list[str]]:
    """The columns that a model reads, under its names, with its types and its spelling of each level."""
    for column in columns:
        if not sheet.lookup(column.name) and (age := age_again(sheet, column.name)) is not None:
            sheet = replace(sheet, cells=sheet.cells.assign(**{column.name: age}))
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


def _is_same_age(age: pd.Series, other: pd.Series) -> bool:
    return other.dtype.kind == "f" and other.count() >= age.count() and (age - other).abs().median() <= 1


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
