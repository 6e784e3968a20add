"""Finding each sample's row in the metadata."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast._util.wording import shortened
from phenocast.data import vocabulary as words
from phenocast.data.columns import option
from phenocast.io.sheet import Sheet
from phenocast.io.tables import as_text

_SUFFIXES = re.compile(
    r"([._-](profiled?|taxonomic|metaphlan\d?|bugs_list|kraken2?|k2?report|bracken|report|motus?|out(put)?"
    r"|abundance|rpks|cpm|relab|pathabundance|genefamilies|kneaddata|species|txt|tsv|csv|f(ast)?q|gz))+$",
    re.I,
)
_R_PREFIX = re.compile(r"^x(?=\d)")
INDEX = "(index)"


@dataclass(frozen=True)
class Link:
    """For each row of the metadata, the position of its sample, or -1."""

    column: str
    samples: Array
    n_loose: int = 0
    doubt: str = ""  # why the link is not to be trusted

    @property
    def n_matched(self) -> int:
        return len(np.unique(self.samples[self.samples >= 0]))


def without_suffixes(name: str) -> str:
    """A sample's name without what profilers and file names add to it."""
    return _SUFFIXES.sub("", name) or name


def best_link(
    samples: Sequence[str], sheet: Sheet, column: str | None = None, own: str | None = None
) -> Link:
    """Match ids in the named column, or else in the column that holds most of them.

    `own` is what the table calls its ids.
    """
    index = pd.Index(samples, dtype="str").unique()
    if column:
        return _link(index, sheet, sheet.find(column, "--id"))
    if _are_small_numbers(index, len(sheet)):
        return _numbered_link(index, sheet, own)
    named = sheet.meaning(words.SAMPLE)
    likely = list(dict.fromkeys([*named, *sheet.meaning(words.ROW_LABEL), sheet.names[0]]))
    links = [_link(index, sheet, name) for name in likely]
    best = max(links, key=lambda link: link.n_matched)
    half = min(len(index), len(sheet)) / 2
    could_be_chance = best.column not in named and index.str.isdigit().all()
    if best.n_matched > 1.8 * half and not could_be_chance:
        return best
    # Counts can equal numbered ids by chance, so any other column has to match most of them.
    others = (name for name in sheet.names if name not in likely and sheet.cells[name].nunique() > half)
    links += [link for link in (_link(index, sheet, name) for name in others) if link.n_matched > half]
    best = max(links, key=lambda link: link.n_matched)
    if not best.n_matched and not named:  # for the message, show the column that looks most like ids
        return replace(best, column=max(sheet.names, key=lambda name: sheet.cells[name].nunique()))
    rivals = [
        link.column
        for link in links
        if link.n_matched == best.n_matched and (link.samples != best.samples).any()
    ]
    if rivals and best.column not in named and len(index) > 2:
        return replace(best, doubt=_both_hold(best.column, rivals[0], sheet))
    return best


def index_link(labels: pd.Index, index: pd.Index, sheet: Sheet) -> Link:
    """Join two DataFrames on their indexes, unless a column of ids could be what the table's index means."""
    if labels.equals(index):
        link = Link(INDEX, np.arange(len(index)))
    elif not labels.is_unique:
        raise InputError(
            "The table's index repeats, so it cannot be joined on. Give both frames an id column."
        )
    else:
        link = Link(INDEX, _text(labels).get_indexer(_text(index)))
    if is_default(labels) and is_default(index) and len(labels) != len(index):
        raise InputError(
            f"The table has {len(labels):,} rows and the metadata {len(index):,}, and both are indexed by "
            "position, so their rows cannot be paired. Index both by sample id, or give both an id column."
        )
    named = sheet.meaning(words.SAMPLE)
    others = [n for n in sheet.names if _could_be_ids(sheet.cells[n]) and not counts_rows(sheet.cells[n])]
    for name in dict.fromkeys([*named, *others]) if labels.is_unique else []:
        rival = _link(_text(labels), sheet, name)
        if name in named and rival.n_matched > link.n_matched and not is_default(labels):
            return rival
        if rival.n_matched == link.n_matched > 0 and (rival.samples != link.samples).any():
            doubt = (
                f"The metadata's index and its column {name!r} both hold the table's sample ids, in "
                f"different rows. Pass id={name!r} to join on the column, or id={INDEX!r} for the index."
            )
            return replace(link, doubt=doubt)
    return link


