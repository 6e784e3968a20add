"""The visit table of one part of the patients: a pure task, which may run on any worker."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast.data.outcome import CENSORED, EVENT, VISIT_DURATION, VISIT_STATUS
from phenocast.io.tables.dates import FIRST_DAY, NO_DAY
from phenocast.records import follow_up, timeline
from phenocast.records.follow_up import Ending, Observation
from phenocast.records.history import History
from phenocast.records.running import running_labs
from phenocast.records.store import Columns, taken
from phenocast.records.summaries import Selection, summarised
from phenocast.records.task import Task
from phenocast.records.timeline import DAY, NEVER, SECONDS, SHIFT, count_between, day_of, span
from phenocast.records.vocabulary import type_bits

type Stages = Iterator[tuple[str, Array]]  # each stage of attrition, and who or what passes it


class Part(NamedTuple):
    """Consecutive patients, numbered from 0, and their events."""

    people: pa.Table  # patient_id, sex, race
    facts: Columns  # `birth` as a day; death, end, first_record, last_record and first_lab as keys or NEVER
    tables: dict[str, Columns]
    samples: pa.ChunkedArray | None  # the ids of the table "samples", if encounters name any


class Rows(NamedTuple):
    table: pa.Table
    attrition: dict[str, Array]  # each stage's patients and visits


@dataclass(frozen=True)
class Rules:
    """What every part is held to."""

    task: Task
    data_end: int  # in a timeline's seconds
    latest: bool
    has_periods: bool
    selection: Selection | None = None


def rows_of(rules: Rules, part: Part) -> Rows:
    candidates = _Candidates(rules, part)
    attrition = {stage: np.array(counts) for stage, counts in candidates.sift().items()}
    return Rows(_assemble(rules, part, candidates), attrition)


def known_items(rules: Rules, part: Part) -> Columns:
    """The items that some row of the table may know."""
    candidates, items = _Candidates(rules, part), part.tables["items"]
    candidates.sift()
    last = np.full(len(part.people), -1)
    np.maximum.at(last, candidates.who[candidates.kept], candidates.keys[candidates.kept])
    return taken(items, items["key"] <= last[items["key"] >> SHIFT])


class _Candidates:
    """Every visit of a part, and which of them are still `kept`."""

    def __init__(self, rules: Rules, part: Part) -> None:
        self._rules, self._task, self._facts = rules, rules.task, part.facts
        self._periods = part.tables["periods"]
        self.history = History(rules.task, part.tables, len(part.people))
        self.keys = self.history.visits + span(rules.task.cohort.delay_days)
        self.who = self.keys >> SHIFT
        self.kept = np.ones(len(self.keys), dtype=bool)
        self.follow_up: Ending | None = None
        self._first, self._entry = self.history.entries()
        self._death = part.facts["death"][self.who]
        self._data_end = (self.who << SHIFT) + rules.data_end

    def sift(self) -> dict[str, tuple[int, int]]:
        patients = np.ones(len(self._first), dtype=bool)
        visits_each = np.bincount(self.who, minlength=len(patients))
        attrition = {"In the records": (len(patients), len(self.keys))}
        for stage, passes in self._of_patients():
            patients &= passes
            attrition[stage] = int(patients.sum()), int(visits_each[patients].sum())
        self.kept = patients[self.who]
        for stage, passes in self._of_visits():
            self.kept &= passes
            who = self.who[self.kept]
            attrition[stage] = int(np.count_nonzero(who[1:] != who[:-1])) + bool(len(who)), len(who)
        return attrition

    def _of_patients(self) -> Stages:
        task, rule, facts, latest = self._task, self._task.cohort, self._facts, self._rules.latest
        yield f"With {'a qualifying code' if rule.codes else 'an encounter'}", self._first < NEVER
        if rule.codes and (rule.min_dates > 1 or rule.one_of_them):
            setting = f", one of them {' or '.join(rule.one_of_them)}" if rule.one_of_them else ""
            yield f"Codes on {rule.min_dates} or more dates{setting}", self._entry < NEVER
        if task.min_followup_days and not latest:
            later = facts["last_record"] - self._first
            yield f"{task.min_followup_days} days of later record", later >= task.min_followup_days * DAY
        if rule.min_age:
            is_adult = timeline.years_old(facts["birth"], day_of(self._first)) >= rule.min_age
            yield f"Aged {rule.min_age} or over at the first", is_adult & (facts["birth"] != NO_DAY)
        if task.require_lab and not latest:
            yield "With a lab result", facts["first_lab"] < NEVER

    def _of_visits(self) -> Stages:
        task, rule, keys = self._task, self._task.cohort, self.keys
        if rule.codes:
            yield "Visits from the day the code rule is met", keys >= self._entry[self.who]
        if rule.visit_types:
            of_type = self.history.types & type_bits(rule.visit_types) != 0
            yield f"{' or '.join(rule.visit_types).capitalize()} visits", of_type
        observed = self._observation()
        if self._rules.latest:
            yield "Alive at the end of the data", self._death > self._data_end
            yield "Newest visit", self._one_each(-1)
            yield from self._eligibility(observed)
            return
        if task.events_of("death"):
            yield "Before death", keys < self._death
        else:
            yield "Not after death", keys <= self._death
        if self._rules.has_periods:
            yield "Within an observation period", keys <= observed.end
        elif task.events:
            yield "Within follow-up", keys <= observed.end
        yield from self._eligibility(observed)
        if rule.index == "first":
            yield "The first such visit of each patient", self._one_each(0)
        if task.events:
            yield from self._windows(observed.end)

    def _observation(self) -> Observation:
        if self._rules.has_periods:
            start, end = follow_up.within_periods(self._periods, self.keys)
        else:
            start, end = self._facts["first_record"][self.who], self._facts["end"][self.who]
            if all(event.kind == "death" for event in self._task.events):  # until then, no event
                end = np.where(self._death < NEVER, self._death, end)
        return Observation(start, np.minimum(end, self._data_end))

    def _eligibility(self, observed: Observation) -> Stages:
        task, rule, keys, history = self._task, self._task.cohort, self.keys, self.history

        def none_of(moments: Array, days: float | None, until: Array = keys) -> Array:
            since = keys & ~SECONDS if days is None else keys - span(days)
            return count_between(moments, since, until) == 0

        def no_event(moments: Array, days: float | None) -> Array:
            return none_of(moments, days, follow_up.not_after(keys, moments))

        if rule.washout_days:
            is_long = (keys - observed.start >= span(rule.washout_days)) & (observed.start >= keys & ~SECONDS)
            yield f"Observed for {_days(rule.washout_days)} before", is_long
        recently = "so far" if rule.exclude_days is None else f"in the {_days(rule.exclude_days)} before"
        for names, moments in (
            (rule.exclude_codes, history.diagnosed),
            (rule.exclude_drugs, history.treated),
        ):
            for name in names:
                what = "code" if moments == history.diagnosed else "drug"
                yield f"No {what} for {name} {recently}", none_of(moments((name,)), rule.exclude_days)
        if rule.first_occurrence:
            yield "Without the outcome so far", no_event(history.events.happened, None)
        elif rule.first_occurrence is None and (events := task.events_of("diagnosis")):
            diagnosed = history.diagnosed(tuple(name for event in events for name in event.codes))
            yield "Without the diagnosis so far", no_event(diagnosed, None)
        if days := rule.event_free_days:
            yield f"No event in the {_days(days)} before", no_event(history.events.happened, days)

    def _windows(self, end: Array) -> Stages:
        task, history = self._task, self.history
        sure = np.full(len(end), bool(task.events_of("death")) and not self._rules.has_periods)
        episodes = history.episodes(history.events.happened)
        self.follow_up = seconds, status = follow_up.followed(
            task, self.keys, episodes, self._death, end, sure
        )
        if task.gap_days:
            is_at_risk = seconds > span(task.gap_days) - (status == CENSORED)
            yield f"Still at risk after the gap of {_days(task.gap_days)}", is_at_risk
        if task.require_full_window:
            window_end = self.keys + span(task.horizon_days or 0)
            yield "Window ends within the data", window_end <= self._data_end
            is_whole = (window_end <= end) | (self._death <= end)
            yield "Window ends within follow-up, or follow-up ends in death", is_whole

    def _one_each(self, which: int) -> Array:
        """Each patient's first (0) or last (-1) of the visits that are still kept."""
        rows = np.flatnonzero(self.kept)[:: which or 1]
        chosen = np.zeros(len(self.keys), dtype=bool)
        chosen[rows[timeline.run_starts(self.who[rows])]] = True
        return chosen


