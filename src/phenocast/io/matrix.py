"""A table of numbers with labelled rows and columns, as a sparse matrix."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.cohort import RANKS
from phenocast.io.cells import split_cells
from phenocast.io.counts import Counts
from phenocast.io.lineages import is_taxon, share_of_taxa
from phenocast.io.long_table import pairs_of, read_long
from phenocast.io.tables import Table, to_numbers
from phenocast.io.tables.table import TOTAL
from phenocast.io.tables.values import looks_numeric
from phenocast.io.taxonomy import rank_columns

TYPED_FORMATS = ("DataFrame", "Parquet", "R data")  # which always have a header, and keep ids apart
_SEEN_CELLS = 5000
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
_REMAINDER = re.compile(
    r"(?<![a-z])(others?|unclassified|unassigned|unknown|unmapped|unintegrated|bacteria|archaea)(?![a-z])",
    re.I,
)
_LINEAGE = re.compile(r"\w{1,3}__|Unassigned$|[^;]{0,9}(Bacteria|Archaea|Eukaryota|Unassigned)[;|]")


def read_counts(table: Table, described: Collection[str] = (), ids: str | None = None) -> Counts:
    """Split a table into labels and numbers, leaving its orientation open.

    `described` names columns that describe the rows, and `ids` the one that identifies them.
    """
    if not table.head:
        raise InputError(f"{table.name} has a header but no rows. Export it again.")
    if pairs := pairs_of(table, ids):
        return read_long(table, pairs)
    _check_header(table)
    texts = text_columns(table)
    labelled = {*texts, *_named_labels(table, described, has_features_in_rows(table, texts))}
    key = _id_column(table, sorted(labelled.difference(rank_columns(table.names))), texts, ids, labelled)
    labelled |= set() if key is None else {key}
    numeric = np.array([i for i in range(len(table.names)) if i not in labelled], dtype=int)
    if not len(numeric):
        raise _no_abundances(table)
    cells = split_cells(table, numeric)
    values, height = cells.values, cells.values.shape[0]
    rows = [f"row {i + 1}" for i in range(height)] if key is None else cells.labels[key].fillna("").tolist()
    if cells.unread:
        row, column, cell = cells.unread
        raise InputError(
            f"{table.name} holds {cell!r} in row {rows[row]!r}, column {table.names[numeric[column]]!r}, "
            "where an abundance should be. Correct it, or pass --kind clinical if these are no abundances."
        )
    details = {table.names[i] or f"(column {i + 1})": cells.labels[i] for i in sorted(labelled - {key})}
    counts = Counts(
        name=table.name,
        format=table.format,
        values=values,
        rows=rows,
        columns=[table.names[i] for i in numeric],
        oriented=False,
        corner="" if key is None else table.names[key],
        is_numbered=key is None,
        details=pd.DataFrame(details, index=range(height)),
        notes=tuple(table.notes),
    )
    counts = _without_margins(counts)
    if 0 in counts.values.shape:
        raise _no_abundances(table)
    if "" in counts.columns:
        raise InputError(f"A column of {table.name} holds numbers but has no name. Name it or remove it.")
    return counts


def text_columns(table: Table) -> list[int]:
    """The columns whose first cells are mostly words."""
    rows = [row for row in table.head if len(row) >= len(table.names) - 1] or table.head
    rows = rows[: max(5, _SEEN_CELLS // len(table.names))]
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
    if len(set(rank_columns(table.names)).intersection(texts)) > 1:
        return True
    for i in {0, len(table.names) - 1, *texts[:1], *texts[-1:]}:
        name, cells = table.names[i], [row[i] for row in table.head if i < len(row)]
        is_called = words.means(words.FEATURE, name) and name_key(name) not in ("name", "species")
        if is_called or share_of_taxa(cells, surely=i > 0) > 0.6:
            return True
    return False


def is_barplot(names: list[str]) -> bool:
    """Whether this is the header of a QIIME 2 bar plot's table: taxa, and then all the metadata."""
    return len(names) > 2 and names[0].lower() == "index" and _LINEAGE.match(names[1]) is not None


def _check_header(table: Table) -> None:
    """Refuse a first line that reads like the rows below it."""
    corner, *others = table.names
    if table.format in TYPED_FORMATS or not corner or not any(others) or _is_heading(corner):
        return
    below = [row[0] for row in table.head]
    is_like_a_row = is_taxon(corner) or _shape(corner) in map(_shape, below) or len(others) == 1
    amounts = [name for name in others if name and not is_taxon(name)]
    if is_like_a_row and amounts and all(map(looks_numeric, amounts)):
        raise InputError(
            f"The first line of {table.name} ({listed(table.names, 3)}) may be a row of abundances or a "
            "header of numbered samples. Add a header with 'taxon' or 'sample' above the first column."
        )


def _is_heading(name: str) -> bool:
    headings = (*_ABOUT_FEATURES, *_ABOUT_SAMPLES)
    return name.startswith("#") or any(words.means(pattern, name) for pattern in headings)


def _shape(name: str) -> str:
    """What S07 and S112 share."""
    return re.sub(r"\d+", "0", name)


