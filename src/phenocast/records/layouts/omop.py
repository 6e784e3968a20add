"""Exports of the OMOP Common Data Model, versions 5.3 and 5.4. The vocabulary tables are optional."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from phenocast.io.tables.dates import EPOCH, FIRST_DAY
from phenocast.records.cells import Batch, Batches, Calendar, as_text, distinct, reworded
from phenocast.records.database import Connection
from phenocast.records.folder import Folder
from phenocast.records.task import Task

_SEXES = {"8507": "male", "8532": "female"}
_RACES = {
    "8527": "white",
    "8516": "black",
    "8515": "asian",
    "8657": "american indian or alaska native",
    "8557": "native hawaiian or other pacific islander",
}
# In order of precedence, for a concept with several of these among its ancestors.
_VISITS = {
    "581385": "observation",
    **dict.fromkeys(("9201", "262", "8717", "32037"), "inpatient"),
    **dict.fromkeys(("9203", "8870"), "emergency"),
    **dict.fromkeys(("9202", "5083", "8756", "8782", "8883", "581477", "38004207"), "outpatient"),
}
_ROUTES = {"4132161": "oral", "4167540": "enteral", "4171047": "intravenous"}
_UNITS = {"8753": "mmol/L", "8840": "mg/dL", "8713": "g/dL", "8848": "10*3/uL", "8583": "fL"}


class Concept(NamedTuple):
    name: str = ""
    vocabulary: str = ""
    code: str = ""


def read(folder: Folder, task: Task, connection: Connection) -> Batches:
    concepts = _Concepts(folder, connection)
    yield from (("patients", batch) for batch in _patients(folder, Calendar(task.date_order)))
    yield from (("encounters", batch) for batch in _encounters(folder))
    yield from (("diagnoses", batch) for batch in _diagnoses(folder, concepts))
    yield from (("medications", batch) for batch in _medications(folder, concepts))
    yield from (("labs", batch) for batch in _labs(folder, concepts, task))
    connection.execute("DROP TABLE concept")


def _id(cell: str | None) -> str:
    """A concept id, or "" for none and for 0, which means "no matching concept"."""
    cell = (cell or "").removesuffix(".0")
    return "" if cell == "0" else cell


class _Concepts:
    """The concept table, which may have millions of rows, and so stays in the database until asked."""

    def __init__(self, folder: Folder, connection: Connection) -> None:
        self._connection = connection
        self._known: dict[str, Concept] = {"": Concept()}
        connection.execute("CREATE TABLE concept (id BIGINT, name TEXT, vocabulary TEXT, code TEXT)")
        for batch in folder.batches(
            "concept", ("concept_id", "concept_name", "vocabulary_id", "concept_code")
        ):
            rows = pa.table(
                [as_text(column).fill_null("") for column in batch.columns.values()], list("abcd")
            )
            connection.from_arrow(rows).project("try_cast(a AS BIGINT), b, c, d").insert_into("concept")

    def fetch(self, *columns: pa.Array) -> None:
        ids = {_id(cell) for column in columns for cell in distinct(column)[1][0]}
        if new := list(ids - self._known.keys()):
            query = "FROM concept WHERE id IN (SELECT try_cast(unnest(?) AS BIGINT))"
            found = {
                str(id): Concept(*rest) for id, *rest in self._connection.execute(query, [new]).fetchall()
            }
            self._known |= {id: found.get(id, Concept()) for id in new}

    def __getitem__(self, cell: str | None) -> Concept:
        return self._known[_id(cell)]


def _patients(folder: Folder, calendar: Calendar) -> Iterator[Batch]:
    deaths = _last_dates(folder, calendar, "death", "death_date")
    ends = _last_dates(folder, calendar, "observation_period", "observation_period_end_date")
    optional = (
        "month_of_birth",
        "day_of_birth",
        "race_concept_id",
        "gender_source_value",
        "race_source_value",
    )
    for batch in folder.batches("person", ("person_id", "gender_concept_id", "year_of_birth"), optional):
        yield batch.holding(
            patient_id=batch["person_id"],
            birth_year=batch["year_of_birth"],
            birth_date=reworded(
                _birth, batch["year_of_birth"], batch["month_of_birth"], batch["day_of_birth"]
            ),
            sex=_named(_SEXES, batch["gender_concept_id"], batch["gender_source_value"]),
            race=_named(_RACES, batch["race_concept_id"], batch["race_source_value"]),
            death_date=reworded(deaths.get, batch["person_id"]),
            last_contact_date=reworded(ends.get, batch["person_id"]),
        )


def _birth(year: str | None, month: str | None, day: str | None) -> str | None:
    year, month, day = map(_id, (year, month, day))
    return (
        f"{year}-{month}-{day if day.isdecimal() else 1}" if year.isdecimal() and month.isdecimal() else None
    )


def _named(names: dict[str, str], concept: pa.Array, source: pa.Array) -> pa.Array:
    return reworded(lambda id, said: names.get(_id(id), said), concept, source)


def _last_dates(folder: Folder, calendar: Calendar, table: str, column: str) -> dict[str, str]:
    """Each person's latest date in a table. An unreadable one is passed on, to be counted."""
    last: dict[str, str] = {}
    for batch in folder.batches(table, ("person_id", column)):
        (days,) = calendar.days(batch, column)
        people, written = as_text(batch["person_id"]).to_pylist(), as_text(batch[column]).to_pylist()
        for person, day, text in zip(people, days.tolist(), written, strict=True):
            date = str(EPOCH + timedelta(day)) if day >= FIRST_DAY else text or ""
            last[person] = max(last.get(person, ""), date)
    return last


