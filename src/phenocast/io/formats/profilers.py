"""The tables of MetaPhlAn, sylph, Bracken, mOTUs and HUMAnN, for one sample or merged."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import PureWindowsPath

import pandas as pd

from phenocast._util.errors import InputError
from phenocast._util.keys import name_key
from phenocast.io.abundance import transposed
from phenocast.io.counts import Counts, no_reads
from phenocast.io.join import without_suffixes
from phenocast.io.lineages import lineages_in_names, prefixed
from phenocast.io.long_table import pivoted
from phenocast.io.matrix import read_counts
from phenocast.io.tables import Source, Table, as_text, read_table
from phenocast.io.tables.delimited import decode

_BANNER_BYTES = 20_000
_HEADER = re.compile(
    rb'(?:^|(?<=[\t,;]))[" ]*(#?(clade.?name|m.?otus?|consensus.?taxonomy)|#classification'
    rb'|# (pathway|gene ?family|reaction)( humann[^\t,;"\n]*)?)[" ]*([\t,;]|$)',
    re.M | re.I,
)
_DATABASES = {
    "MetaPhlAn": re.compile(r"#\s*(\w*CHOCOPhlAn\w*|mpa_v\w+)(?:\W+(r\d+)\b)?"),  # and GTDB's release
    "sylph": re.compile(r"Taxonomies_used:\[?'?([\w.-]+)"),
    "mOTUs": re.compile(r"(?:gene database: |database_version=)([\w.-]+)"),
}
_ENDINGS = re.compile(r"([._-](sylphmpa|mpa|tab|kraken_?uniq|bracken_species))$", re.I)
_HUMANN = re.compile(r"# ?(pathway|gene ?family|reaction)", re.I)
_HUMANN_FORMATS = {"p": "HUMAnN pathways", "g": "HUMAnN gene families", "r": "HUMAnN reactions"}


def sample_name(path: str) -> str:
    """A single profile's sample is named after its file."""
    name = without_suffixes(PureWindowsPath(path).name)  # which splits at either kind of slash
    return without_suffixes(_ENDINGS.sub("", name) or name)


def has_banner(source: Source) -> bool:
    """Whether other lines stand above a header that one of these tools writes."""
    start = source.data[:_BANNER_BYTES].replace(b"\0", b"").replace(b"\r", b"\n")
    return not source.is_zip and not start.startswith(b"PAR1") and _header_offset(start) > 0


def below_banner(source: Source) -> Table:
    """The table from the tool's own header on. Its banner may have more cells than the table."""
    data = decode(source)
    start = _header_offset(data[: 2 * _BANNER_BYTES])
    table = read_table(replace(source, data=data[start:]))
    return replace(table, preamble=[[line] for line in data[:start].decode().splitlines()])


def _header_offset(text: bytes) -> int:
    header = _HEADER.search(text)
    start = text.rfind(b"\n", 0, header.start()) + 1 if header else 0
    # Without a # above it or in it, this may be a cell of any table.
    return start if header and b"#" in text[: header.end()] else 0


def read_metaphlan(table: Table) -> Counts | None:
    """MetaPhlAn's layout, which sylph-tax writes too."""
    names = _edge_names(table)
    tool = "sylph" if "sequenceabundance" in names else "MetaPhlAn"
    if "cladename" in names and "relativeabundance" in names:
        counts = _single(table, tool, names["cladename"], names["relativeabundance"])
    elif second := names.get("metaphlan2analysis") or names.get("metaphlananalysis"):
        counts = _single(table, tool, table.names[0], second)
    elif "cladename" in names:
        counts = features_in_rows(table, tool, names["cladename"])
        if all(re.search(r"\.f(ast)?q(\.gz)?$", name) for name in counts.rows):
            counts = replace(counts, rows=list(map(sample_name, counts.rows)))
    else:
        return None
    return replace(counts, database=_database(table, tool))


