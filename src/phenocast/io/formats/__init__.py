"""Recognising a file by its content. Each format's reader is a module of this package."""

from dataclasses import replace

from phenocast._util.errors import InputError
from phenocast.io.counts import Counts
from phenocast.io.formats import biom, headerless, kraken, mothur, profilers, qiime, r
from phenocast.io.tables import Source, Table, frame_table, read_table
from phenocast.io.tables.workbook import is_workbook

_LAYOUTS = (
    mothur.read_shared,
    mothur.read_summary,
    kraken.read_merged_mpa,
    profilers.read_metaphlan,
    profilers.read_sylph,
    profilers.read_bracken,
    profilers.read_motus,
    profilers.read_humann,
    headerless.read,
)


def is_collection(source: Source) -> bool:
    """Whether this is a zip archive of several files, and not a format that happens to be one."""
    return source.is_zip and not is_workbook(source) and not qiime.is_artifact(source)


def read_file(source: Source) -> Counts | Table:
    """Counts where the format says that the file holds abundances, and otherwise a plain table."""
    found = _parsed(source)
    return found if isinstance(found, Counts) else recognised(found)


def read_profile(source: Source) -> Counts | None:
    """The counts of a profiler's file, or None for any other file. A damaged profile is still an error."""
    try:
        found = _parsed(source)
    except InputError:
        if biom.is_biom(source) or kraken.is_report(source) or profilers.has_banner(source):
            raise
        return None
    found = found if isinstance(found, Counts) else recognised(found)
    return found if isinstance(found, Counts) else None


def read_sheet(source: Source) -> Table:
    """A file that is given as metadata or taxonomy."""
    found = _parsed(source)
    if isinstance(found, Table):
        return found
    if found.details.empty:
        raise InputError(
            f"{source.name} is an abundance table ({found.format}). Check the order of the files."
        )
    return frame_table(found.details.set_axis(found.rows), source.name, found.format)


def recognised(table: Table) -> Counts | Table:
    """Counts if a table has the layout of a known tool."""
    return next(filter(None, (read(table) for read in _LAYOUTS)), table)


def _parsed(source: Source) -> Counts | Table:
    if qiime.is_artifact(source):
        inner = _parsed(qiime.payload(source))
        return replace(inner, name=source.name, format="QIIME 2 artifact")
    if biom.is_biom(source):
        return biom.read(source)
    if r.is_serialised(source):
        return r.read(source)
    if kraken.is_report(source):
        return kraken.read(source)
    if profilers.has_banner(source):
        return profilers.below_banner(source)
    return qiime.read_metadata(source) or read_table(source)
