"""The samples of several studies in one table, with a column for the study and one for the person."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.keys import name_key
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.io.options import Options
from phenocast.io.roles import roles_of, subjects_of
from phenocast.io.samples import Samples
from phenocast.io.sheet import Sheet
from phenocast.io.studies.features import merged_block
from phenocast.io.studies.people import people, qualified
from phenocast.io.tables import as_text, frame_table, to_numbers

STUDY, SUBJECT = "study", "subject"
_FEWEST_IN_A_STUDY = 5


def combine(studies: Mapping[str, Samples], options: Options, one_metadata: bool) -> tuple[Samples, Options]:
    """One set of samples, and the options with its subject and batch columns named.

    With `one_metadata`, the studies' subject ids come from one list, so they cannot clash.
    """
    if len({samples.abundance is None for samples in studies.values()}) > 1:
        clinical = next(samples.name for samples in studies.values() if samples.abundance is None)
        raise InputError(
            f"{clinical} is a clinical table and other tables hold abundances, so they are no studies of "
            "one kind. Give the samples' outcomes with --metadata, and further tables of the same samples "
            "with --block."
        )
    if one_metadata:
        studies = {name: _own_rows(name, samples) for name, samples in studies.items()}
    names, parts = list(studies), list(studies.values())
    _refuse_same_samples(parts, one_metadata)
    offsets = np.cumsum([0, *(len(part.ids) for part in parts)])
    positions = np.concatenate([part.positions + start for part, start in zip(parts, offsets, strict=False)])
    notes = [f"{name}: {note}" for name, part in studies.items() for note in part.notes]
    block, log = None, pd.DataFrame(columns=["study", "feature", "merged_as", "action"])
    if blocks := {name: part.abundance for name, part in studies.items() if part.abundance}:
        block, log, merged = merged_block(blocks)
        notes += merged

    sheets, subjects = zip(*(_described(name, part, options) for name, part in studies.items()), strict=True)
    sheet = _stacked(sheets, f"the {len(parts)} studies")
    given = {"batch": options.batch or STUDY}
    if (options.subject or "").lower() != "none":
        sheet.cells[SUBJECT], shared = people(subjects, names, block and block.take(positions), one_metadata)
        given["subject"] = SUBJECT
        for study, other, sign, count in shared.itertuples(index=False):
            action = f"shares {counted(count, 'subject')} with {other}, by {sign}"
            notes.append(f"{study} {action}. Each counts once, and stays in one fold.")
            log.loc[len(log)] = {"study": study, "action": action}
    ids = qualified([part.ids for part in parts], names)
    if clashes := int((ids != np.concatenate([part.ids for part in parts])).sum()):
        notes.append(
            f"{counted(clashes, 'sample')} had an id that another study uses too, so it got its study's name."
        )
    flow = (("in the tables", len(ids)), ("with metadata", len(np.unique(positions))))
    reserved = {STUDY, SUBJECT}
    wanted = {name_key(column) for part in parts for column in part.candidates if column != part.id_column}
    candidates = tuple(name for name in sheet.names if name_key(name) in wanted - reserved)
    samples = Samples(
        sheet.name, ids, sheet, positions, block, None, candidates, tuple(notes), flow, merge_log=log
    )
    return samples, options.model_copy(update=given)


def _study_column(sheet: Sheet) -> str | None:
    """A study id that is each person's own is no study."""
    most = max(len(sheet) / _FEWEST_IN_A_STUDY, 1)
    return next((name for name in sheet.meaning(words.STUDY) if 0 < sheet.text(name).nunique() <= most), None)


def _own_rows(name: str, samples: Samples) -> Samples:
    """Where one metadata lists an id under several studies, the rows of this file's study."""
    column = _study_column(samples.sheet)
    if column is None or len(np.unique(samples.positions)) == len(samples.positions):
        return samples
    is_own = samples.sheet.text(column).map(name_key, na_action="ignore").eq(name_key(name)).to_numpy()
    if not is_own.any():
        return samples
    return replace(
        samples, sheet=samples.sheet.take(np.flatnonzero(is_own)), positions=samples.positions[is_own]
    )


def _refuse_same_samples(parts: list[Samples], one_metadata: bool) -> None:
    """Two tables that one metadata describes by the same rows are blocks, or else their ids are ambiguous."""
    first, *others = parts
    for other in others if one_metadata else ():
        own, theirs = first.ids[first.positions], other.ids[other.positions]
        studies = [set(p.sheet.text(c)) if (c := _study_column(p.sheet)) else {""} for p in (first, other)]
        if np.isin(own, theirs).sum() > 0.5 * min(len(own), len(theirs)) and studies[0] & studies[1]:
            raise InputError(
                f"{first.name} and {other.name} have the same sample ids. If they are two assays of the "
                "same samples, add the second with --block NAME=FILE. If they are two studies, give each "
                "its own --metadata."
            )


def _described(name: str, samples: Samples, options: Options) -> tuple[Sheet, Array]:
    """A study's sheet with its study column and without its own ids, and the subject of each row."""
    sheet = samples.sheet
    sheet.find(str(options.target), "--target")
    own = options.subject if options.subject and sheet.lookup(options.subject) else None
    roles = roles_of(
        sheet, Options.of(target=options.target, subject=own), samples.id_column, samples.abundance_by_row
    )
    if options.subject and not own and options.subject.lower() != "none" and not roles.subject:
        sheet.find(options.subject, "--subject")
    subjects = subjects_of(sheet, roles.subject, samples.ids[samples.positions])[0]
    column = _study_column(sheet)
    studies = sheet.text(column).fillna(name) if column else name
    taken = [
        n for n in sheet.names if n in (roles.subject, samples.id_column) or name_key(n) in (STUDY, SUBJECT)
    ]
    cells = sheet.cells.drop(columns=taken)
    return replace(sheet, cells=cells.assign(**{STUDY: studies})), subjects


def _stacked(sheets: tuple[Sheet, ...], name: str) -> Sheet:
    """Columns under their first spelling. What a file says of all its cells goes into each cell."""
    spellings: dict[str, str] = {}
    frames = []
    for sheet in sheets:
        cells = {}
        for column in sheet.names:
            values = sheet.cells[column]
            numbers, unread = to_numbers(values, sheet.decimal, f"Column {column!r} of {sheet.name}")
            if sheet.decimal == "," and not unread.any():
                values = pd.Series(numbers)
            values = as_text(values)
            if unit := sheet.units.get(column):
                values = values.mask(np.isfinite(numbers), values + f" {unit}")
            cells[spellings.setdefault(name_key(column), column)] = values
        frames.append(pd.DataFrame(cells))
    return Sheet(name, frame_table(pd.concat(frames, ignore_index=True), name).cells)
