"""Large tables of `predictors: all`, read without ever being dense.

Their summary columns become a sparse block, in which a gap is 0. The counts tell it from a result of 0.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast.data.blocks import RECORDS, Block
from phenocast.io.formats import read_sheet
from phenocast.io.inputs import Input
from phenocast.io.tables import Source, Table, frame_table, open_source, read_table, to_numbers
from phenocast.io.tables.source import MAX_CELLS, check_cells, reading

DENSE_CELLS = 20_000_000  # a table with more is read as sparse
MOST_VALUES = 30_000_000  # that are not zero; beyond this, whole kinds of summary are left out
_CLINICAL_CELLS = 6_000_000  # of common labs, which stay clinical columns and keep their gaps
_MOST_CELLS = 40 * MAX_CELLS
_CELLS_AT_ONCE = 8_000_000
_SUMMARY = re.compile(
    r"(?:dx|rx|lab|code|visit)_.+_(count|recency|last|first|min|max|mean|slope)(_\d+(?:d|h|min|s))?"
)
# From the most useful; "_" marks those within a window.
_KINDS = (
    "count",
    "last",
    "recency",
    "mean",
    "count_",
    "max",
    "min",
    "slope",
    "first",
    "mean_",
    "slope_",
    "max_",
    "min_",
)
_COUNTS = [_KINDS.index(kind) for kind in ("count", "recency", "count_")]

type Pieces = Iterator[tuple[pa.Table | None, Iterator[Array]]]  # some rows: other columns, and summaries


@dataclass
class VisitTable(Table):
    summaries: Block = field(kw_only=True)


def large_visit_table(given: Input) -> VisitTable | None:
    """None for any other input, which is read as usual."""
    names = _header(given)
    summaries = [name for name in names if _SUMMARY.fullmatch(name)]
    if names[:2] != ["patient_id", "date"] or not summaries or _n_rows(given) * len(summaries) <= DENSE_CELLS:
        return None
    kinds = np.array([_kind(name) for name in summaries])
    table, values, kept = _read(given, names, summaries, kinds, MOST_VALUES)
    if dropped := [name for name, is_kept in zip(summaries, kept, strict=True) if not is_kept]:
        table.notes.append(
            f"To bound memory, {len(dropped):,} of the less telling summaries were left out, such as "
            f"{listed(dropped, 3)}. With fewer rows or items, more of them are used."
        )
    filled = np.bincount(values.indices, minlength=len(summaries))
    common = np.flatnonzero(~np.isin(kinds, _COUNTS) & (filled > values.shape[0] / 5))
    common = common[np.lexsort((-filled[common], kinds[common]))][: _CLINICAL_CELLS // values.shape[0]]
    stored, cells = values[:, common].tocoo(), np.full((values.shape[0], len(common)), np.nan)
    cells[stored.coords] = stored.data
    labs = pd.DataFrame(cells, columns=[summaries[i] for i in common])
    rest = np.setdiff1d(np.flatnonzero(filled), common)
    with_labs = frame_table(pd.concat([table.cells, labs], axis=1), table.name, table.format)
    with_labs.notes += [
        *table.notes,
        f"{len(rest):,} more columns, of codes, drugs and labs, are held as sparse.",
    ]
    return _joined(with_labs, values[:, rest], [summaries[i] for i in rest])


def visit_table_for(given: Input, block: Block, columns: Sequence[str]) -> VisitTable:
    """A table of any size, with the block and the clinical columns that a model reads."""
    if not (names := _header(given)):  # as a spreadsheet saved it, say
        sheet = read_sheet(open_source(given))
        cells = {
            name: to_numbers(sheet.cells[name], sheet.decimal)[0]
            for name in block.features
            if name in sheet.cells
        }
        given = pd.concat([sheet.cells.drop(columns=list(cells)), pd.DataFrame(cells)], axis=1)
        names = list(given)
    if absent := sorted(set(block.features) - set(names)):
        raise InputError(
            f"The model needs columns that the table lacks: {listed(absent)}. Make it with the task that "
            "visits saved beside the training table, in a file that ends in .task.yaml."
        )
    features = list(block.features)
    table, values, _ = _read(
        given, names, features, np.array([_kind(name) for name in features]), np.inf, columns
    )
    return _joined(table, values, features)


def stacked_summaries(tables: Sequence[object]) -> Block:
    first, *others = (table.summaries for table in tables if isinstance(table, VisitTable))
    values = [block.values for block in (first, *others)]
    return replace(first, values=sparse.vstack(values, format="csr")) if others else first


def _joined(table: Table, values: sparse.csr_array, features: list[str]) -> VisitTable:
    values.eliminate_zeros()
    block = Block(values, tuple(features), ("",) * len(features), name=RECORDS, kind="records")
    return VisitTable(**{own.name: getattr(table, own.name) for own in fields(table)}, summaries=block)


def _kind(name: str) -> int:
    match = _SUMMARY.fullmatch(name)
    kind = f"{match[1]}{'_' * bool(match[2])}" if match else ""
    return _KINDS.index(kind) if kind in _KINDS else 0


def _header(given: Input) -> list[str]:
    """The columns of a DataFrame, or of a file as `visits` writes it."""
    if isinstance(given, pd.DataFrame):
        return list(map(str, given.columns))
    if not isinstance(given, str | Path) or not (path := Path(given).expanduser()).is_file():
        return []
    with reading(str(given), "table"), path.open("rb") as file:
        start = file.read(len(b"patient_id,date,"))
        if start.startswith(b"PAR1"):
            return parquet.read_schema(path).names
        line = start + file.readline(1 << 24) if start == b"patient_id,date," else b""
    return line.decode(errors="replace").rstrip().split(",") if line and b'"' not in line else []


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _n_rows(given: Input) -> int:
    if isinstance(given, pd.DataFrame):
        return len(given)
    if _is_parquet(path := Path(given).expanduser()):
        return parquet.read_metadata(path).num_rows
    with path.open("rb") as file:
        return sum(1 for _ in file) - 1


def _read(
    given: Input,
    names: list[str],
    summaries: list[str],
    kinds: Array,
    most: float,
    clinical: Sequence[str] = (),
) -> tuple[Table, sparse.csr_array, Array]:
    """The other columns, the summaries with labs' zeros stored, and which of those were kept."""
    others = [name for name in names if name in clinical or not _SUMMARY.fullmatch(name)]
    is_count = np.isin(kinds, _COUNTS)
    name = "The table" if isinstance(given, pd.DataFrame) else str(given)
    heads, parts, n_kinds, filled = [], list[sparse.csr_array](), len(_KINDS), np.zeros(len(_KINDS))
    if (n_rows := _n_rows(given)) * len(names) > _MOST_CELLS:
        raise InputError(
            f"{name} holds {n_rows * len(names):,} cells, and the limit is {_MOST_CELLS:,}. Make it with "
            "fewer rows (cohort.index) or columns (predictors.all.max_items)."
        )
    check_cells(name, n_rows * len(others))
    with reading(name, "table"):
        for head, columns in _pieces(given, others, summaries):
            values = _sparse(columns, is_count)
            filled += np.bincount(kinds, np.bincount(values.indices, minlength=len(kinds)), len(_KINDS))
            if (fitting := max(1, int(np.sum(filled.cumsum() <= most)))) < n_kinds:
                n_kinds, parts = fitting, [_only(part, kinds < fitting) for part in parts]
            check_cells(name, int(filled[:n_kinds].sum()))
            heads.append(head)
            parts.append(_only(values, kinds < n_kinds))
    if not parts:
        raise InputError(f"{name} has a header but no rows. Export it again.")
    if isinstance(given, pd.DataFrame):
        table = frame_table(given[others], name)
    else:
        rows, is_parquet = pa.concat_tables(heads), _is_parquet(Path(given).expanduser())
        (parquet.write_table if is_parquet else csv.write_csv)(rows, saved := pa.BufferOutputStream())
        table = read_table(Source(name, saved.getvalue().to_pybytes()))
    return table, sparse.vstack(parts, format="csr"), kinds < n_kinds


