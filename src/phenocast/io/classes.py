"""The classes that a target column's values make."""

import re

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import label_key, name_key
from phenocast.data.outcome import Classes
from phenocast.io.labels import check_rest
from phenocast.io.options import Options
from phenocast.io.sheet import Sheet, one_spelling
from phenocast.io.tables import as_text, to_numbers
from phenocast.io.tables.synonyms import synonym_keys

MISSING, UNLISTED = -1, -2
MOST_CLASSES = 20
MOST_NUMBERED_CLASSES = 10

_PAIRS = {"0": "1", "-1": "1", "no": "yes", "negative": "positive", "absent": "present"}
_HEALTHY = re.compile("(healthy|normal)?(controls?|ctrl|ctr)|healthy|health|normal|hc|unaffected")


def classes_of(sheet: Sheet, target: str, options: Options) -> Classes:
    """Sort the target's values into classes. A row without one is MISSING or UNLISTED."""
    where = f"Column {target!r} of {sheet.name}"
    positive = sheet.holding(target, options.positive, "--positive")
    negative = sheet.holding(target, options.negative, "--negative")
    cells = as_text(sheet.cells[target])
    if (positive & negative).any():
        raise InputError(f"{cells[positive & negative].iloc[0]!r} is in both --positive and --negative.")
    labels = stated_labels(sheet, target, positive | negative)
    present = labels.notna().to_numpy()
    if not options.positive and not options.negative:
        order = _unaided_order(sorted(labels.dropna().unique()), where, options.outcome == "classes")
        return Classes.of(pd.Index(order).get_indexer(labels), order)
    if not (options.positive and options.negative):
        named, rest = (
            labels[rows].dropna().unique().tolist() for rows in (positive | negative, ~(positive | negative))
        )
        check_rest(named, sorted(rest), "--positive" if options.positive else "--negative", where)
    if not options.negative:
        negative = present & ~positive
    elif not options.positive:
        positive = present & ~negative
    codes = np.select([positive, negative, present], [1, 0, UNLISTED], MISSING)
    values = tuple(tuple(sorted(labels[codes == code].unique())) for code in (0, 1))
    if not all(values):
        raise _one_class(where, [*values[0], *values[1]])
    names = ["+".join(side) if len(side) <= 4 else "" for side in values]
    positive_name = names[1] or "positive"
    return Classes.of(codes, (names[0] or f"not {positive_name}", positive_name), values)


def describe_classes(target: str, classes: Classes) -> str:
    sizes = np.bincount(classes.y)
    sides = [f"{listed(values)} ({size:,})" for values, size in zip(classes.spec.values, sizes, strict=True)]
    if len(sides) == 2:
        return f"Outcome {target!r}: positive is {sides[1]}; negative is {sides[0]}."
    return f"Outcome {target!r} has {len(sides)} classes: {', '.join(sides)}."


def stated_labels(sheet: Sheet, target: str, named: Array) -> pd.Series:
    """Each outcome in one spelling. The `named` rows have one even if it looks like a placeholder."""
    return one_spelling(as_text(sheet.cells[target]).where(named | _is_stated(sheet.text(target))))


def _is_stated(text: pd.Series) -> Array:
    """A dash is an outcome only beside a plus, and "None" only beside other words."""
    numbers, unread = to_numbers(text)
    if np.isfinite(numbers).any() and not unread.any():
        return np.isfinite(numbers)
    is_blank = text.isna() | text.str.fullmatch(r"\.+" if (text == "+").any() else r"[-–—.]+")
    return ~is_blank.to_numpy(dtype=bool)


def _unaided_order(labels: list[str], where: str, declared: bool) -> list[str]:
    if len(labels) < 2:
        raise _one_class(where, labels)
    if len(labels) == 2:
        orders = [order for order in (labels, labels[::-1]) if is_negative(*order)]
        if len(orders) != 1:
            raise InputError(
                f"{where} holds {labels[0]!r} and {labels[1]!r}. Say which is the condition to predict, "
                f"with --positive {labels[0]!r} or --positive {labels[1]!r}."
            )
        return orders[0]
    numbers, unread = to_numbers(pd.Series(labels, dtype="str"))
    if not declared and not unread.any() and (numbers % 1 > 0).any():
        raise InputError(
            f"{where} holds {listed(labels)}, which may be classes or a measurement. Say which with "
            "--outcome classes or --outcome continuous."
        )
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"{where} has {len(labels):,} different values, such as {listed(labels, 3)}, so it looks like a "
            "measurement or an id and not like classes. Add a column of classes, or list the positive "
            "values with --positive."
        )
    return labels


def is_healthy(label: str) -> bool:
    return _HEALTHY.fullmatch(name_key(label)) is not None


def is_negative(label: str, other: str) -> bool:
    key, other_key, meanings = name_key(label), name_key(other), synonym_keys([label, other])
    return (
        _PAIRS.get(label_key(label)) == label_key(other)
        or _PAIRS.get(meanings[label]) == meanings[other]
        or key in (f"non{other_key}", f"no{other_key}", f"not{other_key}")
        or is_healthy(label)
    )


def _one_class(where: str, labels: list[str]) -> InputError:
    found = f"has a single class, {listed(labels)}," if labels else "has no values"
    return InputError(
        f"{where} {found} among the samples in use, and a model needs two classes. "
        "Check --target, --positive and --where, and that the ids of both groups match."
    )
