"""Delimited text: its encoding, its separator and its cells."""

import csv
import re
from collections.abc import Buffer, Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import IO

import charset_normalizer
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from phenocast._util.errors import InputError
from phenocast.io.tables.layout import Row, filled, is_comment
from phenocast.io.tables.source import Source, check_cells

HEAD_ROWS = 60
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_BYTES = 100_000  # wide tables need few rows to show their layout
_FEWEST_HEAD_ROWS = 6
_LONGEST_ROW = 16 << 20
_ARROW_BLOCK = 128 << 20
_MOST_LINES_IN_A_CELL = 1000
_QUOTE = re.compile(rb'"')
_QUOTED_NAME = re.compile(rb'[^\n]*"\t')
# A cell that starts with a quotation mark, and its rest if that is closed before it has swallowed a row.
_QUOTED_CELL = re.compile(rb'"(?<![^\t\n]")((?:(?:[^"\t]|"")*+"|(?:[^"\n]|"")*+") *(?=[\t\r\n]|\Z))?')
_QUOTED_OR_LINEAGE = re.compile(r'"[^"]*"|;(?= ?\w{0,3}__)')


@dataclass(frozen=True)
class Delimited:
    """UTF-8 text with plain line ends, from the offset `start` on."""

    name: str
    data: bytes
    separator: str
    start: int = 0

    def has_quoting(self, rows: Buffer) -> bool:
        """Whether quotes enclose cells. Between tabs, as in the OMOP vocabulary, they may be text."""
        if self.separator != "\t" or _QUOTED_NAME.match(self.data):
            return True
        return not (_QUOTE.search(rows) and any(cell[1] is None for cell in _QUOTED_CELL.finditer(rows)))

    def rows(self) -> Iterator[tuple[Row, int]]:
        """Each row's trimmed cells, with the offset at which the row ends."""
        stream = BytesIO(self.data)
        stream.seek(self.start)
        lines = (line.decode() for line in stream)
        quote = '"' if self.has_quoting(self.data) else None
        try:
            for row in csv.reader(lines, delimiter=self.separator, quotechar=quote, skipinitialspace=True):
                yield list(map(str.strip, row)), stream.tell()
        except csv.Error:
            raise self._open_quote(stream.tell()) from None

    def head(self) -> list[tuple[Row, int]]:
        rows = []
        for row, end in self.rows():
            rows.append((row, end))
            if _is_enough(len(rows), end):
                break
        return rows

    def columns(self, width: int, usual: int) -> tuple[list[pa.ChunkedArray], int]:
        """Every column's cells, and the number of rows that lacked their last cells.

        `width` counts the header's columns, and `usual` those of most rows.
        """
        check_cells(self.name, self.data.count(b"\n") * width)
        body = memoryview(self.data)[self.start :]
        columns = tidy_columns(self, body, usual, list(range(usual)), pa.large_string())
        if columns is None:
            return self._uneven_columns(width, usual)
        if len(columns[-1]) and "\n" in columns[-1][-1].as_py() and self.data.count(b'"') % 2:
            raise self._open_quote(self.data.rfind(b'"'))
        absent = pa.chunked_array([pa.nulls(len(columns[0]), pa.large_string())])
        return columns + [absent] * (width - usual), 0

    def _uneven_columns(self, width: int, usual: int) -> tuple[list[pa.ChunkedArray], int]:
        kept, short, start = [], 0, self.start
        for row, end in self.rows():
            if filled(row) and not is_comment(row):
                if any(row[width:]):
                    raise InputError(
                        f"{self.name}, line {self._line(start)}, has {len(row):,} fields but the header has "
                        f"{width:,}. Put quotes around any value that holds the separator {self.separator!r}."
                    )
                if len(row) < usual and end == len(self.data):
                    if self.data.count(b'"', start) % 2:
                        raise self._open_quote(start)
                    if len(row) > 1 and not short and not self.data.endswith(b"\n"):
                        raise InputError(
                            f"{self.name} stops in the middle of line {self._line(start)}, after "
                            f"{len(row):,} of {width:,} fields. It looks cut off: copy or export it again."
                        )
                short += 1 < len(row) < usual
                kept.append(row[:width] + [""] * (width - len(row)))
            start = end
        cells = list(zip(*kept, strict=True)) or [()] * width
        return [pa.chunked_array([column], pa.large_string()) for column in cells], short

    def _line(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1

    def _open_quote(self, offset: int) -> InputError:
        return InputError(
            f"{self.name} has a quotation mark that is never closed, at or before line "
            f"{self._line(offset)}. Close it or remove it."
        )


def tidy_columns(
    layout: Delimited, rows: Buffer, width: int, wanted: list[int], kind: pa.DataType
) -> list[pa.ChunkedArray] | None:
    """Some columns of rows that are written like `layout`, or None if they are uneven or not UTF-8."""
    if layout.separator == " " or f'{layout.separator} "'.encode() in layout.data:
        return None
    names, data = list(map(str, range(width))), pa.py_buffer(rows)
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_ARROW_BLOCK),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=layout.has_quoting(rows) and '"',
                newlines_in_values=len(data) > _ARROW_BLOCK,
            ),
            arrow_csv.ConvertOptions(
                include_columns=[names[i] for i in wanted], column_types=dict.fromkeys(names, kind)
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def whole_rows(stream: IO[bytes], name: str, size: int) -> Iterator[bytes]:
    """Runs of whole rows, of about `size` bytes each. A line break inside quotes ends no row."""
    while block := stream.read(size):
        lines = [block]
        quotes = np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')) if b'"' in block else 0
        for _ in range(_MOST_LINES_IN_A_CELL):
            lines.append(line := stream.readline(_LONGEST_ROW))
            if len(line) == _LONGEST_ROW:
                raise InputError(f"{name} has a line of over {_LONGEST_ROW >> 20} MiB. Export it again.")
            if (quotes := quotes + line.count(b'"')) % 2 == 0:
                break
        yield b"".join(lines)


def open_delimited(source: Source) -> Delimited:
    data = decode(source)
    return Delimited(source.name, data, _separator(source.name, data))


def decode(source: Source) -> bytes:
    """A text file as UTF-8, with plain line ends and without the NULs that fixed-width exports leave."""
    # With no excerpt to judge by, the library takes the first encoding that is valid for the whole file.
    # With one, it prefers Windows-1252 for UTF-8 tables whose symbols look unlike prose.
    match = charset_normalizer.from_bytes(
        source.data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"{source.name} is neither a known format nor text in UTF-8, UTF-16 or Windows-1252. "
            "Save it as CSV in UTF-8."
        )
    is_utf_8 = match.encoding == "utf_8" and not match.bom  # large tables are worth not copying
    data = (source.data if is_utf_8 else str(match).encode()).replace(b"\0", b"")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _is_enough(rows: int, size: int) -> bool:
    return rows >= HEAD_ROWS or (rows >= _FEWEST_HEAD_ROWS and size > _HEAD_BYTES)


def _separator(name: str, data: bytes) -> str:
    stream, lines = BytesIO(data), list[bytes]()
    while not _is_enough(len(lines), stream.tell()) and (line := stream.readline()):
        lines.append(line)
    text = _QUOTED_OR_LINEAGE.sub("x", b"".join(lines).decode())
    rows = [row for row in text.split("\n") if row.strip()]
    if not rows:
        raise InputError(f"{name} is empty. Export it again.")
    # Body rows are those richest in separators. Lineages and free text make the counts uneven, so what
    # tells is whether nearly all of them hold a mark.
    rows.sort(key=lambda row: -sum(map(row.count, "\t;,")))
    body = rows[: (len(rows) + 1) // 2]
    marks = ["\t", *sorted(";,", key=lambda mark: -"".join(body).count(mark)), "|", " "]
    shares = {mark: sum(mark in row for row in body) / len(body) for mark in marks}
    if max(shares.values()) < 0.9:
        raise InputError(
            f"{name} is not a table: no tab, comma or semicolon separates its columns. Save it as CSV."
        )
    return max(marks, key=shares.__getitem__)
