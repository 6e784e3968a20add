"""Which columns are predictors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError, listed
from phenocast.data import vocabulary as words
from phenocast.data.cohort import Roles
from phenocast.data.schema import Column
from phenocast.io.birth_dates import age_again, ages
from phenocast.io.clinical.columns import ColumnReader, source_of
from phenocast.io.identifiers import holds_identifiers, is_named_as_identifier
from phenocast.io.options import Options
from phenocast.io.roles import subjects_of
from phenocast.io.sheet import Sheet
from phenocast.io.tables import to_numbers
from phenocast.io.tables.sheets import SHEET


def chosen_predictors(
    reader: ColumnReader, candidates: Sequence[str], options: Options, roles: Roles
) -> tuple[pd.DataFrame, list[str], tuple[str, ...]]:
    """Typed predictors, notes on them, and those of `candidates` that were left out as identifiers."""
    sheet = reader.sheet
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
    for name in filter(None, (roles.target, roles.batch, *roles.subgroups)):
        reader.count_spellings(name)
    subjects = np.arange(len(sheet))
    if roles.subject:
        subjects = pd.factorize(subjects_of(sheet, roles.subject, subjects.astype(str))[0])[0]
    insisted = {*named, *categorical}
    wanted = dict.fromkeys([*(c for c in candidates if c != roles.compare and not options.features), *named])
    columns, notes, unlabelled, personal, empty = {}, list[str](), [], [], []
    for name in (name for name in wanted if name not in excluded and name not in reserved):
        if name not in insisted and (
            words.means(words.FOLD, name) or name.startswith(("(column ", "Unnamed: "))
        ):
            unlabelled.append(name)
        elif name not in insisted and is_named_as_identifier(name, sheet.cells[name]):
            personal.append(name)
        else:
            for own, values in reader.typed(sheet.find(name, "a predictor"), name in categorical).items():
                if values.isna().all():
                    empty.append(own)
                elif name not in insisted and holds_identifiers(own, values, subjects):
                    personal.append(own)
                else:
                    columns[own] = values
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


def model_predictors(reader: ColumnReader, columns: Sequence[Column]) -> pd.DataFrame:
    """The columns that a model reads, under its names, with its types, units and spelling of each level."""
    sheet = reader.sheet
    ages = {c.name: age_again(sheet, c.name) for c in columns if source_of(sheet, c.name) is None}
    if absent := [name for name, age in ages.items() if age is None]:
        raise InputError(
            f"The model needs columns that {sheet.name} lacks: {listed(absent)}. Add them to the table "
            "or its --metadata; a cell may be left empty where the value is unknown."
        )
    typed = {c.name: ages[c.name] if c.name in ages else reader.for_model(c) for c in columns}
    return pd.DataFrame(typed, index=sheet.cells.index)


def horizon_of(sheet: Sheet) -> float:
    """The days after each visit in which a visit table looked for the outcome."""
    name = sheet.lookup("info_horizon_days")
    return 0.0 if name is None else float(np.nan_to_num(to_numbers(sheet.cells[name])[0]).max())


def _reserved(sheet: Sheet, roles: Roles) -> dict[str, str]:
    reserved = dict.fromkeys(roles.folds, "a fold column") | {SHEET: "only the sheet that a row came from"}
    if sheet.lookup("patient_id") and (date := sheet.lookup("date")):
        described = [date, *(name for name in sheet.names if name.lower().startswith("info_"))]
        reserved |= dict.fromkeys(described, "only a description of the visit")
    for role in ("time", "batch", "subject", "id", "target"):
        if name := getattr(roles, role):
            reserved[name] = f"the {role}"
    return reserved


def _is_same_age(age: pd.Series, other: pd.Series) -> bool:
    return other.dtype.kind == "f" and other.count() >= age.count() and (age - other).abs().median() <= 1


def _summary(frame: pd.DataFrame) -> str:
    kinds = [dtype.kind for dtype in frame.dtypes]
    counts = {"numeric": kinds.count("f"), "categorical": kinds.count("O"), "of dates": kinds.count("M")}
    parts = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    missing = frame.isna().to_numpy().mean()
    return f"Predictor columns: {parts}" + (
        f"; {missing:.1%} of their cells are missing." if missing else "."
    )
