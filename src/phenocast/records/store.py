"""Events in the order in which files give them, handed back by runs of whole patients."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.records.timeline import SHIFT

type Columns = dict[str, Array]  # always with "key"

BYTES_IN_MEMORY = 400 << 20  # further events wait on disk
_BUCKETS = 4096
# `type`, `codes` and `drugs` hold a bit for each type or set, and `lab` is a position in the task's labs.
# `encounter` is a hash of the id, or 0. `item` and `sample` are positions in lists that `Events` keeps.
TABLES: dict[str, dict[str, type]] = {
    "periods": {"end": np.int64},
    "encounters": {"type": np.int8, "encounter": np.int64},
    "samples": {"sample": np.int64},
    "diagnoses": {"codes": np.int64, "encounter": np.int64},
    "medications": {"drugs": np.int64, "oral": np.bool_, "supply": np.float64},
    "labs": {"lab": np.int16, "value": np.float64},
    "items": {"item": np.int32, "value": np.float64},
}


class _Chunk(NamedTuple):
    bounds: Array  # where each bucket's rows begin
    columns: Columns | dict[str, Path]


class Store:
    """Patients fall into buckets of consecutive numbers, and each batch is kept in the order of those."""

    def __init__(self, n_patients: int, folder: Path) -> None:
        self._folder, self._bytes = folder, 0
        self._bucket_size = -(-n_patients // _BUCKETS)
        self._edges = np.append(np.arange(0, n_patients, self._bucket_size), n_patients)
        self._chunks: dict[str, list[_Chunk]] = defaultdict(list)

    def add(self, table: str, columns: Columns) -> None:
        keys = columns["key"]
        if not len(keys):
            return
        if (keys[1:] < keys[:-1]).any():
            order = np.argsort(((keys >> SHIFT) // self._bucket_size).astype(np.uint16), kind="stable")
            columns = {name: values[order] for name, values in columns.items()}
        bounds = np.searchsorted(columns["key"], self._edges << SHIFT).astype(np.int32)
        self._bytes += sum(values.nbytes for values in columns.values())
        chunks = self._chunks[table]
        if self._bytes <= BYTES_IN_MEMORY:
            chunks.append(_Chunk(bounds, columns))
            return
        files = {name: self._folder / f"{table}-{len(chunks)}-{name}.npy" for name in columns}
        for name, file in files.items():
            np.save(file, columns[name])
        chunks.append(_Chunk(bounds, files))

    def has(self, table: str) -> bool:
        return bool(self._chunks[table])

    def runs(self, weights: Mapping[str, float], most: float) -> Iterator[tuple[int, int]]:
        """(first, end) of patients whose rows, each with its table's weight, come to about `most`."""
        so_far = self._edges.astype(np.float64)
        for table, weight in weights.items():
            for chunk in self._chunks[table]:
                so_far += float(weight) * chunk.bounds
        cuts = np.flatnonzero(np.diff(so_far[1:] // most)) + 1
        return pairwise(self._edges[[0, *cuts, -1]].tolist())

    def rows(self, table: str, first: int, end: int) -> Columns:
        """One run's rows, with its patients numbered from 0."""
        buckets, chunks = np.searchsorted(self._edges, [first, end]), self._chunks[table]
        held = [(chunk.columns, rows) for chunk in chunks if len(rows := range(*chunk.bounds[buckets]))]
        found = {
            name: np.concatenate([np.zeros(0, dtype), *(_slice(kept[name], rows) for kept, rows in held)])
            for name, dtype in {"key": np.int64, **TABLES[table]}.items()
        }
        found["key"] -= first << SHIFT
        return found


def taken(columns: Columns, rows: Array) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _slice(kept: Array | Path, rows: range) -> Array:
    if isinstance(kept, Path):
        return np.load(kept, mmap_mode="r")[rows.start : rows.stop].copy()
    return kept[rows.start : rows.stop]
