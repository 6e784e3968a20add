"""Some columns of a table that may be larger than memory, batch by batch."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from phenocast.io.tables.delimited import tidy_columns, whole_rows
from phenocast.io.tables.source import Allowance, Source, open_source, open_stream, reading
from phenocast.io.tables.table import Table, read_table

HEAD_BYTES = 1 << 20  # a shorter file is read whole
_LAYOUT_BYTES = 1 << 14
_BLOCK_BYTES = 24 << 20
_BATCH_ROWS = 1 << 19

type Choice = Callable[[list[str]], dict[str, int]]  # from a header, each wanted column's position
type Batches = Iterator[tuple[dict[str, pa.Array], str | None]]  # the columns, and their decimal mark


def read_batches(file: Path, name: str, choose: Choice, allowance: Allowance | None = None) -> Batches:
    """`allowance` is that of the archive, if any, that the file was extracted from."""
    with reading(name, "table"):
        with open_stream(file, name, allowance) as stream:
            head = stream.read(HEAD_BYTES)
        if head.startswith(b"PAR1"):
            yield from _parquet_batches(file, choose)
        elif len(head) == HEAD_BYTES and (layout := _plain_layout(name, head)):
            yield from _streamed(file, layout, choose, allowance)
        else:
            yield from _whole_file(open_source(file, name, allowance), choose)


def _whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def _parquet_batches(file: Path, choose: Choice) -> Batches:
    names = parquet.read_schema(file).names
    stored = {name: names[i] for name, i in choose(names).items()}
    with parquet.ParquetFile(file, read_dictionary=list(stored.values()), pre_buffer=False) as reader:
        for rows in reader.iter_batches(_BATCH_ROWS, columns=list(stored.values()), use_threads=False):
            yield {name: _whole(rows[column]) for name, column in stored.items()}, "."


def _plain_layout(name: str, head: bytes) -> Table | None:
    """The layout of a file that has its header on its first line, and whose lines can be told by a byte."""
    lines = head[: head.find(b"\n", _LAYOUT_BYTES) + 1]
    if not lines or b"\0" in lines or b"\r" in lines[: lines.find(b"\n") - 1]:
        return None
    table = read_table(Source(name, lines))
    return None if table.text is None or table.preamble else table


def _whole_file(source: Source, choose: Choice) -> Batches:
    table = read_table(source)
    positions = choose(table.names)
    if len(table.grid):
        yield {name: _whole(pa.array(table.grid[i])) for name, i in positions.items()}, table.decimal


def _streamed(file: Path, layout: Table, choose: Choice, allowance: Allowance | None) -> Batches:
    """Arrow reads a block of tidy UTF-8, and any other is read as a small file would be."""
    assert layout.text is not None
    text, positions = layout.text, choose(layout.names)
    repeating = pa.dictionary(pa.int32(), pa.string())
    with open_stream(file, layout.name, allowance) as stream:
        header = stream.readline()
        for number, block in enumerate(whole_rows(stream, layout.name, _BLOCK_BYTES)):
            columns = tidy_columns(text, block, len(layout.names), [*positions.values()], repeating)
            if columns is None:
                where = f"{layout.name} (after {number * _BLOCK_BYTES >> 20} MiB)" if number else layout.name
                yield from _whole_file(Source(where, header + block), choose)
            elif len(columns[0]):
                yield dict(zip(positions, map(_whole, columns), strict=True)), layout.decimal
