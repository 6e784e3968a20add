"""A table of numbers with labelled rows and columns, as a sparse matrix."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from phenocast.arrays import Array
from phenocast.cohort import RANKS
from phenocast.errors import InputError
from phenocast.io import vocabulary as words
from phenocast.io.counts import Counts
from phenocast.io.lineages import is_taxon, share_of_taxa
from phenocast.io.wide import Irregular, cells_other_than, usual_zero
from phenocast.io.wording import counted
from phenocast.text import Table, as_text, name_key, to_numbers
from phenocast.text.source import check_cells
from phenocast.text.table import TOTAL
from phenocast.text.values import looks_numeric, plain_numbers

_BLOCK_CELLS = 2_000_000
_RANK = re.compile("|".join(("domain", *RANKS)))
_ABOUT_FEATURES = (
    words.FEATURE,
    words.LINEAGE,
    words.FEATURE_DETAIL,
    words.ROW_LABEL,
    words.ROW_TOTAL,
    _RANK,
)
_ABOUT_SAMPLES = (words.SUBJECT, words.SAMPLE, words.BATCH, words.FOLD, words.ABOUT_PEOPLE, words.OUTCOME)
_REMAINDER = re.compile("other|unclassified|unassigned|unknown|unmapped|unintegrated|bacteria|archaea", re.I)


@dataclass(frozen=True)
class _Entries:
    """The cells that are not zero, and the label columns in full."""

    n_rows: int
    rows: Array
    columns: Array
    values: Array
    labels: dict[int, pd.Series]
    unread: tuple[int, int, str] | None = None  # the first cell that is no number


def read_counts(table: Table, described: Collection[str] = (), ids: str | None = None) -> Counts:
    """Split a table into labels and numbers, leaving its orientation open.

    `described` names columns that describe the rows, and `ids` the one that identifies them.
    """
    if not table.head:
        raise InputError(f"{table.name} has a header but no rows. Export it again.")
    texts = text_columns(table)
    labelled = sorted({*texts, *_named_labels(table, described, has_features_in_rows(table, texts))})
    key = _id_column(table, labelled, texts, ids)
    labelled = sorted({*labelled, key}) if key is not None else labelled
    entries = _text_entries(table, labelled) or _grid_entries(table, labelled)
    numbered = (f"row {number + 1}" for number in range(entries.n_rows))
    names = entries.labels[key].fillna("").tolist() if key is not None else list(numbered)
    if entries.unread:
        row, column, cell = entries.unread
        raise InputError(
            f"{table.name} holds {cell!r} in row {names[row]!r}, column {table.names[column]!r}, where an "
            "abundance should be. Correct the cell, or pass --kind clinical if these are not abundances."
        )
    shape = (entries.n_rows, len(table.names))
    values = sparse.csr_array((entries.values, (entries.rows, entries.columns)), shape=shape)
    rows, columns = _data_rows(table, entries, names), _data_columns(table, entries)
    if not len(rows) or not len(columns):
        raise InputError(
            f"{table.name} holds no abundances. If it is a clinical table, pass --kind clinical."
        )
    details = {table.names[i] or f"(column {i + 1})": entries.labels[i] for i in labelled if i != key}
    return Counts(
        name=table.name,
        format=table.format,
        values=(values if len(rows) == shape[0] else values[rows])[:, columns],
        rows=[names[i] for i in rows],
        columns=[table.names[i] for i in columns],
        oriented=False,
        corner="" if key is None else table.names[key],
        details=pd.DataFrame(details, index=range(shape[0])).iloc[rows].reset_index(drop=True),
        notes=tuple(table.notes),
    )


def text_columns(table: Table) -> list[int]:
    """The columns whose first cells are mostly words."""
    rows = [row for row in table.head if len(row) >= len(table.names) - 1] or table.head
    distinct = pd.Series(
        [cell for cell in set().union(*rows) if cell and not looks_numeric(cell)], dtype="str"
    )
    if distinct.empty:
        return []
    texts = set(distinct[to_numbers(distinct)[1]])
    votes = np.zeros(len(table.names) + max(map(len, rows)))
    for row in rows:
        if not texts.isdisjoint(row):
            votes[[i for i, cell in enumerate(row) if cell in texts]] += 1
    suspects = np.flatnonzero(votes[: len(table.names)]).tolist()
    return [i for i in suspects if votes[i] > sum(i < len(row) and looks_numeric(row[i]) for row in rows)]


def has_features_in_rows(table: Table, texts: list[int]) -> bool:
    """Whether a column at either edge is called, or filled, like one of features."""
    for i in {0, len(table.names) - 1, *texts[:1], *texts[-1:]}:
        name, cells = table.names[i], [row[i] for row in table.head if i < len(row)]
        is_called = words.means(words.FEATURE, name) and name_key(name) not in ("name", "species")
        if is_called or share_of_taxa(cells, surely=i > 0) > 0.6:
            return True
    return False


def _named_labels(table: Table, described: Collection[str], are_samples: bool) -> list[int]:
    """The columns whose names show that their numbers are no abundances."""
    wanted = set(map(name_key, described))
    patterns = _ABOUT_FEATURES if are_samples else _ABOUT_FEATURES + _ABOUT_SAMPLES
    known = re.compile("|".join(pattern.pattern for pattern in patterns))
    among_taxa = not are_samples and share_of_taxa(table.names, surely=True) >= 0.8

    def is_label(name: str) -> bool:
        if among_taxa and is_taxon(name, surely=True):
            return False
        key = name_key(name)
        return bool(key in wanted or known.fullmatch(key) or (among_taxa and not _REMAINDER.search(name)))

    return [i for i, name in enumerate(table.names) if is_label(name) or (i == 0 and not name)]


def _id_column(table: Table, labelled: list[int], texts: list[int], ids: str | None) -> int | None:
    """The column that names the rows, wherever it stands. None if the rows have only their numbers."""
    names = table.names
    cells = {
        i: [row[i] for row in table.head if i < len(row) and row[i]] for i in [*labelled, 0, len(names) - 1]
    }
    used = [i for i in cells if cells[i]]
    distinct = [i for i in texts if len(set(cells[i])) == len(cells[i])]
    first_is_free = 0 in used and 0 not in labelled and not is_taxon(names[0])
    for candidates in (
        [i for i in used if ids and name_key(names[i]) == name_key(ids)],
        [i for i in used if words.means(words.SAMPLE, names[i]) and (i in labelled or i == 0)],
        [i for i in used if words.means(words.FEATURE, names[i]) and name_key(names[i]) not in RANKS],
        [i for i in distinct if i < 2 and (i == 0 or not names[0])],
        [i for i in used if not names[i] or words.means(words.ROW_LABEL, names[i])],
        [i for i in distinct if not words.means(words.LINEAGE, names[i])],
        [0] if first_is_free and table.format not in ("DataFrame", "Parquet") else [],
        [i for i in texts if i == 0 or share_of_taxa(cells[i]) > 0.5],
        [i for i in labelled if i in used and words.means(words.SUBJECT, names[i])],
    ):
        if candidates:
            return candidates[0]
    return None


def _text_entries(table: Table, labelled: list[int]) -> _Entries | None:
    if table.text is None or table.text.separator == " ":
        return None
    with suppress(Irregular):
        return _scanned(table, labelled)
    return None


def _scanned(table: Table, labelled: list[int]) -> _Entries:
    assert table.text is not None
    is_label = np.isin(np.arange(len(table.names)), labelled)
    zero = usual_zero(table.head)
    rows, columns, values, labels, unread, size = [], [], [], [], None, 0
    for cells in cells_other_than(zero, table.text, len(table.names)):
        label = is_label[cells.columns]
        labels.append((cells.rows[label], cells.columns[label], cells.texts.filter(label)))
        row, column, texts = cells.rows[~label], cells.columns[~label], cells.texts.filter(~label)
        numbers = plain_numbers(texts, table.decimal)
        if numbers is None:
            numbers, bad = to_numbers(as_text(pd.Series(texts, dtype="str")), table.decimal, table.name)
            if unread is None and bad.any():
                first = bad.argmax()
                unread = (int(row[first]), int(column[first]), texts[first].as_py())
        stored = numbers != 0
        rows.append(row[stored])
        columns.append(column[stored])
        values.append(numbers[stored])
        size += len(values[-1])
        check_cells(table.name, size)
    n_rows = int(cells.rows[-1]) + 1
    label_rows, label_columns, label_texts = zip(*labels, strict=True)
    at_row, at_column = np.concatenate(label_rows), np.concatenate(label_columns)
    spelled = pd.Series(pa.concat_arrays(label_texts), index=at_row, dtype="str")
    whole = {i: as_text(spelled[at_column == i].reindex(range(n_rows), fill_value=zero)) for i in labelled}
    return _Entries(
        n_rows, np.concatenate(rows), np.concatenate(columns), np.concatenate(values), whole, unread
    )


def _grid_entries(table: Table, labelled: list[int]) -> _Entries:
    grid = table.grid
    height = len(grid)
    typed = np.array([dtype.kind in "iuf" for dtype in grid.dtypes])
    numeric = ~np.isin(np.arange(len(typed)), labelled)
    parts, unread = [(np.empty(0, int), np.empty(0, int), np.empty(0))], None
    for positions in (np.flatnonzero(numeric & typed), np.flatnonzero(numeric & ~typed)):
        step = max(1, _BLOCK_CELLS // max(height, 1))
        for start in range(0, len(positions), step):
            block = positions[start : start + step]
            if typed[block[0]]:
                flat = pd.Series(grid.iloc[:, block].to_numpy(float, na_value=np.nan).ravel("F"))
            else:
                flat = pd.concat([grid[i].astype("str") for i in block], ignore_index=True)
            numbers, bad = to_numbers(flat, table.decimal, table.name)
            if unread is None and bad.any():
                first = int(bad.argmax())
                unread = (first % height, int(block[first // height]), flat[first])
            places = np.flatnonzero(numbers != 0)
            parts.append((places % height, block[places // height], numbers[places]))
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    labels = {i: as_text(grid[i]) for i in labelled}
    return _Entries(height, rows.astype(np.int32), columns.astype(np.int32), values, labels, unread)


def _data_rows(table: Table, entries: _Entries, names: list[str]) -> Array:
    """All rows but the totals and those with no number at all."""
    blanks = np.bincount(entries.rows[np.isnan(entries.values)], minlength=entries.n_rows)
    empty = blanks == len(table.names) - len(entries.labels)
    keep = ~empty
    for row in np.flatnonzero(keep)[-1:]:
        if TOTAL.fullmatch(names[row]):
            table.notes.append("Skipped a row of totals.")
            keep[row] = False
    if count := sum(bool(names[row]) for row in np.flatnonzero(empty)):
        table.notes.append(f"Skipped {counted(count, 'row')} with no number.")
    return np.flatnonzero(keep)


def _data_columns(table: Table, entries: _Entries) -> Array:
    """All columns but the labels and those with no number at all."""
    blanks = np.bincount(entries.columns[np.isnan(entries.values)], minlength=len(table.names))
    keep = blanks < entries.n_rows
    keep[list(entries.labels)] = False
    for column in np.flatnonzero(keep):
        if not table.names[column]:
            raise InputError(f"Column {column + 1:,} of {table.name} holds numbers but has no name. Name it.")
    return np.flatnonzero(keep)
