"""The one table writer. It keeps a spreadsheet from running text as a formula."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^[+-](\d+\.?\d*([eE][+-]?\d+)?)?$"  # a signed number, or a lone sign


def write_table(table: pd.DataFrame | pa.Table, path: Path) -> None:
    """Write a whole table, without a DataFrame's index."""
    with table_writer(path) as write:
        write(table if isinstance(table, pa.Table) else _arrow_table(table))


@contextmanager
def table_writer(path: Path, decimals: int | None = None) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends rows to a new file. Call it at least once.

    The extension chooses Parquet or tabs, and any other gives CSV. Text shows at most `decimals` decimals.
    """
    suffix = path.suffix.lower()
    separator = "\t" if suffix == ".tsv" else ","
    with path.open("wb") as sink, ExitStack() as stack:
        started: list[parquet.ParquetWriter | None] = []

        def write_parquet(table: pa.Table) -> None:
            if not started:
                text = [field.name for field in table.schema if _is_text(field.type)]
                writer = parquet.ParquetWriter(
                    sink, table.schema, use_dictionary=text, write_statistics=False
                )
                started.append(stack.enter_context(writer))
            started[0].write_table(table)  # type: ignore[union-attr]

        def write_text(table: pa.Table) -> None:
            names = _guarded(pa.array(table.column_names, pa.string()))
            columns = [_cells(column, decimals) for column in table.columns]
            options = csv.WriteOptions(
                include_header=not started,
                batch_size=4096,
                delimiter=separator,
                quoting_style=_quoting([column for column in columns if _is_text(column.type)], separator),
                quoting_header=_quoting([names], separator),
            )
            csv.write_csv(pa.table(columns, names=names.to_pylist()), sink, options)
            started.append(None)

        yield write_parquet if suffix == ".parquet" else write_text


def _arrow_table(frame: pd.DataFrame) -> pa.Table:
    """Columns of mixed objects become text, and times that are all midnight become dates."""
    columns = []
    for _, values in frame.items():
        values = values.infer_objects()
        column = pa.array(values if values.dtype.kind in "biufM" else values.astype("str"), from_pandas=True)
        is_days = values.dtype.kind == "M" and values.dt.normalize().equals(values)
        columns.append(column.cast(pa.date32()) if is_days else column)
    return pa.table(columns, names=list(map(str, frame.columns)))


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_dictionary(kind))


def _cells(column: pa.ChunkedArray, decimals: int | None) -> pa.Array:
    cells = column.combine_chunks()
    if _is_text(cells.type):
        encoded = cells.dictionary_encode()
        return pa.DictionaryArray.from_arrays(encoded.indices, _guarded(encoded.dictionary.cast(pa.string())))
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False").dictionary_encode()
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        return pa.array(values if decimals is None else values.round(decimals), from_pandas=True)
    return cells


def _guarded(text: pa.Array) -> pa.Array:
    """Text that could be a formula gets an apostrophe first."""
    runs = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)


def _quoting(columns: list[pa.Array], separator: str) -> str:
    """Arrow quotes all text or none. Semicolons are quoted too, as some spreadsheets split at them."""
    distinct = (column.dictionary_encode().dictionary for column in columns)
    marks = (pc.match_substring_regex(text, f'["\r\n;{separator}]') for text in distinct)
    return "needed" if any(pc.any(found).as_py() for found in marks) else "none"
