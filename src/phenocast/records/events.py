"""The event model: records of any layout, checked, put in the task's terms, and stored."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import pyarrow as pa

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.jit import kernel
from phenocast.io.tables.dates import BAD_DAY, EPOCH, FIRST_DAY, LAST_DAY, NO_DAY
from phenocast.records.cells import Batch, Calendar, as_text, clock_seconds, encoded, meanings, plain_ids
from phenocast.records.interpreter import Interpreter
from phenocast.records.patients import read_patients
from phenocast.records.rows import Part
from phenocast.records.store import TABLES, Store, taken
from phenocast.records.tally import LATE, Sieve, Tally
from phenocast.records.timeline import DAY, NEVER, SECONDS, SHIFT, end_of
from phenocast.records.vocabulary import Vocabulary, is_missing

_TEXTS = ("patient_id", "sex", "race")
_SPAN = LAST_DAY + 1 - FIRST_DAY


class Events:
    """Loads batches, patients first, and hands the result out in parts of whole patients."""

    def __init__(
        self,
        words: Vocabulary,
        batches: Iterator[tuple[str, Batch]],
        where: str,
        data_end: date | None,
        spill: Path,
        own_records: bool,
    ) -> None:
        self.tally, self.interpreter = Tally(), Interpreter(words)
        self._task, self._calendar = words.task, Calendar(words.task.date_order)
        self._stated_end = LAST_DAY if data_end is None else (data_end - EPOCH).days
        self._per_day: dict[str, Array] = defaultdict(lambda: np.zeros(_SPAN, dtype=np.int64))

        people = []
        for table, batch in batches:
            if table != "patients":
                batches = chain([(table, batch)], batches)
                break
            people.append(batch)
        patients = self._patients = read_patients(people, self._calendar, self.tally, where)
        self._people = pa.table({name: pa.array(patients[name], pa.string()) for name in _TEXTS})
        self._ids = _Ids(self._people["patient_id"].combine_chunks())
        self._birth = patients["birth"].to_numpy(np.int32)
        self._ends = [patients["death"].to_numpy(), patients["last_contact"].to_numpy()]
        self._last_record = np.zeros(len(patients), np.int64)
        self._first_record, self._first_lab = np.full((2, len(patients)), NEVER)
        self._samples: list[pa.Array] = []
        self.store = Store(len(patients), spill)

        for table, batch in batches:
            self._load(table, batch)
        for table in self.tally.read:
            self.tally.refuse_if_misread(table)
        if not self.store.has("encounters"):
            raise InputError(
                f"{where} has no usable encounters{f' up to {data_end}' if data_end else ''}. Each row of a "
                "visit table needs one: check that the table is there, and its ids, dates and types."
            )
        per_day = sum(self._per_day.values(), np.zeros(_SPAN, dtype=np.int64))
        future = (date.today() - EPOCH).days + 1 - FIRST_DAY
        self.is_shifted = bool(per_day[future:].sum() >= per_day[:future].sum())
        self.data_end = data_end or self._latest_date(per_day[: _SPAN if self.is_shifted else future])
        self._has_late_rows = per_day[(self.data_end - EPOCH).days + 1 - FIRST_DAY :].any()
        is_own = own_records or self.is_shifted
        # Whether a patient with no stated last contact is followed to the last record, or to the data's end.
        self.to_own_record = self._task.follow_up == "own_record" or (is_own and not self._task.follow_up)
        self.end = int(end_of((self.data_end - EPOCH).days))

    def __len__(self) -> int:
        return len(self._patients)

    def _load(self, table: str, batch: Batch) -> None:
        sieve = Sieve(self.tally, table, batch)
        patient = self._ids.numbers(batch["patient_id"])
        sieve.drop(patient < 0, "unknown patient")
        if table == "deaths":  # their dates came with the patients
            return
        if table == "observation periods":
            self._load_periods(batch, sieve, patient)
            return
        (day,) = self._calendar.days(batch, "date")
        sieve.drop(day < FIRST_DAY, "bad date", batch["date"])
        sieve.drop(day < self._birth.take(patient), "dated before birth")
        sieve.drop(day > self._stated_end, LATE)
        clock = clock_seconds(batch["date"]) if self._task.has_times else np.zeros(0, np.int64)
        keys = _keys(
            patient, day, clock, sieve.kept, self._per_day[table], self._first_record, self._last_record
        )

        columns, items = self.interpreter.read(table, batch, sieve)
        if items:
            self.store.add("items", taken({"key": keys, **items}, items["item"] >= 0))
        if table in TABLES:
            self.store.add(table, taken({"key": keys, **columns}, sieve.kept))
        if "sample_id" in batch.columns:
            self._load_samples(as_text(batch["sample_id"]), keys, sieve.kept)
        if table == "labs" and self._task.require_lab:
            np.minimum.at(self._first_lab, patient[sieve.kept], keys[sieve.kept])

    def _load_samples(self, ids: pa.Array, keys: Array, kept: Array) -> None:
        rows = np.flatnonzero(kept & ~meanings(is_missing, bool, ids))
        self.store.add(
            "samples", {"key": keys[rows], "sample": sum(map(len, self._samples)) + np.arange(len(rows))}
        )
        self._samples.append(ids.take(rows))

    def _load_periods(self, batch: Batch, sieve: Sieve, patient: Array) -> None:
        """A period with no start or no end is open on that side."""
        start, end = self._calendar.days(batch, "start_date", "end_date")
        sieve.drop(start == BAD_DAY, "bad date", batch["start_date"])
        sieve.drop((end == BAD_DAY) | ((end != NO_DAY) & (end < start)), "bad date", batch["end_date"])
        self._ends.append(end[sieve.kept])
        periods = {
            "key": (patient.astype(np.int64) << SHIFT) + end_of(start.clip(FIRST_DAY) - 1) + 1,
            "end": end_of(np.where(end == NO_DAY, LAST_DAY, end)),
        }
        self.store.add("periods", taken(periods, sieve.kept))

    def _latest_date(self, credible: Array) -> date:
        """The latest date of all. Dates after today are errors, unless most are, as in date-shifted data."""
        stated = np.concatenate(self._ends) - FIRST_DAY
        last = max(np.flatnonzero(credible)[-1], stated[stated < len(credible)].max(initial=0))
        late = {(table, LATE): int(counts[last + 1 :].sum()) for table, counts in self._per_day.items()}
        self.tally.dropped.update(late)
        return EPOCH + timedelta(int(last) + FIRST_DAY)

    def quiet_days(self) -> int:
        """How long before the end of the data all but a thousandth of the encounters had taken place."""
        so_far = np.cumsum(self._per_day["encounters"][: (self.data_end - EPOCH).days + 1 - FIRST_DAY])
        return len(so_far) - 1 - int(np.searchsorted(so_far, 0.999 * so_far[-1]))

    def moments(self, name: str) -> Array:
        """Each patient's `death`, `last_contact` or `last_record` in a timeline's seconds, or NEVER."""
        if name == "last_record":
            return np.minimum(self._last_record & SECONDS, self.end)
        day = self._patients[name].to_numpy()
        seconds = end_of(day)
        if self._task.has_times:
            clock = self._patients[f"{name}_clock"].to_numpy()
            seconds += np.where(clock == 0, 0, clock - (DAY - 1))  # a date stored as its midnight
        return np.where((day == NO_DAY) | ((seconds > self.end) & (name == "death")), NEVER, seconds)

    def _follow_up_ends(self) -> Array:
        stated, death = self.moments("last_contact"), self.moments("death")
        if self._task.follow_up == "data_end":
            return np.full(len(self), self.end)
        own = np.where(death < NEVER, death, self.moments("last_record")) if self.to_own_record else self.end
        return np.where(stated < NEVER, stated, own)

    def parts(self, runs: Iterator[tuple[int, int]]) -> Iterator[Part]:
        seconds = {
            "death": self.moments("death"),
            "end": self._follow_up_ends(),
            "last_record": self.moments("last_record"),
            **{
                name: np.where((keys < NEVER) & (keys & SECONDS <= self.end), keys & SECONDS, NEVER)
                for name, keys in (("first_record", self._first_record), ("first_lab", self._first_lab))
            },
        }
        for first, end in runs:
            origin = np.arange(end - first) << SHIFT
            facts = {name: np.minimum(origin + own[first:end], NEVER) for name, own in seconds.items()}
            tables = {table: self.rows(table, first, end) for table in TABLES}
            people = self._people.take(np.arange(first, end))  # a slice would be pickled with all the rest
            samples = (
                pa.chunked_array(self._samples).take(tables["samples"]["sample"]) if self._samples else None
            )
            yield Part(people, facts | {"birth": self._birth[first:end]}, tables, samples)

    def rows(self, table: str, first: int, end: int) -> dict[str, Array]:
        rows = self.store.rows(table, first, end)
        if not self._has_late_rows:
            return rows
        is_late = rows["key"] & SECONDS > self.end + DAY // 2 * self._task.has_times  # allows for time zones
        return taken(rows, ~is_late)


@kernel
def _keys(
    patient: Array, day: Array, clock: Array, kept: Array, per_day: Array, first: Array, last: Array
) -> Array:
    """The kept rows' keys. They are also counted by day, and extend each patient's first and last record."""
    keys = np.zeros(len(day), np.int64)
    for row in range(len(day)):
        if kept[row]:
            who, days = patient[row], np.int64(day[row]) - FIRST_DAY
            key = (np.int64(who) << SHIFT) + max(0, days * DAY + (clock[row] if len(clock) else DAY - 1))
            keys[row], first[who], last[who] = key, min(first[who], key), max(last[who], key)
            per_day[days] += 1
    return keys


class _Ids:
    """Patients' numbers by their ids."""

    def __init__(self, ids: pa.Array) -> None:
        self._numbers: dict[str, int] = {}
        for spelled in [ids] if (plain := plain_ids(ids)) is ids else [plain, ids]:
            self._numbers.update(zip(spelled.to_numpy(zero_copy_only=False), range(len(ids)), strict=True))
        self._last = pa.array([], pa.string()), np.zeros(0, np.int32)

    def numbers(self, column: pa.Array) -> Array:
        """Each row's patient, or -1."""
        positions, cells = encoded(column)
        if not cells.equals(self._last[0]):  # batches of one Parquet row group share their ids
            found = self._lookup(cells)
            found[found < 0] = self._lookup(plain_ids(cells.filter(found < 0)))
            self._last = cells, found
        return self._last[1].take(positions)

    def _lookup(self, cells: pa.Array) -> Array:
        ids = cells.to_numpy(zero_copy_only=False)
        return np.fromiter(map(self._numbers.get, ids, repeat(-1)), np.int32, len(ids))
