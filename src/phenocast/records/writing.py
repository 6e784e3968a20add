"""Writing a large table piece by piece, so that it appears whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

from phenocast.errors import InputError
from phenocast.files import replacing


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


@contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends to `path`, as CSV or Parquet by its extension. Call it at least once."""
    if not (is_parquet(path) or path.suffix.lower() == ".csv") or path.is_dir():
        raise InputError(f"Cannot write {path}: give a file name that ends in .csv or .parquet.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, pa.OSFile(str(draft), "wb") as sink, ExitStack() as stack:
        writer = None

        def write(table: pa.Table) -> None:
            nonlocal writer
            writer = writer or stack.enter_context(_open(path, sink, table.schema))
            writer.write_table(table)

        yield write


def _open(path: Path, sink: pa.OSFile, schema: pa.Schema) -> parquet.ParquetWriter | csv.CSVWriter:
    if not is_parquet(path):
        return csv.CSVWriter(sink, schema, write_options=csv.WriteOptions(quoting_header="none"))
    text = [field.name for field in schema if pa.types.is_string(field.type)]
    return parquet.ParquetWriter(sink, schema, use_dictionary=text, write_statistics=False)
