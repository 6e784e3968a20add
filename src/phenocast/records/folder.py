"""The tables in a folder of records, read batch by batch."""

import io
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast.io.tables import Source, Table, open_source, read_table
from phenocast.io.tables.source import is_clutter, reading
from phenocast.records.cells import Batch

HEAD_BYTES = 1 << 20  # a shorter file is read whole
_LAYOUT_BYTES = 1 << 14
_MOST_LINES_IN_A_CELL = 1000
_BLOCK_BYTES = 24 << 20
_BATCH_ROWS = 1 << 19
_FILE_NAME = re.compile(r"(\d\w?_)?(?P<table>.+?)([-_.]\d+)*\.(?P<kind>(csv|tsv|txt)(\.gz)?|parquet|pq|xlsx)")


class Folder:
    """Each table is a file, numbered files, or a subfolder of files, named after it in any letter case."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.files_read: set[Path] = set()
        self._files: dict[str, list[Path]] = defaultdict(list)
        for entry in _entries(path):
            if entry.is_dir():
                inside = (file for file in sorted(entry.rglob("*")) if not is_clutter(file))
                self._files[entry.name.lower()] += [f for f in inside if _FILE_NAME.fullmatch(f.name.lower())]
            elif match := _FILE_NAME.fullmatch(entry.name.lower()):
                self._files[match["table"]].append(entry)

    def __contains__(self, table: str) -> bool:
        return bool(self._files.get(table))

    def batches(self, table: str, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Batch]:
        """The named columns of a table; nothing if it is absent. "a|b" requires one of a and b."""
        files = self._files.get(table, [])
        kinds = {_FILE_NAME.sub(r"\g<kind>", file.name.lower()): file.name for file in files}
        if len(kinds) > 1:
            raise InputError(
                f"{self.name} holds {table} twice, as {listed(kinds.values())}. Keep one of them."
            )
        for file in files:
            yield from self._read(file, required, optional)

    def _read(self, file: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Batch]:
        where = str(Path(self.name, file.relative_to(self.path)))
        self.files_read.add(file.resolve())
        with reading(where, "table"):
            with pa.input_stream(file) as stream:
                head = stream.read(HEAD_BYTES)
            if head.startswith(b"PAR1"):
                yield from _parquet_batches(file, where, required, optional)
            elif len(head) == HEAD_BYTES and (layout := _plain_layout(where, head)):
                yield from _streamed(file, layout, required, optional)
            else:
                yield from _whole_file(Source(where, open_source(file).data), required, optional)


@contextmanager
def open_folder(records: str | Path) -> Iterator[Folder]:
    """A folder or zip archive of records, or a folder that holds nothing but one of those."""
    path, name = Path(records).expanduser(), str(records)
    if not path.exists():
        raise InputError(f"There is no folder {records}. Check the path.")
    with TemporaryDirectory(prefix="phenocast-") as private:
        for depth in range(4):
            if path.suffix.lower() == ".zip" and path.is_file():
                path = _unzipped(path, name, Path(private, str(depth)))
            if not path.is_dir():
                raise InputError(f"{records} is a single file. Give the folder that holds all the tables.")
            inside = _entries(path)
            if len(inside) != 1 or inside[0].name == "data" or _FILE_NAME.fullmatch(inside[0].name.lower()):
                break
            path, name = inside[0], str(Path(name, inside[0].name))
        yield Folder(path, name)


def _entries(path: Path) -> list[Path]:
    return sorted(entry for entry in path.glob("*") if not is_clutter(Path(entry.name)))


def _unzipped(path: Path, name: str, target: Path) -> Path:
    with reading(name, "zip archive"), zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        if size > shutil.disk_usage(target.parent).free / 2:
            raise InputError(
                f"{name} unpacks to {size >> 20:,} MiB, more than the temporary folder can spare. "
                "Unpack it yourself and give the folder."
            )
        archive.extractall(target)
    return target


def _positions(
    where: str, names: list[str], required: Sequence[str], optional: Sequence[str]
) -> dict[str, int]:
    """Where each wanted column stands. Case, spaces and punctuation in a name do not matter."""
    keys = list(map(name_key, names))
    for choices in required:
        if not any(name_key(name) in keys for name in choices.split("|")):
            raise InputError(
                f"{where} has no column {' or '.join(map(repr, choices.split('|')))}; it has "
                f"{listed(names)}. Rename or add the column."
            )
    wanted = [name for choices in (*required, *optional) for name in choices.split("|")]
    if twice := [name for name in wanted if keys.count(name_key(name)) > 1]:
        raise InputError(f"{where} has two columns called {twice[0]!r}. Rename or remove one.")
    return {name: keys.index(name_key(name)) for name in wanted if name_key(name) in keys}


def _whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def _parquet_batches(
    file: Path, where: str, required: Sequence[str], optional: Sequence[str]
) -> Iterator[Batch]:
    names = parquet.read_schema(file).names
    stored = {name: names[i] for name, i in _positions(where, names, required, optional).items()}
    with parquet.ParquetFile(file, read_dictionary=list(stored.values()), pre_buffer=False) as reader:
        for rows in reader.iter_batches(_BATCH_ROWS, columns=list(stored.values()), use_threads=False):
            yield Batch(where, {name: _whole(rows[column]) for name, column in stored.items()})


def _plain_layout(where: str, head: bytes) -> Table | None:
    """The layout of a file that has its header on its first line, and whose lines can be told by a byte."""
    lines = head[: head.find(b"\n", _LAYOUT_BYTES) + 1]
    if not lines or b"\0" in lines or b"\r" in lines[: lines.find(b"\n") - 1]:
        return None
    table = read_table(Source(where, lines))
    return None if table.text is None or table.preamble else table


def _whole_file(source: Source, required: Sequence[str], optional: Sequence[str]) -> Iterator[Batch]:
    table = read_table(source)
    positions = _positions(source.name, table.names, required, optional)
    if len(table.grid):
        columns = {name: _whole(pa.array(table.grid[i])) for name, i in positions.items()}
        yield Batch(source.name, columns, table.decimal)


def _streamed(file: Path, layout: Table, required: Sequence[str], optional: Sequence[str]) -> Iterator[Batch]:
    """Block by block. Arrow reads tidy UTF-8, and any other block is read as a small file would be."""
    assert layout.text is not None
    separator, names = layout.text.separator, list(map(str, range(len(layout.names))))
    wanted = {name: names[i] for name, i in _positions(layout.name, layout.names, required, optional).items()}
    # The OMOP vocabulary is published with tabs and bare quotation marks, so tabs alone imply no quoting.
    quote = '"' if separator != "\t" or layout.text.data.count(b'"\t') > len(layout.head) / 2 else False
    is_spaced = separator == " " or f'{separator} "'.encode() in layout.text.data
    options = (
        csv.ReadOptions(column_names=names, block_size=1 << 30, use_threads=False),
        csv.ParseOptions(delimiter=separator, quote_char=quote),
        csv.ConvertOptions(
            include_columns=list(wanted.values()),
            column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())),
        ),
    )
    for number, (header, block) in enumerate(_blocks(file)):
        try:
            rows = None if is_spaced else csv.read_csv(pa.BufferReader(block), *options)
        except pa.ArrowInvalid:
            rows = None
        if rows is None:
            where = f"{layout.name} (after {number * _BLOCK_BYTES >> 20} MiB)" if number else layout.name
            batches = _whole_file(Source(where, header + block), required, optional)
            yield from (replace(batch, where=layout.name) for batch in batches)
        elif len(rows):
            yield Batch(layout.name, {name: _whole(rows[i]) for name, i in wanted.items()}, layout.decimal)


def _blocks(file: Path) -> Iterator[tuple[bytes, bytearray]]:
    """The header line with each run of whole rows below it. A line break inside quotes ends no row."""
    with io.BufferedReader(pa.input_stream(file)) as stream:
        header = stream.readline()
        while True:
            block = bytearray(_BLOCK_BYTES)
            del block[stream.readinto(block) :]
            if not block:
                return
            block += stream.readline()
            quotes = np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')) if b'"' in block else 0
            for _ in range(_MOST_LINES_IN_A_CELL):
                if quotes % 2 == 0:
                    break
                block += (line := stream.readline())
                quotes += line.count(b'"')
            yield header, block
