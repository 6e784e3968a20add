"""Numbers that training makes implausible: single values, unknown codes, and columns in another unit."""

from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data import vocabulary as words

MOST_CODES = 10
_OLDEST = 122  # years
_FEWEST_ROWS = 5


class Range(NamedTuple):
    """A column's first percentile, median and last percentile in training, and its standard deviation."""

    low: float
    median: float
    high: float
    spread: float


class Shift(NamedTuple):
    """A column whose typical value has moved by this factor. If `plain`, other patients cannot explain it."""

    factor: float
    plain: bool


def codes_of(values: Array) -> Array:
    """The few whole numbers that make up a column, if all are so common that a new one would be odd."""
    distinct, counts = np.unique(values, return_counts=True)
    codes = np.full(MOST_CODES, np.nan)
    if 1 < len(distinct) <= MOST_CODES and counts.min() >= 3 and not (distinct % 1).any():
        codes[: len(distinct)] = distinct
    return codes


def implausible(name: str, values: Array, seen: Range, is_signed: bool) -> Array:
    least, most = plausible_range(name, seen, is_signed)
    return (values < least) | (values > most)


def plausible_range(name: str, seen: Range, is_signed: bool) -> tuple[float, float]:
    """Twice as far from the median as the training tail was, or further along a long tail."""
    low, median, high, spread = seen
    if not spread:
        return -np.inf, np.inf
    above, below = max(high - median, 2 * spread), max(median - low, 2 * spread)
    least, most = low - below, high + above
    if high - median > 2 * (median - low):
        most = max(most + above, high * (high / median) ** 0.7 if median > 0 else 5 * high)
    if median - low > 2 * (high - median):
        least -= below
    if words.means(words.AGE, name) and 40 < high <= _OLDEST:
        most = min(most, _OLDEST)
    return least if is_signed else max(least, 0), most


def shift_of(values: Array, seen: Range) -> Shift | None:
    """Whether a column as a whole has moved fivefold, or out of the training range."""
    low, median, high, _ = seen
    if len(values) < _FEWEST_ROWS or low >= high:
        return None
    if median > 0 and low >= 0 and (values > 0).mean() > 0.5:
        factor = float(np.median(values)) / median
    elif low >= 0:  # mostly zeros, so only the tail shows the unit
        if len(values) < 50:
            return None
        factor = float(np.quantile(values, 0.99)) / high or 1.0
        return Shift(factor, factor > 7) if not 1 / 7 < factor < 7 else None
    else:  # values on both sides of zero have their unit in their spread
        factor = float(values.std()) / seen.spread
        return Shift(factor, True) if len(values) >= 20 and factor and not 1 / 7 < factor < 7 else None
    # No change of unit makes a value negative, so those say nothing of one.
    outside = float(np.mean(values > high if factor > 1 else (values >= 0) & (values < low)))
    size = max(factor, 1 / factor)
    # A sicker or a younger cohort is still made of people such as training had. Another unit is not.
    is_beyond = outside >= max(0.12, 4 / len(values))
    if size >= 5 and (len(values) >= 20 or is_beyond):
        return Shift(factor, is_beyond)
    if size >= 1.25 and outside > 0.5 and len(values) >= 2 * _FEWEST_ROWS:
        first, last = np.quantile(values / factor, [0.1, 0.9])
        keeps_shape = 0.3 < (last - first) / (high - low) < 0.8  # 0.55 for a bell
        return Shift(factor, bool(outside > 0.75 and size >= 1.5 and keeps_shape))
    return None