def _days(days: float) -> str:
    number, unit = (days, "day") if days == int(days) else (24 * days, "hour")
    return f"{number:g} {unit}{'' if number == 1 else 's'}"


def _assemble(rules: Rules, part: Part, candidates: _Candidates) -> pa.Table:
    task, predictors, history = rules.task, rules.task.predictors, candidates.history
    rows = np.flatnonzero(candidates.kept)
    keys, who = candidates.keys[rows], candidates.who[rows]
    days, birth = day_of(keys), part.facts["birth"][who]
    columns = {"patient_id": part.people["patient_id"].take(who), "date": pa.array(days, pa.date32())}
    if task.has_times:
        columns["date"] = _moments(keys)
    if part.samples is not None:
        columns["sample_id"] = _sample_ids(part.samples, part.tables["samples"]["key"], history.visits[rows])
    if candidates.follow_up:
        seconds, status = (values[rows] for values in candidates.follow_up)
        is_unknown = (status == CENSORED) & (seconds < span(task.horizon_days or 0))
        columns["outcome"] = pa.array((status == EVENT).astype(np.int8), mask=is_unknown)
    for name in predictors.demographics:
        if name == "age":
            columns[name] = pa.array(timeline.years_old(birth, days), mask=birth == NO_DAY)
        else:
            columns[name] = part.people[name].take(who)
    for names, moments in ((predictors.drugs, history.treated), (predictors.diagnoses, history.diagnosed)):
        columns |= {name: (history.first(moments((name,)))[who] <= keys).astype(np.int8) for name in names}
    if predictors.previous_episodes:
        previous = count_between(history.episodes(history.events.known), who << SHIFT, keys)
        columns[predictors.previous_episodes] = previous.astype(np.int32)

    first_visit = np.searchsorted(who, np.arange(len(part.people) + 1))
    if predictors.labs:
        labs, current = part.tables["labs"], span(task.lab_current_days)
        summaries = running_labs(
            first_visit, keys, labs["key"], labs["lab"], labs["value"], len(predictors.labs), current
        )
        by_column = summaries.reshape(len(predictors.lab_columns), len(who))
        columns |= dict(zip(predictors.lab_columns, by_column, strict=True))
    if rules.selection:
        columns |= summarised(rules.selection, part.tables["items"], first_visit, keys)

    if task.cohort.subtypes:
        columns["info_subtype"] = _subtypes(task, history).take(who)
    if task.horizon_days:
        columns["info_horizon_days"] = _in_days(task, np.full(len(who), span(task.horizon_days)))
    if candidates.follow_up:
        columns |= {VISIT_DURATION: _in_days(task, seconds), VISIT_STATUS: status}
    arrays = {name: _with_nulls(values) for name, values in columns.items()}
    # Parquet is faster to write and read where a column is declared to have no gaps.
    whole = rules.selection.whole_columns if rules.selection else frozenset()
    schema = pa.schema(pa.field(name, array.type, name not in whole) for name, array in arrays.items())
    return pa.table(arrays, schema)


def _moments(keys: Array) -> pa.Array:
    return pa.array((keys & SECONDS) + FIRST_DAY * DAY, pa.timestamp("s"))


def _sample_ids(ids: pa.ChunkedArray, taken_at: Array, visits: Array) -> pa.ChunkedArray:
    """The sample that was taken at each visit; of several, the first by its id."""
    order = pc.sort_indices(ids).to_numpy()
    return ids.take(order).take(pc.index_in(visits, pa.array(taken_at[order])))


def _in_days(task: Task, seconds: Array) -> Array:
    return seconds / DAY if task.has_times else (seconds // DAY).astype(np.int32)


def _with_nulls(values: Array | pa.Array) -> pa.Array:
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind != "f":
        return pa.array(values)
    present = np.packbits(values == values, bitorder="little")
    buffers = [pa.py_buffer(present), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _subtypes(task: Task, history: History) -> pa.Array:
    """Each patient's."""
    subtypes = task.cohort.subtypes
    has = np.array([history.first(history.diagnosed((codes,))) < NEVER for codes in subtypes.values()])
    position = np.where(has.sum(axis=0) == 1, has.argmax(axis=0), len(subtypes))
    return pa.array([*subtypes, task.cohort.mixed_subtype]).take(position)
