import numpy as np
import pandas as pd
import pytest

import phenocast
from phenocast import InputError, io
from phenocast.io.survival import check_horizon


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    event, left = rng.exponential(900, 200), rng.uniform(30, 2000, 200)
    columns = {"age": rng.normal(60, 9, 200).round(), "bmi": rng.normal(27, 4, 200).round(1)}
    return pd.DataFrame(columns | {"time": np.minimum(event, left).round(), "status": (event < left) * 1})


def timed(table, **options):
    return io.read_cohort(table, **{"target": "status", "duration": "time", **options})


def test_a_numeric_target_with_many_values_is_continuous(table):
    cohort = io.read_cohort(table[["age", "bmi"]].mask(table.index.to_series() < 3, axis=0), target="bmi")
    assert cohort.outcome.spec.kind == "continuous"
    assert cohort.y.tolist() == table["bmi"][3:].tolist()
    assert "Left out 3 samples with no value in column 'bmi'." in cohort.notes


def test_few_numbers_are_classes_unless_declared_and_fractions_must_be_declared(table):
    table = table[["age"]].assign(grade=np.arange(200) % 4, dose=np.arange(200) % 3 / 2)
    assert io.read_cohort(table, target="grade").classes == ("0", "1", "2", "3")
    assert io.read_cohort(table, target="grade", outcome="continuous").y.dtype == float
    with pytest.raises(InputError, match="--outcome classes or --outcome continuous"):
        io.read_cohort(table, target="dose")
    assert len(io.read_cohort(table, target="dose", outcome="classes").classes) == 3


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda bmi: 0 * bmi + 25.5, {"outcome": "continuous"}, "same value for every sample"),
        (lambda bmi: np.where(bmi > 30, "obese", "lean"), {"outcome": "continuous"}, "needs numbers"),
        (lambda bmi: bmi, {"outcome": "continuous", "positive": "25"}, "form classes"),
        (lambda bmi: bmi, {"horizon": 5}, "--horizon needs --duration"),
        (lambda bmi: bmi, {"outcome": "time"}, "needs --duration"),
    ],
)
def test_bad_continuous_targets_are_refused(table, change, options, message):
    with pytest.raises(InputError, match=message):
        io.read_cohort(table[["age"]].assign(bmi=change(table["bmi"])), target="bmi", **options)


def test_a_time_to_event_keeps_the_censored_and_no_follow_up_is_a_predictor(table):
    cohort = timed(table.assign(os_months=table["time"] / 30 + 1), horizon="365,730")
    assert cohort.y["event"].tolist() == table["status"].tolist()
    assert cohort.y["time"].tolist() == table["time"].tolist()
    assert cohort.outcome.spec.horizons == (365, 730)
    assert list(cohort.clinical) == ["age", "bmi"]


@pytest.mark.parametrize(
    "labels",
    [("no", "yes"), ("Alive", "Dead"), ("0:LIVING", "1:DECEASED"), ("censored", "relapse"), (False, True)],
)
def test_the_event_is_found_where_the_labels_say_so(table, labels):
    cohort = timed(table.assign(status=np.array(labels)[table["status"]]))
    assert cohort.y["event"].tolist() == table["status"].tolist()


def test_statuses_that_could_be_read_two_ways_are_asked_about(table):
    three = table.assign(status=table["status"].mask(table.index % 5 == 0, 2))
    for doubtful, options in [
        (table.assign(status=table["status"] + 1), {}),
        (table.rename(columns={"status": "censored"}), {"target": "censored"}),
        (three, {}),
    ]:
        with pytest.raises(InputError, match="--positive"):
            timed(doubtful, **options)
    assert timed(three, competing="2").y["event"].tolist() == three["status"].tolist()
    assert timed(three, positive="2").y["event"].tolist() == (three["status"] == 2).tolist()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"time": lambda t: t["time"].mask(t.index < 2, -3)}, {}, "2 negative durations"),
        ({"time": "2020-01-31"}, {}, "length of follow-up as a number"),
        ({"time": 0}, {}, "is 0 for every sample"),
        ({"status": 0}, {}, "has no event"),
        ({}, {"horizon": 5000}, "past the end of all follow-up"),
        ({"time": lambda t: t["time"] + 10}, {"horizon": 5}, "No event has happened"),
        ({}, {"horizon": "5y"}, "a number above 0"),
        ({}, {"horizon": -1}, "a number above 0"),
        ({}, {"duration": "status"}, "both --target and --duration"),
        ({}, {"features": "age,time"}, "cannot be a predictor"),
        ({}, {"positive": "1", "competing": "1"}, "more than one of"),
        ({}, {"outcome": "classes"}, "is for a time to event"),
    ],
)
def test_bad_times_to_event_are_refused(table, change, options, message):
    with pytest.raises(InputError, match=message):
        timed(table.assign(**change), **options)


