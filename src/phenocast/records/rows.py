"""The visit table of one part of the patients: a pure task, which may run on any worker."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
import pyarrow as pa

from phenocast._util.arrays import Array
from phenocast.records.database import database
from phenocast.records.running import running_labs
from phenocast.records.task import Task
from phenocast.records.vocabulary import type_bits

Part = dict[str, pa.Table]  # the event model's tables, for consecutive patients

_VISITS_STOPPED = "SELECT passed, count(day) FROM candidates GROUP BY passed"
_PATIENTS_STOPPED = """
    SELECT passed, count(*) FROM (SELECT max(passed) AS passed FROM candidates GROUP BY patient)
    GROUP BY passed"""


class Rows(NamedTuple):
    table: pa.Table
    attrition: Array  # stages x (patients, visits)


@dataclass(frozen=True)
class Rules:
    """What every part is held to."""

    task: Task
    criteria: dict[str, str]  # each stage of attrition, and the SQL condition that a row must meet
    sql: str
    latest: bool

    @classmethod
    def of(cls, task: Task, data_end: date, latest: bool) -> Rules:
        criteria = _criteria(task, data_end, latest)
        template = jinja2.Template(Path(__file__).with_suffix(".sql").read_text("utf-8"))
        sql = template.render(task=task, criteria=list(criteria.values()), type_bits=type_bits)
        return cls(task, criteria, sql, latest)


def _criteria(task: Task, data_end: date, latest: bool) -> dict[str, str]:
    rule, end, window_end = task.cohort, f"DATE '{data_end}'", f"day + {task.horizon_days}"
    criteria = {f"With {'a qualifying code' if rule.codes else 'an encounter'}": "index_day IS NOT NULL"}
    if rule.codes and (rule.min_dates > 1 or rule.one_of_them):
        setting = f", one of them {' or '.join(rule.one_of_them)}" if rule.one_of_them else ""
        criteria[f"Codes on {rule.min_dates} or more dates{setting}"] = "entry IS NOT NULL"
    if task.min_followup_days and not latest:
        criteria[f"{task.min_followup_days} days of later record"] = (
            f"least(last_record, {end}) - index_day >= {task.min_followup_days}"
        )
    if rule.min_age:
        criteria[f"Aged {rule.min_age} or over at the first"] = f"index_age >= {rule.min_age}"
    if task.require_lab and not latest:
        criteria["With a lab result"] = "has_lab"
    if rule.codes:
        criteria["Visits from the day the code rule is met"] = "day >= entry"
    if latest:
        criteria["Alive at the end of the data"] = f"death IS NULL OR death > {end}"
        criteria["Newest visit"] = "day = last_visit"
        return criteria
    if task.events_of("death"):
        criteria["Before the day of death"] = "death IS NULL OR day < death"
    else:
        criteria["Not after death"] = "death IS NULL OR day <= death"
    criteria["Window ends within the data"] = f"{window_end} <= {end}"
    criteria["Window ends within follow-up, or follow-up ends in death"] = (
        f"last_contact IS NULL OR {window_end} <= last_contact OR death <= last_contact"
    )
    return criteria


def rows_of(rules: Rules, part: Part) -> Rows:
    stages = len(rules.criteria) + 1
    with database() as connection:
        for name, table in part.items():
            connection.register(name, table)
        connection.execute(rules.sql)
        stopped = np.zeros((stages, 2), dtype=np.int64)
        for column, query in enumerate((_PATIENTS_STOPPED, _VISITS_STOPPED)):
            for passed, count in connection.sql(query).fetchall():
                stopped[passed, column] = count
        kept = connection.sql(
            f"FROM candidates WHERE passed = {stages - 1} ORDER BY patient, day"
        ).to_arrow_table()
    return Rows(_assemble(rules, part, kept), np.cumsum(stopped[::-1], axis=0)[::-1])


def _assemble(rules: Rules, part: Part, kept: pa.Table) -> pa.Table:
    task, predictors = rules.task, rules.task.predictors
    first = part["patients"]["patient"][0].as_py()
    who = kept["patient"].to_numpy() - first
    people = part["patients"].select(["patient_id", "sex", "race"]).take(who)

    columns = {"patient_id": people["patient_id"], "date": kept["day"]}
    if not rules.latest:
        columns["outcome"] = kept["outcome"]
    columns |= {name: (kept if name == "age" else people)[name] for name in predictors.demographics}
    columns |= {name: kept[f"drug_{i}"] for i, name in enumerate(predictors.drugs)}
    columns |= {name: kept[f"diagnosis_{i}"] for i, name in enumerate(predictors.diagnoses)}
    if predictors.previous_episodes:
        columns[predictors.previous_episodes] = kept["previous_episodes"]

    labs = part["labs"]
    summaries = running_labs(
        np.searchsorted(who, np.arange(len(part["patients"]) + 1)),
        np.array(kept["day"].cast(pa.int32())),
        labs["patient"].to_numpy() - first,
        *map(np.array, (labs["day"].cast(pa.int32()), labs["lab"], labs["value"])),
        len(predictors.labs),
        task.lab_current_days,
    )
    by_column = summaries.reshape(len(predictors.lab_columns), len(who))
    columns |= dict(zip(predictors.lab_columns, map(_with_nulls, by_column), strict=True))

    if task.cohort.subtypes:
        columns["info_subtype"] = _subtypes(task, kept["code_sets"].fill_null(0).to_numpy())
    columns["info_horizon_days"] = np.full(len(who), task.horizon_days, dtype=np.int32)
    return pa.table(columns)


def _with_nulls(values: Array) -> pa.Array:
    present = np.packbits(~np.isnan(values), bitorder="little")
    return pa.Array.from_buffers(pa.float64(), len(values), [pa.py_buffer(present), pa.py_buffer(values)])


def _subtypes(task: Task, code_sets: Array) -> pa.Array:
    subtypes = task.cohort.subtypes
    has = np.array([code_sets & task.code_bits([codes]) != 0 for codes in subtypes.values()])
    position = np.where(has.sum(axis=0) == 1, has.argmax(axis=0), len(subtypes))
    return pa.array([*subtypes, task.cohort.mixed_subtype]).take(position)
