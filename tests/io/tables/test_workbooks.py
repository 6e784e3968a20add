import datetime

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from phenocast import InputError
from phenocast.io import read_cohort
from phenocast.io.tables import open_source, read_table


def patients(first, n=12):
    numbers = np.arange(first, first + n)
    return pd.DataFrame(
        {"id": [f"P{i:03}" for i in numbers], "crp": numbers * 7 % 23 + 0.5, "ill": numbers % 2}
    )


@pytest.fixture
def book(tmp_path):
    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
        return tmp_path / "book.xlsx"

    return save


def edited(path, change):
    workbook = load_workbook(path)
    change(workbook.active)
    workbook.save(path)
    return read_table(open_source(path))


def test_cells_keep_their_meaning_and_notes_are_passed_over(book):
    frame = pd.DataFrame({"id": ["007", "8"], "n": [3, 4.5], "day": pd.to_datetime(["2024-01-31"] * 2)})
    table = read_table(open_source(book(About=pd.DataFrame({"about": ["this file"]}), Data=frame)))
    assert table.cells.to_numpy().tolist() == [["007", "3", "2024-01-31"], ["8", "4.5", "2024-01-31"]]
    assert table.notes == ["Read the sheet 'Data' (2 rows), and not 'About'."]


def test_sheets_with_the_same_columns_are_stacked_by_name(book):
    later = patients(12, 9)[["ill", "crp", "id"]].rename(columns={"crp": "CRP "})
    path = book(Leeds=patients(0), York=later)
    cohort, expected = read_cohort(path, target="ill"), read_cohort(patients(0, 21), target="ill")
    pd.testing.assert_frame_equal(cohort.clinical, expected.clinical)
    assert cohort.sample_ids.tolist() == expected.sample_ids.tolist()
    assert "Stacked the sheets 'Leeds' (12 rows), 'York' (9 rows)." in cohort.notes
    assert read_cohort(path, target="ill", batch="sheet").batches.tolist() == ["Leeds"] * 12 + ["York"] * 9


TAXA = pd.DataFrame({"taxon": ["Blautia", "Dorea"], "S1": [1, 2], "S2": [3, 4]})


@pytest.mark.parametrize(
    ("sheets", "doubt"),
    [
        ({"raw": patients(0), "tidy": patients(1)}, "many of the same ids"),
        ({"cohort": patients(0), "Excluded": patients(12)}, "may not belong together"),
        ({"L6": TAXA, "L5": TAXA.assign(taxon=["Lachnospiraceae", "Rikenellaceae"])}, "may not belong"),
        ({"old wing": patients(0), "new wing": patients(12).assign(bmi=25)}, "mostly the same columns"),
        ({"visits": patients(0), "drugs": patients(0).set_axis(["id", "dose", "days"], axis=1)}, "different"),
    ],
)
def test_any_other_plausible_reading_is_put_to_the_user(book, sheets, doubt):
    with pytest.raises(InputError, match=f"{doubt}.*--sheet"):
        read_cohort(book(**sheets))


def test_sheet_settles_the_choice(book):
    path = book(**{"2021": patients(0), "Leeds, copy": patients(20).assign(bmi=25.5), "taxa": TAXA})
    assert len(read_cohort(path, sheet=2021)) == 12
    assert read_cohort(path, sheet="2021,leeds, copy").clinical["bmi"].count() == 12
    with pytest.raises(InputError, match=r"no sheet '2022'.*'2021', 'Leeds, copy'"):
        read_cohort(path, sheet="2021,2022")
    with pytest.raises(InputError, match="cannot be stacked"):
        read_cohort(path, sheet="2021,taxa")
    with pytest.raises(InputError, match="No input is a workbook"):
        read_cohort(patients(0), sheet="2021")


def test_sheet_also_chooses_among_the_metadata(book):
    path = book(
        first=patients(0)[["id", "ill"]], second=patients(0)[["id", "ill"]].assign(ill=[1] * 6 + [0] * 6)
    )
    cohort = read_cohort(patients(0)[["id", "crp"]], path, target="ill", sheet="second")
    assert cohort.y.tolist() == [1] * 6 + [0] * 6


@pytest.mark.parametrize("places", [["Z1048576"], ["XFD3"], ["XFD1048576", "B900000"], ["M40"]])
def test_stray_cells_are_left_out(book, places):
    path = book(data=patients(0))
    expected = read_table(open_source(path)).cells
    table = edited(path, lambda sheet: [sheet.__setitem__(place, "x") for place in places])
    pd.testing.assert_frame_equal(table.cells, expected)
    assert f"{len(places)} stray cell" in table.notes[0]


def test_a_whole_row_far_below_is_no_stray(book):
    def add(sheet):
        sheet["B500000"], sheet["C500000"], sheet["D500000"] = "P999", 3.5, 1

    assert edited(book(data=patients(0)), add).cells.iloc[-1].tolist() == ["P999", "3.5", "1"]


def test_cells_scattered_over_a_vast_area_are_refused(tmp_path):
    workbook = Workbook()
    for step in range(1, 1000):
        workbook.active.cell(10 * step, 10 * step, 1)
    workbook.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="past the limit"):
        read_table(open_source(tmp_path / "far.xlsx"))


def test_a_cell_that_is_merged_downwards_belongs_to_each_row(book):
    table = edited(book(data=patients(0)), lambda sheet: sheet.merge_cells("B4:B6"))
    assert table.cells["id"][:4].tolist() == ["P000", "P000", "P000", "P003"]


def test_durations_count_days(book):
    def set_durations(sheet):
        for row in range(4, 16):
            sheet.cell(row, 3, datetime.timedelta(hours=6 * row)).number_format = "[h]:mm:ss"

    edited(path := book(data=patients(0)), set_durations)
    assert read_cohort(path).clinical["crp"].tolist() == [row / 4 for row in range(4, 16)]
