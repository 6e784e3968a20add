"""Warnings about records that were read, but may not give the table that was meant."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from phenocast._util.errors import listed
from phenocast._util.wording import counted
from phenocast.records.events import Events
from phenocast.records.tally import NO_SUPPLY, NOT_NEEDED
from phenocast.records.task import Task
from phenocast.records.timeline import DAY, NEVER

_LONG_SILENCE_DAYS = 730
_FEWEST_TO_JUDGE = 20


def cautions(events: Events, task: Task, flow: pd.DataFrame) -> Iterator[str]:
    yield from _of_lost_rows(events)
    yield from _of_names(events, task)
    if task.events and not events.store.has("periods") and task.follow_up != "data_end":
        yield from _of_follow_up(events, task)
    is_unstated = (events.moments("death") == NEVER) & (events.moments("last_contact") == NEVER)
    end_matters = task.follow_up == "data_end" or (is_unstated.any() and not events.to_own_record)
    if task.events and end_matters and not events.is_shifted and (quiet := events.quiet_days()) > 365:
        yield (
            f"The data are taken to end on {events.data_end}, but almost no encounters fall in the {quiet:,} "
            "days before. If the records were cut off earlier, give that date with --data-end."
        )
    if len(empty := flow[flow["visits"] == 0]):
        yield f"The table has no rows: no visit passes the stage {empty['stage'].iloc[0]!r}."


def _of_lost_rows(events: Events) -> Iterator[str]:
    tally, prescriptions = events.tally, events.interpreter.prescriptions
    if 2 * (unsupplied := tally.dropped["medications", NO_SUPPLY]) > prescriptions:
        yield (
            f"MOST PRESCRIPTIONS HAVE NO DAYS' SUPPLY: {unsupplied:,} of the {prescriptions:,} that "
            "could be events. They are not counted, so the outcome misses the episodes that they mark. Fill "
            "in days_supply, or set the event's min_days_supply to 0 to count every prescription."
        )
    yield from tally.warnings()


def _of_names(events: Events, task: Task) -> Iterator[str]:
    tally, read, labs = events.tally, events.interpreter, task.predictors.labs
    for table, needed in (("diagnoses", task.codes), ("medications", task.drugs), ("labs", labs)):
        if needed and not tally.read[table]:
            yield f"The records hold no {table}, so the rules and predictors that use them find nothing."
        elif needed and table != "labs" and tally.dropped[table, NOT_NEEDED] == tally.read[table]:
            yield f"None of the {table} is named by the task.{tally.commonest(table, NOT_NEEDED)}"
    deciding = [(name,) for name in task.cohort.exclude_codes]
    deciding += [getattr(event, "codes", ()) for event in task.events]
    unseen = [name for names in deciding if not read.code_sets & task.code_bits(names) for name in names]
    if read.code_sets and unseen:
        yield f"No diagnosis has a code of {listed(dict.fromkeys(unseen))}. Check the codes and their system."
    if read.overruled:
        yield (
            f"In {counted(read.overruled, 'row')} of diagnoses the source value looks like one of the task's "
            "codes, but the standard concept, which decides, is not one that it lists. If those concepts "
            "are kinds of the listed ones, add the concept_ancestor table to the records."
        )
    absent = [lab for lab, count in zip(labs, read.results, strict=True) if not count]
    if absent and tally.dropped["labs", NOT_NEEDED]:
        yield (
            f"No usable results were found for {listed(absent)}. Add any other names that they have here to "
            f"the task. Tests that it does not name were ignored.{tally.commonest('labs', NOT_NEEDED)}"
        )


def _of_follow_up(events: Events, task: Task) -> Iterator[str]:
    death, stated = events.moments("death"), events.moments("last_contact")
    unstated = (death == NEVER) & (stated == NEVER)
    if events.to_own_record and task.follow_up is None and unstated.any():
        yield (
            f"No last contact is stated for {counted(int(unstated.sum()), 'living patient')}, so follow-up "
            "ends with each one's last record. Where only illness leaves records, that overstates the risk. "
            "If every event up to the end of the data was recorded, add --set follow_up=data_end."
        )
    is_silent = unstated & (events.end - events.moments("last_record") > _LONG_SILENCE_DAYS * DAY)
    if not events.to_own_record and is_silent.sum() > max(_FEWEST_TO_JUDGE, len(events) / 4):
        yield (
            f"{is_silent.mean():.0%} of the patients have no stated last contact and no record in the last "
            "two years, and count as free of the outcome up to the end of the data. If they were lost to "
            "follow-up, give last_contact_date or add --set follow_up=own_record."
        )
    late = int(np.sum((death < NEVER) & (death - 30 * DAY > stated)))
    if task.events_of("death") and late > np.count_nonzero(death < NEVER) / 20:
        yield (
            f"The outcome counts {counted(late, 'death')} from well after the patient's last contact, while "
            "survivors are censored at theirs. If a register reports every death, that overstates the risk: "
            "add --set follow_up=data_end."
        )
