"""The cells of a spreadsheet."""

import datetime
import re
from io import BytesIO

from phenocast._util.errors import InputError, listed
from phenocast.io.tables.layout import Row
from phenocast.io.tables.source import Source, check_cells, reading

_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')


def is_workbook(source: Source) -> bool:
    if source.is_zip:
        return not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.isdisjoint(source.listing())
    return source.data.startswith(b"\xd0\xcf\x11\xe0")


def workbook_rows(source: Source) -> tuple[list[Row], list[str]]:
    """The rows of the fullest visible sheet as text, and a note if there was a choice of sheets."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    _check_extent(source)
    with reading(source.name, "spreadsheet"):
        book = CalamineWorkbook.from_filelike(BytesIO(source.data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
        sheets = [sheet for sheet in loaded if sheet.height]
        if not sheets:
            raise InputError(f"{source.name} is empty. Export it again.")
        chosen = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        rows = [list(map(_text, row)) for row in chosen.to_python()]
    others = [sheet.name for sheet in sheets if sheet is not chosen]
    return rows, [f"Read the largest sheet, {chosen.name!r}, and not {listed(others)}."] if others else []


def _check_extent(source: Source) -> None:
    """One stray cell far from the table would make the library allocate everything in between."""
    paths = (
        [path for path in source.listing() if path.startswith("xl/worksheets/sheet")] if source.is_zip else []
    )
    for sheet in source.members(paths) if paths else ():
        if extent := _EXTENT.search(sheet.data, 0, 4096):
            columns = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(extent[1])))
            check_cells(source.name, columns * int(extent[2]))


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return str(cell).strip()
