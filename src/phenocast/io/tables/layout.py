"""Where the header stands among a file's first rows, and which rows hold no data."""

import re
from collections import Counter

from phenocast.io.tables.values import looks_numeric

Row = list[str]

ANNOTATIONS = ("#q2:", "#SampleID", "```")  # rows below a header that describe its columns
_NAMES_ROWS = re.compile(r"id|sample|name|otu|asv|tax|feature|subject|patient|clade|group|run|#", re.I)


def filled(row: Row) -> int:
    return len(row) - row.count("")


def is_comment(row: Row) -> bool:
    """A comment among the data rows. A full row that starts with # is data, with an id such as #12."""
    first = row[0] if row else ""
    return first.startswith(ANNOTATIONS) or (
        first.startswith("#")
        and (filled(row) == 1 or (first.startswith("# ") and 2 * filled(row) < len(row)))
    )


def find_header(rows: list[Row]) -> int | None:
    """The first row that spans the table, below any titles, comments and group names."""
    plain = [row for row in rows if filled(row) and not row[0].startswith("#")]
    widest = max(map(filled, plain or rows), default=0)
    for position, row in enumerate(rows):
        below = rows[position + 1] if position + 1 < len(rows) else []
        count = filled(row)
        if count and row[0].startswith("#"):
            if count >= max(2, widest) or (count > 0.6 * widest > 2 and len(row) == len((plain or rows)[-1])):
                return position
        elif (
            count
            and (count >= widest or _is_partial_header(row, below, widest))
            and not _names_groups(row, below)
        ):
            return position
    return None


def column_names(header: Row, body: list[Row]) -> Row:
    """A name for each column, "" where there is none. R leaves out the name of the first column."""
    if not body:
        return header
    width = body_width(body)
    rows = [row for row in body if len(row) == width]
    last_used, last_named = max(map(_last_filled, rows)), _last_filled(header)
    if header[0] and last_used == last_named + 1:
        if len(header) == width - 1:
            return ["", *header]
        # The same after a spreadsheet has padded the header at its end.
        first = [row[0] for row in rows]
        are_ids = len(set(first)) == len(first) and not any(map(looks_numeric, first))
        if are_ids and all(row[last_used] for row in rows) and not _NAMES_ROWS.search(header[0]):
            return ["", *header[:-1]]
    return header + [""] * (width - len(header))


def body_width(body: list[Row]) -> int:
    return Counter(map(len, body)).most_common(1)[0][0]


def _last_filled(row: Row) -> int:
    return next(position for position in reversed(range(len(row))) if row[position])


def _is_partial_header(row: Row, below: Row, widest: int) -> bool:
    """A header with unnamed columns. A label and a value above an empty row are export details."""
    if not row[0] and len(row) == widest == filled(row) + 1:
        return True
    return filled(row) > 0.6 * widest and (filled(row) > 2 or filled(below) > 0)


def _names_groups(row: Row, below: Row) -> bool:
    """Whether `row` has gaps or repeats, and the row below it is a better header."""
    distinct = len(set(row) - {""})
    return (
        distinct < filled(below) - 1
        and len(set(below) - {""}) == filled(below)
        and not any(map(looks_numeric, below))
    )
