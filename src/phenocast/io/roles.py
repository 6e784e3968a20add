"""Which columns identify samples, subjects and batches."""

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.cohort import Roles
from phenocast.io.options import Options
from phenocast.io.sheet import Sheet
from phenocast.io.tables import as_text, to_dates, to_numbers

_ANSWERS = {"yes", "no", "y", "n", "true", "false", "case", "control", "healthy", "0", "1"}


def roles_of(sheet: Sheet, options: Options, id: str | None) -> Roles:
    """The columns that the user named, and for subjects and batches the ones that their names give away."""

    def column(name: str | None, flag: str) -> str | None:
        return None if name is None or _is_off(name, sheet) else sheet.find(name, flag)

    target = options.target and sheet.find(options.target, "--target")
    predictors = {sheet.lookup(name) for name in (*options.covariates, *options.features)}
    subject, batch = column(options.subject, "--subject"), column(options.batch, "--batch")
    if options.subject is None:
        subject = _found_subject(sheet, target, id)
    if options.batch is None:
        taken = {target, subject, *predictors, *map(sheet.lookup, options.exclude)}
        named = [name for name in sheet.meaning(words.BATCH) if name not in taken]
        named.sort(key=lambda name: not name.lower().startswith("study"))
        batch = next((name for name in named if sheet.text(name).nunique() > 1), None)
    if target and target in (subject, batch):
        raise InputError(f"Column {target!r} cannot be both the target and the subject or batch.")
    return Roles(
        target=target,
        id=id,
        subject=subject,
        batch=batch,
        time=column(options.time, "--time"),
        subgroups=tuple(sheet.find(name, "--subgroups") for name in options.subgroups),
        folds=tuple(sheet.find(name, "--fold-columns") for name in options.fold_columns),
    )


def id_column(sheet: Sheet, options: Options) -> str | None:
    """The column that identifies the rows of a clinical table."""
    if options.id:
        return sheet.find(options.id, "--id")
    target = options.target and sheet.lookup(options.target)
    named = [name for name in sheet.meaning(words.SAMPLE) if name != target]
    unique = [*named, *sheet.meaning(words.SUBJECT), *sheet.meaning(words.ROW_LABEL)]
    first = sheet.names[0]
    is_used = first == target or first in map(sheet.lookup, (*options.features, *options.covariates))
    if (
        len(sheet) >= 10
        and not is_used
        and as_text(sheet.cells[first][:10]).str.match("[A-Za-z].*[0-9]").all()
    ):
        unique.append(first)
    repeated = (name for name in named if sheet.cells[name].nunique() > min(10, len(sheet) / 2))
    return next((name for name in unique if sheet.cells[name].nunique() == len(sheet)), next(repeated, None))


def sample_ids(sheet: Sheet, column: str | None) -> Array:
    """Unique ids: a row without one gets its number, and the second row of an id gets "(2)"."""
    numbers = pd.Series(np.arange(1, len(sheet) + 1)).astype("str")
    if column is None:
        return numbers.to_numpy(dtype=object)
    ids = as_text(sheet.cells[column]).fillna("row " + numbers)
    if not ids.is_unique:
        turn = ids.groupby(ids).cumcount() + 1
        ids = ids.where(turn == 1, ids + " (" + turn.astype("str") + ")")
    return ids.to_numpy(dtype=object)


def subjects_of(sheet: Sheet, column: str | None, samples: Array) -> tuple[Array, str]:
    """Each sample's subject, and a sentence about them. A sample with no subject is its own."""
    if column is None:
        return samples, "Each sample counts as its own subject."
    names = sheet.text(column)
    names = names.mask(names.isin(["-", ".", "None", "none"]))
    blank = names.isna().to_numpy()
    folded = names.str.lower()
    if folded.nunique() < names.nunique():
        names = names.groupby(folded).transform("min")
    own = pd.Series(samples, dtype="str")
    subjects = names.fillna(own.mask(own.isin(names), "sample " + own)) if blank.any() else names
    sizes = f"{counted(len(sheet), 'sample')} into {counted(subjects.nunique(), 'subject')}"
    note = f"Grouped {sizes} by column {column!r}."
    if blank.any():
        note += f" With no subject, and so on their own: {counted(blank.sum(), 'sample')}."
    return subjects.to_numpy(dtype=object), note


def times_of(sheet: Sheet, column: str) -> Array:
    """Numbers as they are, and dates as days from 1970."""
    where = f"Column {column!r} of {sheet.name}"
    if (dates := to_dates(sheet.cells[column], where)) is not None:
        return ((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    numbers, unread = to_numbers(sheet.cells[column], sheet.decimal, where)
    if unread.any():
        raise InputError(
            f"{where} holds {sheet.cells[column][unread].iloc[0]!r}, but --time needs numbers or dates "
            "such as 2024-01-31."
        )
    return numbers


def _is_off(name: str, sheet: Sheet) -> bool:
    return name.lower() == "none" and name not in sheet.cells


def _found_subject(sheet: Sheet, target: str | None, id: str | None) -> str | None:
    columns = {name: sheet.text(name).str.lower() for name in sheet.meaning(words.SUBJECT) if name != target}
    columns = {name: ids for name, ids in columns.items() if not set(ids.dropna().unique()[:12]) <= _ANSWERS}
    if not columns:
        # In a clinical table, an id that repeats is a subject's.
        return id if id in sheet.cells and sheet.cells[id].dropna().duplicated().any() else None
    fullest = max(columns, key=lambda name: columns[name].count())
    if target is not None and not all(_same_groups(columns[fullest], ids) for ids in columns.values()):
        choices = ", ".join(f"{name!r} ({ids.nunique():,} subjects)" for name, ids in columns.items())
        raise InputError(
            f"Several columns of {sheet.name} may identify subjects, and they disagree: {choices}. "
            "Choose one with --subject COLUMN, or pass --subject none if all samples are independent."
        )
    return fullest


def _same_groups(first: pd.Series, second: pd.Series) -> bool:
    if first is second:
        return True
    if (second[first.isna()].dropna().isin(second[second.duplicated()])).any():
        return False  # the second groups samples that the first would leave apart
    pairs = pd.DataFrame({"first": first, "second": second}).dropna().drop_duplicates()
    return pairs["first"].is_unique and pairs["second"].is_unique
