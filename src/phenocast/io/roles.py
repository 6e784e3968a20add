"""Which columns identify samples, subjects and batches."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.blocks import Block
from phenocast.data.cohort import Cohort, Roles
from phenocast.forms.composition import Close
from phenocast.io.lookalikes import clinical_clusters, profile_clusters
from phenocast.io.options import Options
from phenocast.io.sheet import Sheet
from phenocast.io.subjects import subject_by_values
from phenocast.io.tables import as_text, to_dates, to_numbers

_ANSWERS = {"yes", "no", "y", "n", "true", "false", "case", "control", "healthy", "0", "1"}
_ALL_APART = "Each sample counts as its own subject."
_YES_OR_GROUP = re.compile("yes|no|true|false|cases?|controls?|healthy|patients?")


def roles_of(sheet: Sheet, options: Options, id: str | None, abundances: Callable[[], Block | None]) -> Roles:
    """The columns that the user named, and those whose names or values show a subject or a batch.

    `abundances` gives a block with a row for each row of the sheet. It is asked only if there is need.
    """

    def column(name: str | None, flag: str) -> str | None:
        return None if name is None or _is_off(name, sheet) else sheet.find(name, flag)

    target = options.target and sheet.find(options.target, "--target")
    predictors = {sheet.lookup(name) for name in (*options.covariates, *options.features)}
    subject, batch = column(options.subject, "--subject"), column(options.batch, "--batch")
    if options.subject is None:
        subject = _found_subject(sheet, target, id)
        if target and (subject is None or sheet.cells[subject].dropna().is_unique):
            stated = {target, batch, *predictors, *map(sheet.lookup, filter(None, [options.time]))}
            subject = subject_by_values(sheet, stated, abundances) or subject
    if options.batch is None:
        taken = {target, subject, *predictors, *map(sheet.lookup, options.exclude)}
        named = [name for name in sheet.meaning(words.BATCH) if name not in taken]
        named.sort(key=lambda name: not words.means(words.STUDY, name))
        batch = next((name for name in named if _holds_batches(sheet, name)), None)
    if target and target in (subject, batch):
        raise InputError(f"Column {target!r} cannot be both the target and the subject or batch.")
    return Roles(
        target=target,
        id=id,
        subject=subject,
        batch=batch,
        time=column(options.time, "--time"),
        compare=column(options.compare, "--compare"),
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
        return samples, _ALL_APART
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


def with_lookalikes_joined(cohort: Cohort, options: Options) -> Cohort:
    """Where no column says whose each row is, take each cluster of look-alike rows as one subject."""
    is_stated = options.subject is not None or cohort.roles.folds
    if is_stated or cohort.outcome is None or len(set(cohort.subjects)) < len(cohort):
        return cohort
    if (block := cohort.abundance) is None:
        clusters = clinical_clusters(cohort.clinical)
    elif block.kind == "composition":
        clusters = profile_clusters(Close().apply(block.values))
    else:
        clusters = clinical_clusters(pd.DataFrame(block.values[:, :300].toarray()))
    if clusters is None:
        return cohort
    first = np.unique(clusters, return_index=True)[1]
    note = f"Grouped {counted(len(cohort), 'sample')} into {len(first):,} clusters of look-alike samples."
    return replace(
        cohort,
        subjects=cohort.subjects[first][clusters],
        roles=replace(cohort.roles, clustered=True),
        notes=(*(other for other in cohort.notes if other != _ALL_APART), note),
    )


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


def _holds_batches(sheet: Sheet, name: str) -> bool:
    """Not so for a study's number for each person, or for a "cohort" of cases and one of controls."""
    labels = sheet.text(name).dropna().unique()
    is_numbered = words.ends_in_id(name) or words.ends_in_number(name)
    most = len(sheet) / (5 if is_numbered else 2)
    return 1 < len(labels) <= most and not any(words.means(_YES_OR_GROUP, label) for label in labels[:12])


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