def is_default(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def counts_rows(cells: pd.Series) -> bool:
    """Whether a column is 1, 2, 3 and so on, or the same from 0."""
    first = as_text(cells[:1]).tolist()
    expected = np.arange(len(cells)) + (first == ["1"])
    return first in (["0"], ["1"]) and bool((pd.to_numeric(cells, errors="coerce") == expected).all())


def no_match(table: str, sides: Sequence[Iterable[str]], sheet: Sheet, column: str) -> InputError:
    seen = ", and on its other side ".join(listed(map(shortened, side), 3) for side in sides)
    return InputError(
        f"No sample id of {table} is in {sheet.name}. The table has {seen}; the metadata's column "
        f"{column!r} has {listed(as_text(sheet.cells[column]).dropna(), 3)}. Spell the ids alike, or name "
        "the column that holds them with --id. A spreadsheet may have dropped trailing zeros."
    )


def one_row_each(sheet: Sheet, samples: Array, ids: Array, used: Sequence[str]) -> tuple[Sheet, Array]:
    """Merge the rows of each sample, in the table's order. They must agree in the columns that are used."""
    distinct, first = np.unique(samples, return_index=True)
    merged = sheet.take(first)
    if len(distinct) < len(samples):
        for name in used:
            groups = sheet.labels(name).groupby(samples)
            if (disagree := groups.nunique() > 1).any():
                sample = int(disagree.idxmax())
                raise InputError(
                    f"{sheet.name} lists sample {ids[sample]!r} more than once, and the rows disagree in "
                    f"column {name!r}: {listed(groups.get_group(sample).dropna().unique())}. Correct one "
                    "of them, or choose rows with --where."
                )
            merged.cells[name] = groups.first().reset_index(drop=True)
    return merged, distinct


def _text(index: pd.Index) -> pd.Index:
    return pd.Index(as_text(pd.Series(index.to_flat_index())))


def _are_small_numbers(ids: pd.Index, n_rows: int) -> bool:
    """Whether row numbers, ages or ranks could equal these ids by chance."""
    digits = ids[:1000].str.fullmatch(r"\d{1,9}")
    return digits.mean() > 0.9 and np.median(ids[:1000][digits].astype(int)) < max(1000, 3 * n_rows)


def _numbered_link(index: pd.Index, sheet: Sheet, own: str | None) -> Link:
    """With ids such as 1 to 60, that a column holds them proves nothing. It must be declared as the ids."""
    same = [name for name in sheet.names if own and name_key(name) == name_key(own)]
    same = [name for name in same if not words.means(words.ROW_LABEL, name)]
    declared = same or sheet.meaning(words.SAMPLE) or sheet.meaning(words.SUBJECT)
    unique = [name for name in sheet.names if _could_be_ids(sheet.cells[name])]
    if not declared:
        padded = [name for name in unique if as_text(sheet.cells[name]).str.match(r"0\d").any()]
        numbered = [name for name in unique if words.ends_in_id(name) or words.ends_in_number(name)]
        alone = unique == sheet.names[:1] and not counts_rows(sheet.cells[unique[0]])
        declared = padded or numbered or (unique if alone else [])
    links = [_link(index, sheet, name) for name in declared]
    if not any(link.n_matched for link in links):
        if declared or not unique:
            return Link((declared or sheet.names)[0], np.full(len(sheet), -1))
        link = max((_link(index, sheet, name) for name in unique), key=lambda link: link.n_matched)
        doubt = (
            f"The table's samples are called {listed(index, 3)}. Column {link.column!r} of {sheet.name} "
            "holds such numbers, but so would a count of its rows. If they are the ids, say so with "
            f"{option('--id', [link.column])}; otherwise name the column that is."
        )
        return replace(link, doubt=doubt)
    best = max(links, key=lambda link: link.n_matched)
    for name in declared:
        # Where one column counts the rows, another may hold the same numbers as S1, S2 and so on.
        digits = as_text(sheet.cells[name]).str.extract(r"^\D*(\d+)\D*$")[0]
        rival = _link(index, replace(sheet, cells=digits.to_frame(name)), name)
        if rival.n_matched >= 0.9 * best.n_matched and (rival.samples != best.samples).any():
            return replace(best, doubt=_both_hold(best.column, name, sheet))
    return best


def _could_be_ids(cells: pd.Series) -> bool:
    is_unique = cells.count() > len(cells) / 2 and cells.dropna().is_unique
    return is_unique and not as_text(cells[:50]).str.fullmatch(r"-?\d*[.,]\d+").any()


def _both_hold(first: str, second: str, sheet: Sheet) -> str:
    return (
        f"Columns {first!r} and {second!r} of {sheet.name} both hold the table's sample ids, in different "
        "rows. Name the right one with --id."
    )


def _link(index: pd.Index, sheet: Sheet, column: str) -> Link:
    ids = as_text(sheet.cells[column])
    positions = index.get_indexer(ids)
    free = np.setdiff1d(np.arange(len(index)), positions)
    spare = ids[positions < 0].dropna().unique().tolist()
    if not len(free) or not spare:
        return Link(column, positions)
    are_numbers = bool(index.str.fullmatch(r"X?\d+").all() and ids.dropna().str.isdigit().all())
    in_table = _unambiguous(index[free].tolist(), are_numbers)
    by_id = {name: in_table[key] for key, name in _unambiguous(spare, are_numbers).items() if key in in_table}
    if not by_id:
        return Link(column, positions)
    return Link(column, index.get_indexer(ids.map(by_id).astype("str").fillna(ids)), len(by_id))


def _unambiguous(names: list[str], are_numbers: bool) -> dict[str, str]:
    """Names by their loose spelling.

    R puts an X before digits and turns punctuation into dots, and a spreadsheet drops leading zeros.
    """
    keys = [_R_PREFIX.sub("", re.sub(r"[\W_]", ".", without_suffixes(name).casefold())) for name in names]
    keys = [key.lstrip("0") for key in keys] if are_numbers else keys
    counts = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if counts[key] == 1}
