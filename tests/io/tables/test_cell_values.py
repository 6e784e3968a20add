import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phenocast._util.errors import InputError
from phenocast._util.keys import label_key
from phenocast.io.tables import to_dates, to_numbers

NAN = np.nan


def column(*cells, name="x"):
    return pd.Series(cells, dtype="str", name=name)


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,5", "1.234,5", "1.234", "1\xa0234"], None, [1.5, 1234.5, 1234, 1234]),
        (["1,234.5", "1,234", "7"], None, [1234.5, 1234, 7]),
        (["1,234"], ",", [1.234]),
        (["1.020", "1.015"], None, [1.02, 1.015]),
        (["<0.5", ">= 90", "12%", "2.50E-01"], ".", [0.5, 90, 12, 0.25]),
        (["−3", "(4)", "5-", "６"], ".", [-3, -4, -5, 6]),
        (["NA", "?", "not collected", "#DIV/0!", "None", "-", "inf", None, "1"], ".", [*[NAN] * 8, 1]),
    ],
)
def test_numbers_as_people_write_them(cells, decimal, expected):
    numbers, unread = to_numbers(column(*cells), decimal)
    np.testing.assert_array_equal(numbers, expected)
    assert not unread.any()


@given(st.lists(st.floats(-1e7, 1e7).map(lambda value: round(value, 2)), min_size=1), st.booleans())
def test_grouped_numbers_come_back_under_either_convention(values, european):
    cells = [f"{value:,.2f}" for value in values]
    if european:
        cells = [cell.translate(str.maketrans(",.", ".,")) for cell in cells]
    np.testing.assert_array_equal(to_numbers(column(*cells), None)[0], values)


@pytest.mark.parametrize("cells", [["1,234", "12"], ["1.234", "987"]])
def test_a_mark_that_could_be_either_is_refused(cells):
    with pytest.raises(InputError, match="decimals or thousands"):
        to_numbers(column(*cells), None)


def test_words_are_reported_as_unread():
    assert to_numbers(column("1", "haemolysed", "NA"))[1].tolist() == [False, True, False]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/01/31", "2024/2/1"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/2024", "2/1/2024"],
        ["31.01.2024", "01.02.2024"],
        ["31.01.24", "01.02.24"],
        ["1/31/2024", "01.02.24"],
        ["31st January 2024", "1-Feb-24"],
        ["1/30/2024 7:00 PM -0500", "2/1/2024 12:00:00 AM"],
        ["31 Jan 2024", "Feb 1, 2024"],
        ["2024-01-31T01:00:00+01:00", "2024-02-01 00:00"],
        ["45322", "45323"],
    ],
)
def test_dates_as_people_write_them(cells):
    dates = to_dates(column(*cells, "NA", name="visit date"))
    assert dates.tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01"), pd.NaT]


def test_the_century_of_a_two_digit_year_does_not_depend_on_the_clock():
    cells = ["25/03/05", "25/03/31", "25/03/55"]
    assert to_dates(column(*cells)).dt.year.tolist() == [2005, 2031, 1955]
    assert to_dates(column(*cells, name="DOB")).dt.year.tolist() == [2005, 1931, 1955]


def test_unclear_dates_are_refused_and_other_text_is_no_date():
    with pytest.raises(InputError, match="whether the day or the month"):
        to_dates(column("01/02/2024", "03/04/2024"))
    assert to_dates(column("45322", "45323")) is None
    assert to_dates(column("10-20", "20-30")) is None


def test_spellings_of_one_label_share_a_key():
    assert len({label_key(label) for label in ["Case", " case", "CASE.", "ｃａｓｅ"]}) == 1
    assert label_key("1.0") == label_key(1) != label_key("10")
    assert label_key("<30") != label_key(">30")
