"""BIOM 1 (JSON) and BIOM 2 (HDF5), read straight into a sparse matrix."""

import json
import re
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.keys import name_key
from phenocast.io.counts import Counts
from phenocast.io.tables import Source, as_text
from phenocast.io.tables.delimited import decode
from phenocast.io.tables.source import check_cells, reading
from phenocast.io.taxonomy import lineages_of

_HDF5 = b"\x89HDF\r\n\x1a\n"
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')


def is_biom(source: Source) -> bool:
    return source.data.startswith(_HDF5) or _JSON.match(source.data) is not None


def read(source: Source) -> Counts:
    with reading(source.name, "BIOM table"):
        counts = _hdf5(source) if source.data.startswith(_HDF5) else _json(source)
        counts.values.check_format(full_check=True)
    counts.values.sum_duplicates()
    counts.values.eliminate_zeros()
    return counts


def _json(source: Source) -> Counts:
    """R's writers leave the specification: values come in lists of one, and metadata without names."""
    document = json.loads(decode(source))
    features, samples = _items(document["rows"]), _items(document["columns"])
    cells = np.array([_items(row) for row in _items(document["data"])], dtype=float)
    if _single(document["matrix_type"]) == "dense":
        values = sparse.csr_array(cells.reshape(len(features), len(samples)).T)
    else:
        feature, sample, value = cells.reshape(-1, 3).T
        places = (sample.astype(np.int32), feature.astype(np.int32))
        values = sparse.csr_array((value, places), shape=(len(samples), len(features)))
    names, ids = ([str(_single(entry["id"])).strip() for entry in side] for side in (features, samples))
    lineages = dict(zip(names, _lineages([feature.get("metadata") for feature in features]), strict=False))
    details = pd.DataFrame([_named(sample.get("metadata")) for sample in samples]).apply(as_text)
    return Counts(source.name, "BIOM 1", values, ids, names, details=details, lineages=lineages)


def _items(entries: Any) -> list[Any]:
    return (
        list(entries.values())
        if isinstance(entries, dict)
        else entries
        if isinstance(entries, list)
        else [entries]
    )


def _single(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _named(metadata: Any) -> dict[str, Any]:
    if isinstance(metadata, dict):
        return {name: _single(value) for name, value in metadata.items()}
    return {f"(column {i + 1})": value for i, value in enumerate(_items(metadata or []))}


def _lineages(metadata: list[Any]) -> list[str]:
    """From a field called taxonomy, from a field for each rank, or from the ranks without names."""
    if not any(isinstance(entry, dict) and entry for entry in metadata):
        return [_lineage(entry) for entry in metadata] if any(metadata) else []
    fields = pd.DataFrame([entry if isinstance(entry, dict) else {} for entry in metadata])
    if levels := [name for name in fields if re.fullmatch(r"taxonomy\d*", name_key(name))]:
        return [";".join(map(_lineage, row)) for row in fields[levels].fillna("").to_numpy()]
    return lineages_of(fields.map(_single)) or []


def _hdf5(source: Source) -> Counts:
    import h5py

    with h5py.File(BytesIO(source.data)) as file:

        def array(path: str) -> Any:
            dataset = file[path]
            check_cells(source.name, dataset.size)
            if dataset.external or dataset.is_virtual:
                raise ValueError("its data lies in other files")
            return dataset.asstr("utf-8")[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]

        samples, features = (
            [str(name).strip() for name in array(f"{side}/ids")] for side in ("sample", "observation")
        )
        parts = tuple(array(f"sample/matrix/{part}") for part in ("data", "indices", "indptr"))
        values = sparse.csr_array(parts, shape=(len(samples), len(features)), dtype=float)
        about = {name: array(f"sample/metadata/{name}") for name in file.get("sample/metadata", ())}
        details = {
            name: as_text(pd.Series(cells)) for name, cells in about.items() if cells.shape == (len(samples),)
        }
        lineages = {}
        for key in file.get("observation/metadata", ()):
            if name_key(key) == "taxonomy":
                levels = array(f"observation/metadata/{key}").tolist()
                lineages = dict(zip(features, map(_lineage, levels), strict=True))
    return Counts(
        source.name, "BIOM 2", values, samples, features, details=pd.DataFrame(details), lineages=lineages
    )


def _lineage(levels: Any) -> str:
    return ";".join(str(level or "") for level in levels) if isinstance(levels, list) else str(levels or "")
