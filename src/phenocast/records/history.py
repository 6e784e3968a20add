"""What some patients' records amount to under a task: visits, events, episodes and entry to the cohort.

A code may be recorded after the encounter that it belongs to, as at discharge. So an event has the moment
at which it `happened`, which outcomes use, and that from which it is `known`, which predictors use.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.records import timeline
from phenocast.records.store import Columns, taken
from phenocast.records.task import DiagnosisEvent, EncounterEvent, LabEvent, PrescriptionEvent, Task
from phenocast.records.timeline import DAY, NEVER, SHIFT, day_start, first_of_each, reduced, span
from phenocast.records.vocabulary import type_bits


class Occurrences(NamedTuple):
    happened: Array
    known: Array


class History:
    """Moments are `timeline` keys, and a patient's NEVER stands for "not at all"."""

    def __init__(self, task: Task, tables: dict[str, Columns], n_patients: int) -> None:
        self._task, self._tables, self._n_patients = task, tables, n_patients
        encounters = tables["encounters"]
        self.visits, self.types = reduced(encounters["key"], encounters["type"], np.bitwise_or)

    def diagnosed(self, names: tuple[str, ...]) -> Array:
        """When a code of these sets was recorded, in order."""
        rows = self._tables["diagnoses"]
        return np.sort(rows["key"][rows["codes"] & self._task.code_bits(names) != 0], kind="stable")

    def treated(self, names: tuple[str, ...]) -> Array:
        rows = self._tables["medications"]
        return np.sort(rows["key"][rows["drugs"] & self._task.drug_bits(names) != 0], kind="stable")

    def first(self, keys: Array) -> Array:
        return first_of_each(keys, self._n_patients)

    @cached_property
    def _coded(self) -> Columns:
        """A code belongs to the encounter that it names, or else to the encounters of its own day."""
        rows, encounters = self._tables["diagnoses"], self._tables["encounters"]
        rows = taken(rows, rows["codes"] & self._task.code_bits(self._task.encounter_codes) != 0)
        days = day_start(rows["key"])

        with_id = np.flatnonzero(rows["encounter"])
        encounters = taken(encounters, np.flatnonzero(encounters["encounter"]))
        ids = _own_ids(encounters)
        order = np.argsort(ids)
        wanted = _own_ids(rows)[with_id]
        named, stay = timeline.pairs_between(ids[order], wanted, wanted)
        named, stay = with_id[named], order[stay]

        is_loose = np.ones(len(days), dtype=bool)
        is_loose[named[encounters["key"][stay] < days[named] + DAY]] = False
        loose = np.flatnonzero(is_loose)
        same_day, visit = timeline.pairs_between(self.visits, days[loose], days[loose] + DAY - 1)
        is_loose[loose[same_day]] = False
        alone = np.flatnonzero(is_loose)

        row = np.concatenate([named, loose[same_day], alone])
        happened = np.concatenate([encounters["key"][stay], self.visits[visit], rows["key"][alone]])
        types = np.concatenate([encounters["type"][stay], self.types[visit], np.zeros(len(alone), np.int8)])
        return {
            "happened": happened,
            "recorded": rows["key"][row],
            "types": types,
            "codes": rows["codes"][row],
        }

    def _coded_with(self, names: tuple[str, ...], types: tuple[str, ...] = ()) -> Columns:
        chosen = self._coded["codes"] & self._task.code_bits(names) != 0
        if types:
            chosen &= self._coded["types"] & type_bits(types) != 0
        rows = taken(self._coded, np.flatnonzero(chosen))
        return rows | {"known": np.maximum(rows["happened"], rows["recorded"])}

    def _occurrences(
        self, event: EncounterEvent | DiagnosisEvent | LabEvent | PrescriptionEvent
    ) -> Occurrences:
        if isinstance(event, EncounterEvent) and event.codes:
            rows = self._coded_with(event.codes, event.types)
            return Occurrences(*reduced(rows["happened"], rows["known"], np.minimum))
        if isinstance(event, EncounterEvent):
            keys = self.visits[self.types & type_bits(event.types) != 0]
        elif isinstance(event, DiagnosisEvent):
            keys = self.diagnosed(event.codes)
        elif isinstance(event, LabEvent):
            rows, lab = self._tables["labs"], list(self._task.predictors.labs).index(event.lab)
            value = rows["value"].round(6)  # so that a change of unit leaves a limit where it is
            keys = rows["key"][(rows["lab"] == lab) & (value >= event.at_least) & (value < event.below)]
        else:
            rows = self._tables["medications"]
            named = rows["drugs"] & self._task.drug_bits(event.drugs) != 0
            keys = rows["key"][
                named & (rows["supply"] >= event.min_days_supply) & (rows["oral"] | (not event.oral))
            ]
            since = day_start(keys) - event.unless_days_before * DAY
            keys = keys[timeline.count_between(self.diagnosed(event.unless_codes), since, keys) == 0]
        return Occurrences(keys, keys)

    @cached_property
    def events(self) -> Occurrences:
        """Every event but death, in order."""
        found = [self._occurrences(event) for event in self._task.events if event.kind != "death"]
        both = zip(*found, (np.zeros(0, np.int64),) * 2, strict=True)
        return Occurrences(*(np.sort(np.concatenate(keys), kind="stable") for keys in both))

    def episodes(self, events: Array) -> Array:
        """The events that start an episode."""
        return events[np.diff(events, prepend=-NEVER) >= max(1, span(self._task.episode_gap_days))]

    def entries(self) -> tuple[Array, Array]:
        """Each patient's first qualifying record, and the moment from which the cohort's code rule is met."""
        rule = self._task.cohort
        if not rule.codes:
            return (self.first(self.visits),) * 2
        rows = self._coded_with(rule.codes)
        _, known = reduced(
            day_start(np.minimum(rows["happened"], rows["recorded"])), rows["known"], np.minimum
        )
        known.sort(kind="stable")
        earlier, later = known[: max(0, len(known) + 1 - rule.min_dates)], known[rule.min_dates - 1 :]
        entry = self.first(later[earlier >> SHIFT == later >> SHIFT])
        if rule.one_of_them:
            in_setting = rows["known"][rows["types"] & type_bits(rule.one_of_them) != 0]
            entry = np.maximum(entry, self.first(in_setting))
        return self.first(rows["recorded"]), entry


def _own_ids(rows: Columns) -> Array:
    """Two patients may use one encounter id."""
    return rows["encounter"] ^ (rows["key"] >> SHIFT)
