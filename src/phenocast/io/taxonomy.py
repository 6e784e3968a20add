"""Lineages from a taxonomy file, or from the text columns of an abundance table."""

from collections.abc import Sequence

import pandas as pd

from phenocast._util.errors import InputError
from phenocast._util.keys import name_key
from phenocast.data import vocabulary as words
from phenocast.data.cohort import RANKS
from phenocast.io.sheet import Sheet
from phenocast.io.tables import Table, as_text

_RANK_NAMES = {
    **dict(zip(RANKS, "kpcofgs", strict=True)),
    **{f"rank{i}": letter for i, letter in enumerate("kpcofgs", start=1)},
    "domain": "d",
    "superkingdom": "d",
}
_RANK_ORDER = "dkpcofgs"


def rank_columns(names: Sequence[str]) -> list[int]:
    """The positions of columns that hold a rank each. One alone, such as "class", may mean anything."""
    ranks = [i for i, name in enumerate(names) if name_key(name) in _RANK_NAMES]
    keys = {name_key(names[i]) for i in ranks}
    return ranks if len(keys) > 3 or (len(keys) > 1 and keys & {"phylum", "genus"}) else []


def lineage_columns(frame: pd.DataFrame) -> list[str]:
    """One column that holds whole lineages, or else the columns that hold a rank each, in rank order."""
    for name in frame.columns:
        first = as_text(frame[name].dropna().head(20))
        if first.size and first.str.contains(r"\D[;|].*[A-Za-z]").mean() > 0.5:
            return [name]
    ranks = [name for name in frame.columns if name_key(name) in _RANK_NAMES]
    ranks.sort(key=lambda name: _RANK_ORDER.index(_RANK_NAMES[name_key(name)]))
    return ranks or [name for name in frame.columns if words.means(words.LINEAGE, name)][:1]


def lineages_of(frame: pd.DataFrame) -> list[str] | None:
    """A lineage for each row, if the frame holds any."""
    names = lineage_columns(frame)
    if not names:
        return None
    levels = [as_text(frame[name]).fillna("") for name in names]
    if name_key(names[0]) not in _RANK_NAMES or levels[0].str.contains(";").any():
        return levels[0].tolist()
    bare = [level.str.replace(r"^\w{0,3}__", "", regex=True) for level in levels]
    marked = [_RANK_NAMES[name_key(name)] + "__" + level for name, level in zip(names, bare, strict=True)]
    return [";".join(row) for row in zip(*(level.tolist() for level in marked), strict=True)]


def is_taxonomy(table: Table) -> bool:
    """Whether a table holds ids and lineages, and beside them at most a size or a confidence."""
    if len(table.names) > 12 or not table.head:
        return False
    ranks = lineage_columns(table.cells)
    if not ranks or (len(ranks) == 1 and name_key(ranks[0]) in _RANK_NAMES):
        return False
    first, *others = table.cells.columns
    details = [name for name in others if words.means(words.FEATURE_DETAIL, name) or name == "Size"]
    return first not in ranks and set(others) == {*ranks, *details}


def read_taxonomy(table: Table, features: list[str] | None = None) -> dict[str, str]:
    """Lineages by feature id. The ids are in the column that holds most of `features`."""
    frame = Sheet.of(table).cells
    if any(";" in name for name in table.names):  # mothur writes no header
        first = pd.DataFrame([frame.columns], columns=frame.columns)
        frame = pd.concat([first, frame], ignore_index=True)
    lineages = lineages_of(frame)
    others = [name for name in frame.columns if name not in lineage_columns(frame)]
    if lineages is None or not others:
        raise InputError(
            f"{table.name} is not a taxonomy. It needs a column of feature ids, and either a column of "
            "lineages such as 'Bacteria;Firmicutes' or a column for each rank."
        )
    ids = max((as_text(frame[name]) for name in others), key=lambda ids: ids.isin(features or ()).sum())
    return {name: lineage for name, lineage in zip(ids.fillna("").tolist(), lineages, strict=True) if name}
