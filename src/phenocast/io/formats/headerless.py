"""One sample's profile with no header: a taxon and its abundance on each line."""

import pandas as pd

from phenocast._util.errors import InputError
from phenocast.data import vocabulary as words
from phenocast.io.counts import Counts, one_sample
from phenocast.io.formats.kraken import in_mpa_style
from phenocast.io.formats.profilers import sample_name
from phenocast.io.lineages import is_taxon, share_of_taxa
from phenocast.io.matrix import TYPED_FORMATS
from phenocast.io.tables import Table, as_text, to_numbers
from phenocast.io.tables.values import looks_numeric


def read(table: Table) -> Counts | None:
    used = [i for i, name in enumerate(table.names) if name]
    if len(used) != 2 or table.format in TYPED_FORMATS:
        return None
    first, amount = (table.names[i] for i in used)
    below = [row[used[0]] for row in table.head if len(row) > used[0]]
    is_unplaced = first.lower() in ("unclassified", "unassigned", "unknown") and share_of_taxa(below) > 0.6
    is_feature = is_taxon(first) and not words.means(words.FEATURE, first) and first[0] != "#"
    if not looks_numeric(amount) or not (is_feature or is_unplaced):
        return None
    features, cells = ([table.names[i], *as_text(table.grid[i]).fillna("")] for i in used)
    values, unread = to_numbers(pd.Series(cells, dtype="str").replace("", None), table.decimal, table.name)
    if unread.any():
        raise InputError(
            f"{table.name} holds {cells[unread.argmax()]!r} for {features[unread.argmax()]!r}, where an "
            "abundance should be. Correct it."
        )
    if features[-1].lower().rstrip(":") == "total":
        features, values = features[:-1], values[:-1]
    return in_mpa_style(
        one_sample(table.name, "profile with no header", sample_name(table.name), features, values)
    )
