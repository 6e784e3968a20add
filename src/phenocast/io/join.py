"""Finding each sample's row in the metadata."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.wording import shortened
from phenocast.data import vocabulary as words
from phenocast.io.sheet import Sheet
from phenocast.io.tables import as_text

_SUFFIXES = re.compile(
    r"([._-](profiled?|taxonomic|metaphlan\d?|bugs_list|kraken2?|k2?report|bracken|report|motus?|out(put)?"
    r"|abundance|rpks|cpm|relab|pathabundance|genefamilies|kneaddata|species|txt|tsv|csv|f(ast)?q|gz))+$",
    re.I,
)
_R_PREFIX = re.compile(r"^x(?=\d)")


@dataclass(frozen=True)
class Link:
    """For each row of the metadata, the position of its sample, or -1."""

    column: str
    samples: Array
    n_loose: int = 0

    @property
    def n_matched(self) -> int:
        return len(np.unique(self.samples[self.samples >= 0]))


def without_suffixes(name: str) -> str:
    """A sample's name without what profilers and file names add to it."""
    return _SUFFIXES.sub("", name) or name


def best_link(samples: Sequence[str], sheet: Sheet, column: str | None = None) -> Link:
    """Match ids in the named column, or else in the column that holds most of them."""
    index = pd.Index(samples, dtype="str").unique()
    if column:
        return _link(index, sheet, sheet.find(column, "--id"))
    named = sheet.meaning(words.SAMPLE)
    likely = list(dict.fromkeys([*named, *sheet.meaning(words.ROW_LABEL), sheet.names[0]]))
    links = [_link(index, sheet, name) for name in likely]
    best = max(links, key=lambda link: link.n_matched)
    half = min(len(index), len(sheet)) / 2
    could_be_chance = best.column not in named and index.str.isdigit().all()
    if best.n_matched > 1.8 * half and not could_be_chance:
        return best
    # Ages and counts can equal numbered ids by chance, so any other column has to match most of them.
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
        raise InputError(
            f"Columns {best.column!r} and {rivals[0]!r} of {sheet.name} both hold the table's sample ids, in "
            "different rows. Name the right one with --id."
        )
    return best


def no_match(table: str, sides: Sequence[Iterable[str]], sheet: Sheet, column: str) -> InputError:
    seen = ", and on its other side ".join(listed(map(shortened, side), 3) for side in sides)
    return InputError(
        f"No sample id of {table} is in {sheet.name}. The table has {seen}; the metadata's column "
        f"{column!r} has {listed(as_text(sheet.cells[column]).dropna(), 3)}. Spell the ids alike, or name "
        "the column that holds them with --id. A spreadsheet may have dropped leading or trailing zeros."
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


def _link(index: pd.Index, sheet: Sheet, column: str) -> Link:
    ids = as_text(sheet.cells[column])
    positions = index.get_indexer(ids)
    free = np.setdiff1d(np.arange(len(index)), positions)
    spare = ids[positions < 0].dropna().unique().tolist()
    if not len(free) or not spare:
        return Link(column, positions)
    in_table = _unambiguous(index[free].tolist())
    by_id = {name: in_table[key] for key, name in _unambiguous(spare).items() if key in in_table}
    if not by_id:
        return Link(column, positions)
    return Link(column, index.get_indexer(ids.map(by_id).astype("str").fillna(ids)), len(by_id))


def _unambiguous(names: list[str]) -> dict[str, str]:
    """Names by their loose spelling. R puts an X before digits and turns punctuation into dots."""
    keys = [_R_PREFIX.sub("", re.sub(r"[\W_]", ".", without_suffixes(name).casefold())) for name in names]
    counts = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if counts[key] == 1}
