"""R's vectors, matrices and data frames, from the objects that rdata parsed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast.io.tables import as_text
from phenocast.io.tables.source import check_cells

type Node = Any  # an rdata RObject

_LATIN_1 = 1 << 2  # the flag that R sets on a string in that encoding
_TIME_UNITS = {"Date": "D", "POSIXct": "s"}


@dataclass(frozen=True)
class Matrix:
    values: sparse.csr_array
    rows: list[str] | None
    columns: list[str] | None


def slots(item: Node) -> dict[str, Node]:
    """An object's attributes, without those that are NULL."""
    return {} if item is None else pairs(_plain(item).attributes)


def pairs(node: Node) -> dict[str, Node]:
    """The entries of one of R's linked lists, by name."""
    entries = {}
    while node is not None and node.info.type.name == "LIST":
        value, rest = node.value
        if node.tag is not None and _kind(value) not in ("NILVALUE", "SYM"):  # a NULL slot is a symbol
            entries[_text(_plain(node.tag).value) or ""] = _plain(value)
        node = rest
    return entries


def members(item: Node) -> dict[str, Node]:
    """The entries of a list or an environment, by name."""
    if _kind(item) == "ENV":
        chains = [item.value.frame, *(item.value.hash_table.value or ())]
        return {name: value for chain in chains for name, value in pairs(chain).items()}
    if _kind(item) != "VEC":
        return {}
    names = labels(slots(item).get("names")) or [""] * len(item.value)
    return {name or str(i + 1): _plain(v) for i, (name, v) in enumerate(zip(names, item.value, strict=True))}


def is_matrix(item: Node) -> bool:
    found = slots(item)
    return ("dim" in found and len(found["dim"].value) == 2) or "Dim" in found


def is_frame(item: Node) -> bool:
    return "row.names" in slots(item) or "nrows" in slots(item)


def labels(item: Node) -> list[str] | None:
    if item is None or _kind(item) == "NILVALUE":
        return None
    return as_text(pd.Series(vector(item))).fillna("").tolist()


def matrix(item: Node) -> Matrix:
    """A matrix of numbers: R's own, a data frame, or one of the Matrix package's general ones."""
    found = slots(item)
    if "Dim" not in found:
        table = frame(item)
        sides = (None if isinstance(side, pd.RangeIndex) else list(side) for side in table.axes)
        return Matrix(sparse.csr_array(table.to_numpy(dtype=float)), *sides)
    shape = tuple(map(int, found["Dim"].value))
    check_cells("An R matrix", max(shape))
    x, i, j, p = (np.asarray(vector(found[name])) if name in found else None for name in "xijp")
    if x is None or "uplo" in found:
        raise ValueError("it holds a pattern or half of a matrix; convert that with as.matrix()")
    if p is not None:
        layout, indices = (sparse.csr_array, j) if i is None else (sparse.csc_array, i)
        values = layout((x, np.asarray(indices, dtype=np.int32), p.astype(np.int32)), shape=shape)
        values.check_format(full_check=True)
    elif i is not None and j is not None:
        values = sparse.coo_array((x, (i.astype(np.int32), j.astype(np.int32))), shape=shape)
    else:
        values = x.reshape(shape, order="F")
    return Matrix(sparse.csr_array(values, dtype=float), *map(labels, found["Dimnames"].value))


def frame(item: Node) -> pd.DataFrame:
    """A matrix, a data frame or Bioconductor's DataFrame. Rows without names get the default index."""
    found = slots(item)
    if "dim" in found:
        cells = np.asarray(vector(item)).reshape(tuple(found["dim"].value), order="F")
        rows, columns = map(labels, found["dimnames"].value) if "dimnames" in found else (None, None)
        return pd.DataFrame(cells, index=rows, columns=columns)
    if "nrows" in found:
        height, rows, item = int(found["nrows"].value[0]), labels(found.get("rownames")), found["listData"]
    else:
        numbers = found["row.names"].value
        height, rows = len(numbers), labels(found["row.names"])
        if _kind(found["row.names"]) == "INT" and np.ma.is_masked(numbers):
            # c(NA, -n) stands for no names, and c(NA, n) for the names 1 to n.
            height = min(abs(int(numbers[-1])), max((len(vector(v)) for v in item.value), default=0))
            rows = list(map(str, range(1, height + 1))) if numbers[-1] > 0 else None
    check_cells("An R data frame", height * max(len(item.value), 1))
    named = zip(labels(slots(item).get("names")) or (), map(vector, item.value), strict=True)
    flat = [(name, cells) for name, cells in named if len(cells) == height]  # not nested lists or matrices
    table = pd.DataFrame({i: cells for i, (_, cells) in enumerate(flat)}, index=pd.RangeIndex(height))
    table = table.set_axis([name for name, _ in flat], axis=1)
    return table if rows is None else table.set_axis(rows)


def vector(item: Node) -> Any:
    """An array; factors are categorical, and what is no plain vector is empty."""
    item = _plain(item)
    found, kind = slots(item), _kind(item)
    classes = list(vector(found["class"])) if "class" in found else []
    if kind == "STR":
        return np.array([_text(cell) for cell in item.value], dtype=object)
    if "Rle" in classes:
        lengths = vector(found["lengths"]).astype(int)
        check_cells("An R vector", lengths.sum())
        return vector(found["values"]).repeat(lengths)
    if kind not in ("INT", "REAL", "LGL"):
        return np.empty(0)
    if "integer64" in classes:
        return _integers(np.asarray(item.value, dtype=np.float64).view(np.int64))
    numbers = np.ma.filled(np.ma.asarray(item.value).astype(float), np.nan)
    if "levels" in found:
        levels = np.append(np.array([None]), vector(found["levels"]))
        return pd.Categorical(levels[np.nan_to_num(numbers).astype(int)])
    if kind == "LGL":
        return np.array(["FALSE", "TRUE", None])[np.nan_to_num(numbers, nan=2).astype(int)]
    if unit := next((_TIME_UNITS[name] for name in classes if name in _TIME_UNITS), None):
        return pd.to_datetime(numbers, unit=unit, errors="coerce").to_numpy()
    return numbers


def _integers(bits: Array) -> Array:
    """bit64 keeps them in the bits of doubles. Those too long for a double are ids, and become text."""
    is_missing = bits == np.iinfo(np.int64).min
    if (np.abs(bits[~is_missing]) < 10**15).all():
        return np.where(is_missing, np.nan, bits)
    return np.where(is_missing, np.array(None), bits.astype(str))


def _text(cell: Node) -> str | None:
    cell = _plain(cell)
    if cell.value is None:
        return None
    # Unmarked text is in the writer's own encoding, which on Windows was seldom UTF-8.
    if not cell.info.gp & _LATIN_1:
        try:
            return str(cell.value, "utf-8")
        except UnicodeDecodeError:
            pass
    return str(cell.value, "cp1252", "replace")


def _kind(item: Node) -> str:
    return str(_plain(item).info.type.name)


def _plain(item: Node) -> Node:
    return item.referenced_object or item
