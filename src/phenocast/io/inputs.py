"""Opening whatever the user passes: a file, a folder, an archive or a DataFrame."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from phenocast._util.errors import InputError, listed
from phenocast._util.keys import label_key
from phenocast._util.wording import counted, shortened
from phenocast.io.commas import rejoined
from phenocast.io.counts import Counts
from phenocast.io.formats import is_collection, read_file, read_profile, read_sheet, recognised
from phenocast.io.options import Options
from phenocast.io.sheet import Sheet
from phenocast.io.tables import Source, Table, frame_table, open_source
from phenocast.io.tables.source import MAX_FILES, is_clutter
from phenocast.io.tables.workbook import is_workbook, sheet_names
from phenocast.io.taxa.own_map import TaxonMap
from phenocast.io.taxonomy import read_taxonomy

type Input = str | os.PathLike[str] | pd.DataFrame


def with_sheets(options: Options, *inputs: Input | None) -> Options:
    """The options, once each name in --sheet has been found in one of these inputs."""
    if not options.sheet:
        return options
    paths = [given for given in inputs if isinstance(given, str | os.PathLike) and not _path(given).is_dir()]
    known = [
        name for source in map(open_source, paths) if is_workbook(source) for name in sheet_names(source)
    ]
    names = rejoined(options.sheet, known)
    for name in names:
        if label_key(name) not in map(label_key, known):
            advice = f"The sheets are {listed(known, 20)}." if known else "No input is a workbook."
            raise InputError(f"There is no sheet {name!r} (--sheet). {advice}")
    return options.model_copy(update={"sheet": names})


def open_tables(given: Input, sheets: tuple[str, ...] = ()) -> list[Table | Counts]:
    """The tables in one input. A folder or an archive of profiles gives one for each file."""
    if isinstance(given, pd.DataFrame):
        return [recognised(frame_table(given, "The table"))]
    if _path(given).is_dir():
        return _profiles(str(given), map(open_source, _files(_path(given))))
    source = replace(open_source(given), sheets=sheets)
    if is_collection(source):
        return _profiles(source.name, source.members(source.listing()))
    return [read_file(source)]


def open_sheet(given: Input, sheets: tuple[str, ...] = ()) -> tuple[Sheet, list[str]]:
    """Metadata, and notes on how it was read."""
    table = _table(given, "The metadata", sheets)
    return Sheet.of(table), table.notes


def open_taxonomy(given: Input, features: list[str]) -> dict[str, str]:
    table = _table(given, "The taxonomy")
    lineages = read_taxonomy(table, features)
    if lineages.keys().isdisjoint(features):
        raise InputError(
            f"{table.name} lists none of the table's features. It has {listed(map(shortened, lineages), 3)}, "
            f"and the table has {listed(map(shortened, features), 3)}. Give this table's own taxonomy."
        )
    return lineages


def open_taxon_map(given: Input) -> TaxonMap:
    return TaxonMap.read(_table(given, "The taxon map"), has_header=isinstance(given, pd.DataFrame))


def checksum(given: Input) -> str:
    """The SHA-256 of a file, of a folder's files with their names, or of a DataFrame's content."""
    if isinstance(given, pd.DataFrame):
        digest = hashlib.sha256(repr(list(given.columns)).encode())
        cells = given.apply(lambda column: column.map(str) if column.dtype == object else column)
        digest.update(pd.util.hash_pandas_object(cells, categorize=False).to_numpy().tobytes())
        return digest.hexdigest()
    path = _path(given)
    if path.is_dir():
        lines = (f"{checksum(file)} {file.relative_to(path).as_posix()}\n" for file in _files(path))
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"A table must be a path or a pandas DataFrame, not {type(given).__name__}.")
    return Path(given).expanduser()


def _table(given: Input, name: str, sheets: tuple[str, ...] = ()) -> Table:
    if isinstance(given, pd.DataFrame):
        return frame_table(given, name)
    return read_sheet(replace(open_source(_path(given)), sheets=sheets))


def _files(folder: Path) -> list[Path]:
    files = []
    for path in folder.rglob("*"):
        if path.is_file() and not any(is_clutter(Path(part)) for part in path.relative_to(folder).parts):
            files.append(path)
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Name a folder of profiles only.")
    return sorted(files)


def _profiles(name: str, sources: Iterable[Source]) -> list[Table | Counts]:
    """The files that a profiler wrote. Logs and sample sheets beside them are passed over, with a count."""
    profiles, others = [], []
    for source in sources:
        if found := read_profile(source):
            profiles.append(found)
        else:
            others.append(Path(source.name).name)
    if not profiles:
        holds = f"It holds {listed(others, 4)}; name the table itself." if others else "It is empty."
        raise InputError(f"{name} holds no MetaPhlAn, Kraken, Bracken, mOTUs, HUMAnN or BIOM file. {holds}")
    if len(formats := sorted({profile.format for profile in profiles})) > 1:
        raise InputError(
            f"{name} mixes formats: {listed(formats)}. Keep one tool's files in a folder of their own."
        )
    if len({sample for profile in profiles for sample in profile.rows}) == 1 < len(profiles):
        # Pipelines often give every profile one name, in a folder named after its sample.
        profiles = [replace(profile, rows=[Path(profile.name).parent.name]) for profile in profiles]
    notes = (f"Passed over {counted(len(others), 'file')} in other formats.",) if others else ()
    return [replace(profile, notes=(*profile.notes, *notes)) for profile in profiles]
