"""Small records, with dates as day numbers, and ways to save them in each layout."""

import random
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

DAY_0 = date(2015, 1, 1)
LOINC = {"potassium": "2823-3", "creatinine": "2160-0"}


def on(day):
    return None if day is None else DAY_0 + timedelta(day)


@dataclass
class Person:
    encounters: list = field(default_factory=list)  # (day, type, id)
    diagnoses: list = field(default_factory=list)  # (day, code, encounter id)
    medications: list = field(default_factory=list)  # (day, name, route, supply)
    labs: list = field(default_factory=list)  # (day, test, value, unit)
    birth: date = date(1970, 6, 15)
    sex: str = "female"
    race: str = "white"
    death: int | None = None
    last_contact: int | None = None

    def visit(self, *days, type="outpatient", code=None):
        for day in days:
            self.encounters.append((day, type, None))
            if code:
                self.diagnoses.append((day, code, None))
        return self

    def admitted(self, *days):
        return self.visit(*days, type="inpatient", code="K50.9")

    def given(self, day, name="prednisone", route="oral", supply=14):
        self.medications.append((day, name, route, supply))
        return self

    def coded(self, day, code, encounter=None):
        self.diagnoses.append((day, code, encounter))
        return self

    def tested(self, day, value, test="potassium", unit="mmol/L"):
        self.labs.append((day, test, value, unit))
        return self

    def until(self, day):
        tables = ("encounters", "diagnoses", "medications", "labs")
        return replace(self, **{name: [r for r in getattr(self, name) if r[0] <= day] for name in tables})


def enrolled(**facts):
    """Someone who meets the code rule on day 0."""
    return Person(**facts).visit(-10, 0, code="K50.9")


def random_people(seed, n=200):
    """Days come from a coarse grid, so that ties and exact gaps of 7, 90 and 180 days are common."""
    rng = random.Random(seed)
    ids = iter(range(1, 10**6))

    def day():
        return rng.randrange(9) * 90 + rng.choice([0, 0, 0, 1, 7, 8, 83])

    def some(most, row):
        return [row() for _ in range(rng.randint(0, most))]

    def person():
        types = ["outpatient"] * 3 + ["inpatient", "emergency", "observation"]
        encounters = some(12, lambda: (day(), rng.choice(types), next(ids)))

        def diagnosis():
            code = rng.choice(["K50.90", "K51.0", "555.1", "556.9", "J45.909", "L40.0", "I10"])
            if not encounters or rng.random() < 0.3:
                return day(), code, None
            when, _, id = rng.choice(encounters)
            return when + rng.choice([0, 0, 0, 7, -1]), code, rng.choice([id, id, None])

        def medication():
            name = rng.choice(["prednisone", "prednisone", "budesonide", "azathioprine", "omeprazole"])
            return day(), name, rng.choice(["oral", "oral", "intravenous"]), rng.choice([None, 6, 7, 30])

        def lab():
            test, unit = rng.choice([("potassium", "mmol/L"), ("creatinine", "mg/dL")])
            return day(), test, round(rng.uniform(1, 6), 1), unit

        end = rng.choice([None, day(), 800])
        return Person(
            encounters,
            some(12, diagnosis),
            some(5, medication),
            some(10, lab),
            rng.choice([date(1960, 2, 29), date(1980, 4, 1), date(1997, 4, 1)]),
            rng.choice(["female", "male"]),
            rng.choice(["white", "black", "asian"]),
            rng.choice([None, None, end, day()]),
            end,
        )

    return {str(number): person() for number in range(1, n + 1)}


def frames(people):
    def rows(table, columns):
        values = [(id, on(r[0]), *r[1:]) for id, person in people.items() for r in getattr(person, table)]
        return pd.DataFrame(values, columns=["patient_id", "date", *columns.split()])

    return {
        "patients": pd.DataFrame(
            [(id, p.birth, p.sex, p.race, on(p.death), on(p.last_contact)) for id, p in people.items()],
            columns=["patient_id", "birth_date", "sex", "race", "death_date", "last_contact_date"],
        ),
        "encounters": rows("encounters", "type encounter_id"),
        "diagnoses": rows("diagnoses", "code encounter_id"),
        "medications": rows("medications", "name route days_supply"),
        "labs": rows("labs", "test value unit"),
    }


def save_flat(people, folder, file_format="csv"):
    return _save(frames(people), folder, file_format)


def _save(tables, folder, file_format):
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in tables.items():
        getattr(frame, f"to_{file_format}")(folder / f"{name}.{file_format}", index=False)
    return folder


