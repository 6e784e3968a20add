"""The samples of one or more tables, each beside its metadata."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from phenocast.arrays import Array
from phenocast.cohort import Abundance
from phenocast.errors import InputError, listed
from phenocast.io import vocabulary as words
from phenocast.io.abundance import Evidence, block_of, combined, oriented
from phenocast.io.counts import Counts
from phenocast.io.inputs import Input, open_sheet, open_taxonomy
from phenocast.io.join import best_link, no_match
from phenocast.io.lineages import share_of_taxa
from phenocast.io.matching.names import feature_key
from phenocast.io.matrix import read_counts, text_columns
from phenocast.io.options import Options
from phenocast.io.roles import id_column, sample_ids
from phenocast.io.sheet import Sheet
from phenocast.schema import Schema
from phenocast.text import Table, frame_table, name_key


@dataclass(frozen=True)
class Samples:
    """Row `i` of the sheet describes the sample at `positions[i]` of `ids` and of the abundances."""

    name: str
    ids: Array
    sheet: Sheet
    positions: Array
    abundance: Abundance | None
    id_column: str | None
    candidates: tuple[str, ...]  # the columns that are predictors unless something speaks against it
    notes: tuple[str, ...]
    flow: tuple[tuple[str, int], ...]

    def keeping(self, rows: Array, stage: str, reason: str) -> Self:
        """Only these rows of the sheet, with a count of the samples that this loses."""
        if rows.all():
            return self
        left = len(np.unique(self.positions[rows]))
        if not left:
            raise InputError(f"All samples of {self.name} {reason}, so none is left to use.")
        lost = self.flow[-1][1] - left
        return replace(
            self,
            sheet=self.sheet.take(np.flatnonzero(rows)),
            positions=self.positions[rows],
            notes=(*self.notes, f"Left out {lost:,} samples that {reason}.") if lost else self.notes,
            flow=(*self.flow, (stage, left)),
        )


def samples_of(
    found: Sequence[Table | Counts],
    metadata: Input | None,
    taxonomy: Input | None,
    options: Options,
    schema: Schema | None = None,
) -> Samples:
    sheet, sheet_notes = (None, []) if metadata is None else open_sheet(metadata)
    kind = options.kind or ("abundance" if _holds_abundances(found[0], options, sheet) else "clinical")
    if kind == "abundance":
        samples = _abundance_samples(found, sheet, taxonomy, options, schema)
    else:
        samples = _clinical_samples(found, options, has_metadata=sheet is not None)
    if sheet is None:
        return samples
    samples = replace(samples, notes=(*samples.notes, *sheet_notes))
    return _with_metadata(samples, sheet, options, keep_all=schema is not None and not options.target)


def _holds_abundances(table: Table | Counts, options: Options, metadata: Sheet | None = None) -> bool:
    """Tell the two kinds of table apart by their names, and failing that by their cells."""
    if isinstance(table, Counts):
        return True
    texts = text_columns(table) if table.head else []
    labels = ([row[i] for row in table.head if i < len(row)] for i in {0, *texts[:1], *texts[-1:]})
    has_target = options.target is not None and name_key(options.target) in map(name_key, table.names)
    if share_of_taxa(table.names, surely=True) > 0.5 and not all(
        n.lower().startswith("feature") for n in table.names[1:-1][:3]
    ):
        return True
    if has_target and metadata is None:
        return False
    if any(share_of_taxa(cells, surely=True) > 0.5 for cells in labels):
        return True
    if any(words.means(words.ABOUT_PEOPLE, name) for name in table.names[:500]):
        return share_of_taxa(table.names) > 0.5
    if metadata is not None:
        return True
    cells = [cell for row in table.head for cell in row[1:500]]
    zeros = sum(bool(cell) and not cell.strip("0.,") for cell in cells)
    named = any(words.means(words.FEATURE, name) and name_key(name) != "name" for name in table.names[:1])
    return len(texts) <= 2 and (named or (len(table.names) > 20 and zeros > 0.3 * len(cells)))


def _abundance_samples(
    found: Sequence[Table | Counts],
    metadata: Sheet | None,
    taxonomy: Input | None,
    options: Options,
    schema: Schema | None,
) -> Samples:
    evidence: list[Evidence] = []
    if schema is not None:
        evidence.append(lambda rows, columns: _known(schema, columns) - _known(schema, rows))
    if metadata is not None:
        evidence.append(lambda rows, columns: _listed_side(rows, columns, metadata, options))
    tables = [t if isinstance(t, Counts) else read_counts(t, options.columns, options.id) for t in found]
    counts = combined([oriented(table, evidence) for table in tables])
    if options.target and metadata is None and counts.details.empty:
        raise InputError(
            f"{counts.name} is an abundance table and has no column {options.target!r}. "
            "Give the file that holds each sample's outcome with --metadata."
        )
    lineages = {} if taxonomy is None else open_taxonomy(taxonomy, counts.columns)
    block, notes = block_of(counts, lineages, options.rank)
    units = "" if block.units == "other" else f", as {block.units}"
    database = f", database {block.database}" if block.database else ""
    opening = (
        f"Read an abundance table ({counts.format}{database}): "
        f"{len(counts.rows):,} samples and {len(counts.columns):,} features{units}."
    )
    details = counts.details.reindex(range(len(counts.rows)))
    return Samples(
        name=counts.name,
        ids=np.array(counts.rows, dtype=object),
        sheet=Sheet(counts.name, details),
        positions=np.arange(len(counts.rows)),
        abundance=block,
        id_column=None,
        candidates=(),
        notes=(opening, *counts.notes, *notes),
        flow=(("in the table", len(counts.rows)),),
    )


def _known(schema: Schema, names: list[str]) -> float:
    """How many of these names are the model's features. Bare numbers could as well be samples."""
    some = names[:: len(names) // 2000 + 1]
    found = sum(map(set(schema.features).__contains__, some))
    if not found:
        keys = set(map(feature_key, schema.features))
        found = sum(feature_key(name) in keys for name in some)
    return found * len(names) / len(some) if found > 0.05 * len(some) else 0


def _listed_side(rows: list[str], columns: list[str], metadata: Sheet, options: Options) -> float:
    """Above zero if the metadata lists the rows, and below if it lists the columns."""
    shares = []
    for side in (rows, columns):
        matched = (
            0 if share_of_taxa(side, surely=True) > 0.9 else best_link(side, metadata, options.id).n_matched
        )
        shares.append(matched / (len(side) + len(metadata) - matched))
    return shares[0] - shares[1]


def _clinical_samples(found: Sequence[Table | Counts], options: Options, has_metadata: bool) -> Samples:
    tables = [_as_table(table) for table in found]
    sheets = [Sheet.of(table) for table in tables]
    sheet = sheets[0]
    if len(sheets) > 1:
        for other in sheets[1:]:
            if absent := [
                name for name in options.covariates if sheet.lookup(name) and not other.lookup(name)
            ]:
                raise InputError(
                    f"The model needs columns that {other.name} lacks: {listed(absent)}. Add them."
                )
        aligned = [other.cells.rename(columns=lambda name: sheet.lookup(name) or name) for other in sheets]
        name = f"{sheet.name} (and {len(sheets) - 1:,} more)"
        sheet = replace(
            sheet, name=name, cells=frame_table(pd.concat(aligned, ignore_index=True), name).cells
        )
    is_elsewhere = has_metadata and options.id and not sheet.lookup(options.id)
    column = id_column(sheet, replace(options, id=None) if is_elsewhere else options)
    if has_metadata and column is None:
        raise InputError(f"{sheet.name} has no column of ids to match with the metadata. Name it with --id.")
    opening = (
        f"Read a clinical table ({tables[0].format}): {len(sheet):,} rows and {len(sheet.names):,} columns."
    )
    return Samples(
        name=sheet.name,
        ids=sample_ids(sheet, column),
        sheet=sheet,
        positions=np.arange(len(sheet)),
        abundance=None,
        id_column=column,
        candidates=tuple(sheet.names),
        notes=(opening, *dict.fromkeys(note for table in tables for note in table.notes)),
        flow=(("in the table", len(sheet)),),
    )


def _as_table(table: Table | Counts) -> Table:
    if isinstance(table, Counts):
        raise InputError(
            f"{table.name} is an abundance table ({table.format}), where a clinical table is needed. "
            "Check the file, the model and --kind."
        )
    return table


def _with_metadata(samples: Samples, metadata: Sheet, options: Options, keep_all: bool) -> Samples:
    ids = samples.ids.tolist()
    link = best_link(ids, metadata, options.id)
    if not link.n_matched:
        sides = [ids, samples.abundance.features] if samples.abundance else [ids]
        raise no_match(samples.name, sides, metadata, link.column)
    rows = np.flatnonzero(link.samples >= 0)
    positions, cells = link.samples[rows], metadata.take(rows).cells
    absent = np.setdiff1d(np.arange(len(ids)), positions)
    note = f"Matched {link.n_matched:,} of {len(ids):,} samples to the metadata by its column {link.column!r}"
    loosely = (
        f" ({link.n_loose:,} after ignoring case, punctuation and file suffixes)" if link.n_loose else ""
    )
    notes = [f"{note}{loosely}."]
    if keep_all:
        positions = np.concatenate([positions, absent])
        cells = cells.reindex(range(len(positions)))
    elif len(absent):
        notes.append(f"Left out {len(absent):,} samples that are not in the metadata.")
    if spare := len(metadata) - len(rows):
        notes.append(f"{spare:,} rows of the metadata belong to no sample of the table.")

    # A clinical table's own columns come first; an abundance file's give way to the metadata.
    own = samples.sheet.take(positions).cells
    first, second = (own, cells) if samples.abundance is None else (cells, own)
    taken = set(map(name_key, first.columns))
    cells = pd.concat(
        [first, second[[name for name in second.columns if name_key(name) not in taken]]], axis=1
    )
    return replace(
        samples,
        sheet=Sheet(metadata.name, cells, metadata.decimal)
        if samples.abundance
        else Sheet(f"{samples.name} with {metadata.name}", cells, samples.sheet.decimal),
        positions=positions,
        id_column=samples.id_column or link.column,
        notes=(*samples.notes, *notes),
        flow=samples.flow if keep_all else (*samples.flow, ("with metadata", link.n_matched)),
    )
