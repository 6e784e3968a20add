"""R's .rds and .rda files: phyloseq, (Tree)SummarizedExperiment, a matrix such as DADA2's, a data frame."""

import warnings
from dataclasses import replace

import pandas as pd

from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast.io.counts import Counts
from phenocast.io.formats.r_objects import (
    Matrix,
    Node,
    frame,
    is_frame,
    is_matrix,
    labels,
    matrix,
    members,
    pairs,
    slots,
)
from phenocast.io.tables import Source, Table, as_text, frame_table
from phenocast.io.tables.source import reading
from phenocast.io.taxonomy import lineages_of

_WORKSPACE = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n")
_OBJECT = (b"X\n\0\0\0\2", b"X\n\0\0\0\3", b"A\n2\n", b"A\n3\n")
_RAW_ASSAYS = ("counts", "relativeabundance", "relabundance", "abundance")  # the first that is there


def is_serialised(source: Source) -> bool:
    return source.data.startswith(_WORKSPACE + _OBJECT)


def read(source: Source) -> Counts | Table:
    """Walk the parsed objects, so that trees, sequences and functions beside the table need no conversion."""
    from rdata.parser import parse_data

    is_workspace = source.data.startswith(_WORKSPACE)
    with reading(source.name, "R data file"), warnings.catch_warnings(action="ignore"):
        root = parse_data(source.data, extension=".rda" if is_workspace else ".rds").object
        item = _the_table(source.name, pairs(root) if is_workspace else {"the object": root})
        found = slots(item)
        if "otu_table" in found or "taxa_are_rows" in found:
            return _phyloseq(source.name, found if "otu_table" in found else {"otu_table": item})
        if "assays" in found:
            return _experiment(source.name, found)
        if "Dim" in found:
            return _counts(source.name, "R sparse matrix", matrix(item))
        return frame_table(frame(item), source.name, "R data")


def _the_table(name: str, objects: dict[str, Node]) -> Node:
    """curatedMetagenomicData hands its experiment over in a list, so lists are opened."""
    for label, item in list(objects.items()):
        if not is_frame(item) and not is_matrix(item):
            objects |= {f"{label}${inner}": value for inner, value in members(item).items()}
    bundles = {label: item for label, item in objects.items() if {"otu_table", "assays"} & slots(item).keys()}
    tables = bundles or {label: item for label, item in objects.items() if is_frame(item) or is_matrix(item)}
    if len(tables) != 1:
        found = "no phyloseq object, SummarizedExperiment, matrix or data frame"
        found = f"several tables ({listed(tables)})" if tables else found
        raise InputError(f"{name} holds {found}. Save the one to read with saveRDS().")
    return next(iter(tables.values()))


def _phyloseq(name: str, found: dict[str, Node]) -> Counts:
    counts = _counts(name, "phyloseq", matrix(found["otu_table"]))
    if slots(found["otu_table"])["taxa_are_rows"].value[0]:
        counts = replace(counts, values=counts.values.T.tocsr(), rows=counts.columns, columns=counts.rows)
    details, lineages = pd.DataFrame(), {}
    if is_frame(found.get("sam_data")):
        details = frame(found["sam_data"])
        if isinstance(details.index, pd.RangeIndex):
            details.index = (details.index + 1).astype(str)
        details = _described(details.reindex(counts.rows))
    if is_matrix(found.get("tax_table")):
        ranks = frame(found["tax_table"])
        joined = lineages_of(ranks) or ranks.fillna("").agg(";".join, axis=1)
        lineages = dict(zip(ranks.index, joined, strict=True))
    return replace(counts, oriented=True, details=details, lineages=lineages)


def _experiment(name: str, found: dict[str, Node]) -> Counts:
    """Features are in rows. The experiment's names hold, for its assays need have none."""
    label, assay = _assay(name, slots(found["assays"]))
    ranges = slots(found.get("rowRanges"))  # in place of names and row data, in the classes built on ranges
    inner = slots(ranges.get("partitioning") or ranges.get("ranges"))
    features = labels(found.get("NAMES") or inner.get("NAMES"))
    taxa, about, table = frame((ranges or found)["elementMetadata"]), frame(found["colData"]), matrix(assay)
    samples = table.columns if isinstance(about.index, pd.RangeIndex) else list(about.index)
    lineages = lineages_of(taxa)
    turned = Matrix(table.values.T.tocsr(), samples, features or table.rows or lineages)
    counts = _counts(name, f"SummarizedExperiment, assay {label!r}", turned)
    by_feature = dict(zip(counts.columns, lineages, strict=True)) if lineages else {}
    return replace(counts, oriented=True, details=_described(about), lineages=by_feature)


def _assay(name: str, holder: dict[str, Node]) -> tuple[str, Node]:
    data = holder.get("data") or members(holder[".xData"])["data"]  # older releases used an environment
    assays = members(slots(data)["listData"])
    by_key = {name_key(label): label for label in assays}
    raw = [by_key[key] for key in _RAW_ASSAYS if key in by_key][:1] or list(assays)
    if len(raw) != 1:
        raise InputError(f"{name} holds the assays {listed(assays)}. Name the one to read 'counts'.")
    if not is_matrix(assays[raw[0]]) and not is_frame(assays[raw[0]]):
        raise InputError(f"The assay of {name} is kept in another file. Convert it with as.matrix().")
    return raw[0], assays[raw[0]]


def _counts(name: str, format: str, table: Matrix) -> Counts:
    if table.rows is None or table.columns is None:
        raise InputError(f"{name} lacks the names of its samples or features. Set them with dimnames().")
    if (len(table.rows), len(table.columns)) != table.values.shape:
        raise ValueError("its names do not fit its matrix")
    table.values.sum_duplicates()
    table.values.eliminate_zeros()
    return Counts(name, format, table.values, table.rows, table.columns, oriented=False)


def _described(samples: pd.DataFrame) -> pd.DataFrame:
    """Text, in which factors stay categories."""
    samples = samples.loc[:, ~samples.columns.duplicated()].reset_index(drop=True)
    factors = dict.fromkeys(samples.select_dtypes("category"), "category")
    return samples.apply(as_text).astype(factors)