def save_omop(people, folder, file_format="csv"):
    """As real exports are: child concepts for visits, padded codes, and names behind concept ids."""
    patients, encounters, diagnoses, drugs, labs = frames(people).values()
    concepts = [(100 + i, f"{name} 5 MG", "RxNorm", f"r{i}") for i, name in enumerate(drugs["name"].unique())]
    concepts += [(200, "Creatinine", "LOINC", "38483-4"), (300, "Ulcerative colitis", "ICD9CM", "556.9")]
    visit = {"outpatient": 9202, "inpatient": 262, "emergency": 400, "observation": 581385}
    births = pd.to_datetime(patients["birth_date"]).dt
    tables = {
        "PERSON": {
            "person_id": patients["patient_id"].astype(int),
            "gender_concept_id": patients["sex"].map({"male": 8507, "female": 8532}),
            "year_of_birth": births.year,
            "month_of_birth": births.month,
            "day_of_birth": births.day,
            "race_concept_id": patients["race"].map({"white": 8527, "black": 8516, "asian": 0}),
            "race_source_value": patients["race"].str.upper(),
        },
        "death": {"person_id": patients["patient_id"], "death_date": patients["death_date"]},
        "observation_period": {
            "person_id": patients["patient_id"],
            "observation_period_end_date": patients["last_contact_date"],
        },
        "visit_occurrence": {
            "visit_occurrence_id": encounters["encounter_id"],
            "person_id": encounters["patient_id"],
            "visit_concept_id": encounters["type"].map(visit),
            "visit_start_date": encounters["date"],
        },
        "condition_occurrence": {
            "person_id": diagnoses["patient_id"],
            "condition_start_date": diagnoses["date"],
            "condition_source_concept_id": 300 * (diagnoses["code"] == "556.9"),
            "condition_source_value": diagnoses["code"]
            .replace("556.9", "uc")
            .str.replace(".", "")
            .str.ljust(7),
            "visit_occurrence_id": diagnoses["encounter_id"],
        },
        "drug_exposure": {
            "person_id": drugs["patient_id"],
            "drug_exposure_start_date": drugs["date"],
            "drug_concept_id": 100 + drugs["name"].factorize()[0],
            "route_concept_id": drugs["route"].map({"oral": 4132161, "intravenous": 4171047}),
            "days_supply": drugs["days_supply"],
        },
        "measurement": {
            "person_id": labs["patient_id"],
            "measurement_date": labs["date"],
            "measurement_concept_id": labs["test"].map({"potassium": 3023103, "creatinine": 200}),
            "value_as_number": labs["value"],
            "unit_concept_id": labs["unit"].map({"mmol/L": 8753, "mg/dL": 0}),
            "unit_source_value": labs["unit"],
        },
        "concept_ancestor": {"ancestor_concept_id": [9203, 1], "descendant_concept_id": [400, 400]},
    }
    tables = {name: pd.DataFrame(columns) for name, columns in tables.items()}
    tables["concept"] = pd.DataFrame(
        concepts, columns=["concept_id", "concept_name", "vocabulary_id", "concept_code"]
    )
    return _save(tables, folder, file_format)


def save_meds(people, folder):
    visit = {"inpatient": "HOSPITAL_ADMISSION//URGENT", "emergency": "ED_REGISTRATION"}
    shards = {"train": [], "held_out": []}
    for id, person in people.items():
        rows = [(person.birth, "MEDS_BIRTH", {}), (None, f"GENDER//{person.sex[0].upper()}", {})]
        rows.append((None, f"RACE//{person.race}", {}))
        ends = {"MEDS_DEATH": person.death, "LAST_CONTACT": person.last_contact}
        rows += [(on(day), code, {}) for code, day in ends.items() if day is not None]
        for day, type, stay in person.encounters:
            rows.append((on(day), visit.get(type, f"ENCOUNTER//{type}"), {"hadm_id": stay}))
        for day, code, stay in person.diagnoses:
            system = 9 if code[0].isdigit() else 10
            rows.append((on(day), f"DIAGNOSIS//ICD//{system}//{code.replace('.', '')}", {"hadm_id": stay}))
        for day, name, route, supply in person.medications:
            rows.append(
                (on(day), f"MEDICATION//START//{name.upper()}", {"route": route, "days_supply": supply})
            )
            rows.append((on(day - 30), f"MEDICATION//{name}//Not Given", {"route": "PO", "days_supply": 9}))
        for day, test, value, unit in person.labs:
            rows.append((on(day), f"LAB//{len(test)}{test[0]}//{unit}", {"numeric_value": value}))
        shards["train" if int(id) % 3 else "held_out"] += [
            {"subject_id": int(id), "time": day and datetime(*day.timetuple()[:3], 23), "code": code, **more}
            for day, code, more in rows
        ]
    types = {"subject_id": pa.int64(), "time": pa.timestamp("us"), "code": pa.string(), "route": pa.string()}
    types |= {"numeric_value": pa.float32(), "hadm_id": pa.int64(), "days_supply": pa.int64()}
    for split, rows in shards.items():
        (folder / "data" / split).mkdir(parents=True)
        parquet.write_table(
            pa.Table.from_pylist(rows, pa.schema(types)), folder / "data" / split / "0.parquet"
        )
    (folder / "metadata").mkdir()
    codes = {
        "code": ["LAB//9p//mmol/L", "LAB//10c//mg/dL"],
        "parent_codes": [[f"LOINC/{c}"] for c in LOINC.values()],
    }
    parquet.write_table(pa.table(codes), folder / "metadata" / "codes.parquet")
    return folder