def _named_labels(table: Table, described: Collection[str], are_samples: bool) -> list[int]:
    """The columns whose names show that their numbers are no abundances."""
    wanted = set(map(name_key, described))
    patterns = _ABOUT_FEATURES if are_samples else _ABOUT_FEATURES + _ABOUT_SAMPLES
    known = re.compile("|".join(pattern.pattern for pattern in patterns))
    among_taxa = not are_samples and _has_block_of_taxa(table.names)

    def is_label(name: str) -> bool:
        if among_taxa and is_taxon(name, surely=True):
            return False
        key = name_key(name)
        if key in wanted or known.fullmatch(key):
            return True
        return among_taxa and not (_REMAINDER.search(name) or is_taxon(name))

    labels = {i for i, name in enumerate(table.names) if is_label(name) or (i == 0 and not name)}
    if is_barplot(table.names):
        last = max(i for i, name in enumerate(table.names) if _LINEAGE.match(name))
        labels.update(range(last + 1, len(table.names)))
    return sorted(labels)


def _has_block_of_taxa(names: list[str]) -> bool:
    """Whether features are named in one style and stand together, so that other columns are no features."""
    if share_of_taxa(names, surely=True) >= 0.8:
        return True
    taxa = [i for i, name in enumerate(names[:_SEEN_CELLS]) if is_taxon(name, surely=True)]
    if len(taxa) < 3 or sum(map(is_taxon, names[:_SEEN_CELLS])) > len(taxa):  # genera beside "f__" names
        return False
    return all(is_taxon(name, surely=True) or _REMAINDER.search(name) for name in names[taxa[0] : taxa[-1]])


def _id_column(
    table: Table, labelled: list[int], texts: list[int], ids: str | None, all_labels: Collection[int]
) -> int | None:
    """The column that names the rows, wherever it stands. None if the rows have only their numbers."""
    names, texts = table.names, [i for i in texts if i in labelled]
    edges = [i for i in (0, len(names) - 1) if i not in all_labels]
    cells = {i: [row[i] for row in table.head if i < len(row) and row[i]] for i in [*labelled, *edges]}
    used = [i for i in cells if cells[i]]
    distinct = [i for i in texts if len(set(cells[i])) == len(cells[i])]
    first_is_free = 0 in used and 0 not in labelled and _could_be_ids(names, cells[0])
    for candidates in (
        [i for i in used if ids and name_key(names[i]) == name_key(ids)],
        [i for i in used if words.means(words.SAMPLE, names[i]) and (i in labelled or i == 0)],
        [i for i in used if words.means(words.FEATURE, names[i]) and name_key(names[i]) not in RANKS],
        [i for i in distinct if i < 2 and (i == 0 or not names[0])],
        [i for i in used if not names[i] or words.means(words.ROW_LABEL, names[i])],
        [i for i in distinct if not words.means(words.LINEAGE, names[i])],
        [0] if first_is_free and table.format not in TYPED_FORMATS else [],
        [i for i in texts if i == 0 or share_of_taxa(cells[i]) > 0.5],
        [i for i in labelled if i in used and words.means(words.SUBJECT, names[i])],
    ):
        if candidates:
            return candidates[0]
    return None


def _could_be_ids(names: list[str], cells: list[str]) -> bool:
    """Whether a first column of numbers differs from the columns of abundances beside it."""
    is_named_alike = is_taxon(names[0]) or _shape(names[0]) in map(_shape, names[1:50])
    is_named_alike |= names[0][-1:].isdigit()  # as samples are, and headings are not
    wholes = {re.split("[.,]", cell)[0] for cell in cells}
    are_fractions = any("." in cell or "," in cell for cell in cells) and (len(wholes) > 1 or "0" in wholes)
    return not is_named_alike and not are_fractions and len(set(cells)) == len(cells)


def _without_margins(counts: Counts) -> Counts:
    """Drop the rows and columns that hold no number at all, and a last row of totals."""
    values = counts.values
    height, width = values.shape
    blanks = np.flatnonzero(np.isnan(values.data))
    blank_rows = np.searchsorted(values.indptr, blanks, side="right") - 1
    is_empty = np.bincount(blank_rows, minlength=height) == width
    if named := sum(bool(counts.rows[row]) for row in np.flatnonzero(is_empty)):
        counts = counts.noting(f"Skipped {counted(named, 'row')} with no number.")
    rows = np.flatnonzero(~is_empty)
    if len(rows) and TOTAL.fullmatch(counts.rows[rows[-1]]):
        rows, counts = rows[:-1], counts.noting("Skipped a row of totals.")
    is_used = np.bincount(values.indices[blanks], minlength=width) < height
    if unused := [counts.columns[i] for i in np.flatnonzero(~is_used) if counts.columns[i]]:
        counts = counts.noting(
            f"Skipped {counted(len(unused), 'column')} with no number: {listed(unused, 4)}."
        )
    counts = counts if is_used.all() else counts.with_features(is_used)
    return counts if len(rows) == height else counts.with_rows(rows)


def _no_abundances(table: Table) -> InputError:
    return InputError(f"{table.name} holds no abundances. If it is a clinical table, pass --kind clinical.")
