"""From a folder of records to a visit table."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.files import outputs, private_folder, require_replaceable
from phenocast._util.parallel import Runner
from phenocast._util.signals import unwinding_on_termination
from phenocast.data.outcome import EVENT, VISIT_DURATION, VISIT_STATUS, TimeToEvent
from phenocast.io.attrition import attrition_path
from phenocast.io.tables.writing import table_writer, write_table
from phenocast.records.cautions import cautions
from phenocast.records.events import Events
from phenocast.records.folder import open_folder
from phenocast.records.layouts import read_layout
from phenocast.records.rows import Rows, Rules, known_items, rows_of
from phenocast.records.store import TABLES, Columns
from phenocast.records.tally import NOT_NEEDED
from phenocast.records.task import Task, load_task
from phenocast.records.vocabulary import Vocabulary
from phenocast.stats.censoring import FollowUp

log = logging.getLogger("phenocast")

# These bound memory: the events that are being worked on at a time, and the rows of a wide table.
WEIGHT_AT_ONCE, WIDE_BYTES_AT_ONCE = 6_000_000, 400 << 20
CLUSTER_PARTS = 16
_ENCOUNTER_WEIGHT = 8  # an encounter may become a whole row of the table, and so needs more memory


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
    positives: int | None  # None where the table has no outcome
    warnings: tuple[str, ...]
    task: Task  # with the columns of `predictors: all` settled, so that other records give the same ones
    censored: int = 0  # visits whose outcome is unknown
    risk: float | None = None  # of the outcome within the horizon, allowing for censoring and death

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
        if asked := self.task.predictors.all:
            lines.append(f"\nCodes, drugs and labs that became predictors: {len(asked.items or ()):,}.")
        if self.censored:
            lines.append(
                f"\nVisits with the outcome: {self.positives:,}. Follow-up ends inside the window of "
                f"{self.censored:,} more. Allowing for those, the risk is {self.risk:.1%}."
            )
        elif self.risk is not None:
            lines.append(f"\nVisits with the outcome: {self.positives:,} ({self.risk:.1%}).")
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

    `records` is a folder or zip archive in the flat, OMOP, MEDS or long layout. `settings` change the task.
    `latest` keeps each living patient's newest visit and gives no outcome. With `out`, the table is
    streamed to that CSV or Parquet file, with its attrition table beside it, and is not held in memory.
    Files that `build_visits` did not write are replaced only with `overwrite`.
    """
    task, end, runner = load_task(task, settings), _date(data_end), Runner(jobs, scheduler)
    path = None if out is None else Path(out).expanduser()
    pieces: list[pd.DataFrame] = []
    files = [path, attrition_path(path), *[task_path(path)] * bool(task.predictors.all)] if path else []
    require_replaceable(files, "visits", overwrite)
    if path and path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot write {path}: give a file name that ends in .csv or .parquet.")
    with unwinding_on_termination(), ExitStack() as stack:
        folder, spill = stack.enter_context(open_folder(records)), stack.enter_context(private_folder())
        drafts = stack.enter_context(outputs(files, "visits", overwrite))
        words = Vocabulary(task)
        layout, batches = read_layout(folder, words)
        with closing(batches):
            events = Events(words, batches, folder.name, end, spill, own_records=layout == "MEDS")
        if path and path.resolve() in folder.files_read:
            raise InputError(f"{path} is one of the records' own files. Choose another name for the table.")
        rules = _rules(task, events, latest)
        if path:
            write = stack.enter_context(table_writer(drafts[0], rounded=True))
        else:
            write = partial(_hold, pieces, is_sparse=_is_large(events, rules))
        parts = _rows(events, rules, runner)
        flow, outcomes = _written(
            _gathered(parts, rules.selection.bytes_per_row) if rules.selection else parts, write
        )
        if path:
            write_table(flow, drafts[1])
        if path and task.predictors.all:
            drafts[2].write_text(rules.task.as_yaml(), "utf-8")

    warnings = tuple(cautions(events, task, flow))
    for warning in warnings:
        log.warning(warning)
    tally = events.tally
    return Visits(
        table=None if path else pd.concat(pieces, ignore_index=True),
        path=path,
        layout=layout,
        data_end=events.data_end,
        attrition=flow,
        unusable=tally.unusable(),
        rows_read=dict(tally.read),
        rows_not_needed={
            table: 0 if task.predictors.all else tally.dropped[table, NOT_NEEDED] for table in tally.read
        },
        warnings=warnings,
        task=rules.task,
        **outcomes,
    )


