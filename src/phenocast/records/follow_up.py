"""How long each visit was followed, and how that ended."""

from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.outcome import COMPETING, EVENT
from phenocast.records.store import Columns
from phenocast.records.task import Task
from phenocast.records.timeline import DAY, NEVER, SECONDS, day_start, span


class Observation(NamedTuple):
    """The stretch of time around each visit in which an event would have been recorded."""

    start: Array
    end: Array  # before the visit, if that lies in no such stretch


class Ending(NamedTuple):
    seconds: Array  # at most the horizon
    status: Array


def within_periods(periods: Columns, visits: Array) -> Observation:
    """Periods that overlap or lie back to back count as one."""
    order = np.argsort(periods["key"], kind="stable")
    starts = np.append(-NEVER, periods["key"][order])
    ends = np.maximum.accumulate(np.append(-NEVER, ((periods["key"] & ~SECONDS) + periods["end"])[order]))
    opens = np.flatnonzero(starts > np.append(-2 * NEVER, ends[:-1]) + 1)
    starts, ends = starts[opens], ends[np.append(opens[1:], len(ends)) - 1]
    period = np.searchsorted(starts, visits, "right") - 1
    return Observation(starts[period], ends[period])


def not_after(visits: Array, events: Array) -> Array:
    """The last moment that is not after each visit. An event with no time is not after any of its day."""
    day_end = day_start(visits) + DAY - 1
    following = np.append(events, NEVER)[np.searchsorted(events, visits, "right")]
    return np.where(following == day_end, day_end, visits)


def followed(task: Task, visits: Array, episodes: Array, death: Array, end: Array, sure: Array) -> Ending:
    """From each visit to the first of an episode, death, the end of observation and the horizon.

    `sure` marks the visits whose patient's death counts as an event even after `end`.
    """
    horizon = span(task.horizon_days or 0)
    stop = np.minimum(np.minimum(end, death), visits + horizon)
    after = not_after(visits, episodes) if task.has_times else visits
    event = np.append(episodes, NEVER)[np.searchsorted(episodes, after, "right")]
    has_event = event <= stop
    has_died = ~has_event & ((death == stop) | (sure & (death <= visits + horizon)))
    status = np.where(has_died, EVENT if task.events_of("death") else COMPETING, has_event)
    moment = np.where(has_event, event, np.where(has_died, death, stop))
    return Ending(moment - visits, status.astype(np.int8))
