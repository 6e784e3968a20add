import bz2
import csv
import gzip
import io
import lzma
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phenocast._util.errors import InputError
from phenocast.io.tables import Source, open_source, read_table, source

HEADER = ["sample", "dose µg", "city", "outcome"]
ROWS = [
    ["007", "1.5", "Zürich", "case"],
    ["2538.1000100", "22", "Paris, FR", "control"],
    ["#12", "0.25", "O'Fallon; MO", "case"],
]


def written(rows, separator=",", end="\n", **style):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=end, **style).writerows(rows)
    return stream.getvalue()


def cells_of(content):
    cells = read_table(Source("t.csv", content if isinstance(content, bytes) else content.encode())).cells
    return [list(cells.columns), *cells.fillna("").to_numpy().tolist()]


def zipped(**files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


CLEAN = written([HEADER, *ROWS])
SAVED = {
    "tabs": written([HEADER, *ROWS], "\t"),
    "semicolons": written([HEADER, *ROWS], ";"),
    "spaces and quotes, as R writes": written([HEADER, *ROWS], " ", quoting=csv.QUOTE_ALL),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "bare carriage returns": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "title": "Study export, final\n\n" + CLEAN,
    "padded title": "Export,,,\nDate,2024-01-01,,\n,,,\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "comments": "# made by a script\n" + CLEAN.replace("\n007", "\n# first batch\n007"),
    "qiime types": CLEAN.replace("\n007", "\n#q2:types,numeric,categorical,categorical\n007"),
    "group names": "Who,,Where,\n" + CLEAN,
    "units": CLEAN.replace("\n007", "\n,µg,,\n007"),
    "empty rows": CLEAN.replace("\n2538", "\n\n   \n,,,\n2538") + ",,,\n\n",
    "empty columns": written([["", *row, ""] for row in [HEADER, *ROWS]]),
    "totals": CLEAN + "Total,23.75,,\n",
    "footnote": CLEAN + "Exported on Monday\n",
    "space after separators": "".join(
        ", ".join(f'"{cell}"' for cell in row) + "\n" for row in [HEADER, *ROWS]
    ),
    "stray spaces": written([[f" {cell} " for cell in row] for row in [HEADER, *ROWS]], "\t"),
}


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_clean_cells(way):
    assert cells_of(SAVED[way]) == [HEADER, *ROWS]


word = st.text("abcXYZäéñß ,;'\"\t-", min_size=1, max_size=8).map(lambda text: f"w{text}w")


@given(
    rows=st.lists(st.tuples(word, st.integers(0, 9999).map(str), word), min_size=2, max_size=8),
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_the_csv_module_writes_comes_back(rows, separator, end, encoding):
    table = [["name", "count", "remark"], *map(list, rows)]
    assert cells_of(written(table, separator, end, quoting=csv.QUOTE_ALL).encode(encoding)) == table


@given(st.binary(max_size=200) | st.text('ab1,;\t\n"# ', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(content):
    try:
        cells = read_table(Source("t.csv", content)).cells
    except InputError as error:
        assert "t.csv" in str(error)
    else:
        assert cells.columns.is_unique


@pytest.mark.parametrize("value", ["\u2212999", "Gië Gävô-Voçvâmî", "20 ℃", "≤0.5", "µg"])
@pytest.mark.parametrize("n_rows", [1, 400])
def test_valid_utf_8_is_never_taken_for_windows_1252(value, n_rows):
    rows = [["taxon", "value"], ["k__A|p__B", value], *[["k__A|p__C", "912"]] * n_rows]
    assert cells_of(written(rows)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("first", ["#OTU ID", "€ spent", "âge"])
def test_the_first_letter_does_not_sway_the_encoding(first, encoding):
    rows = [[first, "city"], ["1", "Zürich"], ["2", "Lyon"]]
    assert cells_of(written(rows).encode(encoding)) == rows


def test_semicolons_in_lineages_do_not_separate_columns():
    rows = [["taxon", "S1"], ["k__A;p__B;c__C", "1"], ["k__A;p__B;c__D", "2"]]
    assert cells_of(written(rows)) == rows


@pytest.mark.parametrize("padding", ["", "\t"])
def test_the_short_header_of_r_names_the_later_columns(padding):
    assert cells_of(f"age\tsex{padding}\nS1\t30\tm\nS2\t41\tf\n")[:2] == [
        ["(column 1)", "age", "sex"],
        ["S1", "30", "m"],
    ]


@pytest.mark.parametrize("names", [['"Smoker" status', "x"], ['"unclosed', 'needle 5"'], ["a", '3" pad']])
def test_bare_quotation_marks_between_tabs_are_text(names):
    rows = [["id", "name", "kind"], *([str(i), name, "Drug"] for i, name in enumerate(names))]
    assert cells_of("".join("\t".join(row) + "\n" for row in rows)) == rows


def test_cells_that_a_spreadsheet_quotes_between_tabs_lose_their_quotes():
    rows = [["id", "name", "kind"], ["1", 'the "big" one', "x"], ["2", "two\nlines", "y"], ["3", "a\tb", "z"]]
    assert cells_of(written(rows, "\t")) == rows


def test_separators_after_data_rows_are_no_short_header():
    assert cells_of("id,age\nS1,30,\nS2,41,\n")[:2] == [["id", "age"], ["S1", "30"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8,9,10\n1,2,3\n", "line 4, has 4 fields"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "cut off"),
        ('a,b,c\n1,2,3\n4,5,"6\n7,8,9\n1,2,3\n', "never closed"),
        ("one\ntwo\nthree\n", "not a table"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        cells_of(content)


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lambda data: bz2.compress(data, 1),
        lzma.compress,
        lambda data: zipped(t=data),
    ],
)
def test_compression_is_recognised_by_content(tmp_path, pack):
    (tmp_path / "table").write_bytes(pack(CLEAN.encode()))
    assert read_table(open_source(tmp_path / "table")).cells.to_numpy().tolist() == ROWS


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(t=data)])
def test_an_archive_that_swells_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(source, "FREE_EXPANSION", 1 << 20)
    (tmp_path / "t").write_bytes(pack(b"0" * (4 << 20)))
    with pytest.raises(InputError, match="unpacks to more than"):
        open_source(tmp_path / "t")


def test_deep_nesting_and_damage_are_refused(tmp_path):
    data = CLEAN.encode()
    for _ in range(4):
        data = gzip.compress(data)
    (tmp_path / "deep.gz").write_bytes(data)
    (tmp_path / "cut.gz").write_bytes(gzip.compress(CLEAN.encode())[:-12])
    with pytest.raises(InputError, match="more than 3 deep"):
        open_source(tmp_path / "deep.gz")
    with pytest.raises(InputError, match="may be damaged"):
        open_source(tmp_path / "cut.gz")
    with pytest.raises(InputError, match=r"no file .* Did you mean 'deep.gz'"):
        open_source(tmp_path / "depe.gz")