def task_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.task.yaml")


def _date(value: str | date | None) -> date | None:
    try:
        return None if value is None else date.fromisoformat(str(value)[:10])
    except ValueError:
        raise InputError(f"--data-end {value!r} is not a date. Write it like 2024-12-31.") from None


def _rules(task: Task, events: Events, latest: bool) -> Rules:
    rules = Rules(task, events.end, latest, events.store.has("periods") and task.follow_up != "data_end")
    if (asked := task.predictors.all) is None or (catalogue := events.interpreter.catalogue) is None:
        return rules

    def known() -> Iterator[Columns]:
        """With --latest too, so that the same records give the same columns."""
        for part in events.parts(events.store.runs(dict.fromkeys(TABLES, 1), WEIGHT_AT_ONCE)):
            yield known_items(replace(rules, latest=False), part)

    settled = catalogue.choose(asked, known)
    task = task.model_copy(update={"predictors": task.predictors.model_copy(update={"all": settled})})
    return replace(rules, task=task, selection=catalogue.selection(settled))


def _rows(events: Events, rules: Rules, runner: Runner) -> Iterator[Rows]:
    """Every part's rows in order, a few parts at a time."""
    at_once = CLUSTER_PARTS if runner.scheduler else 1 if _is_large(events, rules) else min(runner.workers, 8)
    weights: dict[str, float] = {**dict.fromkeys(TABLES, 1), "encounters": _ENCOUNTER_WEIGHT}
    if rules.selection:
        weights["encounters"] += rules.selection.bytes_per_row * WEIGHT_AT_ONCE / WIDE_BYTES_AT_ONCE
    # Small parts stay in the processor's cache, but each part of a wide table pays for all its columns.
    n_parts = at_once if rules.selection else max(3, at_once)
    parts = events.parts(events.store.runs(weights, max(1, WEIGHT_AT_ONCE // n_parts)))
    while wave := list(islice(parts, at_once)):
        done = dict(runner.map(rows_of, rules, wave))
        yield from (done.pop(position) for position in range(len(wave)))


def _gathered(parts: Iterator[Rows], row_bytes: int) -> Iterator[Rows]:
    """Parts with few rows left, joined. A wide Parquet file's footer grows with every piece."""
    for table, attrition in parts:
        while len(table) * row_bytes < WIDE_BYTES_AT_ONCE / 2 and (more := next(parts, None)):
            table = pa.concat_tables([table, more.table])
            attrition = {stage: counts + more.attrition[stage] for stage, counts in attrition.items()}
        yield Rows(table, attrition)


def _is_large(events: Events, rules: Rules) -> bool:
    row_bytes = rules.selection.bytes_per_row if rules.selection else 0
    return events.tally.read["encounters"] * row_bytes > WIDE_BYTES_AT_ONCE


def _hold(pieces: list[pd.DataFrame], table: pa.Table, is_sparse: bool) -> None:
    """Counts and recencies are mostly zero."""
    frame = table.to_pandas(date_as_object=False, split_blocks=is_sparse)
    if is_sparse:
        names = frame.filter(regex=r"_(count(_\d+[a-z]+)?|recency)$")
        thin = {name: pd.arrays.SparseArray(values, fill_value=0) for name, values in names.items()}
        frame = pd.DataFrame({name: thin[name] if name in thin else frame[name] for name in frame})
    pieces.append(frame)


def _written(parts: Iterator[Rows], write: Callable[[pa.Table], None]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The attrition table, and the fields of `Visits` that describe the outcome."""
    stages: dict[str, Array] = defaultdict(lambda: np.zeros(2, np.int64))
    followed, censored = [], 0
    for table, attrition in parts:
        write(table)
        for stage, counts in attrition.items():
            stages[stage] += counts
        if VISIT_STATUS in table.schema.names:
            followed.append(table.select([VISIT_DURATION, VISIT_STATUS]))
            censored += table["outcome"].null_count
        del table  # before the next part is built
    flow = pd.DataFrame(
        [(stage, *counts) for stage, counts in stages.items()], None, ["stage", "patients", "visits"]
    )
    if not followed:
        return flow, {"positives": None}
    duration, status = (column.to_numpy() for column in pa.concat_tables(followed).columns)
    risk = FollowUp(TimeToEvent.of(status, duration, ()).y).incidence(np.inf)[0] if len(status) else None
    return flow, {"positives": int(np.count_nonzero(status == EVENT)), "censored": censored, "risk": risk}