def _encounters(folder: Folder) -> Iterator[Batch]:
    inherited: dict[str, set[str]] = {}
    for batch in folder.batches("concept_ancestor", ("ancestor_concept_id", "descendant_concept_id")):
        positions, (ancestors,) = distinct(batch["ancestor_concept_id"])
        visits = batch.filter(np.array([id in _VISITS for id in ancestors]).take(positions))
        for ancestor, child in zip(*distinct(*visits.columns.values())[1], strict=True):
            inherited.setdefault(child, set()).add(ancestor)

    def kind(id: str | None) -> str:
        related = {_id(id)} if _id(id) in _VISITS else inherited.get(_id(id), set())
        return next((name for parent, name in _VISITS.items() if parent in related), f"concept {id}")

    required = ("person_id", "visit_start_date", "visit_concept_id", "visit_occurrence_id")
    for batch in folder.batches("visit_occurrence", required):
        yield batch.holding(
            patient_id=batch["person_id"],
            date=batch["visit_start_date"],
            type=reworded(kind, batch["visit_concept_id"]),
            encounter_id=batch["visit_occurrence_id"],
        )


def _diagnoses(folder: Folder, concepts: _Concepts) -> Iterator[Batch]:
    def coded(standard: str | None, source: str | None, said: str | None) -> Concept:
        """Code lists are written in the source's system, so the standard concept comes last."""
        if concepts[source].vocabulary.startswith(("ICD", "SNOMED")):
            return concepts[source]
        return Concept(code=said) if said else concepts[standard]

    columns = ("condition_concept_id", "condition_source_concept_id", "condition_source_value")
    required = ("person_id", "condition_start_date")
    for batch in folder.batches("condition_occurrence", required, (*columns, "visit_occurrence_id")):
        cells = [batch[name] for name in columns]
        concepts.fetch(*cells[:2])
        yield batch.holding(
            patient_id=batch["person_id"],
            date=batch["condition_start_date"],
            code=reworded(lambda *row: coded(*row).code, *cells),
            system=reworded(lambda *row: coded(*row).vocabulary, *cells),
            encounter_id=batch["visit_occurrence_id"],
        )


def _medications(folder: Folder, concepts: _Concepts) -> Iterator[Batch]:
    def name(standard: str | None, source: str | None, said: str | None) -> str:
        return " ".join(dict.fromkeys(filter(None, (concepts[standard].name, concepts[source].name, said))))

    def route(id: str | None, said: str | None) -> str | None:
        return _ROUTES.get(_id(id)) or concepts[id].name or said or (_id(id) and f"concept {id}")

    drug, way = ("drug_concept_id", "drug_source_concept_id"), ("route_concept_id", "route_source_value")
    optional = (*drug, *way, "drug_source_value", "days_supply")
    for batch in folder.batches("drug_exposure", ("person_id", "drug_exposure_start_date"), optional):
        concepts.fetch(*(batch[column] for column in (*drug, "route_concept_id")))
        yield batch.holding(
            patient_id=batch["person_id"],
            date=batch["drug_exposure_start_date"],
            name=reworded(name, *(batch[column] for column in (*drug, "drug_source_value"))),
            route=reworded(route, *(batch[column] for column in way)),
            days_supply=batch["days_supply"],
        )


def _labs(folder: Folder, concepts: _Concepts, task: Task) -> Iterator[Batch]:
    listed = {str(id): name for name, lab in task.predictors.labs.items() for id in lab.omop}

    def test(id: str | None, said: str | None) -> str | None:
        return listed.get(_id(id)) or (concepts[id].code if concepts[id].vocabulary == "LOINC" else said)

    def unit(id: str | None, said: str | None) -> str | None:
        return _UNITS.get(_id(id)) or concepts[id].code or said or (_id(id) and f"concept {id}")

    optional = ("measurement_concept_id", "measurement_source_value", "unit_concept_id", "unit_source_value")
    for batch in folder.batches(
        "measurement", ("person_id", "measurement_date", "value_as_number"), optional
    ):
        concepts.fetch(batch["measurement_concept_id"], batch["unit_concept_id"])
        yield batch.holding(
            patient_id=batch["person_id"],
            date=batch["measurement_date"],
            test=reworded(test, batch["measurement_concept_id"], batch["measurement_source_value"]),
            value=batch["value_as_number"],
            unit=reworded(unit, batch["unit_concept_id"], batch["unit_source_value"]),
        )
