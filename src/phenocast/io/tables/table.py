"""One type for a table from delimited text, a spreadsheet, Parquet or a DataFrame."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.errors import InputError, listed
from phenocast._util.keys import label_key
from phenocast._util.wording import counted
from phenocast.io.tables.delimited import HEAD_ROWS, Delimited, open_delimited
from phenocast.io.tables.layout import (
    ANNOTATIONS,
    Row,
    body_width,
    column_names,
    filled,
    find_header,
    is_comment,
)
from phenocast.io.tables.sheets import stacked, unaided_choice
from phenocast.io.tables.source import Source, check_cells, reading
from phenocast.io.tables.values import as_text, decimal_mark, is_placeholder, looks_numeric, trimmed
from phenocast.io.tables.workbook import is_workbook, sheet_names, workbook_rows

UNNAMED = re.compile(r"\(column \d+\)")
TOTAL = re.compile(r"(grand |column |row )?(totals?|sum)\s*:?", re.I)
_PANDAS_UNNAMED = re.compile(r"Unnamed: \d+|__index_level_\d+__")
_STARTS_A_VALUE = re.compile(r"[<>]?(?!10[\^*eE⁰-⁹¹²³]|1/)\d")
_SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar", " ": "space"}


@dataclass
class Table:
    """A header and its first rows. The rest is parsed when `grid` or `cells` is first used."""

    name: str
    format: str
    names: Row  # "" for a column with no name
    head: list[Row]
    load: Callable[[], pd.DataFrame]
    preamble: list[Row] = field(default_factory=list)  # titles and comments above the header
    text: Delimited | None = None  # starts below the header
    notes: list[str] = field(default_factory=list)
    index: pd.Index | None = None  # of a DataFrame
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row that `cells` skips

    @cached_property
    def grid(self) -> pd.DataFrame:
        """Every data row, with columns by position. Text is trimmed, and an empty cell is missing."""
        return self.load()

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark, if the first rows or the separator show it."""
        shown = decimal_mark({cell for row in self.head for cell in row[:500]})
        return shown or ("." if self.text is None or self.text.separator == "," else None)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The grid under unique names, without totals, units or empty unnamed columns.

        A column with no name is called "(column 3)", and the second column called age is "age (2)".
        """
        grid = self._without_margins(self.grid)
        columns: dict[str, pd.Series] = {}
        seen = Counter[str]()
        for position, name in enumerate(self.names):
            values = grid[position]
            if (name in columns and columns[name].equals(values)) or (not name and values.isna().all()):
                continue
            seen[name] += 1
            numbered = name if seen[name] == 1 else f"{name} ({seen[name]})"
            columns[numbered if name else f"(column {position + 1})"] = values
        return pd.DataFrame(columns, copy=False).reset_index(drop=True)

    def _without_margins(self, grid: pd.DataFrame) -> pd.DataFrame:
        if len(grid) > 2 and len(self.head) > 2 and _is_units(self.head[0], self.head[1:9]):
            self.notes.append("Skipped a row of units below the header.")
            self.units = dict(zip(self.names, self.head[0], strict=False))
            grid = grid.iloc[1:]
        if len(grid) > 2:
            above, last = _rows(grid.iloc[-2:])
            words = [cell for cell in last if cell and not looks_numeric(cell)]
            if len(words) == 1 and TOTAL.fullmatch(words[0]) and words[0] not in above:
                self.notes.append("Skipped a row of totals.")
                grid = grid.iloc[:-1]
        return grid


def read_table(source: Source) -> Table:
    if source.data.startswith(b"PAR1"):
        return _parquet_table(source)
    if is_workbook(source):
        return _workbook_table(source)
    if source.is_zip:
        raise InputError(
            f"{source.name} holds several files ({listed(source.listing(), 4)}). "
            "Unpack it and name the one to read."
        )
    return _text_table(open_delimited(source))


def frame_table(frame: pd.DataFrame, name: str, format: str = "DataFrame") -> Table:
    """A DataFrame, whose columns keep their types. Any but the default index becomes a column."""
    if frame.columns.nlevels > 1:
        raise InputError(f"{name} has several levels of column names. Keep one, with droplevel().")
    if frame.empty:
        raise InputError(f"{name} has no rows or no columns.")
    names = list(frame.columns)
    grid = frame.set_axis(range(len(names)), axis=1)
    index = frame.index
    if any(index.names) or not index.equals(pd.RangeIndex(len(index))):
        levels = [level for level, label in enumerate(index.names) if label is None or label not in names]
        names = [index.names[level] for level in levels] + names
        grid = pd.concat([index.to_frame().iloc[:, levels], grid], axis=1, ignore_index=True)
    grid = grid.reset_index(drop=True)
    for position, dtype in enumerate(grid.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            grid[position] = as_text(grid[position]).astype("category")
        elif dtype.kind not in "iufMm":
            inferred = grid[position].infer_objects()
            grid[position] = inferred if inferred.dtype.kind in "iufMm" else as_text(inferred)
    head = _rows(grid.iloc[: max(5, min(HEAD_ROWS, 20_000 // len(names)))])
    return Table(name, format, [_clean_name(label) for label in names], head, lambda: grid, index=index)


def _rows(grid: pd.DataFrame) -> list[Row]:
    return [["" if pd.isna(cell) else str(cell) for cell in row] for row in grid.to_numpy(dtype=object)]


def _parquet_table(source: Source) -> Table:
    from pyarrow import parquet

    with reading(source.name, "Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(source.data))
        check_cells(source.name, file.metadata.num_rows * file.metadata.num_columns)
        frame = file.read(use_threads=False).to_pandas(date_as_object=False, use_threads=False)
    return frame_table(frame, source.name, "Parquet")


def _workbook_table(source: Source) -> Table:
    """The sheets that `source.sheets` names, or else those that can only be meant."""
    own = {label_key(name): name for name in sheet_names(source)} if source.sheets else {}
    named = [own[key] for name in source.sheets if (key := label_key(name)) in own]
    sheets = workbook_rows(source, named)
    tables = {}
    for name, (rows, strays) in sheets.items():
        with suppress(*[InputError] * (not named and len(sheets) > 1)):
            tables[name] = _sheet_table(source.name, rows, strays)
    if len(sheets) == 1:
        return next(iter(tables.values()))
    cells = {name: table.cells for name, table in tables.items() if not table.cells.empty}
    if not cells:
        raise InputError(f"No sheet of {source.name} has a header with rows below it. Export it again.")
    chosen = {name: cells[name] for name in (cells if named else unaided_choice(cells, source.name))}
    first = table = tables[next(iter(chosen))]
    notes = [note for name in chosen for note in tables[name].notes]
    if len(chosen) > 1:
        table = frame_table(stacked(chosen, source.name), source.name, first.format)
        table.names = ["" if UNNAMED.fullmatch(name) else name for name in table.names]
        table.units = first.units
    read = ", ".join(f"{name!r} ({counted(len(rows), 'row')})" for name, rows in chosen.items())
    others = [name for name in sheets if name not in chosen]
    note = f"Stacked the sheets {read}" if len(chosen) > 1 else f"Read the sheet {read}"
    table.notes[:] = [note + (f", and not {listed(others)}." if others else "."), *dict.fromkeys(notes)]
    return table


def _sheet_table(name: str, rows: list[Row], strays: int) -> Table:
    position, names, head = _layout(name, rows[:HEAD_ROWS])

    def load() -> pd.DataFrame:
        columns = list(zip(*rows[position + 1 :], strict=True)) or [()] * len(names)
        return _grid([pa.chunked_array([column], pa.large_string()) for column in columns])

    notes = [f"Left out {counted(strays, 'stray cell')} far from the table."] if strays else []
    return Table(name, "spreadsheet", names, head, load, rows[:position], notes=notes)


def _text_table(text: Delimited) -> Table:
    first = text.head()
    rows = [row for row, _ in first]
    position, names, head = _layout(text.name, rows)
    below = position + 1
    while below < len(rows) and (is_comment(rows[below]) or not filled(rows[below])):
        below += 1
    body = replace(text, start=first[below - 1][1])
    notes: list[str] = []

    def load() -> pd.DataFrame:
        columns, short = body.columns(len(names), body_width(head) if head else len(names))
        if short:
            notes.append(f"Took the absent last fields of short rows ({short:,}) as missing values.")
        return _grid(columns)

    described = f"{_SEPARATORS[text.separator]}-separated text"
    return Table(text.name, described, names, head, load, rows[:position], body, notes)


def _layout(name: str, rows: list[Row]) -> tuple[int, Row, list[Row]]:
    position = find_header(rows)
    if position is None:
        raise InputError(f"{name} has no header in its first {len(rows)} rows. Put the column names first.")
    head = [row for row in rows[position + 1 :] if filled(row) and not is_comment(row)]
    return position, [_clean_name(label) for label in column_names(rows[position], head)], head


def _clean_name(label: object) -> str:
    name = "" if label is None else unicodedata.normalize("NFC", str(label)).strip(" \t\n\xa0\ufeff\u200b")
    return "" if _PANDAS_UNNAMED.fullmatch(name) else name


def _grid(columns: list[pa.ChunkedArray]) -> pd.DataFrame:
    """Trimmed cells without empty rows, comment rows, and notes below the table."""
    columns = [trimmed(column) for column in columns]
    counts = np.zeros(len(columns[0]), dtype=np.int32)
    for column in columns:
        counts += column.is_valid().to_numpy() if column.null_count else 1
    marked = pc.starts_with(columns[0], "#").fill_null(False).to_numpy()
    types = pc.match_substring_regex(columns[0], f"^({'|'.join(ANNOTATIONS)})").fill_null(False).to_numpy()
    keep = (counts > 0) & ~(marked & (counts == 1)) & ~types
    if len(columns) > 2 and (counts > 1).any():
        last = np.flatnonzero(counts > 1)[-1] + 1
        keep[last:] &= ~pc.match_substring(columns[0][last:], " ").fill_null(False).to_numpy()
    table = pa.table(columns, names=list(map(str, range(len(columns)))))
    grid = (table if keep.all() else table.filter(keep)).to_pandas(use_threads=False)
    return grid.set_axis(range(len(columns)), axis=1)


def _is_units(row: Row, below: list[Row]) -> bool:
    """Whether a row has words over columns of numbers, and next to nothing over the others."""
    over_numbers: list[str] = []
    over_text: list[str] = []
    for position, cell in enumerate(row):
        column = [other[position] for other in below if position < len(other) and other[position]]
        if cell and column:
            (over_numbers if all(map(looks_numeric, column)) else over_text).append(cell)
    if (
        any(map(_STARTS_A_VALUE.match, row))
        or any(map(looks_numeric, row))
        or len(over_text) > min(1, len(over_numbers) - 1)
    ):
        return False
    return not all(map(is_placeholder, over_numbers))
