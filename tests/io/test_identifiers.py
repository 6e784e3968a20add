import numpy as np
import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.data.schema import RARE, Schema
from phenocast.io import read_cohort, read_for_model
from tests.people import identifiers, patients

MEASURED = ["weight", "ferritin", "height", "smoker"]


def predictors(table, **options):
    return list(read_cohort(table, target="outcome", **options).clinical)


@pytest.mark.parametrize(("n", "seed"), [(90, 0), (200, 1), (200, 2), (3000, 3)])
def test_identifiers_are_known_by_their_values(save, n, seed):
    planted = identifiers(n, seed)
    table = patients(n, seed).join(planted)
    for given in (table, save("t.csv", table.to_csv(index=False))):
        cohort = read_cohort(given, target="outcome")
        assert list(cohort.clinical) == MEASURED
        assert set(cohort.roles.identifiers) == set(planted)


@pytest.mark.parametrize("name", ["Nachname", "Prénom", "apellidos", "姓名", "Фамилия", "GP name", "PLZ"])
def test_identifiers_that_many_share_are_known_by_their_names(name):
    shared = np.random.default_rng(0).choice([f"Zzyzx{letter}" for letter in "abcdefghijklmno"], 200)
    assert predictors(patients().assign(**{name: shared, "drug name": shared})) == [*MEASURED, "drug name"]


def test_common_names_are_known_under_any_heading():
    names = ["Müller", "Schmidt", "García", "Nguyen", "Rossi", "Okonkwo", "Kowalski", "Smith"]
    assert predictors(patients().assign(x=names * 25)) == MEASURED


@pytest.mark.parametrize("seed", range(3))
def test_large_measurements_and_codes_are_kept(seed):
    rng, n = np.random.default_rng(seed), 300
    kept = {
        "a": rng.lognormal(12, 1.5, n).round(),
        "b": rng.normal(250_000, 50_000, n).round(),
        "c": rng.integers(100, 450, n) * 1000,
        "d": rng.integers(18, 95, n),
        "e": rng.integers(0, 2000, n),
        "f": rng.choice([f"K{code}.1" for code in range(20, 60)], n),
        "platelets": rng.integers(150_000, 450_000, n),
        "birth weight": rng.normal(3400, 400, n).round(),
        "year of birth": rng.integers(1930, 2000, n),
        "phone": rng.choice(["yes", "no"], n),
        "nombre": rng.poisson(3, n),
    }
    assert predictors(patients(n).assign(**kept)) == [*MEASURED, *kept]


def test_features_can_insist():
    assert predictors(patients().join(identifiers()), features=["a", "weight"]) == ["a", "weight"]


def test_text_that_goes_one_to_one_with_the_subject_is_no_predictor():
    person = np.arange(200) // 25
    table = patients().assign(patient=person, x=[f"Quux {'abcdefgh'[i]}" for i in person])
    assert predictors(table) == MEASURED


@pytest.mark.parametrize(
    ("name", "form"), [("DOB", "%d/%m/%Y"), ("Geburtsdatum", "%d.%m.%y"), ("x", "%Y-%m-%d"), ("x", "%Y%m%d")]
)
def test_a_birth_date_becomes_the_age_at_the_earliest_date(save, name, form):
    born = identifiers()["l"]
    seen = pd.Timestamp("2021-03-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 500, 200), "D")
    table = patients().assign(**{name: born.dt.strftime(form)}, left=seen + pd.Timedelta(days=90), seen=seen)
    path = save("t.csv", table.to_csv(index=False))
    cohort = read_cohort(path, target="outcome")
    age = f"age (seen − {name})"
    assert list(cohort.clinical) == [*MEASURED, "left", "seen", age]
    np.testing.assert_allclose(cohort.clinical[age], (seen - born).dt.days / 365.25, atol=0.01)
    pd.testing.assert_series_equal(
        read_for_model(Schema.of(cohort), path).clinical[age], cohort.clinical[age]
    )
    with pytest.raises(InputError, match="works out each age"):
        read_for_model(Schema.of(cohort), table.drop(columns=name))
    assert age not in predictors(table.assign(Alter=cohort.clinical[age] // 1))


def test_one_persons_label_is_never_a_level():
    table = patients()
    table.loc[[3, 8], "smoker"] = ["pipe, since the navy", "cigars at the club"]
    cohort = read_cohort(table, target="outcome")
    smoker = Schema.of(cohort).columns[3]
    assert smoker.levels == ("current", "former", "never", RARE)
    assert smoker.numbers(cohort.clinical["smoker"])[[3, 8]].tolist() == [3, 3]
