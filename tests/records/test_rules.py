"""The ibd-flare rules: patients worked out on paper, then random ones against a naive version."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from phenocast.records import build_visits
from tests.records import naive
from tests.records.people import DAY_0, Person, enrolled, on, random_people, save_flat

END = 1000


def late_code():
    person = enrolled().visit(106, 107)
    person.encounters.append((100, "inpatient", "stay"))
    return person.coded(107, "K50.9", "stay")


def code_of_other_encounter():
    person = enrolled()
    person.encounters += [(50, "outpatient", "clinic"), (50, "emergency", "sprain")]
    return person.coded(50, "K50.9", "clinic")


# Each patient's rows, as {day: (outcome, previous flares)}. The outcome is None where it is unknown.
CASES = {
    "flare on day 180": (enrolled().given(180), {0: (1, 0)}),
    "flare on day 181": (enrolled().given(181), {0: (0, 0)}),
    "flare on the visit's day": (enrolled().given(0), {0: (0, 1)}),
    "gap of 89 days": (enrolled().given(0).given(89).visit(300), {0: (0, 1), 300: (0, 1)}),
    "gap of 90 days": (enrolled().given(0).given(90).visit(300), {0: (1, 1), 300: (0, 2)}),
    "gaps chain across kinds": (enrolled().given(0).admitted(60).given(120), {0: (0, 1), 60: (0, 1)}),
    "both kinds on one day": (enrolled().given(30).admitted(30), {0: (1, 0), 30: (0, 1)}),
    "supply of 7": (enrolled().given(10, supply=7), {0: (1, 0)}),
    "supply of 6": (enrolled().given(10, supply=6), {0: (0, 0)}),
    "no supply": (enrolled().given(10, supply=None), {0: (0, 0)}),
    "a short course joins no episode": (enrolled().given(0, supply=3).given(50), {0: (1, 0)}),
    "by vein": (enrolled().given(10, route="IV"), {0: (0, 0)}),
    "asthma 7 days before": (enrolled().given(20).coded(13, "J45.909"), {0: (0, 0)}),
    "asthma 8 days before": (enrolled().given(20).coded(12, "J45.909"), {0: (1, 0)}),
    "asthma that day": (enrolled().given(20).coded(20, "49390"), {0: (0, 0)}),
    "asthma the day after": (enrolled().given(20).coded(21, "J45"), {0: (1, 0)}),
    "emergency": (enrolled().visit(9, type="emergency", code="556"), {0: (1, 0), 9: (0, 1)}),
    "observation": (enrolled().visit(9, type="observation", code="556"), {0: (0, 0), 9: (0, 0)}),
    "admitted for another reason": (
        enrolled().visit(9, type="inpatient", code="I10"),
        {0: (0, 0), 9: (0, 0)},
    ),
    "coded at discharge": (late_code(), {0: (1, 0), 100: (0, 0), 106: (0, 0), 107: (0, 1)}),
    "code of another encounter": (code_of_other_encounter(), {0: (0, 0), 50: (0, 0)}),
    "data end": (enrolled().visit(820, 821).given(900), {0: (0, 0), 820: (1, 0), 821: (1, 0)}),
    "follow-up ends": (enrolled(last_contact=180).visit(1, 181), {0: (0, 0), 1: (None, 0)}),
    "flare, then lost": (enrolled(last_contact=40).given(30), {0: (1, 0)}),
    "lost, then a flare": (enrolled(last_contact=29).given(30), {0: (None, 0)}),
    "follow-up ends in death": (enrolled(death=30, last_contact=30).visit(30, 31), {0: (0, 0), 30: (0, 0)}),
    "flare, then death": (enrolled(death=30, last_contact=30).given(20), {0: (1, 0)}),
    "lost long before death": (enrolled(death=600, last_contact=30), {0: (None, 0)}),
    "death near the data end": (enrolled(death=900, last_contact=900).visit(850), {0: (0, 0), 850: (0, 0)}),
    "one date": (Person().visit(0, code="K50").coded(0, "K51").visit(50), {}),
    "never outpatient": (Person().admitted(0, 100).visit(200), {}),
    "outpatient third": (Person().admitted(0, 100).visit(150).visit(200, code="K50"), {200: (0, 2)}),
    "18 at the first code": (enrolled(birth=date(1996, 12, 22)), {0: (0, 0)}),
    "a day short of 18": (enrolled(birth=date(1996, 12, 23)).visit(400), {}),
    "unknown birth": (enrolled(birth=None), {}),
}


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    folder = save_flat(
        {name: person for name, (person, _) in CASES.items()}, tmp_path_factory.mktemp("worked")
    )
    return build_visits(folder, data_end=on(END), jobs=1)


@pytest.mark.parametrize("name", CASES)
def test_boundaries(worked, name):
    rows = worked.table[worked.table["patient_id"] == name]
    found = {
        (r.date.date() - DAY_0).days: (None if pd.isna(r.outcome) else r.outcome, r.previous_flares)
        for r in rows.itertuples()
    }
    assert found == CASES[name][1]


def test_attrition_counts_patients_and_visits(tmp_path):
    people = {
        "no code": Person().visit(0, 5),
        "no visit": Person(),
        "one date": Person().visit(0, code="K50"),
        "child": enrolled(birth=date(2005, 1, 1)),
        "lost": enrolled(last_contact=100),
        "kept": enrolled(death=950).visit(900, 960),
    }
    settings = {"require_full_window": True}
    result = build_visits(save_flat(people, tmp_path), data_end=on(END), settings=settings)
    assert result.attrition["patients"].tolist() == [6, 4, 3, 2, 2, 2, 2, 2, 1]
    assert result.attrition["visits"].tolist() == [11, 9, 8, 6, 4, 3, 3, 2, 1]


def test_settings_that_look_ahead_are_off_by_default_and_for_latest(tmp_path):
    people = {
        "a 365 days": enrolled().tested(0, 4).coded(355, "I10"),
        "b 364 days": enrolled().tested(0, 4).coded(354, "I10"),
        "c no lab at": enrolled().visit(400),
        "d has died.": enrolled(death=500),
    }
    folder, strict = save_flat(people, tmp_path), {"min_followup_days": "365", "require_lab": "true"}
    assert build_visits(folder, data_end=on(END)).table["patient_id"].nunique() == 4
    assert build_visits(folder, data_end=on(END), settings=strict).table["patient_id"].tolist() == [
        "a 365 days"
    ]
    latest = build_visits(folder, settings=strict, latest=True).table
    assert latest["date"].dt.date.tolist() == [on(0), on(0), on(400)]
    assert "outcome" not in latest


def test_lab_summaries_and_treatment(tmp_path):
    person = enrolled().visit(10, 20).given(10, "Methotrexate Sodium 2.5MG")
    person.tested(-50, 5).tested(0, 3).tested(0, 4).tested(8, 2).tested(21, 9)
    folder = save_flat({"1": person}, tmp_path)
    table = build_visits(folder, data_end=on(END)).table
    expected = [[4, 4, 5, 0], [np.nan, 3.5, 5, 1], [np.nan, 3.5, 5, 1]]
    np.testing.assert_equal(table.filter(regex="^potassium|^immuno").to_numpy()[:, [1, 2, 3, 0]], expected)
    carried = build_visits(folder, data_end=on(END), settings={"lab_current_days": 2}).table
    np.testing.assert_equal(carried["potassium"].to_numpy(), [4, 2, np.nan])


def test_the_data_end_is_the_latest_date_that_is_not_in_the_future(tmp_path):
    person = enrolled(last_contact=30_000).visit(100).coded(200, "I10").visit(29_000)
    result = build_visits(save_flat({"1": person}, tmp_path))
    assert result.data_end == on(200)
    assert result.table["info_duration_days"].tolist() == [180, 100]
    assert result.unusable.to_numpy().tolist() == [["encounters", "after the end of the data", 1]]


def test_death_as_the_outcome(tmp_path):
    people = {"1": Person(death=800, last_contact=800).visit(69, 70, 800).coded(70, "Heart Failure")}
    table = build_visits(save_flat(people, tmp_path), "nafld-mortality", data_end=on(2000)).table
    assert table[["outcome", "heart_failure"]].to_numpy().tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize("seed", range(4))
def test_the_table_equals_a_naive_version(tmp_path, seed):
    people, end = random_people(seed, 400), (720, 900)[seed % 2]
    expected = naive.visit_table(people, end)
    table = build_visits(save_flat(people, tmp_path), data_end=on(end)).table
    assert expected["outcome"].sum() > 20
    pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize(("seed", "cut"), [(0, 180), (1, 277), (2, 360), (3, 457)])
def test_deleting_later_records_changes_no_earlier_predictor(tmp_path, seed, cut):
    def predictors(people, name):
        table = build_visits(save_flat(people, tmp_path / name), data_end=on(2000)).table
        return (
            table[table["date"].dt.date <= on(cut)].filter(regex="^(?!outcome|info_)").reset_index(drop=True)
        )

    people = random_people(seed, 400)
    before = predictors(people, "all")
    assert len(before) > 15
    pd.testing.assert_frame_equal(predictors({id: p.until(cut) for id, p in people.items()}, "cut"), before)
