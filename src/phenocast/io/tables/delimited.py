"""Delimited text: its encoding, its separator and its cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO

import charset_normalizer
import pyarrow as pa
from pyarrow import csv as arrow_csv

from phenocast._util.errors import InputError
from phenocast.io.tables.layout import Row, filled, is_comment
from phenocast.io.tables.source import Source, check_cells

HEAD_ROWS = 60
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_BYTES = 100_000  # wide tables need few rows to show their layout
_FEWEST_HEAD_ROWS = 6
_QUOTED_OR_LINEAGE = re.compile(r'"[^"]*"|;(?= ?\w{0,3}__)')


@dataclass(frozen=True)
class Delimited:
    """UTF-8 text with plain line ends, from the offset `start` on."""

    name: str
    data: bytes
    separator: str
    start: int = 0

    def rows(self) -> Iterator[tuple[Row, int]]:
        """Each row's trimmed cells, with the offset at which the row ends."""
        stream = BytesIO(self.data)
        stream.seek(self.start)
        lines = (line.decode() for line in stream)
        try:
            for row in csv.reader(lines, delimiter=self.separator, skipinitialspace=True):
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
        if self.separator == " " or f'{self.separator} "'.encode() in self.data:
            return self._uneven_columns(width, usual)
        names = list(map(str, range(usual)))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.data)[self.start :]),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
                arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return self._uneven_columns(width, usual)
        if self.data.count(b'"') % 2 and table.num_rows and "\n" in table.columns[-1][-1].as_py():
            raise self._open_quote(self.data.rfind(b'"'))
        absent = pa.chunked_array([pa.nulls(table.num_rows, pa.large_string())])
        return table.columns + [absent] * (width - usual), 0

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
    # Body rows are those richest in separators. Each shows the sniffer only which marks it holds,
    # because lineages and free text make the counts uneven.
    rows.sort(key=lambda row: -sum(map(row.count, "\t;,")))
    body = rows[: (len(rows) + 1) // 2]
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", *sorted(";,", key=lambda mark: -"".join(body).count(mark)), "|", " "]
    sample = "\n".join("x" + "".join(mark for mark in sniffer.preferred if mark in row) for row in body)
    try:
        return sniffer.sniff(sample, "".join(sniffer.preferred)).delimiter
    except csv.Error:
        raise InputError(
            f"{name} is not a table: no tab, comma or semicolon separates its columns. Save it as CSV."
        ) from None
