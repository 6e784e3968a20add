"""R's .rds and .rda files: a phyloseq object, a matrix such as DADA2's, or a data frame."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.errors import InputError, listed
from phenocast.io.counts import Counts
from phenocast.io.tables import Source, Table, as_text, frame_table
from phenocast.io.tables.source import reading
from phenocast.io.taxonomy import lineages_of

_WORKSPACE = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n")
_OBJECT = (b"X\n\0\0\0\2", b"X\n\0\0\0\3", b"A\n2\n", b"A\n3\n")


def is_serialised(source: Source) -> bool:
    return source.data.startswith(_WORKSPACE + _OBJECT)


def read(source: Source) -> Counts | Table:
    """Walk the parsed objects, so that trees, sequences and functions beside the table need no conversion."""
    from rdata.parser import parse_data

    is_workspace = source.data.startswith(_WORKSPACE)
    with reading(source.name, "R data file"), warnings.catch_warnings(action="ignore"):
        root = parse_data(source.data, extension=".rda" if is_workspace else ".rds").object
        objects = _pairs(root) if is_workspace else {"the object": root}
        phyloseqs = {name: item for name, item in objects.items() if "otu_table" in _slots(item)}
        tables = phyloseqs or {name: item for name, item in objects.items() if _is_table(item)}
        if len(tables) != 1:
            found = (
                f"several tables ({listed(tables)})" if tables else "no phyloseq object, matrix or data frame"
            )
            raise InputError(f"{source.name} holds {found}. Save the one to read with saveRDS().")
        (item,) = tables.values()
        if phyloseqs:
            return _phyloseq(source.name, _slots(item))
        return frame_table(_frame(item), source.name, "R data")


def _phyloseq(name: str, slots: dict[str, Any]) -> Counts:
    table = _frame(slots["otu_table"])
    if _slots(slots["otu_table"])["taxa_are_rows"].value[0]:
        table = table.T
    details, lineages = pd.DataFrame(), {}
    if _is_table(slots.get("sam_data")):
        details = _frame(slots["sam_data"]).reindex(table.index).reset_index(drop=True).apply(as_text)
    if _is_table(slots.get("tax_table")):
        ranks = _frame(slots["tax_table"])
        joined = lineages_of(ranks) or ranks.fillna("").agg(";".join, axis=1)
        lineages = dict(zip(ranks.index, joined, strict=True))
    values = sparse.csr_array(table.to_numpy(dtype=float))
    return Counts(
        name, "phyloseq", values, list(table.index), list(table.columns), details=details, lineages=lineages
    )


def _is_table(item: Any) -> bool:
    return item is not None and not {"dimnames", "row.names"}.isdisjoint(_slots(item))


def _frame(item: Any) -> pd.DataFrame:
    slots = _slots(item)
    if "dimnames" in slots:
        cells = _vector(item).reshape(tuple(slots["dim"].value), order="F")
        rows, columns = (
            None if names.value is None else _vector(names) for names in map(_plain, slots["dimnames"].value)
        )
        return pd.DataFrame(cells, index=rows, columns=columns)
    rows = _vector(slots["row.names"])
    frame = pd.DataFrame(
        dict(enumerate(map(_vector, item.value))), index=rows if rows.dtype == object else None
    )
    return frame.set_axis(_vector(slots["names"]), axis=1)


def _vector(item: Any) -> np.ndarray:
    item = _plain(item)
    slots, kind = _slots(item), item.info.type.name
    if kind == "STR":
        texts = (_plain(cell).value for cell in item.value)
        return np.array([text and text.decode(errors="replace") for text in texts], dtype=object)
    if kind not in ("INT", "REAL", "LGL"):
        return np.full(len(item.value), None)
    numbers = np.ma.filled(np.ma.asarray(item.value).astype(float), np.nan)
    if "levels" in slots:
        return np.append(np.array([None]), _vector(slots["levels"]))[np.nan_to_num(numbers).astype(int)]
    if kind == "LGL":
        return np.array(["FALSE", "TRUE", None])[np.nan_to_num(numbers, nan=2).astype(int)]
    for name, unit in (("Date", "D"), ("POSIXct", "s")):
        if "class" in slots and name in _vector(slots["class"]):
            return pd.to_datetime(numbers, unit=unit).to_numpy()
    return numbers


def _plain(item: Any) -> Any:
    return item.referenced_object or item


def _slots(item: Any) -> dict[str, Any]:
    return _pairs(item.attributes)


def _pairs(node: Any) -> dict[str, Any]:
    """The entries of one of R's linked lists, by name."""
    pairs = {}
    while node is not None and node.info.type.name == "LIST":
        value, rest = node.value
        pairs[_plain(node.tag).value.value.decode(errors="replace")] = _plain(value)
        node = rest
    return pairs