def _only(values: sparse.csr_array, columns: Array) -> sparse.csr_array:
    kept = columns[values.indices]
    starts = np.append(0, kept.cumsum())[values.indptr].astype(np.int32)
    return sparse.csr_array((values.data[kept], values.indices[kept], starts), values.shape)


def _pieces(given: Input, others: list[str], summaries: list[str]) -> Pieces:
    if isinstance(given, pd.DataFrame):
        yield None, (np.asarray(given[name], np.float32) for name in summaries)
    elif _is_parquet(path := Path(given).expanduser()):
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                read = partial(file.read_row_group, group, use_threads=False)
                if n_rows := len(head := read(others)):
                    runs = batched(summaries, _CELLS_AT_ONCE // n_rows + 1, strict=False)
                    yield head, (column.to_numpy() for run in runs for column in read(list(run)).columns)
    else:
        types = dict.fromkeys(others, pa.string()) | dict.fromkeys(summaries, pa.float32())
        blocks = csv.ReadOptions(use_threads=False, block_size=4 * _CELLS_AT_ONCE)
        converting = csv.ConvertOptions(column_types=types, include_columns=list(types))
        with csv.open_csv(path, blocks, csv.ParseOptions(newlines_in_values=True), converting) as reader:
            for rows in map(pa.table, reader):
                yield rows.select(others), (column.to_numpy() for column in rows.select(summaries).columns)


def _sparse(columns: Iterator[Array], is_count: Array) -> sparse.csr_array:
    rows, values = [], []
    for column, skips_zeros in zip(columns, is_count, strict=True):
        rows.append(np.flatnonzero(column > 0 if skips_zeros else np.isfinite(column)).astype(np.int32))
        values.append(column[rows[-1]].astype(np.float32))
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    parts = np.concatenate(values), np.concatenate(rows), starts
    return sparse.csc_array(parts, (len(column), len(is_count))).tocsr()