def test_missing_durations_are_counted(table):
    cohort = timed(table.assign(time=table["time"].mask(table.index < 7)))
    assert len(cohort) == 193
    assert "Left out 7 samples with no value in column 'time'." in cohort.notes


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [("time", 1, 500), ("days", 1, 730), ("fu_months", 30.4, 24), ("years", 365, 2)],
)
def test_the_default_horizon_is_round_supported_and_stated(table, name, unit, expected):
    cohort = timed(table.drop(columns="time").assign(**{name: table["time"] / unit}), duration=name)
    assert cohort.outcome.spec.horizons == (expected,)
    assert check_horizon(cohort.outcome, expected) == ""
    assert any("horizon of" in note and str(expected) in note for note in cohort.notes)


@pytest.mark.parametrize(
    ("duration", "status"),
    [
        ("time", "status"),
        ("rfstime", "recurrence"),
        ("OS_MONTHS", "OS_STATUS"),
        ("days_to_last_followup", "vital_status"),
        ("lenfol", "fstat"),
        ("time", "DEATH_EVENT"),
        ("Follow-up (days)", "diabetes"),
        ("T", "event"),
    ],
)
def test_a_status_with_its_duration_is_not_trained_as_classes(table, duration, status):
    table = table.rename(columns={"time": duration, "status": status})
    for options in ({}, {"exclude": [duration]}):
        with pytest.raises(InputError, match="--duration"):
            io.read_cohort(table, target=status, **options)
    assert list(io.read_cohort(table, target=status, outcome="classes").clinical) == ["age", "bmi"]


def test_other_times_and_complete_outcomes_are_not_stopped(table):
    for name in ("disease_duration", "time_in_hospital", "protime"):
        assert name in io.read_cohort(table.rename(columns={"time": name}), target="status").clinical
    unrelated = table.assign(time=np.random.default_rng(1).permutation(table["time"]))
    assert "time" in io.read_cohort(unrelated, target="status").clinical
    complete = table.drop(columns="time").assign(
        survival_days=table["time"] % 30 + 30 * (1 - table["status"])
    )
    assert len(io.read_cohort(complete, target="status", exclude="survival_days")) == 200


def test_a_censored_duration_is_not_trained_as_a_number(table):
    with pytest.raises(InputError, match="--target status --duration time"):
        io.read_cohort(table, target="time")


def test_outcomes_are_read_as_people_type_them(table):
    typed = [f"{t / 7:.10g} weeks" if i % 4 == 0 else f"{t:g} days" for i, t in enumerate(table["time"])]
    for durations in (typed, pd.to_timedelta(table["time"], unit="D")):
        cohort = timed(table.assign(time=durations))
        assert cohort.y["time"] == pytest.approx(table["time"].to_numpy())
        assert cohort.outcome.spec.unit == "days"
    weights = [*(f"{2.7 * bmi:.1f} kg" for bmi in table["bmi"][2:]), "not done", "999 kg"]
    cohort = io.read_cohort(table[["age"]].assign(weight=weights), target="weight")
    assert (len(cohort), cohort.outcome.spec.unit) == (198, "kg")


def test_inspect_pairs_a_duration_with_its_own_status(table, tmp_path):
    table = table.rename(columns={"time": "PFS_MONTHS", "status": "PFS_STATUS"})
    table.insert(0, "OS_STATUS", np.arange(200) % 2)
    table.to_csv(tmp_path / "timed.csv")
    table.drop(columns="PFS_MONTHS").to_csv(tmp_path / "plain.csv")
    assert "--target PFS_STATUS --duration PFS_MONTHS" in phenocast.inspect(tmp_path / "timed.csv")
    assert "--duration" not in phenocast.inspect(tmp_path / "plain.csv")
