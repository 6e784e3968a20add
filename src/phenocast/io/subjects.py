"""Finding from the values alone which column says whose row each is."""

from collections.abc import Callable, Collection
from functools import cache

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data import vocabulary as words
from phenocast.data.blocks import Block
from phenocast.data.tracking import is_technical
from phenocast.forms.composition import Close
from phenocast.io.identifiers import are_long_numbers
from phenocast.io.lookalikes import neighbours, probes, profile_points
from phenocast.io.sheet import Sheet
from phenocast.io.tables import to_numbers

_FEWEST_SUBJECTS = 8
_MOST_PAIRS = 2000
_MOST_COLUMNS = 60
_DATE = r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ](\d\d?|\d{4})([ T]\d.*)?"
_STILL = 0.75  # how much less a column differs within a person than between people
_USUAL_ROWS = 12  # more rows than this to a value could as well be a ward, a plate or a diagnosis


def subject_by_values(
    sheet: Sheet, spoken_for: Collection[str | None], abundances: Callable[[], Block | None]
) -> str | None:
    """A column like an id that repeats, and along which other columns, or the abundances, hold still."""
    names = [name for name in sheet.names if name not in spoken_for and not words.means(words.FOLD, name)]
    scores: dict[str, float] = {}

    @cache
    def points() -> Array | None:
        block = abundances()
        return profile_points(Close().apply(block.values)) if block and block.kind == "composition" else None

    for name in names if len(names) < 500 else names[:_MOST_COLUMNS]:
        if not (likeness := _likeness_to_ids(sheet, name)):
            continue
        codes = _codes(sheet, name)
        others = [other for other in names[:_MOST_COLUMNS] if other != name]
        evidence = _evidence(sheet, others, codes, counts_hints=likeness >= 2)
        evidence += 0 if (profiles := points()) is None else _alike(profiles, codes)
        is_crowded = (codes >= 0).sum() > _USUAL_ROWS * (codes.max() + 1)
        # The less a column looks like an id, the more must hold still along it.
        if evidence >= 3 - likeness + is_crowded * (likeness < 2.5):
            scores[name] = evidence + likeness + (codes >= 0).mean()
    return max(scores, key=lambda name: scores[name], default=None)


def _likeness_to_ids(sheet: Sheet, name: str) -> float:
    """0 for no id or one that never repeats, 1 for words or small numbers, 2 for codes, 3 for a person's."""
    cells = sheet.cells[name]
    first = cells[:200].dropna()
    numbers, unread = to_numbers(first, sheet.decimal or ".")
    if cells.dtype.kind == "M" or (numbers[np.isfinite(numbers)] % 1).any():
        return 0
    distinct, filled = cells.dropna().unique(), cells.count()
    if not max(_FEWEST_SUBJECTS, filled / 500) <= len(distinct) < filled or filled < len(cells) / 2:
        return 0
    is_batch = words.means(words.BATCH, name)
    if words.means(words.PERSONAL_NUMBER, name) and len(distinct) > filled / _USUAL_ROWS:
        return 2.5 if is_batch else 3
    if any(words.means(pattern, name) for pattern in (words.AGE, words.ABOUT_PEOPLE, words.AMOUNT)):
        return 0
    is_numbered = words.ends_in_id(name) or words.ends_in_number(name)
    if (is_batch or is_technical(name)) and not is_numbered:
        return 0
    if unread.any():
        text = first.astype("str")
        if text.str.fullmatch(_DATE).mean() > 0.5:
            return 0
        if not is_numbered:
            return 2 if text.str.contains(r"\d|@").mean() > 0.9 or words.means(words.NAME, name) else 1
        return 2.5 if len(distinct) > filled / _USUAL_ROWS else 2
    values = np.unique(to_numbers(pd.Series(distinct), sheet.decimal or ".")[0])
    values = values[np.isfinite(values)]
    is_long = are_long_numbers(values) and not words.means(words.CONTACT, name)
    if (is_long or is_numbered) and len(distinct) <= filled / _USUAL_ROWS:
        return 2
    if is_long or is_numbered:
        return 3 if is_long and len(distinct) < 0.8 * filled else 2.5
    # People are numbered in turn, whereas a measurement thins out towards its ends.
    return 1 if len(values) >= 15 and np.mean(np.diff(values) == 1) > 0.5 and _is_level(cells, sheet) else 0


