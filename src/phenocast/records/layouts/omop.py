"""Exports of the OMOP Common Data Model, versions 5.3 and 5.4. The vocabulary tables are optional.

A row's standard concept says what it is. Its source value is read only where that concept cannot say.
"""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache
from math import isnan
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenocast.io.tables.dates import EPOCH, FIRST_DAY, NO_DAY
from phenocast.records import cells
from phenocast.records.cells import Batch, Batches, Calendar, as_text, identifiers, reworded
from phenocast.records.database import database
from phenocast.records.folder import Folder
from phenocast.records.layouts.concepts import RACES, ROUTES, SEXES, UNITS, VISITS, Concepts, concept_ids
from phenocast.records.timeline import DAY
from phenocast.records.vocabulary import Vocabulary, encounter_name, is_unstated, stated_system

_LOINC = re.compile(r"\d{1,6}-\d")
_UNIT = ("unit_concept_id", "unit_source_value")
# Tables that only `predictors: all` uses: how their columns begin, and their dates.
_OTHERS = {
    "procedure_occurrence": ("procedure", "procedure_date"),
    "observation": ("observation", "observation_date"),
    "device_exposure": ("device", "device_exposure_start_date"),
}


class _Condition(NamedTuple):
    code: str
    system: str
    code_sets: int
    overruled: bool


def read(folder: Folder, words: Vocabulary) -> Batches:
    with database() as connection:
        export = _Export(folder, words, Concepts(folder, words, connection))
        for table, batches in (
            ("patients", export.patients()),
            ("deaths", export.deaths()),
            ("observation periods", export.periods()),
            ("encounters", export.encounters()),
            ("diagnoses", export.diagnoses()),
            ("medications", export.medications()),
            ("labs", export.labs()),
            ("other", export.others()),
        ):
            yield from ((table, batch) for batch in batches)


