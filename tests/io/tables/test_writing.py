import csv

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phenocast.io.tables.writing import table_writer, write_table

text = st.text('ab,;\t"\r\n é7', min_size=1)


def rows_of(path, separator=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@given(
    name=text,
    rows=st.lists(st.tuples(text, st.none() | st.floats(allow_nan=False)), min_size=1),
    separator=st.sampled_from(",\t"),
)
def test_text_files_hold_any_name_text_and_number(tmp_path_factory, name, rows, separator):
    path = tmp_path_factory.mktemp("table") / ("t.csv" if separator == "," else "t.tsv")
    with table_writer(path) as write:
        for cell, value in rows:
            write(pa.table({name: [cell], "value": pa.array([value], pa.float64())}))
    header, *read = rows_of(path, separator)
    assert header == [name, "value"]
    assert [(cell, float(value) if value else None) for cell, value in read] == rows


@given(st.lists(st.tuples(st.floats(-9e8, 9e8), st.none() | st.floats(allow_nan=False)), min_size=1))
def test_rounded_numbers_keep_six_decimals(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with table_writer(path, rounded=True) as write:
        write(pa.table([pa.array(column, pa.float64()) for column in zip(*rows, strict=True)], ["a", "b"]))
    read = [[float(cell or "nan") for cell in row] for row in rows_of(path)[1:]]
    np.testing.assert_allclose(read, np.array(rows, float), rtol=0, atol=1e-6)


def test_no_cell_or_name_starts_a_formula(tmp_path):
    unsafe = ["=cmd()", "+1+1", "-2+3", "@SUM(A1)", "\t=1", " =1+1", "-cmd"]
    safe = ["a\r=1", "-1.5", "-", "plain"]
    write_table(pd.DataFrame({" =a,b": [*unsafe, *safe, None], "value": -0.5}), tmp_path / "t.csv")
    header, *rows = rows_of(tmp_path / "t.csv")
    assert header == ["' =a,b", "value"] and {row[1] for row in rows} == {"-0.5"}
    assert [row[0] for row in rows] == [*(f"'{cell}" for cell in unsafe), *safe, ""]


def test_plain_cells_are_written_plainly(tmp_path):
    frame = pd.DataFrame(
        {
            "id": ["S1", "S2"],
            "day": pd.to_datetime(["2024-01-31", None]),
            "mixed": [3, "many"],
            "flag": [True, False],
            "risk": [0.25, np.nan],
        }
    )
    write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == [
        "id,day,mixed,flag,risk",
        "S1,2024-01-31,3,True,0.25",
        "S2,,many,False,",
    ]


@pytest.mark.parametrize("n_rows", [0, 2])
@pytest.mark.parametrize(("name", "read"), [("t.parquet", pd.read_parquet), ("t.csv", pd.read_csv)])
def test_a_table_keeps_its_columns_with_or_without_rows(tmp_path, name, read, n_rows):
    frame = pd.DataFrame({"id": ["a", "b"], "risk": [0.1, 1 / 3]}).head(n_rows)
    write_table(frame, tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), frame, check_dtype=bool(n_rows))
