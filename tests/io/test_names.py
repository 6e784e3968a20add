"""Names survive options, file systems and consoles."""

import io
import sys
import unicodedata
import zipfile

import pandas as pd
import pytest

from phenocast.cli import main
from phenocast.io import read_cohort

DIAGNOSES = ["Colitis, ulcerative", "Colitis", "Proctitis, ulcerative", "Polyp, benign"]
TABLE = pd.DataFrame(
    {
        "dx": DIAGNOSES * 6,
        "IL-1β, serum": [1.5, 2.5, 4] * 8,
        "weight": [60, 70.5, 80, 75] * 6,
        "city": ["Paris, TX"] * 20 + ["Paris"] * 4,
    }
)


@pytest.mark.parametrize(
    ("positive", "meant"),
    [
        ("Colitis, ulcerative", [0]),
        ('"Colitis, ulcerative"', [0]),
        ("Colitis, ulcerative,Proctitis, ulcerative", [0, 2]),
        ("Colitis,Polyp, benign", [1, 3]),
    ],
)
def test_values_may_hold_commas(positive, meant):
    others = [name for i, name in enumerate(DIAGNOSES) if i not in meant]
    cohort = read_cohort(TABLE, target="dx", positive=positive, negative=others, subject="none")
    assert cohort.y[:4].nonzero()[0].tolist() == meant


def test_columns_and_conditions_may_hold_commas():
    cohort = read_cohort(TABLE, features="IL-1β, serum,weight", where="city=Paris, TX")
    assert list(cohort.clinical) == ["IL-1β, serum", "weight"] and len(cohort) == 20


@pytest.mark.parametrize("packed", [False, True])
def test_decomposed_file_names_match_their_metadata(tmp_path, packed):
    names = ["Müller", "Peña", "Zoë"]
    folder = tmp_path / "profiles"
    folder.mkdir()
    for i, name in enumerate(names):
        rows = (
            f"k__Bacteria\t2\t100.0\nk__Bacteria|s__A_b\t1\t{40 + i}.0\nk__Bacteria|s__C_d\t1\t{60 - i}.0\n"
        )
        text = f"#mpa_vJan21_CHOCOPhlAnSGB_202103\n#clade_name\tNCBI_tax_id\trelative_abundance\n{rows}"
        (folder / unicodedata.normalize("NFD", f"{name}_profile.txt")).write_text(text)
    if packed:  # as macOS does, without the flag for UTF-8
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            for i, file in enumerate(files := sorted(folder.iterdir())):
                archive.write(file, str(i) * len(file.name.encode()))
        data = stream.getvalue()
        for i, file in enumerate(files):
            data = data.replace(str(i).encode() * len(file.name.encode()), file.name.encode())
        (folder := tmp_path / "profiles.zip").write_bytes(data)
    metadata = pd.DataFrame({"sample_id": names, "ill": [0, 1, 1]})
    assert read_cohort(folder, metadata, target="ill").sample_ids.tolist() == names


def test_a_console_that_lacks_a_letter_shows_its_code(tmp_path, monkeypatch):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr(
        sys, "stdout", io.TextIOWrapper(console := io.BytesIO(), "cp1252", write_through=True)
    )
    with pytest.raises(SystemExit, match="0"):
        main(["inspect", str(tmp_path / "t.csv")])
    assert rb"IL-1\u03b2, serum" in console.getvalue()
