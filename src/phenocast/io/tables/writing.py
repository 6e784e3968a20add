"""The one table writer. It keeps a spreadsheet from running text as a formula."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel

_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^[+-](\d+\.?\d*([eE][+-]?\d+)?)?$"  # a signed number, or a lone sign
_CELLS_AT_ONCE = 1 << 22
_REPEATING = (pa.string(), pa.int16(), pa.float32())  # the last two are the mostly zero summaries of records
_LARGEST, _WIDEST_CELL = 1e9, 19  # of the numbers that are rounded
_MINUS, _POINT = b"-."
_DIGITS = np.array([list(b"%03d" % number) for number in range(1000)], np.uint8)
_NEEDED = np.array([len(f"{number:03}".rstrip("0")) for number in range(1000)], np.int8)  # as decimals


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write a whole table, without its index."""
    columns = []
    for _, values in frame.infer_objects().items():
        is_typed = values.dtype.kind in ("biufM" if path.suffix.lower() == ".parquet" else "iufM")
        column = pa.array(values if is_typed else values.astype("str"), from_pandas=True)
        is_days = values.dtype.kind == "M" and values.dt.normalize().equals(values)
        columns.append(column.cast(pa.date32()) if is_days else column)
    with table_writer(path) as write:
        write(pa.table(columns, names=list(map(str, frame.columns))))


@contextmanager
def table_writer(path: Path, rounded: bool = False) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends rows to a new file. Call it at least once.

    The extension chooses Parquet or tabs, and any other gives CSV. `rounded` text has six decimals at most.
    """
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("wb") as sink, ExitStack() as stack:
        writer: parquet.ParquetWriter | None = None
        has_header = False

        def write_parquet(table: pa.Table) -> None:
            nonlocal writer
            repeating = [field.name for field in table.schema if field.type in _REPEATING]
            writer = writer or stack.enter_context(
                parquet.ParquetWriter(sink, table.schema, use_dictionary=repeating, write_statistics=False)
            )
            writer.write_table(table)

        def write_text(table: pa.Table) -> None:
            nonlocal has_header
            if not has_header:
                names = _texts(pa.array(table.column_names), separator).to_pylist()
                has_header = sink.write(f"{separator.join(names)}\n".encode()) > 0
            roundable = [rounded and _can_round(column) for column in table.columns]
            for rows in filter(len, table.to_batches(max(1, _CELLS_AT_ONCE // max(100, len(roundable))))):
                sink.write(_lines(rows, separator, roundable))

        yield write_parquet if path.suffix.lower() == ".parquet" else write_text


def _lines(rows: pa.RecordBatch, separator: str, roundable: list[bool]) -> pa.Buffer:
    cells = []
    for are_rounded, positions in groupby(range(len(roundable)), roundable.__getitem__):
        run = rows.select(list(positions))
        if are_rounded:
            numbers = run.to_tensor(null_to_nan=True).to_numpy().astype(np.float64, copy=False).T
            parts = map(pa.py_buffer, _joined_decimals(numbers, ord(separator)))
            cells.append(pa.StringArray.from_buffers(len(rows), *parts))
        else:
            cells += [_texts(column, separator) for column in run.columns]
    cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "")
    lines = pc.binary_join_element_wise(*cells, separator)
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _can_round(column: pa.Array) -> bool:
    is_number = pa.types.is_floating(column.type) or column.type == pa.int16()
    return is_number and (pc.max(pc.abs(column)).as_py() or 0) < _LARGEST


def _texts(column: pa.Array, separator: str) -> pa.Array:
    """Text that could be a formula gets an apostrophe first. Some spreadsheets also split at semicolons."""
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column).cast(pa.string()).fill_null("")
    encoded = column.dictionary_encode()
    text = encoded.dictionary.cast(pa.string())
    runs = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS))
    text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    text = pc.if_else(pc.match_substring_regex(text, f'["\r\n;{separator}]'), quoted, text)
    return text.take(encoded.indices).fill_null("")


@kernel
def _joined_decimals(columns: Array, separator: int) -> tuple[Array, Array]:
    """Each row's numbers joined, as the offsets and bytes of an Arrow column. NaN is left empty.

    Arrow takes three times as long, which is a fifth of `visits`.
    Every byte is written whether or not it is wanted, and `at` moves only past those that are.
    """
    n_columns, n_rows = columns.shape
    ends, text = np.zeros(n_rows + 1, np.int32), np.empty(columns.size * _WIDEST_CELL, np.uint8)
    index, thousand = np.uint64, np.uint64(1000)  # unsigned, as numba then checks no sign
    at = 0
    for row in range(n_rows):
        for column in range(n_columns):
            value = columns[column, row]
            if value == 0:
                text[index(at)] = _DIGITS[0, 0]
                at += 1
            elif not np.isnan(value):
                text[index(at)] = _MINUS
                at += value < 0
                thousandths, low = divmod(index(abs(value) * 1e6 + 0.5), thousand)
                whole, high = divmod(thousandths, thousand)
                width = 1 + (whole >= 10) + (whole >= 100) if whole < 1000 else int(np.log10(whole + 0.5)) + 1
                for place in range(at + width - 1, at - 1, -1):
                    text[index(place)] = _DIGITS[whole % thousand, 2]
                    whole //= index(10)
                at += width
                text[index(at)] = _POINT
                for place in range(3):
                    text[index(at + 1 + place)] = _DIGITS[high, place]
                    text[index(at + 4 + place)] = _DIGITS[low, place]
                at += 4 + _NEEDED[low] if low else _NEEDED[high] + (high > 0)
            text[index(at)] = separator
            at += column < n_columns - 1
        ends[row + 1] = at
    return ends, text
