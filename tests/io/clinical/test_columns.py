"""A sheet as a clinic types it gives what a clean one does, in training and for a saved model."""

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import phenocast
from phenocast import InputError
from phenocast.io import read_cohort
from phenocast.io.tables.synonyms import synonym_keys

N = 120


@pytest.fixture(scope="module")
def clean():
    rng = np.random.default_rng(3)
    table = pd.DataFrame(
        {
            "age": rng.integers(30, 88, N).astype(float),
            "sex": rng.choice(["Female", "Male"], N),
            "smoker": rng.choice(["No", "Yes"], N),
            "CRP": rng.lognormal(1.7, 1.1, N).round(1) + 0.5,
            "creatinine": rng.lognormal(0, 0.25, N).round(2),
            "weight": rng.normal(75, 12, N).round(),
            "Hb": rng.normal(13, 1.5, N).round(1),
            "BP systolic": rng.integers(105, 180, N).astype(float),
            "BP diastolic": rng.integers(55, 98, N).astype(float),
        }
    )
    table.loc[:8, "Hb"] = np.nan
    return table.assign(ill=(np.log(table["CRP"]) + rng.normal(0, 0.7, N) > 1.8).astype(int))


@pytest.fixture(scope="module")
def typed(clean):
    rng = np.random.default_rng(4)
    spellings = {
        "Female": ["F", "f", "Female", "woman"],
        "Male": ["M", "m", "Male"],
        "No": ["N", "No", "FALSE", "0"],
        "Yes": ["y", "Yes", "1"],
    }
    table = clean.drop(columns=["BP diastolic"]).rename(columns={"BP systolic": "BP"})
    return table.assign(
        sex=[rng.choice(spellings[cell]) for cell in clean["sex"]],
        smoker=[rng.choice(spellings[cell]) for cell in clean["smoker"]],
        CRP=[f"{value:g} mg/L" if value > 10 else f"{value:g}" for value in clean["CRP"]],
        creatinine=[
            f"{v} mg/dL" if i % 3 else f"{v * 88.4017:.5f}µmol/l" for i, v in enumerate(clean["creatinine"])
        ],
        weight=[
            (f"{v:g}", f"{v:g}kg", f"{v / 0.45359237:.5f} lb")[i % 3] for i, v in enumerate(clean["weight"])
        ],
        Hb=clean["Hb"].fillna(999),
        BP=[
            f"{high:g}/{low:g}" for high, low in zip(clean["BP systolic"], clean["BP diastolic"], strict=True)
        ],
    )


@pytest.fixture(scope="module")
def model(typed, tmp_path_factory):
    path = tmp_path_factory.mktemp("typed") / "model.phenocast"
    phenocast.train(typed, target="ill", recipe="ridge", repeats=1, missing="age=31", jobs=1).model.save(path)
    return phenocast.load(path)


def read(cells, name="x", **options):
    table = pd.DataFrame({name: cells, "ill": np.arange(len(cells)) % 2})
    return read_cohort(table, target="ill", features=[name], subject="none", **options).clinical[name]


def test_a_typed_sheet_gives_the_clean_values_and_counts_every_change(clean, typed, tmp_path):
    typed.to_csv(tmp_path / "typed.csv", index=False)
    ours, theirs = read_cohort(tmp_path / "typed.csv", target="ill"), read_cohort(clean, target="ill")
    pd.testing.assert_frame_equal(ours.clinical, theirs.clinical, rtol=1e-5)
    assert not theirs.changes and "BP" not in ours.metadata
    changes = {note.split("'")[1]: note for note in ours.changes}
    assert list(changes) == ["sex", "smoker", "CRP", "creatinine", "weight", "Hb", "BP"]
    assert f"{(clean['CRP'] > 10).sum()} cells with the unit mg/L" in changes["CRP"]
    assert "40 cells converted from lb to kg" in changes["weight"]
    assert "9 cells with the code 999" in changes["Hb"]
    assert all(note in phenocast.inspect(tmp_path / "typed.csv") for note in ours.changes)


def test_the_outcomes_merged_spellings_are_counted_too(clean):
    cohort = read_cohort(clean.assign(ill=["Yes", "Y", "No", "No"] * 30), target="ill")
    assert cohort.classes == ("No", "Yes")
    assert cohort.changes == ("Column 'ill' has 30 cells with another spelling of a level, merged with it.",)


def risks(model, table):
    return model.predict(table)["probability"].to_numpy()


