"""The tables of MetaPhlAn, Bracken, mOTUs and HUMAnN, for one sample or merged."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath

from phenocast._util.keys import name_key
from phenocast.io.abundance import transposed
from phenocast.io.counts import Counts
from phenocast.io.join import without_suffixes
from phenocast.io.matrix import read_counts
from phenocast.io.tables import Source, Table

_METAPHLAN_DATABASE = re.compile(r"#\s*(\w*CHOCOPhlAn\w*|mpa_v\w+)")
_MOTUS_DATABASE = re.compile(r"gene database: (\S+)")
_BANNER = re.compile(rb"#(mpa_v|\w*CHOCOPhlAn| git tag version)")


def sample_name(path: str) -> str:
    """A single profile's sample is named after its file."""
    return without_suffixes(PurePath(path).name)


def has_banner(source: Source) -> bool:
    return _BANNER.match(source.data) is not None


def read_metaphlan(table: Table) -> Counts | None:
    names = _edge_names(table)
    database = _from_preamble(table, _METAPHLAN_DATABASE)
    if "cladename" in names and "relativeabundance" in names:
        counts = _single(table, "MetaPhlAn", names["cladename"], names["relativeabundance"])
    elif second := names.get("metaphlan2analysis") or names.get("metaphlananalysis"):
        counts = _single(table, "MetaPhlAn", table.names[0], second)
    elif "cladename" in names:
        counts = _features_in_rows(table, "MetaPhlAn", names["cladename"])
    else:
        return None
    return replace(counts, database=database)


def read_bracken(table: Table) -> Counts | None:
    names = _edge_names(table)
    if not {"name", "taxonomyid", "taxonomylvl"} <= names.keys():
        return None
    if "newestreads" in names:
        counts = _single(table, "Bracken", names["name"], names["newestreads"])
    else:
        fractions = [name for name in table.names if name_key(name).endswith("frac")]
        counts = _features_in_rows(table, "Bracken", names["name"], ignored=fractions)
        counts = replace(
            counts, rows=[without_suffixes(re.sub("(?i).num$", "", name)) for name in counts.rows]
        )
    level = table.head[0][table.names.index(names["taxonomylvl"])].lower()
    if level in ("p", "c", "o", "f", "g"):
        return replace(counts, lineages={name: f"{level}__{name}" for name in counts.columns})
    return counts


def read_motus(table: Table) -> Counts | None:
    names = _edge_names(table)
    if "consensustaxonomy" not in names or not table.names[0].startswith("#"):
        return None
    counts = _features_in_rows(table, "mOTUs", names["consensustaxonomy"])
    if counts.rows == ["unnamed sample"]:
        counts = replace(counts, rows=[sample_name(table.name)])
    return replace(counts, database=_from_preamble(table, _MOTUS_DATABASE))


def read_humann(table: Table) -> Counts | None:
    if not re.match(r"# ?(pathway|gene ?family)", table.names[0], re.I):
        return None
    counts = _features_in_rows(table, "HUMAnN", table.names[0])
    return replace(counts, rows=[re.sub("_Abundance(-[A-Z]+s?)?$", "", name) for name in counts.rows])


def _edge_names(table: Table) -> dict[str, str]:
    return {name_key(name): name for name in (*table.names[:8], *table.names[-8:])}


def _from_preamble(table: Table, pattern: re.Pattern[str]) -> str:
    found = pattern.search("\n".join(" ".join(row) for row in table.preamble))
    return found[1] if found else ""


def _features_in_rows(table: Table, format: str, ids: str, ignored: Collection[str] = ()) -> Counts:
    counts = read_counts(table, described=[ids, *ignored], ids=ids)
    return replace(transposed(replace(counts, details=counts.details.iloc[:, :0])), format=format)


def _single(table: Table, format: str, ids: str, values: str) -> Counts:
    counts = _features_in_rows(table, format, ids, ignored=[name for name in table.names if name != values])
    return replace(counts, rows=[sample_name(table.name)], notes=())
