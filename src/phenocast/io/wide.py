"""The fast path for wide text tables: most cells are zero, so find the others without parsing those."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenocast.arrays import Array
from phenocast.text.delimited import Delimited
from phenocast.text.layout import Row

_CHUNK_BYTES = 1 << 18  # the masks over one chunk stay in the processor's cache
_NEWLINE, _QUOTE = b'\n"'


class Irregular(Exception):
    """The text has blank lines, comments, uneven rows or stray quotes, which the general parser handles."""


@dataclass(frozen=True)
class Cells:
    """Some of a table's cells, in reading order."""

    rows: Array
    columns: Array
    texts: pa.Array


def usual_zero(head: list[Row]) -> str:
    """How this table spells zero."""
    spellings = Counter(
        cell for row in head for cell in row[:2000] if "0" in cell and not cell.strip("0.,e+")
    )
    return spellings.most_common(1)[0][0] if spellings else "0"


def cells_other_than(zero: str, text: Delimited, width: int) -> Iterator[Cells]:
    """Every cell that is not `zero`, and each row's first and last cell in any case."""
    data, start, first_row = text.data, text.start, 0
    stop = len(data)
    while stop > start and data[stop - 1] == _NEWLINE:
        stop -= 1
    while start < stop:
        end = data.find(b"\n", start + _CHUNK_BYTES, stop)
        end = stop if end < 0 else end
        cells = _scan(data[start:end] + b"\n", ord(text.separator), zero.encode(), width, first_row)
        yield cells
        start, first_row = end + 1, int(cells.rows[-1]) + 1


def _scan(chunk: bytes, separator: int, zero: bytes, width: int, first_row: int) -> Cells:
    letters = np.frombuffer(chunk, dtype=np.uint8)
    between = letters == separator
    breaks = letters == _NEWLINE
    if has_quotes := b'"' in chunk:
        between &= _outside_quotes(letters, between, breaks)

    # skipped[i]: a separator at i, then the zero, then another separator.
    step = len(zero) + 1
    skipped = between[:-step] & between[step:]
    for offset, letter in enumerate(zero, start=1):
        skipped &= letters[offset : offset - step] == letter
    opens = between | breaks
    closes = opens.copy()
    opens[:-step] ^= skipped
    closes[step:] ^= skipped

    ends = np.flatnonzero(closes)
    bounds = np.zeros(2 * len(ends), dtype=np.int64)
    bounds[1::2] = ends
    bounds[2::2] = np.flatnonzero(opens)[:-1] + 1
    # Only zeros of one known length lie between two kept cells, so the gap counts them.
    places = np.zeros(len(ends), dtype=np.int64)
    np.cumsum((bounds[2::2] - ends[:-1] - 1) // step + 1, out=places[1:])
    last_cells = places[breaks[ends]]
    if not np.array_equal(last_cells, np.arange(1, len(last_cells) + 1) * width - 1):
        raise Irregular

    pieces = pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(chunk))
    texts = pieces.take(np.arange(0, len(bounds), 2))
    if has_quotes:
        texts = pc.ascii_trim(texts, '"')
    rows = places // width
    return Cells((rows + first_row).astype(np.int32), (places - rows * width).astype(np.int32), texts)


def _outside_quotes(letters: Array, between: Array, breaks: Array) -> Array:
    quotes = np.flatnonzero(letters == _QUOTE)
    before, after = quotes[0::2] - 1, quotes[1::2] + 1
    edges = np.concatenate([before, after])  # index -1 is the chunk's final line break
    if len(before) != len(after) or not (between[edges] | breaks[edges]).all():
        raise Irregular
    runs = np.diff(quotes, prepend=0, append=len(letters))
    outside = np.repeat(np.arange(len(runs)) % 2 == 0, runs)
    if (breaks & ~outside).any():
        raise Irregular
    return outside