def test_a_model_reads_either_sheet_and_any_one_row_alike(model, clean, typed):
    expected = risks(model, clean)
    assert_allclose(risks(model, typed), expected, atol=1e-5)
    assert_allclose([risks(model, typed[i : i + 1])[0] for i in range(3)], expected[:3], atol=1e-5)


def test_a_model_converts_to_its_own_unit(model, clean, caplog):
    rows = clean.iloc[[20] * 4].assign(CRP=["40", "40 mg/L", "4 mg/dL", "0.04 g/l"])
    with caplog.at_level(logging.INFO, "phenocast"):
        assert np.ptp(risks(model, rows)) == 0
    assert "1 cell converted from mg/dL to mg/L" in caplog.text
    renamed = clean.assign(CRP=clean["CRP"] / 10).rename(columns={"CRP": "CRP (mg/dL)"})
    assert_allclose(risks(model, renamed), risks(model, clean))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"CRP": "380 nmol/L"}, "'CRP'.* in 'nmol/L'.* to 'mg/L'"),
        ({"CRP": "4 mg/dLL"}, "followed by 'mg/dLL'"),
        ({"weight": "9 bags"}, "followed by 'bags'"),
        ({"Hb": "130 g/L"}, "'Hb'.* in 'g/L', but the model was trained on numbers with no unit"),
    ],
)
def test_a_model_refuses_a_unit_that_it_cannot_convert(model, clean, cells, cause):
    with pytest.raises(InputError, match=cause):
        model.predict(clean[20:21].assign(**cells))
    with pytest.raises(InputError, match=cause):
        phenocast.validate(model, clean.assign(**cells))


def test_a_model_knows_the_codes_for_a_missing_value(model, clean):
    row = clean[20:21]
    for name, code in (("Hb", 999), ("Hb", -99), ("weight", 9999), ("age", 31)):
        assert risks(model, row.assign(**{name: code})) == risks(model, row.assign(**{name: np.nan}))
    assert_array_equal(model.predict(row.assign(Hb="ND?"), missing="ND?")["flag"], [""])


SPREAD = np.linspace(55, 95, 30).round(1)


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("weight", [*SPREAD, *(f"{v * 2.2:.0f} lb" for v in SPREAD[::4])], "30 with no unit"),
        ("creatinine", [*SPREAD, "0.9 mg/dL", "1.1 mg/dL"], r"as in 'creatinine \(mg/dL\)'"),
        ("age", [*range(1, 17), "6 months", "9 months"], "with no unit"),
        ("CRP", [*(f"{v} mg/L" for v in SPREAD), "300 nmol/L"], "no certain way"),
        ("CRP", [*SPREAD, "30 mgg/L"], "followed by 'mgg/L'"),
    ],
)
def test_training_stops_where_the_unit_is_in_doubt(name, cells, cause):
    with pytest.raises(InputError, match=cause):
        read(cells, name)


@pytest.mark.parametrize("size", [30, 60, 400])
def test_a_unit_that_is_typed_only_on_high_results_is_the_columns(size):
    for seed in range(5):
        values = np.random.default_rng(seed).lognormal(1.7, 1.1, size).round(1)
        assert_array_equal(read([f"{v} mg/L" if v > 10 else str(v) for v in values], "CRP"), values)


def test_a_name_or_a_row_of_units_settles_the_bare_numbers(tmp_path):
    assert_allclose(read([*range(1, 17), "6 months"], "age (years)"), [*range(1, 17), 0.5])
    rows = "".join(f"{value},{i % 2},{i % 7}\n" for i, value in enumerate([*SPREAD, "220.462 lb"]))
    (tmp_path / "t.csv").write_text(f"weight,ill,stay\nkg,,days\n{rows}")
    assert_allclose(
        read_cohort(tmp_path / "t.csv", target="ill").clinical["weight"], [*SPREAD, 100], rtol=1e-5
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.to_timedelta([12, 36, None, 48], "h"), [0.5, 1.5, np.nan, 2]),
        (["3 days", "2 weeks", "1 day", "36 h"], [3, 14, 1, 1.5]),
        (["2y", "6m", "1y 3m", "3y"], [2, 0.5, 1.25, 3]),
        (["<0,5 mg/L", "1,5 mg/L", "1.250,5 mg/L", "ND"], [0.5, 1.5, 1250.5, np.nan]),
        (["12 pack-years", "1 pack-year", "0", "30 pack-years"], [12, 1, 0, 30]),
        (["4.1", "5.9 H", "2.8 L", "6.1*"], [4.1, 5.9, 2.8, 6.1]),
        ([*range(70, 90), "90+"], range(70, 91)),
    ],
)
def test_numbers_as_people_type_them(cells, expected):
    assert_allclose(read(cells), list(expected))


