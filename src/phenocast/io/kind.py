"""Whether a plain table holds abundances or clinical measurements."""

import numpy as np
import pandas as pd

from phenocast._util.keys import name_key
from phenocast.data import vocabulary as words
from phenocast.io.lineages import share_of_taxa
from phenocast.io.long_table import pairs_of
from phenocast.io.matrix import has_features_in_rows, is_barplot, text_columns
from phenocast.io.tables import Table, to_numbers

_SEEN_COLUMNS = 500


def holds_abundances(table: Table, target: str | None, has_metadata: bool) -> bool:
    """Judge by the names on either side, and failing that by the cells."""
    if table.names[:2] == ["patient_id", "date"] and table.names[-1].endswith("_recency"):
        return False  # a visit table of `predictors: all` with no outcome: its zeros look like taxa's
    if share_of_taxa(table.names) > 0.6 or share_of_taxa(table.names, surely=True) >= 0.5:
        return True
    if is_barplot(table.names) or pairs_of(table):
        return True
    if not table.head or (target and name_key(target) in map(name_key, table.names)):
        return False
    texts = text_columns(table)
    if has_features_in_rows(table, texts):
        return True
    names = table.names[:_SEEN_COLUMNS]
    if len(texts) > 2 or any(words.means(words.ABOUT_PEOPLE, name) for name in names):
        return False
    cells = [cell for row in table.head for cell in row[1:_SEEN_COLUMNS]]
    zeros = sum(bool(cell) and not cell.strip("0.,") for cell in cells) / max(len(cells), 1)
    if not has_metadata:
        return len(names) > 20 and zeros > 0.3
    # Measurements with their outcome in a second file: one row for each person, and hardly a zero.
    is_of_people = words.means(words.SUBJECT, names[0]) or words.means(words.SAMPLE, names[0])
    return not (is_of_people and zeros < 0.02 and _has_uneven_fractions(table, texts))


def _has_uneven_fractions(table: Table, texts: list[int]) -> bool:
    """Whether the rows are neither whole counts nor shares of one total."""
    numeric = [i for i in range(1, len(table.names)) if i not in texts]
    cells = pd.Series([row[i] if i < len(row) else "" for row in table.head for i in numeric], dtype="str")
    values = np.nan_to_num(to_numbers(cells, table.decimal or ".")[0]).reshape(len(table.head), -1)
    return bool((values % 1).any()) and values.sum(axis=1).min() < 0.9 * values.sum(axis=1).max()
