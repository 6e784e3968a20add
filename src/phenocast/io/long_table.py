"""Tables with a row for each pair of sample and feature, as melt() and psmelt() write them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast.data import vocabulary as words
from phenocast.data.cohort import RANKS
from phenocast.io.counts import Counts
from phenocast.io.lineages import is_taxon, share_of_taxa
from phenocast.io.tables import Table, as_text, to_numbers
from phenocast.io.tables.values import looks_numeric
from phenocast.io.taxonomy import lineage_columns, lineages_of

_WIDEST = 500
_AMOUNTS = (  # counts first, for they hold the depth too
    re.compile("(n|num|raw|read)?(counts?|reads)|freq(uency)?|n"),
    re.compile("(rel(ative)?)?ab(un|und|undance)?|values?|proportion|percent(age)?|fraction|cpm|rpkm?|tpm"),
)
_MELTED = re.compile(r"variable|name|key|var[12]|group")


@dataclass(frozen=True)
class Pairs:
    """The names of the three columns that make a table long."""

    sample: str
    feature: str
    amount: str


def pairs_of(table: Table, ids: str | None = None) -> Pairs | None:
    """None for a table of any other shape. `ids` names the column of samples."""
    if not 3 <= len(table.names) <= _WIDEST or not table.head:
        return None
    columns = {
        name: [row[i] for row in table.head if i < len(row) and row[i]]
        for i, name in enumerate(table.names)
        if name and not words.means(words.ROW_LABEL, name)
    }
    numeric = [name for name, cells in columns.items() if 2 * sum(map(looks_numeric, cells)) > len(cells)]
    texts = [name for name in columns if name not in numeric]
    amounts = [name for pattern in _AMOUNTS for name in numeric if words.means(pattern, name)]
    if not amounts and len(columns) == 3 and len(texts) == 2:
        amounts = numeric
    if not amounts or sum(is_taxon(name, surely=True) for name in numeric) > 1:
        return None
    others = [name for name in columns if name != amounts[0]]
    if (feature := _feature_column({name: columns[name] for name in others})) is None:
        return None
    others.remove(feature)
    about_taxa = any(
        words.means(words.LINEAGE, name) or share_of_taxa(columns[name]) > 0.5 for name in others
    )
    samples = [
        *(name for name in others if ids and name_key(name) == name_key(ids)),
        *sorted((n for n in others if words.means(words.SAMPLE, n)), key=lambda n: name_key(n) == "id"),
        *(name for name in others if words.means(_MELTED, name) or words.means(words.SUBJECT, name)),
        *(name for name in others if len(others) == 1 and name in texts and not about_taxa),
    ]
    if not samples or not table.cells[samples[0]].duplicated().any():
        return None
    if not words.means(words.SAMPLE, samples[0]) and not table.cells[feature].duplicated().any():
        return None  # one sample's profile, with a column of remarks
    return Pairs(samples[0], feature, amounts[0])


def read_long(table: Table, pairs: Pairs) -> Counts:
    """Other columns describe the samples if they never vary within one. Ranks give the lineages."""
    cells = table.cells
    samples, features = (as_text(cells[name]).fillna("") for name in (pairs.sample, pairs.feature))
    about_taxa = lineage_columns(cells.drop(columns=pairs.sample))
    if len(about_taxa) > 1 and pairs.feature in about_taxa:
        features = pd.Series(lineages_of(cells[about_taxa]))
    elif (twice := pd.concat([samples, features], axis=1).duplicated()).any() and not about_taxa:
        row = int(twice.argmax())
        raise InputError(
            f"{table.name} lists {features[row]!r} more than once for sample {samples[row]!r}. Keep one "
            "row for each pair, or name the column of samples with --id."
        )
    counts = pivoted(table, samples, features, cells[pairs.amount])
    is_first = ~features.duplicated().to_numpy()
    lineages = lineages_of(cells.loc[is_first, about_taxa]) if about_taxa != [pairs.feature] else None
    others = cells.drop(columns=list({pairs.sample, pairs.feature, pairs.amount, *about_taxa}))
    by_sample = others.groupby(samples.to_numpy(), sort=False)
    varies = by_sample.nunique().max() > 1
    counts = replace(
        counts,
        details=by_sample.first().loc[:, ~varies].reset_index(drop=True).apply(as_text),
        lineages=dict(zip(counts.columns, lineages, strict=True)) if lineages else {},
    )
    note = f"Each row is a sample ({pairs.sample!r}), a feature ({pairs.feature!r}) and its {pairs.amount!r}."
    unused = [name for name in others.columns[varies] if not words.means(words.ROW_LABEL, name)]
    return counts.noting(note, *([f"Passed over {listed(unused, 4)}."] if unused else []))


def pivoted(table: Table, samples: pd.Series, features: pd.Series, amounts: pd.Series) -> Counts:
    """A pair that is not listed is a zero."""
    values, unread = to_numbers(amounts, table.decimal, table.name)
    if unread.any():
        row = int(unread.argmax())
        raise InputError(
            f"{table.name} holds {amounts.iloc[row]!r} for {features.iloc[row]!r} in sample "
            f"{samples.iloc[row]!r}, where an abundance should be. Correct it."
        )
    (rows, ids), (columns, names) = (pd.factorize(labels.fillna("")) for labels in (samples, features))
    places = rows.astype(np.int32), columns.astype(np.int32)
    matrix = sparse.csr_array((values, places), shape=(len(ids), len(names)))
    matrix.eliminate_zeros()
    return Counts(table.name, table.format, matrix, list(ids), list(names), notes=tuple(table.notes))


def _feature_column(columns: dict[str, list[str]]) -> str | None:
    """Ids before lineages, and the finest rank before the others."""
    ranks = [name for rank in reversed(RANKS) for name in columns if name_key(name) == rank]
    others = [name for name in columns if name not in ranks]
    called = [name for name in others if words.means(words.FEATURE, name) and name_key(name) != "name"]
    filled = [name for name in others if share_of_taxa(columns[name]) > 0.6]
    called.sort(key=lambda name: words.means(words.LINEAGE, name))
    # Clinical tables have columns called "feature", "gene" and "class" too.
    sure = [name for name in called if name in filled or not re.match("feature$|gene", name_key(name))]
    taxa = [name for name in ranks if len(ranks) > 2 or name_key(name) in ("phylum", "genus", "species")]
    return next(iter([*sure, *filled, *taxa, *(called if len(columns) == 2 else ())]), None)