@pytest.mark.parametrize(
    "levels",
    [
        ["5 mg", "10 mg", "placebo"],
        ["5 mg", "10 mL", "2 mg"],
        ["1st", "2nd", "3rd"],
        ["<50 kg", "50-70 kg", ">70 kg"],
        ["6/6", "6/12", "20/40"],
        ["1:20", "1:40", "1:160"],
        ["0", "1+", "2+"],
    ],
)
def test_levels_with_numbers_in_them_stay_levels(levels):
    assert set(read(levels * 10).cat.categories) == set(levels)


def test_a_declared_category_stays_one():
    assert read(pd.Categorical([1, 2, 3] * 8)).cat.categories.tolist() == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (SPREAD, [999]),
        (SPREAD, [-99, -999, 888, 888, 9999]),
        (SPREAD, [-1, -1]),
        ([0, 1] * 10, [99, -9]),
        (np.geomspace(1, 600, 40).round(), [999] * 3),
    ],
)
def test_codes_that_stand_far_from_the_rest_are_missing(values, codes):
    assert_array_equal(read([*values, *codes]), [*values, *[np.nan] * len(codes)])


@pytest.mark.parametrize(
    "values",
    [
        [*SPREAD, 99, 99],
        [96, 97, 98, 99] * 6,
        [-1, 0, 1, 2] * 6,
        [*np.geomspace(1, 5000, 40).round(), 999, 999, 999],
        [*np.geomspace(1, 700, 40).round(), 999],
        [*np.linspace(-120, 80, 30).round(), -99],
        [*np.linspace(0.04, 4, 30), -1, -1, -1],
    ],
)
def test_values_that_only_look_like_codes_are_kept(values):
    assert_array_equal(read(values), values)


def test_named_codes_apply_to_every_column_or_to_one_but_never_to_ids():
    table = pd.DataFrame(
        {
            "patient_id": range(24),
            "glucose": [0, 7, 5.5] * 8,
            "births": [0, 7, 2] * 8,
            "ill": [0, 1, 1, 7] * 6,
        }
    )
    cohort = read_cohort(table, target="ill", missing="7,glucose=0")
    assert len(cohort) == 18 and cohort.classes == ("0", "1") and cohort.subjects[0] == "0"
    assert set(cohort.clinical["glucose"].dropna()) == {5.5} and set(cohort.clinical["births"].dropna()) == {
        0,
        2,
    }
    assert "Column 'glucose' has 16 cells named by --missing, taken as missing." in cohort.notes
    with pytest.raises(InputError, match=r"no column 'glucse' \(--missing\)"):
        read_cohort(table, target="ill", missing="glucse=0")


@pytest.mark.parametrize("never", ["9999-12-31", "31/12/9999", "1900-01-01", "0001-01-01", "0000-00-00"])
def test_a_date_that_stands_for_none_is_missing(never):
    days = [f"2021-03-{day:02}" for day in range(1, 20)]
    assert read([*days, never], "stop").tolist() == [*pd.to_datetime(days), pd.NaT]


@pytest.mark.parametrize("name", ["admitted", "AdmitDate", "date_of_surgery"])
def test_numbers_are_dates_in_a_column_that_is_named_for_one(name):
    for cells in ([45322, 45323], [20240131, 20240201]):
        assert read(cells * 6, name)[:2].tolist() == list(pd.to_datetime(["2024-01-31", "2024-02-01"]))
        assert read(cells * 6, "platelets").dtype.kind == "f"


@pytest.mark.parametrize(
    "groups",
    [
        [["M", "male", "Männlich"], ["W", "weiblich"], ["other"]],
        [["pos", "+", "Positive"], ["N", "neg", "not detected"]],
        [["Y", "yes"], ["N"], ["no"], ["never"]],
        [["M"], ["Male"], ["Mixed"], ["F", "Female"]],
        [["Hombre"], ["M"], ["Mujer"]],
        [["0"], ["1"], ["2"], ["no"]],
        [["A"], ["B"], ["N"], ["no"]],
    ],
)
def test_synonyms_are_merged_only_where_nothing_else_could_be_meant(groups):
    keys = synonym_keys(label for group in groups for label in group)
    assert [[label for label in keys if keys[label] == key] for key in dict.fromkeys(keys.values())] == groups