def read_sylph(table: Table) -> Counts | None:
    """What `sylph profile` writes: a row for each genome in each sample."""
    if not {"samplefile", "genomefile", "taxonomicabundance"} <= set(map(name_key, table.names[:20])):
        return None
    if not table.head:
        return no_reads(table.name, "sylph", [sample_name(table.name)])
    cells = {name_key(name): column for name, column in table.cells.items()}
    samples = as_text(cells["samplefile"]).fillna("").map(sample_name)
    genomes = as_text(cells["genomefile"]).fillna("").map(lambda path: PureWindowsPath(path).name)
    if "contigname" in cells and pd.concat([samples, genomes], axis=1).duplicated().any():
        genomes = genomes + ":" + as_text(cells["contigname"])  # a database of single contigs
    return replace(pivoted(table, samples, genomes, cells["taxonomicabundance"]), format="sylph")


def read_bracken(table: Table) -> Counts | None:
    names = _edge_names(table)
    if not {"name", "taxonomyid", "taxonomylvl"} <= names.keys():
        return None
    if "newestreads" in names:
        counts = _single(table, "Bracken", names["name"], names["newestreads"])
    else:
        fractions = [name for name in table.names if name_key(name).endswith("frac")]
        counts = features_in_rows(table, "Bracken", names["name"], ignored=fractions)
        counts = replace(counts, rows=[sample_name(re.sub("(?i).num$", "", name)) for name in counts.rows])
    first = dict(zip(table.names, table.head[0] if table.head else (), strict=False))
    level = first.get(names["taxonomylvl"], "").lower()
    if level in ("p", "c", "o", "f", "g"):
        lineages = {name: f"{level}__{name.removeprefix(f'{level}__')}" for name in counts.columns}
        return replace(counts, lineages=lineages)
    return counts


def read_motus(table: Table) -> Counts | None:
    """Several mOTUs may share a name, so a column of their ids comes first where there is one."""
    names = _edge_names(table)
    ids, taxa = (
        names.get("motu") or names.get("motus"),
        names.get("consensustaxonomy") or names.get("taxonomy"),
    )
    if not taxa or not (ids or ("consensustaxonomy" in names and table.names[0].startswith("#"))):
        return None
    samples = [name for name in table.names if name not in (ids, taxa, names.get("ncbitaxid"))]
    if samples and not table.head:
        counts = no_reads(table.name, "mOTUs", samples)
    elif ids:
        found = read_counts(table, described=[ids, taxa], ids=ids)
        spelled = found.details.get(taxa, pd.Series("", found.details.index)).fillna("").tolist()
        lineages = dict(zip(found.rows, map(prefixed, lineages_in_names(spelled)), strict=True))
        counts = replace(transposed(found), format="mOTUs", lineages=lineages)
    else:
        counts = features_in_rows(table, "mOTUs", taxa)
    if counts.rows == ["unnamed sample"]:
        counts = replace(counts, rows=[sample_name(table.name)])
    return replace(counts, database=_database(table, "mOTUs"), is_disjoint=True)


def read_humann(table: Table) -> Counts | None:
    found = next(filter(None, map(_HUMANN.match, _edge_names(table).values())), None)
    if found is None:
        return None
    if any(name.endswith("_Coverage") for name in table.names):
        raise InputError(
            f"{table.name} holds HUMAnN's pathway coverage, which is no abundance. "
            "Give the pathabundance file."
        )
    counts = features_in_rows(table, _HUMANN_FORMATS[found[1][0].lower()], found.string)
    return replace(counts, rows=[re.sub("(?i)[_ ]Abundance([- ][A-Z]+)?$", "", name) for name in counts.rows])


def features_in_rows(table: Table, format: str, ids: str, ignored: Collection[str] = ()) -> Counts:
    counts = read_counts(table, described=[ids, *ignored], ids=ids)
    return replace(transposed(replace(counts, details=counts.details.iloc[:, :0])), format=format)


def _edge_names(table: Table) -> dict[str, str]:
    return {name_key(name): name for name in (*table.names[:8], *table.names[-8:])}


def _database(table: Table, tool: str) -> str:
    found = _DATABASES[tool].search("\n".join(" ".join(row) for row in table.preamble))
    return " as GTDB ".join(filter(None, found.groups())) if found else ""


def _single(table: Table, format: str, ids: str, values: str) -> Counts:
    if not table.head:
        return no_reads(table.name, format, [sample_name(table.name)])
    counts = features_in_rows(table, format, ids, ignored=[name for name in table.names if name != values])
    if len(counts.rows) != 1:
        raise InputError(f"{table.name} has more than one column called {values!r}. Name each by its sample.")
    return replace(counts, rows=[sample_name(table.name)], notes=())
