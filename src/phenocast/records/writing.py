"""Writing a large table piece by piece, so that it appears whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.files import replacing
from phenocast._util.jit import kernel

LARGEST = 1e9  # numbers are written with up to six decimals, and must be smaller than this
_WIDEST_CELL = 19
_ROWS_AT_ONCE = 1 << 15
_COMMA, _MINUS, _POINT = b",-."
_DIGITS = np.array([list(b"%03d" % number) for number in range(1000)], np.uint8)
_NEEDED = np.array([len(f"{number:03}".rstrip("0")) for number in range(1000)], np.int8)  # as decimals


@contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends to `path`, as CSV or Parquet by its extension. Call it at least once."""
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"Cannot write {path}: give a file name that ends in .csv or .parquet.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, pa.OSFile(str(draft), "wb") as sink, ExitStack() as stack:
        writers: list[parquet.ParquetWriter] = []

        def write_parquet(table: pa.Table) -> None:
            if not writers:
                text = [field.name for field in table.schema if pa.types.is_string(field.type)]
                writer = parquet.ParquetWriter(
                    sink, table.schema, use_dictionary=text, write_statistics=False
                )
                writers.append(stack.enter_context(writer))
            writers[0].write_table(table)

        def write_csv(table: pa.Table) -> None:
            if not sink.tell():
                sink.write(f"{','.join(table.column_names)}\n".encode())
            for rows in table.to_batches(_ROWS_AT_ONCE):
                if len(rows):
                    sink.write(_csv_lines(rows))

        yield write_csv if path.suffix.lower() == ".csv" else write_parquet


def _csv_lines(rows: pa.RecordBatch) -> pa.Buffer:
    """Arrow's and DuckDB's CSV writers spend longer on the numbers than it takes to build the whole table."""
    cells = []
    for are_numbers, columns in groupby(rows.columns, lambda column: pa.types.is_floating(column.type)):
        if are_numbers:
            ends, text = _joined_decimals(np.array([c.to_numpy(zero_copy_only=False) for c in columns]))
            cells.append(pa.StringArray.from_buffers(len(rows), pa.py_buffer(ends), pa.py_buffer(text)))
        else:
            cells += map(_cells, columns)
    cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "")
    lines = pc.binary_join_element_wise(*cells, ",")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _cells(column: pa.Array) -> pa.Array:
    """Text that a spreadsheet would run as a formula gets an apostrophe first. Negative numbers are safe."""
    encoded = column.dictionary_encode()
    text = encoded.dictionary.cast(pa.string())
    if pc.any(pc.match_substring_regex(text, r'^[-=+@]|[",\r\n]')).as_py():
        text = pc.replace_substring_regex(pc.replace_substring(text, '"', '""'), r"^([=+@]|-\d*\D)", r"'\1")
        text = pc.replace_substring_regex(text, r'(?s)^(.*[",\r\n].*)$', r'"\1"')
    return text.take(encoded.indices).fill_null("")


@kernel
def _joined_decimals(columns: Array) -> tuple[Array, Array]:
    """Each row's numbers between commas, as the offsets and bytes of an Arrow column. NaN is left empty.

    Every byte is written whether or not it is wanted, and `at` moves only past those that are.
    """
    n_columns, n_rows = columns.shape
    ends, text = np.zeros(n_rows + 1, np.int32), np.empty(columns.size * _WIDEST_CELL, np.uint8)
    index, thousand = np.uint64, np.uint64(1000)  # unsigned, as numba then checks no sign
    at = 0
    for row in range(n_rows):
        for column in range(n_columns):
            value = columns[column, row]
            if abs(value) < LARGEST:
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
            text[index(at)] = _COMMA
            at += column < n_columns - 1
        ends[row + 1] = at
    return ends, text