def _is_level(cells: pd.Series, sheet: Sheet) -> bool:
    numbers = to_numbers(cells, sheet.decimal or ".")[0]
    low, lower, upper, high = np.nanquantile(numbers, [0, 0.25, 0.75, 1])
    return bool(upper - lower > 0.38 * (high - low))


def _codes(sheet: Sheet, name: str) -> Array:
    """A code for each value, in the order of the values."""
    numbers, unread = to_numbers(sheet.cells[name], sheet.decimal or ".")
    return pd.factorize(sheet.text(name).str.lower() if unread.any() else numbers, sort=True)[0]


def _evidence(sheet: Sheet, others: list[str], codes: Array, counts_hints: bool) -> float:
    """About the number of columns that hold still within a code, less for those that say little.

    Two rows of one code are compared with a row of the next code. So a column that merely rises with a
    measurement does not count, nor does the site at which a run of people was enrolled.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    ordered = codes[rows]
    same = np.flatnonzero(np.diff(ordered) == 0)
    same = same[:: len(same) // _MOST_PAIRS + 1]
    if len(same) < 3:
        return 0
    following = (ordered[same] + 1) % (ordered[-1] + 1)
    strangers = np.searchsorted(ordered, following) + same % np.bincount(ordered)[following]
    part = sheet.take(rows[np.concatenate([same, same + 1, strangers])])
    total = 0.0
    for name in others:
        values, is_number = _comparable(part, name)
        stillness, error = _stillness(values, is_number)
        is_sex, is_age = words.means(words.SEX, name), words.means(words.AGE, name)
        if is_sex and stillness + 2 * error < _STILL:
            return -np.inf
        if is_age and stillness + 2 * error < 0.1:  # only the samples of growing children vary so
            return -1
        if not stillness > 3 * error:
            continue
        is_varied = is_number and len(np.unique(values[~np.isnan(values)])) > _FEWEST_SUBJECTS
        if stillness >= _STILL:
            total += (
                1.5 if is_sex or is_age or words.means(words.BIRTH_DATE, name) else 1 if is_varied else 0.4
            )
        elif counts_hints and is_varied and stillness > 0.15:
            total += stillness + 0.25
    return total


def _comparable(sheet: Sheet, name: str) -> tuple[Array, bool]:
    """Ranks for numbers and codes for anything else."""
    numbers, unread = to_numbers(sheet.cells[name], sheet.decimal or ".")
    if unread.mean() < 0.2:
        return pd.Series(numbers).rank().to_numpy(), True
    codes = pd.factorize(sheet.text(name).str.lower())[0]
    return np.where(codes < 0, np.nan, codes), False


def _stillness(values: Array, is_number: bool) -> tuple[float, float]:
    """One less the ratio of the gaps within pairs to those between, and its standard error by chance."""
    first, second, stranger = np.split(values, 3)
    known = ~np.isnan(first + second + stranger)
    within, between = np.abs(first - second)[known], np.abs(first - stranger)[known]
    if not is_number:
        within, between = within > 0, between > 0
    if not between.any():
        return 0.0, np.inf
    error = max(between.std(), 0.3 * between.mean()) / between.mean() / np.sqrt(len(between))
    return float(1 - within.mean() / between.mean()), float(error)


def _alike(points: Array, codes: Array) -> float:
    """Up to 3, as more of the samples have their nearest neighbour under their own code."""
    sizes = np.bincount(codes + 1)[codes + 1]
    rows = np.flatnonzero((sizes > 1) & (codes >= 0))
    rows = rows[probes(len(rows))]
    nearest = neighbours(points, rows, 1)[1][:, 0]
    hits = codes[nearest] == codes[rows]
    excess = hits.mean() - np.mean(sizes[rows] - 1) / len(codes)
    return float(3 * excess) if hits.sum() >= 5 and excess > 0.25 else 0.0
