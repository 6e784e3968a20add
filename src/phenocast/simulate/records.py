"""Simulated IBD patient records in the flat layout, with a known risk of flares and everyday mess.

Each patient has a lasting `severity` and, at each routine visit, a passing `activity`; both are standard
normal and hidden. A visit is followed by a flare with the probability that `flare_chance` gives.
Six labs shift with severity plus activity. The others, sex, race and treatment carry no signal of their own.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.files import outputs
from phenocast.io.tables.writing import table_writer

FIRST_DAY, LAST_DAY = (np.datetime64(day).astype(int) for day in ("2007-01-01", "2018-12-31"))
TABLES = ("patients", "encounters", "diagnoses", "medications", "labs")
PATIENTS_AT_ONCE = 20_000
MESS = 0.002  # the share of rows with each kind of unusable cell


class Lab(NamedTuple):
    name: str
    loinc: str
    unit: str
    median: float
    spread: float  # the standard deviation of its logarithm
    shift: float  # in standard deviations, per unit of severity plus activity
    share: float  # of the visits at which it is measured
    other_unit: str
    other_factor: float


LABS = (
    Lab("Urea nitrogen", "3094-0", "mg/dL", 14, 0.35, 0, 0.73, "mmol/L", 0.357),
    Lab("Calcium", "17861-6", "mg/dL", 9.2, 0.05, 0, 0.72, "mmol/L", 0.2495),
    Lab("Chloride", "2075-0", "mmol/L", 103, 0.03, 0, 0.72, "mEq/L", 1),
    Lab("Creatinine", "2160-0", "mg/dL", 0.9, 0.25, 0, 0.76, "umol/L", 88.42),
    Lab("Glucose", "2345-7", "mg/dL", 100, 0.2, 0, 0.74, "mmol/L", 0.0555),
    Lab("MCV", "787-2", "fL", 90, 0.06, 0, 0.77, "fl", 1),
    Lab("Platelets", "777-3", "10^3/uL", 270, 0.28, 0.4, 0.77, "10*9/L", 1),
    Lab("Potassium", "2823-3", "mmol/L", 4.1, 0.09, -0.3, 0.74, "mEq/L", 1),
    Lab("Sodium", "2951-2", "mmol/L", 139, 0.02, 0, 0.73, "mEq/L", 1),
    Lab("WBC", "6690-2", "10^3/uL", 7.5, 0.3, 0.5, 0.77, "K/uL", 1),
    Lab("CRP", "1988-5", "mg/L", 5, 0.8, 0.7, 0.1, "mg/dL", 0.1),
    Lab("Albumin", "1751-7", "g/dL", 4.0, 0.1, -0.4, 0.25, "g/L", 10),
    Lab("Fecal calprotectin", "38445-3", "ug/g", 150, 0.9, 0.8, 0.005, "mg/kg", 1),
    Lab("TSH", "3016-3", "mIU/L", 1.8, 0.5, 0, 0.05, "uIU/mL", 1),
)
TYPES = ("outpatient", "inpatient", "emergency", "observation")
# Each pair is ICD-9 then ICD-10: Crohn's disease, ulcerative colitis, asthma, high blood pressure.
CODES = ("555.9", "K50.90", "556.9", "K51.90", "493.90", "J45.909", "401.9", "I10")
ICD10_FROM = np.datetime64("2015-10-01").astype(int)
STEROIDS = ("prednisone", "PredniSONE 20 MG Oral Tablet", "prednisolone sodium phosphate", "BUDESONIDE 3mg")
OTHER_DRUGS = ("azathioprine", "Methotrexate Sodium", "ADALIMUMAB 40 MG/0.8ML", "mesalamine", "omeprazole")


def flare_chance(severity: Array, activity: Array, age: Array) -> Array:
    """The probability that a routine visit is followed by a flare 10 to 170 days later."""
    return 1 / (1 + np.exp(3.0 - 0.9 * severity - 0.7 * activity + 0.02 * (age - 48)))


def simulate_records(
    out: str | Path,
    n_patients: int = 2000,
    seed: int = 0,
    *,
    visits_per_patient: float = 12.0,
    messy: bool = True,
    file_format: Literal["csv", "parquet"] = "csv",
    overwrite: bool = False,
) -> Path:
    """Write patients, encounters, diagnoses, medications and labs into the folder `out`, and return it.

    `messy` adds other spellings and units, and a few bad dates, unknown patients and impossible values.
    """
    if n_patients < 1 or visits_per_patient <= 1:
        raise InputError("Simulate at least one patient, with more than one visit each on average.")
    out = Path(out)
    paths = [out / f"{name}.{file_format}" for name in TABLES]
    with outputs(paths, "simulate", overwrite) as drafts, ExitStack() as files:
        opened = (files.enter_context(table_writer(draft, rounded=True)) for draft in drafts)
        writers = dict(zip(TABLES, opened, strict=True))
        for first in range(0, n_patients, PATIENTS_AT_ONCE):
            rng = np.random.default_rng([seed, first])
            numbers = np.arange(first, min(first + PATIENTS_AT_ONCE, n_patients)) + 1
            for name, table in _Population(rng, numbers, visits_per_patient, messy).tables().items():
                writers[name](table)
    return out


def _words(choices: Any, positions: Array) -> pa.Array:
    return pa.array(list(choices), pa.string()).take(positions)


def _dates(days: Array, missing: Array | None = None) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32(), mask=missing)


class _Population:
    """Some patients with their visits and flares. Arrays named `who` index the patients."""

    def __init__(self, rng: np.random.Generator, numbers: Array, mean_visits: float, messy: bool) -> None:
        self.rng, self.messy = rng, messy
        n = len(numbers)
        self.ids = pa.array([f"P{number:07d}" for number in numbers] + ["P-unknown"])
        self.start = rng.integers(FIRST_DAY, LAST_DAY - 3 * 365, n)
        age = np.clip(rng.normal(46, 17, n), 10, 90)
        self.birth = self.start - (age * 365.25).astype(int)
        leaves = self.start + 365 + rng.exponential(3000, n).astype(int)
        self.end = np.minimum(leaves, LAST_DAY)
        self.died = (leaves < LAST_DAY) & self._some(n, 0.1)
        self.disease = rng.choice(4, n, p=[0.42, 0.44, 0.11, 0.03])  # Crohn's, colitis, both, neither
        severity = rng.normal(size=n)

        who = np.repeat(np.arange(n), 1 + rng.negative_binomial(2, 2 / (1 + mean_visits), n))
        day = rng.integers(self.start[who], self.end[who] + 1)
        activity = rng.normal(size=len(who))
        flare_day = day + rng.integers(10, 171, len(who))
        flares = self._some(len(who), flare_chance(severity[who], activity, (day - self.birth[who]) / 365.25))
        flares &= (flare_day <= self.end[who]) & (self.disease[who] < 3)
        admitted = flares & self._some(len(who), 0.6)
        self.steroid_who, self.steroid_day = who[flares & ~admitted], flare_day[flares & ~admitted]

        visit_who, visit_day = np.append(who, who[admitted]), np.append(day, flare_day[admitted])
        types = np.append(3 * self._some(len(who), 0.01), rng.integers(1, 3, admitted.sum()))
        illness = severity[visit_who] + np.append(activity, np.ones(admitted.sum()))
        order = np.lexsort((visit_day, visit_who))
        self.who: Array
        self.who, self.day, self.type, self.illness = (
            values[order] for values in (visit_who, visit_day, types, illness)
        )

    def tables(self) -> dict[str, pa.Table]:
        return {
            "patients": self._patients(),
            "encounters": self._dated(self.who, self.day, type=_words(TYPES, self.type)),
            "diagnoses": self._diagnoses(),
            "medications": self._medications(),
            "labs": self._labs(),
        }

    def _some(self, n: int, share: float | Array) -> Array:
        return self.rng.random(n) < share

    def _mess(self, n: int, share: float = MESS) -> Array:
        return self._some(n, share) & self.messy

    def _dated(self, who: Array, day: Array, **columns: Any) -> pa.Table:
        who = np.where(self._mess(len(who)), len(self.ids) - 1, who)
        day = np.where(self._mess(len(who)), np.datetime64("1800-01-01").astype(int), day)
        return pa.table({"patient_id": self.ids.take(who), "date": _dates(day), **columns})

    def _patients(self) -> pa.Table:
        n = len(self.birth)
        races = self.rng.choice(4, n, p=[0.87, 0.06, 0.02, 0.05])
        return pa.table(
            {
                "patient_id": self.ids[:n],
                "birth_date": _dates(self.birth),
                "sex": _words(("female", "male", "F", "M"), self._some(n, 0.43) + 2 * self._mess(n, 0.2)),
                "race": _words(("white", "black", "asian", None), races),
                "death_date": _dates(self.end, ~self.died),
                "last_contact_date": _dates(self.end),
            }
        )

    def _diagnoses(self) -> pa.Table:
        n = len(self.who)
        disease = self.disease[self.who]
        coded = self._some(n, np.where(disease == 3, 0.05, 0.8)) | np.isin(self.type, (1, 2))
        other = self._some(n, 0.4)
        visit = np.concatenate([np.flatnonzero(coded), np.flatnonzero(other)])
        ibd = np.where(disease < 2, disease, self.rng.integers(0, 2, n))
        condition = np.concatenate([ibd[coded], 2 + self._some(other.sum(), 0.8)])
        order = np.argsort(visit, kind="stable")
        visit, condition = visit[order], condition[order]
        spellings = [*CODES, *(code.replace(".", "").ljust(7) for code in CODES)]
        code = 2 * condition + (self.day[visit] >= ICD10_FROM) + len(CODES) * self._mess(len(visit), 0.3)
        return self._dated(self.who[visit], self.day[visit], code=_words(spellings, code))

    def _medications(self) -> pa.Table:
        """Steroid courses for flares; at routine visits, short courses, creams and other drugs."""
        routine = self._some(len(self.who), 0.3)
        n_courses, n_routine = len(self.steroid_who), routine.sum()
        names = (*STEROIDS, "hydrocortisone 1% cream", *OTHER_DRUGS)
        routes = ("oral", "PO", "Oral", "oral", "topical", "oral", "oral", "subcutaneous", "oral", "oral")
        drug = np.append(
            self.rng.integers(0, len(STEROIDS), n_courses), self.rng.integers(3, len(names), n_routine)
        )
        supply = np.append(self.rng.choice([7, 14, 30, 56], n_courses), np.full(n_routine, 30))
        supply[n_courses:][drug[n_courses:] < len(STEROIDS)] = 5
        return self._dated(
            np.append(self.steroid_who, self.who[routine]),
            np.append(self.steroid_day, self.day[routine]),
            name=_words(names, drug),
            route=_words(routes, drug),
            days_supply=pa.array(supply, mask=self._mess(len(drug), 0.1)),
        )

    def _labs(self) -> pa.Table:
        names, loincs, units, *numbers, other_units, other_factors = zip(*LABS, strict=True)
        median, spread, shift, share = map(np.array, numbers)
        visit, lab = np.nonzero(self.rng.random((len(self.who), len(LABS))) < share)
        n, who = len(visit), self.who[visit]
        usual = self.rng.normal(size=(len(self.birth), len(LABS)))[who, lab]
        score = 0.6 * usual + 0.6 * self.rng.normal(size=n) + shift[lab] * self.illness[visit]
        converted = self._mess(n, 0.1)
        value = (
            median[lab] * np.exp(spread[lab] * score) * np.where(converted, np.take(other_factors, lab), 1)
        )
        value = np.where(self._mess(n), -999, np.round(value, 2))
        unit = _words((*units, *other_units), lab + len(LABS) * converted)
        return self._dated(
            who,
            self.day[visit],
            test=_words((*names, *loincs), lab + len(LABS) * self._mess(n, 0.3)),
            value=value,
            unit=pc.if_else(self._mess(n), "see note", unit),
        )
