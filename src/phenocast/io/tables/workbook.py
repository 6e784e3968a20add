"""The cells of a spreadsheet's sheets."""

import datetime
import re
import zipfile
from collections.abc import Collection
from io import BytesIO
from typing import Any

import numpy as np

from phenocast._util.archive import read_member
from phenocast._util.errors import InputError
from phenocast.io.tables.layout import Row, filled
from phenocast.io.tables.source import Source, reading

MAX_SHEET_CELLS = 100_000_000  # the library's own limit, on the rectangle around a sheet's cells
_FREE_AREA = 1_000_000
_GAP = 5  # empty rows or columns, beyond which a few cells are no part of the table
_MOST_STRAYS = 5
_PLACE = re.compile(rb"""(<(?:\w+:)?(?:c|row)\b[^>]{0,200}?\sr=["'])([A-Z]{0,3})(\d{1,8})""")


def is_workbook(source: Source) -> bool:
    if source.is_zip:
        return not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.isdisjoint(source.listing())
    return source.data.startswith(b"\xd0\xcf\x11\xe0")


def sheet_names(source: Source) -> list[str]:
    from python_calamine import CalamineWorkbook

    with reading(source.name, "spreadsheet"):
        return list(CalamineWorkbook.from_filelike(BytesIO(source.data)).sheet_names)


def workbook_rows(source: Source, names: Collection[str] = ()) -> dict[str, tuple[list[Row], int]]:
    """The named sheets, or else the visible ones that hold anything: their rows, and their stray cells."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data, has_merges = _compacted(source)
    sheets = {}
    with reading(source.name, "spreadsheet"):
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        shown = (sheet for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
        for name in names or [sheet.name for sheet in shown if sheet.typ == SheetTypeEnum.WorkSheet]:
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            if sheet.height or names:
                empty = [""] * sheet.width
                rows = [empty if row == empty else list(map(_text, row)) for row in sheet.iter_rows()]
                sheets[name] = _without_strays(_filled_down(rows, sheet) if has_merges else rows)
    if not sheets:
        raise InputError(f"{source.name} is empty. Export it again.")
    return sheets


def _filled_down(rows: list[Row], sheet: Any) -> list[Row]:
    """A cell that is merged down several rows, such as a patient's id over her visits, belongs to each."""
    top, left = sheet.end[0] + 1 - len(rows), sheet.end[1] + 1 - len(rows[0])
    for (first, column), (last, last_column) in sheet.merged_cell_ranges:
        if column == last_column and 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in filter(filled, rows[first - top + 1 : last - top + 1]):
                row[column - left] = rows[first - top][column - left]
    return rows


def _without_strays(rows: list[Row]) -> tuple[list[Row], int]:
    """The rows from the first that is used, without a few lone cells far below or to the right."""
    used = np.array([list(map(bool, row)) for row in rows], bool).reshape(len(rows), -1 if rows else 0)
    height = _extent(used.sum(axis=1))
    width = _extent(used[:height].sum(axis=0))
    start = int(used.any(axis=1).argmax()) if height else 0
    return [row[:width] for row in rows[start:height]], int(used.sum() - used[:height, :width].sum())


def _extent(counts: np.ndarray) -> int:
    """The number of lines up to the table's last, given the cells in each line."""
    lines = np.flatnonzero(counts)
    for last in np.flatnonzero(np.diff(lines) > _GAP):
        beyond = counts[lines[last] + 1 :]
        if beyond.sum() <= _MOST_STRAYS < counts.sum() / 2 and 2 * beyond.max() <= counts.max():
            return int(lines[last]) + 1
    return int(lines[-1]) + 1 if len(lines) else 0


def _compacted(source: Source) -> tuple[bytes, bool]:
    """An .xlsx file with long empty stretches shortened, and whether it has merged cells.

    The library allocates the rectangle around a sheet's cells, however few they are.
    """
    paths = source.listing() if source.is_zip else []
    sheets = [path for path in paths if re.fullmatch(r"xl/worksheets/[^/]+\.xml", path)]
    changed, has_merges = {}, False
    for path, sheet in zip(sheets, source.members(sheets) if sheets else (), strict=True):
        has_merges |= b"mergeCell " in sheet.data
        if _may_be_hollow(sheet.data):
            changed[path] = _closed_up(sheet.data, source.name)
    if not changed:
        return source.data, has_merges
    with source.archive() as original, zipfile.ZipFile(copy := BytesIO(), "w") as archive:
        for path in dict.fromkeys(original.namelist()):
            archive.writestr(path, changed.get(path) or read_member(original, path))
    return copy.getvalue(), has_merges


def _may_be_hollow(xml: bytes) -> bool:
    """By an upper bound on its area. The size that a sheet declares is often wrong."""
    height = max(
        (int(place[3]) for place in _PLACE.finditer(xml, max(0, xml.rfind(b"row r=") - 20))), default=0
    )
    letters = next((n for n in (3, 2) if re.search(rb' r="[A-Z]{%d}' % n, xml)), 1)
    area = height * (26, 702, 16_384)[letters - 1]
    return area > _FREE_AREA and (area > 30 * xml.count(b"c>") or area > MAX_SHEET_CELLS)


def _closed_up(xml: bytes, name: str) -> bytes:
    places = _PLACE.findall(xml)
    rows = _closer({int(row) for _, _, row in places})
    numbers = {
        letters: _column_number(letters) for letters in {letters for _, letters, _ in places} if letters
    }
    columns = _closer(set(numbers.values()))
    height, width = max(rows.values(), default=0), max(columns.values(), default=0)
    if height * width > min(MAX_SHEET_CELLS, max(10 * _FREE_AREA, 200 * len(places))):
        raise InputError(
            f"A sheet of {name} spreads its cells over {height:,} rows and {width:,} columns, past the "
            "limit. Remove stray cells, or save the table as CSV."
        )
    moved = {letters: _column_letters(columns[number]) for letters, number in numbers.items()} | {b"": b""}
    return _PLACE.sub(lambda place: b"%b%b%d" % (place[1], moved[place[2]], rows[int(place[3])]), xml)


def _closer(lines: set[int]) -> dict[int, int]:
    ordered = sorted(lines)
    return dict(zip(ordered, np.diff(ordered, prepend=0).clip(max=2 * _GAP).cumsum().tolist(), strict=True))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    return _column_letters((number - 1) // 26) + bytes([ord("A") + (number - 1) % 26]) if number else b""


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return str(cell).strip()
