"""Moments in patients' lives, as integers that sort by patient and then by time.

A key holds a patient's number above `SHIFT` bits of seconds since the first day that records may have.
Two patients' keys lie further apart than any window, so searching sorted keys never strays between them.
A date with no time of day stands for its last second, by when all that it records is known.
"""

import numpy as np

from phenocast._util.arrays import Array
from phenocast.io.tables.dates import FIRST_DAY

DAY = 86_400
SHIFT = 36
SECONDS = (1 << SHIFT) - 1
NEVER = 1 << 62  # later than any key


def end_of(day: Array | int) -> Array:
    """The last second of a day counted from 1970."""
    return (np.asarray(day, np.int64) + (1 - FIRST_DAY)) * DAY - 1


def day_of(keys: Array) -> Array:
    return ((keys & SECONDS) // DAY + FIRST_DAY).astype(np.int32)


def day_start(keys: Array) -> Array:
    return keys - (keys & SECONDS) % DAY


def span(days: float) -> int:
    return round(days * DAY)


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.diff(ordered, prepend=-NEVER))


def reduced(keys: Array, values: Array, how: np.ufunc) -> tuple[Array, Array]:
    """The distinct keys in order, and each one's values combined."""
    order = np.argsort(keys, kind="stable")
    starts = run_starts(keys := keys[order])
    return keys[starts], how.reduceat(values[order], starts)


def first_of_each(keys: Array, n_patients: int) -> Array:
    """Each patient's earliest key, or NEVER."""
    first = np.full(n_patients, NEVER)
    np.minimum.at(first, keys >> SHIFT, keys)
    return first


def count_between(ordered: Array, low: Array, high: Array) -> Array:
    """How many keys lie from each `low` to its `high`, both included."""
    return np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low)


def pairs_between(ordered: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Positions in `low` and in `ordered`, for every key from a `low` to its `high`."""
    first = np.searchsorted(ordered, low)
    counts = np.searchsorted(ordered, high, "right") - first
    left = np.repeat(np.arange(len(low)), counts)
    return left, np.arange(len(left)) + (first - np.cumsum(counts) + counts)[left]


def years_old(birth: Array, day: Array) -> Array:
    """Whole years between two days. Where only the year of birth is known, `birth` is 1 January."""
    if not len(day):
        return np.zeros(0, np.int32)
    first = min(birth.min(), day.min())
    dates = np.arange(first, max(birth.max(), day.max()) + 1).astype("M8[D]")
    months = dates.astype("M8[M]")
    stamp = (months.astype(np.int64) * 32 + (dates - months).astype(np.int64)).astype(np.int32)
    return (stamp[day - first] - stamp[birth - first]) // (12 * 32)
