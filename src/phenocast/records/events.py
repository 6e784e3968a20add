"""The event model: records of any layout, checked, put in the task's terms, and held in DuckDB."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from itertools import chain, pairwise, repeat
from operator import not_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast.io.tables.dates import EPOCH, FIRST_DAY, LAST_DAY, NO_DAY
from phenocast.records import vocabulary
from phenocast.records.cells import Batch, Calendar, as_text, distinct, meanings, numbers
from phenocast.records.database import Connection
from phenocast.records.patients import DATES, read_patients
from phenocast.records.rows import Part
from phenocast.records.tally import LATE, NO_SUPPLY, NOT_NEEDED, Sieve, Tally
from phenocast.records.task import Task

# `type`, `codes` and `drugs` hold a bit for each type or set. `lab` is a position in the task's labs.
TABLES = {
    "encounters": "type TINYINT, encounter TEXT",
    "diagnoses": "codes BIGINT, encounter TEXT",
    "medications": "drugs BIGINT, oral BOOLEAN, supply DOUBLE",
    "labs": "lab SMALLINT, value DOUBLE",
}
_ENCOUNTER_WEIGHT = 8  # an encounter may become a whole row of the table, and so needs more memory
_LARGEST = 1e9  # no test has larger results, and running sums would lose the small ones
_TEXTS = ("patient_id", "sex", "race")
_SPAN = LAST_DAY + 1 - FIRST_DAY


class Events:
    """Loads batches, patients first, and hands the result out in parts of whole patients."""

    def __init__(
        self,
        connection: Connection,
        task: Task,
        batches: Iterator[tuple[str, Batch]],
        where: str,
        data_end: date | None,
    ) -> None:
        self.tally = Tally()
        self.results = np.zeros(len(task.predictors.labs), dtype=np.int64)  # usable results of each lab
        self.prescriptions = 0  # those that would be events with enough supply
        self._connection, self._task = connection, task
        self._calendar, self._vocabulary = Calendar(task.date_order), vocabulary.Vocabulary(task)
        self._is_oral = cache(vocabulary.is_oral)
        self._stated_end = LAST_DAY if data_end is None else (data_end - EPOCH).days
        self._per_day: dict[str, Array] = defaultdict(lambda: np.zeros(_SPAN, dtype=np.int64))

        people = []
        for table, batch in batches:
            if table != "patients":
                batches = chain([(table, batch)], batches)
                break
            people.append(batch)
        self._patients = read_patients(people, self._calendar, self.tally, where)
        ids = self._patients["patient_id"].tolist()
        self._number = dict(zip(ids, range(len(ids)), strict=True))
        self._birth = self._patients["birth"].to_numpy()
        self._last_record = np.full(len(ids), NO_DAY, dtype=np.int32)
        self._first_lab = np.full(len(ids), LAST_DAY + 1, dtype=np.int32)
        self._weight = np.ones(len(ids), dtype=np.int64)

        for table, columns in TABLES.items():
            connection.execute(f"CREATE TABLE {table} (patient INTEGER, day DATE, {columns})")
        for table, batch in batches:
            self._load(table, batch)
        for table in TABLES:
            self.tally.refuse_if_misread(table)
        if not self._per_day["encounters"].any():
            raise InputError(
                f"{where} has no usable encounters{f' up to {data_end}' if data_end else ''}. Each row of a "
                "visit table needs one: check that the table is there, and its ids, dates and types."
            )
        self.data_end = data_end or self._latest_date()

    def _load(self, table: str, batch: Batch) -> None:
        sieve = Sieve(self.tally, table, batch)
        if table not in TABLES:
            sieve.drop(sieve.kept, NOT_NEEDED, batch["code"])
            return
        patient = self._numbers_of(batch["patient_id"])
        (day,) = self._calendar.days(batch, "date")
        sieve.drop(patient < 0, "unknown patient")
        sieve.drop(day < FIRST_DAY, "bad date", batch["date"])
        sieve.drop(day < self._birth.take(patient), "dated before birth")
        sieve.drop(day > self._stated_end, LATE)
        dated = sieve.kept.copy()
        self._per_day[table] += np.bincount(day[dated] - FIRST_DAY, minlength=_SPAN)
        if self._task.min_followup_days:
            np.maximum.at(self._last_record, patient[dated], day[dated])

        columns = getattr(self, f"_{table}")(batch, sieve)
        rows = pa.table({"patient": patient, "day": pa.array(day, pa.date32()), **columns}).filter(sieve.kept)
        self._connection.from_arrow(rows).insert_into(table)
        patient = rows["patient"].to_numpy()
        np.add.at(self._weight, patient, _ENCOUNTER_WEIGHT if table == "encounters" else 1)
        if table == "labs" and self._task.require_lab:
            np.minimum.at(self._first_lab, patient, day[sieve.kept])

    def _numbers_of(self, ids: pa.Array) -> Array:
        """Each row's patient, or -1. A column of whole numbers with gaps is often saved as 12.0."""
        positions, (known,) = distinct(ids)
        found = np.fromiter(map(self._number.get, known, repeat(-1)), np.int32, len(known))
        for position in np.flatnonzero(found < 0):
            found[position] = self._number.get((known[position] or "").removesuffix(".0"), -1)
        return found.take(positions)

    def _encounters(self, batch: Batch, sieve: Sieve) -> dict[str, object]:
        types = meanings(vocabulary.encounter_type, np.int8, batch["type"])
        sieve.drop(types == 0, "unknown encounter type", batch["type"])
        return {"type": types, "encounter": _encounter_ids(batch)}

    def _diagnoses(self, batch: Batch, sieve: Sieve) -> dict[str, object]:
        codes = meanings(self._vocabulary.code_sets, np.int64, batch["code"], batch["system"])
        sieve.drop(_is_blank(batch["code"]), "no code")
        sieve.drop(codes == 0, NOT_NEEDED, batch["code"])
        return {"codes": codes, "encounter": _encounter_ids(batch)}

    def _medications(self, batch: Batch, sieve: Sieve) -> dict[str, object]:
        drugs = meanings(self._vocabulary.drug_sets, np.int64, batch["name"])
        oral = meanings(self._is_oral, bool, batch["name"], batch["route"])
        supply = numbers(batch, "days_supply")
        supply = np.where(supply > 0, supply, 0.0)
        sieve.drop(_is_blank(batch["name"]), "no name")
        sieve.drop(drugs == 0, NOT_NEEDED, batch["name"])

        # A row is lost only when no predictor or event can use it as it is.
        usable = drugs & self._task.drug_bits(self._task.predictors.drugs) != 0
        needs_route, needs_supply = np.zeros((2, len(batch)), dtype=bool)
        for event in self._task.events_of("prescription"):
            named = drugs & self._task.drug_bits(event.drugs) != 0
            needs_route |= named & event.oral
            (needs_supply if event.min_days_supply else usable)[named & (oral | (not event.oral))] = True
        known_route = meanings(vocabulary.is_known_route, bool, batch["route"])
        sieve.drop(needs_route & ~(known_route | needs_supply | usable), "unknown route", batch["route"])
        self.prescriptions += int(np.count_nonzero(needs_supply & ~usable & sieve.kept))
        sieve.drop(needs_supply & ~usable & (supply == 0), NO_SUPPLY)
        return {"drugs": drugs, "oral": oral, "supply": supply}

    def _labs(self, batch: Batch, sieve: Sieve) -> dict[str, object]:
        positions, (tests, units) = distinct(batch["test"], batch["unit"])
        labs = np.array(list(map(self._vocabulary.lab, tests)), dtype=np.int16)
        factor = np.array(list(map(self._vocabulary.factor, tests, units, strict=True))).take(positions)
        ranges = np.array([*(lab.range for lab in self._task.predictors.labs.values()), (0, 0)])
        ranges = ranges.clip(-_LARGEST, _LARGEST)
        lab, stated = labs.take(positions), numbers(batch, "value")
        value = stated * factor
        sieve.drop(np.array([not test for test in tests]).take(positions), "no test")
        sieve.drop(lab == vocabulary.UNUSED, NOT_NEEDED, batch["test"])
        sieve.drop(~np.isfinite(stated), "no numeric value", batch["value"])
        sieve.drop(np.isnan(factor), "unknown unit", batch["test"], batch["unit"])
        low, high = ranges[labs, 0].take(positions), ranges[labs, 1].take(positions)
        sieve.drop((value < low) | (value > high), "impossible value", batch["test"], batch["unit"])
        self.results += np.bincount(lab[sieve.kept], minlength=len(self.results))
        return {"lab": lab, "value": value}

    def _latest_date(self) -> date:
        """The latest date of all. Dates after today are errors, unless most are, as in date-shifted data."""
        per_day = sum(self._per_day.values(), np.zeros(_SPAN, dtype=np.int64))
        future = (date.today() - EPOCH).days + 1 - FIRST_DAY
        horizon = future if per_day[future:].sum() < per_day[:future].sum() else _SPAN
        stated = self._patients[["death", "last_contact"]].to_numpy().ravel() - FIRST_DAY
        last = max(np.flatnonzero(per_day[:horizon])[-1], stated[stated < horizon].max(initial=0))
        late = {(table, LATE): int(counts[last + 1 :].sum()) for table, counts in self._per_day.items()}
        self.tally.dropped.update(late)
        return EPOCH + timedelta(int(last) + FIRST_DAY)

    def quiet_days(self) -> int:
        """How long before the end of the data all but a thousandth of the encounters had taken place."""
        so_far = np.cumsum(self._per_day["encounters"][: (self.data_end - EPOCH).days + 1 - FIRST_DAY])
        return len(so_far) - 1 - int(np.searchsorted(so_far, 0.999 * so_far[-1]))

    def parts(self, weight: int) -> Iterator[Part]:
        """Consecutive patients with about `weight` events between them."""
        part_of_patient = np.cumsum(self._weight) // weight
        bounds = [0, *(np.flatnonzero(np.diff(part_of_patient)) + 1), len(part_of_patient)]
        for first, end in pairwise(bounds):
            where = f"patient >= {first} AND patient < {end} AND day <= DATE '{self.data_end}'"
            part = {
                table: self._connection.sql(f"FROM {table} WHERE {where}").to_arrow_table()
                for table in TABLES
            }
            yield {"patients": self._patient_table(first, end), **part}

    def _patient_table(self, first: int, end: int) -> pa.Table:
        people = self._patients.iloc[first:end]
        days = {name: people[name].to_numpy(np.int32) for name in DATES}
        days["last_record"] = self._last_record[first:end]
        return pa.table(
            {
                "patient": np.arange(first, end, dtype=np.int32),
                **{name: pa.array(people[name].tolist(), pa.string(), from_pandas=True) for name in _TEXTS},
                **{name: pa.array(day, pa.date32(), mask=day == NO_DAY) for name, day in days.items()},
                "has_lab": self._first_lab[first:end] <= (self.data_end - EPOCH).days,
            }
        )


def _is_blank(column: pa.Array) -> Array:
    return meanings(not_, bool, column)


def _encounter_ids(batch: Batch) -> pa.Array:
    ids = as_text(batch["encounter_id"])
    if pc.any(pc.or_(pc.ends_with(ids, ".0"), pc.ends_with(ids, ",0"))).as_py():
        ids = pc.replace_substring_regex(ids, r"[.,]0$", "")
    return pc.if_else(pc.is_in(ids, pa.array(["", "NA", "NULL", "null", "nan", "NaN", "\\N"])), None, ids)
