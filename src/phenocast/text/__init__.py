"""Files as people save them, turned into tables of text cells, and cells into numbers and dates."""

from phenocast.text.source import Source, open_source
from phenocast.text.table import Table, frame_table, read_table
from phenocast.text.values import as_text, label_key, name_key, to_dates, to_numbers, without_placeholders

__all__ = [
    "Source",
    "Table",
    "as_text",
    "frame_table",
    "label_key",
    "name_key",
    "open_source",
    "read_table",
    "to_dates",
    "to_numbers",
    "without_placeholders",
]
