"""Which of a workbook's sheets hold the table, and those sheets as one."""

import re
from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast.data import vocabulary as words
from phenocast.data.cohort import RANKS

SHEET = "(sheet)"  # the column that says which sheet a row came from
_SET_ASIDE = re.compile(
    r"(?i)exclu|withdr|drop|delet|remov|reject|ineligib|screen|\bold\b|backup|copy|draft|example|templ|duplic"
    r"|\(\d+\)$|\btest|valid|hold.?out|" + "|".join(RANKS)
)
_FEWEST_ROWS = 10


def unaided_choice(sheets: Mapping[str, pd.DataFrame], where: str) -> list[str]:
    """The largest sheet, and those with its columns. Any other plausible reading is put to the user."""
    largest = max(sheets, key=lambda name: sheets[name].size)
    main = sheets[largest]
    chosen = [name for name, cells in sheets.items() if _keys(cells) == _keys(main)]
    for name, cells in sheets.items():
        if name not in chosen and _shared(cells, main) > 0.5:
            raise _question(where, [*chosen, name], "with mostly the same columns")
        if name not in chosen and _is_a_rival(cells, main):
            raise _question(where, [*chosen, name], "with different tables", can_stack=False)
    if len(chosen) > 1:
        is_of_features = words.means(words.FEATURE, main.columns[0]) and name_key(main.columns[0]) != "name"
        if is_of_features or any(map(_SET_ASIDE.search, chosen)):
            raise _question(where, chosen, "with the same columns, which may not belong together")
        if any(_repeats(sheets[one], sheets[other]) for one, other in combinations(chosen, 2)):
            raise _question(where, chosen, "with the same columns and many of the same ids or rows")
    return chosen


def stacked(sheets: Mapping[str, pd.DataFrame], where: str) -> pd.DataFrame:
    """The sheets' rows in order. Columns are matched by name, and one that a sheet lacks is missing there."""
    first = next(iter(sheets.values()))
    names: dict[str, str] = {}
    parts = []
    for sheet, cells in sheets.items():
        if _shared(cells, first) <= 0.5:
            raise InputError(
                f"Sheets {listed([next(iter(sheets)), sheet])} of {where} have different columns, so "
                "they cannot be stacked. Name one with --sheet, and save any metadata as a file of its own."
            )
        is_plain = len(_keys(cells)) == cells.shape[1]
        spelled = [names.setdefault(name_key(name), name) if is_plain else name for name in cells.columns]
        parts.append(cells.set_axis(spelled, axis=1))
    origins = [sheet for sheet, cells in sheets.items() for _ in range(len(cells))]
    return pd.concat(parts, ignore_index=True).assign(**{SHEET: origins})


def _keys(cells: pd.DataFrame) -> set[str]:
    named = {name_key(name) for name in cells.columns if not name.startswith("(column ")}
    return named | {name_key(cells.columns[0])}


def _shared(one: pd.DataFrame, other: pd.DataFrame) -> float:
    return len(_keys(one) & _keys(other)) / max(len(_keys(one)), len(_keys(other)))


def _is_a_rival(cells: pd.DataFrame, main: pd.DataFrame) -> bool:
    """Whether a sheet is large enough to be the table, and is no list of the other sheet's columns."""
    if len(cells) < _FEWEST_ROWS or 2 * cells.size < main.size:
        return False
    listed_there = {name_key(cell) for cell in cells.iloc[:, :2].to_numpy().ravel()}
    return 2 * len(listed_there & _keys(main)) < len(_keys(main))


def _repeats(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether one sheet may be a version of the other: by its first column if that holds ids, or its rows."""
    other = other.rename(
        columns={name: own for name in other for own in one if name_key(own) == name_key(name)}
    )
    first = one.columns[0]
    is_id = any(words.means(kind, first) for kind in (words.SAMPLE, words.SUBJECT))
    key = (
        [first]
        if is_id or one[first].nunique() > 0.9 * len(one)
        else list(one.columns.intersection(other.columns))
    )
    ours, theirs = (set(pd.util.hash_pandas_object(cells[key], index=False)) for cells in (one, other))
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _question(where: str, names: list[str], kind: str, can_stack: bool = True) -> InputError:
    stack = f", or stack them with --sheet {','.join(names)!r}" if can_stack else ""
    return InputError(
        f"{where} has sheets {listed(names)} {kind}. Choose one with --sheet {names[0]!r}{stack}."
    )
