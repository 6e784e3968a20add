"""Files as people save them, turned into tables of text cells, and cells into numbers and dates."""

from phenocast.io.tables.dates import to_dates
from phenocast.io.tables.source import Source, open_source
from phenocast.io.tables.table import Table, frame_table, read_table
from phenocast.io.tables.values import as_text, to_numbers, without_placeholders

__all__ = [
    "Source",
    "Table",
    "as_text",
    "frame_table",
    "open_source",
    "read_table",
    "to_dates",
    "to_numbers",
    "without_placeholders",
]
