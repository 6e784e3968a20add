"""Columns that point to a person: numbers, names, contact details and labels that hardly repeat."""

import re

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data import vocabulary as words
from phenocast.data.schema import FEWEST_TO_NAME
from phenocast.io.common_names import COMMON_NAMES

_FEW_LEVELS, _MANY_LEVELS = 10, 20
_SEEN = 2000  # distinct values that are looked at
_CONTACT = re.compile(
    r"\S+@\S+\.\w+|https?://\S+"
    r"|(\+|00)\d[\d ()./-]{7,}|\(?\d{2,5}\)?([ .-]\d{2,8}){2,4}(-\w)?|0\d{2,4}[ /-]\d{5,8}"  # phones, SSNs
    r"|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4} [A-Z]{2}"  # postcodes
    r"|(?i:[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12,})"
)
_TITLE = re.compile(r"(dr|dra|prof|mr|mrs|ms|miss|herr|frau|mme|sr|sra|dott)\.? \w", re.I)
_CLINICAL_CODE = re.compile(r"[A-Z]\d\d(\.?\d{1,4}|[A-Z]{1,2}\d{0,2})?|[EV]?\d{2,3}(\.\d\d?)?")


def is_named_as_identifier(name: str, cells: pd.Series) -> bool:
    """Whether the name says so. The cells only rule out answers, such as whether there is a phone."""
    if words.means(words.SUBJECT, name) or words.means(words.SAMPLE, name):
        return words.ends_in_id(name) or cells.nunique() > 2
    if words.means(words.PERSONAL_NUMBER, name) or words.means(words.CONTACT, name):
        return cells.nunique() > min(_FEW_LEVELS, max(len(cells) / 4, 2))
    if words.means(words.BIRTH_DATE, name):  # as against a year, a weight or a number of births
        first = cells.dropna()[:50]
        numbers = pd.to_numeric(first, errors="coerce")
        are_dates = first.astype("str").str.contains(r"\d.*\d.*\d").all() and not numbers.median() < 10_000
        return bool(len(first) and (cells.dtype.kind == "M" or are_dates))
    if words.means(words.NAME, name):  # "nombre" is also French for a count
        return cells.nunique() > 2 and pd.to_numeric(cells.dropna()[:50], errors="coerce").isna().any()
    return words.ends_in_id(name) and cells.nunique() > max(_MANY_LEVELS, len(cells) / 20)


def holds_identifiers(name: str, values: pd.Series, subjects: Array) -> bool:
    """Whether a typed column's values show it, whatever it is called. `subjects` are integer codes."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _are_personal_labels(values, subjects)
    if values.dtype.kind != "f" or words.means(words.AMOUNT, name):
        return False
    numbers = values.to_numpy()
    if (numbers[:_MANY_LEVELS] % 1 > 0).any():
        return False
    known = ~np.isnan(numbers)
    if (numbers[known] % 1).any():
        return False
    if subjects.max() + 1 < len(subjects):
        known &= ~pd.DataFrame({"value": numbers, "subject": subjects}).duplicated().to_numpy()
    distinct = np.sort(pd.unique(numbers[known]))
    if len(distinct) < _FEW_LEVELS:
        return False
    repeats = int(known.sum()) - len(distinct)
    return _repeat_too_seldom(distinct, repeats) or are_long_numbers(distinct)


def are_long_numbers(distinct: Array) -> bool:
    """Whether sorted whole numbers are labels: long, unrounded, and not spread as a measurement is."""
    if len(distinct) < _FEW_LEVELS or np.median(np.abs(distinct)) < 10_000:
        return False
    if np.median(np.abs(distinct)) >= 1e9 and np.mean(distinct % 100 == 0) < 0.5:
        return True
    if np.mean(distinct % 10 == 0) > 0.5 or distinct[0] < 0:
        return False
    if distinct[0] < 100_000 and len(distinct) > np.ptp(distinct) / 4 and np.diff(distinct).max() > 1:
        return False  # so crowded that the distinct values of any measurement look evenly spread
    # Differential entropies. A measurement is close to a bell on one of these scales.
    values = distinct[:: len(distinct) // _SEEN + 1] + 1
    root, log = np.sqrt(values), np.log(values)
    spreads = np.log([values.std(), root.std(), log.std()]) + np.array(
        [0, np.log(2 * root).mean(), log.mean()]
    )
    bell = spreads.min() + np.log(2 * np.pi * np.e) / 2
    even = np.log(np.ptp(values))
    step = max(round(len(values) ** 0.5 / 2), 2)
    clumped = np.log((values[step:] - values[:-step]) * len(values) / step).mean() + 0.5 / step
    return bool(even < bell or clumped < bell - 0.5)


def _repeat_too_seldom(distinct: Array, repeats: int) -> bool:
    """Serial numbers: so close together that measurements would often have coincided."""
    crowding = np.mean(np.diff(distinct) == 1)
    by_chance = len(distinct) * min(crowding, 0.9) / 2
    return bool(by_chance >= 8 and repeats <= (by_chance - 8) / 10)


def _are_personal_labels(values: pd.Series, subjects: Array) -> bool:
    codes = values.cat.codes.to_numpy().astype(np.int64)
    n_levels = len(values.cat.categories)
    if n_levels < 3:
        return False
    pairs = pd.unique((subjects * n_levels + codes)[codes >= 0])
    holders = np.bincount(pairs % n_levels, minlength=n_levels)
    labels = pd.Series(values.cat.categories[np.argsort(-holders)[:_SEEN]], dtype=object).astype(str)

    def share(pattern: re.Pattern[str]) -> float:
        return float(np.mean([pattern.fullmatch(label) is not None for label in labels]))

    if share(_CONTACT) > 0.5 or _are_names(labels):
        return True
    if holders.max() == 1:
        return n_levels >= _FEW_LEVELS or len(pairs) < (codes >= 0).sum()
    if n_levels < _FEW_LEVELS:
        return False
    # Labels so thinly spread teach a model nothing. Diagnosis and drug codes get the benefit of the doubt.
    fewest = 3 if share(_CLINICAL_CODE) > 0.8 else np.clip(n_levels / 2, FEWEST_TO_NAME, 2 * FEWEST_TO_NAME)
    return bool(holders[holders < fewest].sum() > len(pairs) / 2)


def _are_names(labels: pd.Series) -> bool:
    """Whether the commonest labels hold many common names. A few hospitals and colours are names too."""
    commonest = labels[:100]
    if np.mean([_TITLE.match(label) is not None for label in commonest]) > 0.5:
        return True
    parts = [re.split(r"[\s,.-]+", label) for label in commonest]
    named = sum(len(part) <= 4 and not COMMON_NAMES.isdisjoint(map(words.plain, part)) for part in parts)
    return named >= max(4, len(commonest) * (0.25 if len(commonest) > _MANY_LEVELS else 0.6))
