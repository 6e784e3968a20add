"""Features as a reader knows them: short names, proportions instead of counts, and typical values."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.data.cohort import RANKS
from phenocast.data.schema import Schema
from phenocast.forms.composition import Close


def in_proportions(X: Matrix, schema: Schema) -> Matrix:
    """The schema's matrix with each composition closed, which no model's score notices."""
    if "composition" not in schema.kinds.values():
        return X
    X = sparse.csr_array(X)
    parts = [(kind, X[:, schema.span(name)]) for name, kind in schema.kinds.items()]
    close = Close(keep_missing=True).apply
    return sparse.hstack(
        [close(part) if kind == "composition" else part for kind, part in parts], format="csr"
    )


def typical_row(X: Matrix, schema: Schema) -> Array:
    """One row of medians and commonest levels: the background that a model file holds."""
    X = in_proportions(X, schema)
    row = np.zeros(X.shape[1])
    candidates = np.arange(X.shape[1])
    if sparse.issparse(X):  # a taxon absent from most samples has a median of zero
        common = 2 * np.bincount(X.indices, minlength=X.shape[1]) >= X.shape[0]
        common[schema.clinical] = True
        candidates = candidates[common]
        X = X[:, candidates].tocsc()
    for place, position in enumerate(candidates):
        values = dense(X[:, [place]])
        values = values[~np.isnan(values)]
        if not len(values):
            row[position] = np.nan if schema.column_at(position) else 0.0
        elif levels_of(schema, position):
            codes, counts = np.unique(values, return_counts=True)
            row[position] = codes[counts.argmax()]
        else:
            row[position] = np.median(values)
    for block in (block for block in schema.blocks if block.extra_columns):
        # Medians sum to less than 1; without the rest, closure would inflate them.
        medians = row[schema.span(block.name)]
        medians[len(block.features) :] = max(1 - medians[: len(block.features)].sum(), 0)
    return row[None]


def levels_of(schema: Schema, position: int) -> tuple[str, ...]:
    """The levels of a category; none for other features."""
    column = schema.column_at(position)
    return column.levels if column else ()


def value_text(schema: Schema, position: int, value: float) -> str:
    column = schema.column_at(position)
    if np.isnan(value):
        return "missing"
    if column is None:
        if schema.kinds[schema.owners[position]] != "composition":
            return _rounded(value, 4)
        return f"{_rounded(100 * value, 2)}%" if value else "absent"
    if column.type == "category":
        return column.levels[int(value)] if value >= 0 else "unseen in training"
    return str(np.datetime64(int(np.floor(value)), "D")) if column.type == "date" else _rounded(value, 4)


def _rounded(value: float, digits: int) -> str:
    if value and not 1e-9 < abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return np.format_float_positional(value, precision=digits, fractional=False, trim="-")


def feature_labels(schema: Schema, positions: Sequence[int] | Array) -> list[str]:
    """Short names for columns of the schema's matrix, no two alike."""
    names, lineages = schema.names, schema.lineages
    labels = [_taxon_label(names[i], lineages[i]) for i in positions]
    uses = Counter(labels)
    return [
        label if uses[label] == 1 else f"{label} (feature {position + 1})"
        for label, position in zip(labels, positions, strict=True)
    ]


def _taxon_label(feature: str, lineage: str) -> str:
    """The most specific name known, with the feature's own id unless that is a lineage or says the same."""
    ranks = [name.replace("_", " ") for name in lineage.split(";")]
    known = [name for name in ranks if name]
    if not known:
        return feature
    name = known[-1]
    genus = dict(zip(RANKS, ranks, strict=False)).get("genus")
    if genus and name != genus and name[0].islower():  # some databases give a species its epithet alone
        name = f"{genus} {name}"
    if "|" in feature or ";" in feature:
        return name
    if name in feature.replace("_", " "):
        return name if "__" in feature or name == feature.replace("_", " ") else feature
    return f"{name} ({feature if len(feature) <= 16 else feature[:12] + '…'})"