class _Export:
    def __init__(self, folder: Folder, words: Vocabulary, concepts: Concepts) -> None:
        self._folder, self._words, self._task, self._concepts = folder, words, words.task, concepts
        self._calendar = Calendar(words.task.date_order)

    def _batches(self, table: str, day: str, required: tuple[str, ...], *optional: str) -> Iterator[Batch]:
        """With `patient_id` and `date`, and with every concept as a number whose meaning is at hand."""
        moment = f"{day}time"
        optional = (*optional, moment) if self._task.has_times else optional
        for batch in self._folder.batches(table, ("person_id", day, *required), optional):
            ids = {
                name: concept_ids(batch[name])
                for name in (*required, *optional)
                if name.endswith("concept_id")
            }
            self._concepts.fetch(np.zeros(1, np.int64), *ids.values())
            date = self._timed(batch, day, moment) if moment in batch.columns else batch[day]
            numbered = {name: pa.array(values) for name, values in ids.items()}
            yield batch.holding(**batch.columns | numbered, patient_id=batch["person_id"], date=date)

    def _timed(self, batch: Batch, day: str, moment: str) -> pa.Array:
        """By the model's convention, midnight stands for a time that the source did not give."""
        days, timed_days = (values.astype(np.int64) for values in self._calendar.days(batch, day, moment))
        clock = cells.clock_seconds(batch[moment])
        has_time = (clock != 0) & (timed_days == days)
        seconds = days * DAY + np.where(has_time, clock, DAY - 1)
        return pa.array(seconds, pa.timestamp("s"), mask=days == NO_DAY)

    def patients(self) -> Iterator[Batch]:
        deaths: dict[str, str] = {}
        for batch in self._batches("death", "death_date", ()):
            (days,) = self._calendar.days(batch, "date")
            people, written = identifiers(batch["person_id"]).to_pylist(), as_text(batch["date"]).to_pylist()
            for person, day, text in zip(people, days.tolist(), written, strict=True):
                is_plain = day >= FIRST_DAY and not pa.types.is_timestamp(batch["date"].type)
                date = str(EPOCH + timedelta(day)) if is_plain else text or ""  # a bad one is counted later
                deaths[person] = max(deaths.get(person, ""), date)
        birth = ("year_of_birth", "month_of_birth", "day_of_birth")
        optional = (*birth[1:], "race_concept_id", "gender_source_value", "race_source_value")
        for batch in self._folder.batches("person", ("person_id", "gender_concept_id", birth[0]), optional):
            ids = identifiers(batch["person_id"])
            yield batch.holding(
                patient_id=ids,
                birth_year=batch[birth[0]],
                birth_date=reworded(_birth, *(identifiers(batch[name]) for name in birth)),
                sex=self._named(SEXES, batch["gender_concept_id"], batch["gender_source_value"]),
                race=self._named(RACES, batch["race_concept_id"], batch["race_source_value"]),
                death_date=reworded(deaths.get, ids),
            )

    def _named(self, names: dict[int, str], concept: pa.Array, source: pa.Array) -> pa.Array:
        def name(id: int, said: str | None) -> str | None:
            return self._concepts.inherited(id, names) or said

        return reworded(_numbered(name, 1), pa.array(concept_ids(concept)), source)

    def deaths(self) -> Iterator[Batch]:
        return self._batches("death", "death_date", ())

    def periods(self) -> Iterator[Batch]:
        start, end = "observation_period_start_date", "observation_period_end_date"
        for batch in self._folder.batches("observation_period", ("person_id", end), (start,)):
            yield batch.holding(patient_id=batch["person_id"], start_date=batch[start], end_date=batch[end])

    def encounters(self) -> Iterator[Batch]:
        def kind(id: int, said: str | None) -> str:
            named = self._concepts.inherited(id, VISITS) or encounter_name(
                self._concepts[id].name if id else said
            )
            return named or f"concept {id}"

        required = ("visit_concept_id", "visit_occurrence_id")
        for batch in self._batches("visit_occurrence", "visit_start_date", required, "visit_source_value"):
            said = pc.if_else(pc.equal(batch[required[0]], 0), as_text(batch["visit_source_value"]), None)
            types = reworded(_numbered(kind, 1), batch[required[0]], said)
            yield batch.holding(**batch.columns, type=types, encounter_id=batch[required[1]])

    def _condition(self, id: int, source_id: int, said: str | None) -> _Condition:
        standard, source, words, sets = (
            self._concepts[id],
            self._concepts[source_id],
            self._words,
            self._task.codes,
        )
        lineage, bits = self._concepts.lineage(id), 0
        for concept in (*map(self._concepts.__getitem__, lineage), source):
            bits |= words.code_sets(concept.code, stated_system(concept.vocabulary) or "other")
        bits |= self._task.code_bits(name for name, one in sets.items() if set(one.omop) & set(lineage))

        # The source value's shape tells its system only where no concept does, and only to the sets
        # that cannot judge the standard concept.
        system = (stated_system(source.vocabulary) or "other") if source.vocabulary else ""
        by_text = words.code_sets(said, "other" if source.vocabulary else None)
        judged = self._task.code_bits(
            name
            for name, one in sets.items()
            if id and ((one.snomed and standard.code) or (one.omop and self._concepts.has_hierarchy))
        )
        bits |= by_text & ~judged | words.code_sets(said, "other")
        overruled = bool(by_text & ~bits) and not self._concepts.has_hierarchy
        if id:
            return _Condition(standard.name or f"concept {id}", "other", bits, overruled)
        return _Condition(source.code or said or "", system, bits, overruled)

    def diagnoses(self) -> Iterator[Batch]:
        condition = _numbered(self._condition, 2)
        names = ("condition_concept_id", "condition_source_concept_id", "condition_source_value")
        for batch in self._batches(
            "condition_occurrence", "condition_start_date", (), *names, "visit_occurrence_id"
        ):
            columns = cells.fields(condition, *(batch[name] for name in names))
            yield batch.holding(**batch.columns, **columns, encounter_id=batch["visit_occurrence_id"])

    def medications(self) -> Iterator[Batch]:
        def label(id: int, source_id: int, said: str | None) -> str | None:
            return (
                self._concepts[id].name or self._concepts[source_id].name or (f"concept {id}" if id else said)
            )

        def name(id: int, source_id: int, said: str | None) -> str | None:
            if not self._concepts[id].name:
                return " ".join(dict.fromkeys(filter(None, (self._concepts[source_id].name, said)))) or (
                    f"concept {id}"
                )
            related = map(self._concepts.__getitem__, self._concepts.lineage(id))
            return "; ".join(f"{concept.name}, {concept.vocabulary}/{concept.code}" for concept in related)

        def route(id: int, said: str | None) -> str | None:
            known = self._concepts.inherited(id, ROUTES) or self._concepts[id].name
            return known or said or (f"concept {id}" if id else None)

        drug = ("drug_concept_id", "drug_source_concept_id", "drug_source_value")
        way = ("route_concept_id", "route_source_value")
        for batch in self._batches(
            "drug_exposure", "drug_exposure_start_date", (), *drug, *way, "days_supply"
        ):
            yield batch.holding(
                **batch.columns,
                name=reworded(_numbered(name, 2), *(batch[column] for column in drug)),
                label=reworded(_numbered(label, 2), *(batch[column] for column in drug)),
                route=reworded(_numbered(route, 1), *(batch[column] for column in way)),
            )

    def _label(self, id: int, said: str | None) -> str | None:
        return f"{self._concepts[id].name or 'concept'} {id}" if id else said

    def _test(self, id: int, said: str | None) -> str | None:
        labs, concept = self._task.predictors.labs, self._concepts[id]
        for related in self._concepts.lineage(id):
            listed = next((name for name, lab in labs.items() if related in lab.omop), None)
            if name := listed or self._words.lab_name(self._concepts[related].code):
                return name
        if concept.code:
            return self._words.lab_name(concept.name) or self._label(id, said)
        # One word may stand for several tests, such as glucose in serum and in urine. A LOINC code does not.
        name = self._words.lab_name(said)
        if name and (not labs[name].omop or _LOINC.fullmatch(said or "")):
            return name
        return self._label(id, said)

    def _unit(self, id: int, said: str | None, test: str | None) -> str | None:
        coded = UNITS.get(id) or self._concepts[id].code or None
        if coded and (
            self._words.lab_name(test) is None
            or is_unstated(said)
            or not isnan(self._words.factor(test, coded))
        ):
            return coded
        return said or (f"concept {id}" if id else None)

    def _results(self, batch: Batch, tests: pa.Array) -> Batch:
        def answer(id: int, said: str | None) -> str | None:
            return self._concepts[id].name or (f"concept {id}" if id else said)

        said = batch.first("value_as_string|value_source_value")
        return batch.holding(
            **batch.columns,
            test=tests,
            value=batch["value_as_number"],
            unit=reworded(_numbered(self._unit, 1), *(batch[name] for name in _UNIT), tests),
            text=reworded(_numbered(answer, 1), batch["value_as_concept_id"], said),
        )

    def labs(self) -> Iterator[Batch]:
        what = ("measurement_concept_id", "measurement_source_value")
        answers = ("value_as_concept_id", "value_source_value") if self._task.predictors.all else ()
        for batch in self._batches(
            "measurement", "measurement_date", ("value_as_number",), *what, *_UNIT, *answers
        ):
            yield self._results(batch, reworded(_numbered(self._test, 1), *(batch[name] for name in what)))

    def others(self) -> Iterator[Batch]:
        for table, (stem, day) in _OTHERS.items() if self._task.predictors.all else ():
            what = (f"{stem}_concept_id", f"{stem}_source_value")
            values = ("value_as_number", "value_as_concept_id", "value_as_string", *_UNIT)
            for batch in self._batches(table, day, (), *what, *values):
                yield self._results(
                    batch, reworded(_numbered(self._label, 1), *(batch[name] for name in what))
                )


def _numbered(meaning: Callable[..., Any], n_ids: int) -> Callable[..., Any]:
    """`meaning` for cells of which the first are concept ids."""
    return cache(lambda *row: meaning(*(int(cell or 0) for cell in row[:n_ids]), *row[n_ids:]))


def _birth(year: str | None, month: str | None, day: str | None) -> str | None:
    year, month, day = (
        part if part and part.isdecimal() and int(part) else "" for part in (year, month, day)
    )
    return f"{year}-{month}-{day or 1}" if year and month else None
