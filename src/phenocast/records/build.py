"""From a folder of records to a visit table."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.errors import InputError, listed
from phenocast._util.files import outputs, require_replaceable
from phenocast._util.parallel import Runner
from phenocast._util.signals import unwinding_on_termination
from phenocast.io.attrition import attrition_path
from phenocast.io.tables.writing import table_writer, write_table
from phenocast.records.database import database
from phenocast.records.events import Events
from phenocast.records.folder import open_folder
from phenocast.records.layouts import read_layout
from phenocast.records.rows import Rows, Rules, rows_of
from phenocast.records.tally import NO_SUPPLY, NOT_NEEDED
from phenocast.records.task import Task, load_task

log = logging.getLogger("phenocast")

WEIGHT_AT_ONCE = 6_000_000  # the events that are out of the database at a time, which bounds memory
CLUSTER_PARTS = 16


@dataclass(frozen=True)
class Visits:
    """A visit table and the account of how it came about."""

    table: pd.DataFrame | None  # None when it was written to `path`
    path: Path | None
    layout: str
    data_end: date
    attrition: pd.DataFrame  # stage, patients, visits
    unusable: pd.DataFrame  # table, reason, rows
    rows_read: dict[str, int]
    rows_not_needed: dict[str, int]  # codes, drugs and tests that the task does not name
    positives: int | None  # None with `latest`
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"Read {self.layout} records, up to {self.data_end}:"]
        for table, count in self.rows_read.items():
            lost = self.unusable[self.unusable["table"] == table]
            parts = [f"{rows:,} {reason}" for reason, rows in zip(lost["reason"], lost["rows"], strict=True)]
            spare = self.rows_not_needed[table]
            lines.append(
                f"  {table}: {count:,} rows"
                + (f"; {spare:,} {NOT_NEEDED}" if spare else "")
                + (f"; unusable: {', '.join(parts)}" if parts else "")
            )
        width = self.attrition["stage"].str.len().max()
        lines.append(f"\n{'':{width}}{'Patients':>12}{'Visits':>12}")
        lines += [f"{stage:{width}}{n:12,}{visits:12,}" for stage, n, visits in self.attrition.to_numpy()]
        if self.positives is not None and (visits := self.attrition["visits"].iloc[-1]):
            lines.append(f"\nVisits with the outcome: {self.positives:,} ({self.positives / visits:.1%}).")
        return "\n".join(lines)


def build_visits(
    records: str | Path,
    task: str | Path | Task = "ibd-flare",
    *,
    settings: Mapping[str, Any] | None = None,
    data_end: str | date | None = None,
    latest: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Visits:
    """One row per patient and encounter date, with the task's outcome and predictors.

    `records` is a folder or zip archive in the flat, OMOP or MEDS layout. `settings` change the task.
    `latest` keeps each living patient's newest visit and gives no outcome. With `out`, the table is
    streamed to that CSV or Parquet file, with its attrition table beside it, and is not held in memory.
    Files that `build_visits` did not write are replaced only with `overwrite`.
    """
    task, end, runner = load_task(task, settings), _date(data_end), Runner(jobs, scheduler)
    path = None if out is None else Path(out).expanduser()
    pieces: list[pa.Table] = []
    files = [path, attrition_path(path)] if path else []
    require_replaceable(files, "visits", overwrite)
    if path and path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot write {path}: give a file name that ends in .csv or .parquet.")
    with unwinding_on_termination(), ExitStack() as stack:
        folder = stack.enter_context(open_folder(records))
        connection = stack.enter_context(database())
        drafts = stack.enter_context(outputs(files, "visits", overwrite))
        write = stack.enter_context(table_writer(drafts[0], rounded=True)) if path else pieces.append
        layout, batches = read_layout(folder, task, connection)
        with closing(batches):
            events = Events(connection, task, batches, folder.name, end)
        if path and path.resolve() in folder.files_read:
            raise InputError(f"{path} is one of the records' own files. Choose another name for the table.")
        rules = Rules.of(task, events.data_end, latest)
        counts, positives = np.zeros((len(rules.criteria) + 1, 2), dtype=np.int64), 0
        for table, attrition in _rows(events, rules, runner):
            write(table)
            counts += attrition
            positives += 0 if latest else pc.sum(table["outcome"], min_count=0).as_py()
        flow = pd.DataFrame(counts, columns=["patients", "visits"])
        flow.insert(0, "stage", ["In the records", *rules.criteria])
        if path:
            write_table(flow, drafts[1])

    warnings = tuple(_warnings(events, task, flow))
    for warning in warnings:
        log.warning(warning)
    tally = events.tally
    return Visits(
        None if path else pa.concat_tables(pieces).to_pandas(date_as_object=False),
        path,
        layout,
        events.data_end,
        flow,
        tally.unusable(),
        dict(tally.read),
        {table: tally.dropped[table, NOT_NEEDED] for table in tally.read},
        None if latest else positives,
        warnings,
    )


def _date(value: str | date | None) -> date | None:
    try:
        return None if value is None else date.fromisoformat(str(value)[:10])
    except ValueError:
        raise InputError(f"--data-end {value!r} is not a date. Write it like 2024-12-31.") from None


def _rows(events: Events, rules: Rules, runner: Runner) -> Iterator[Rows]:
    """Every part's rows in order, a few parts at a time."""
    at_once = CLUSTER_PARTS if runner.scheduler else min(runner.workers, 8)
    parts = events.parts(max(1, WEIGHT_AT_ONCE // at_once))
    while wave := list(islice(parts, at_once)):
        done = dict(runner.map(rows_of, rules, wave))
        yield from (done.pop(position) for position in range(len(wave)))


def _warnings(events: Events, task: Task, flow: pd.DataFrame) -> Iterator[str]:
    tally = events.tally
    if 2 * (unsupplied := tally.dropped["medications", NO_SUPPLY]) > events.prescriptions:
        yield (
            f"MOST PRESCRIPTIONS HAVE NO DAYS' SUPPLY: {unsupplied:,} of the {events.prescriptions:,} that "
            "could be events. They are not counted, so the outcome misses the episodes that they mark. Fill "
            "in days_supply, or set the event's min_days_supply to 0 to count every prescription."
        )
    yield from tally.warnings()
    labs = task.predictors.labs
    for table, needed in (("diagnoses", task.codes), ("medications", task.drugs), ("labs", labs)):
        if needed and not tally.read[table]:
            yield f"The records hold no {table}, so the rules and predictors that use them find nothing."
        elif needed and table != "labs" and tally.dropped[table, NOT_NEEDED] == tally.read[table]:
            yield f"None of the {table} is named by the task.{tally.commonest(table, NOT_NEEDED)}"
    absent = [lab for lab, count in zip(labs, events.results, strict=True) if not count]
    if absent and tally.dropped["labs", NOT_NEEDED]:
        yield (
            f"No usable results were found for {listed(absent)}. Add any other names that they have here to "
            f"the task. Tests that it does not name were ignored.{tally.commonest('labs', NOT_NEEDED)}"
        )
    if (quiet := events.quiet_days()) > 365:
        yield (
            f"The data are taken to end on {events.data_end}, but almost no encounters fall in the {quiet:,} "
            "days before. If the records were cut off earlier, give that date with --data-end."
        )
    if len(empty := flow[flow["visits"] == 0]):
        yield f"The table has no rows: no visit passes the stage {empty['stage'].iloc[0]!r}."
