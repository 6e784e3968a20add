"""Each study's table beside its own metadata, and under its name."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from phenocast._util.errors import InputError
from phenocast._util.wording import counted
from phenocast.io.counts import Counts
from phenocast.io.inputs import Input, open_sheet, open_tables
from phenocast.io.join import best_link
from phenocast.io.metadata import samples_of
from phenocast.io.options import Options
from phenocast.io.samples import Samples, own_samples
from phenocast.io.tables import Table
from phenocast.io.visit_tables import large_visit_table


def read_studies(
    tables: Sequence[Input], metadata: Sequence[Input], taxonomy: Input | None, options: Options
) -> dict[str, Samples]:
    """By name. Files of one sample each are the profiles of a single study."""
    large = large_visit_table(tables[0]) if len(tables) == 1 else None
    opened: list[list[Table | Counts]] = (
        [[large]] if large else [open_tables(table, options.sheet) for table in tables]
    )
    profiles = [table for found in opened for table in found]
    are_single = all(isinstance(one, Counts) and len(one.rows) == 1 for one in profiles)
    if len(tables) == 1 or (are_single and len(profiles) == len(tables)):
        if len(metadata) > 1:
            raise InputError(f"There is one study and {len(metadata)} --metadata files. Give it one file.")
        return {"": samples_of(profiles, next(iter(metadata), None), taxonomy, options)}
    alone = options.model_copy(update={"block": {}})
    studies = {}
    for position, (name, found) in enumerate(zip(_names(tables), opened, strict=True)):
        own = _metadata_of(found, metadata, position if len(metadata) == len(tables) else None, alone)
        studies[name] = _samples(found, own, taxonomy, alone)
    return studies


def _samples(
    found: list[Table | Counts], metadata: Input | None, taxonomy: Input | None, options: Options
) -> Samples:
    """One --taxonomy serves the studies whose features have no lineages of their own."""
    samples = samples_of(found, metadata, None, options)
    lacks_lineages = samples.abundance is not None and not any(samples.abundance.lineages)
    return (
        samples_of(found, metadata, taxonomy, options) if lacks_lineages and taxonomy is not None else samples
    )


def _metadata_of(
    found: list[Table | Counts], metadata: Sequence[Input], position: int | None, options: Options
) -> Input | None:
    """The file in the table's own position, if it lists any of its samples; else the one that lists most."""
    if not metadata:
        return None
    matched, name = list[int](), found[0].name
    for given in metadata if position is None else [metadata[position], *metadata]:
        sheet = open_sheet(given, options.sheet)[0]
        samples = own_samples(found, sheet, None, options.model_copy(update={"rank": None}))
        link = best_link(samples.ids.tolist(), sheet, options.id if sheet.lookup(options.id or "") else None)
        if position is not None and not matched and link.n_matched:
            return given
        matched.append(0 if link.doubt else link.n_matched)
    matched = matched[-len(metadata) :]
    if not max(matched):  # a file such as a phyloseq object may hold its own
        return None if samples.sheet.lookup(options.target or "") else metadata[position or 0]
    if sum(count > max(matched) / 2 for count in matched) > 1:
        raise InputError(
            f"The sample ids of {name} are in several of the {counted(len(metadata), '--metadata file')}. "
            "Give one --metadata for each table, in the tables' order."
        )
    return metadata[matched.index(max(matched))]


def _names(tables: Sequence[Input]) -> list[str]:
    """The files' names, or their folders' where those are alike; a number for a DataFrame."""
    paths = [
        Path(f"study {number}") if isinstance(table, pd.DataFrame) else Path(table).expanduser().resolve()
        for number, table in enumerate(tables, 1)
    ]
    if len(set(paths)) < len(paths):
        raise InputError(f"{max(paths, key=paths.count).name} is named twice. Give each study's table once.")
    stems = [path.name.removesuffix(".gz").rpartition(".")[0] or path.name for path in paths]
    choices = (stems, [path.parent.name for path in paths], [path.name for path in paths])
    numbered = [f"{stem} ({number})" for number, stem in enumerate(stems, 1)]
    return next((names for names in choices if len(set(names)) == len(names)), numbered)
