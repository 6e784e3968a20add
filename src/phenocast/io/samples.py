"""The samples of one or more tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.blocks import Block
from phenocast.data.schema import Schema
from phenocast.io.abundance import Evidence, block_of, combined, oriented
from phenocast.io.attrition import earlier_flow
from phenocast.io.block_kinds import refuse_mixtures, with_kind
from phenocast.io.counts import Counts
from phenocast.io.inputs import Input, open_taxon_map, open_taxonomy
from phenocast.io.join import INDEX, best_link, counts_rows
from phenocast.io.kind import holds_abundances
from phenocast.io.lineages import share_of_taxa
from phenocast.io.matching.names import feature_key
from phenocast.io.matrix import read_counts
from phenocast.io.options import Options
from phenocast.io.roles import id_column, sample_ids
from phenocast.io.sheet import Sheet
from phenocast.io.tables import Table, frame_table
from phenocast.io.taxa.merging import harmonised


@dataclass(frozen=True)
class Samples:
    """Row `i` of the sheet describes the sample at `positions[i]` of `ids` and of the abundances."""

    name: str
    ids: Array
    sheet: Sheet
    positions: Array
    abundance: Block | None
    id_column: str | None
    candidates: tuple[str, ...]  # the columns that are predictors unless something speaks against it
    notes: tuple[str, ...]
    flow: tuple[tuple[str, int], ...]
    others: tuple[Block, ...] = ()  # further numeric blocks, with a row for each of `ids`
    column_blocks: dict[str, str] = field(default_factory=dict)  # by name key, for columns from a --block
    merge_log: pd.DataFrame | None = None  # of several studies

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.abundance, *self.others) if self.abundance else self.others

    def abundance_by_row(self) -> Block | None:
        return self.abundance and self.abundance.take(self.positions)

    def keeping(self, rows: Array, stage: str, reason: str) -> Self:
        """Only these rows of the sheet, with a count of the samples that this loses."""
        if rows.all():
            return self
        left = len(np.unique(self.positions[rows]))
        if not left:
            raise InputError(f"{self.name} holds only samples {reason}, so none is left to use.")
        lost = self.flow[-1][1] - left
        return replace(
            self,
            sheet=self.sheet.take(np.flatnonzero(rows)),
            positions=self.positions[rows],
            notes=(*self.notes, f"Left out {counted(lost, 'sample')} {reason}.") if lost else self.notes,
            flow=(*self.flow, (stage, left)),
        )


def own_samples(
    found: Sequence[Table | Counts],
    metadata: Sheet | None,
    taxonomy: Input | None,
    options: Options,
    schema: Schema | None = None,
) -> Samples:
    """What the tables themselves hold. The metadata only tells which side has the samples, and which ids."""
    first = found[0]
    if options.kind == "abundance" or (
        options.kind is None
        and (isinstance(first, Counts) or holds_abundances(first, options.target, metadata is not None))
    ):
        return _abundance_samples(found, metadata, taxonomy, options, schema)
    return _clinical_samples(found, options, metadata)


def _abundance_samples(
    found: Sequence[Table | Counts],
    metadata: Sheet | None,
    taxonomy: Input | None,
    options: Options,
    schema: Schema | None,
) -> Samples:
    evidence: list[Evidence] = []
    if schema is not None:
        for table in found:
            if isinstance(table, Table) and _is_about_people(table, schema):
                raise InputError(
                    f"{table.name} is a clinical table or metadata, but the model was trained on abundances. "
                    "Give the samples' abundance table, and this file as --metadata if the model needs it."
                )
        evidence.append(lambda rows, columns: _known(schema, columns) - _known(schema, rows))
    if metadata is not None:
        evidence.append(lambda rows, columns: _listed_side(rows, columns, metadata, options))
    described = (*options.columns, *(schema.blocks[0].ignored if schema else ()))
    tables = [t if isinstance(t, Counts) else read_counts(t, described, options.id) for t in found]
    counts = combined([oriented(table, evidence) for table in tables])
    if options.target and metadata is None and counts.details.empty:
        raise InputError(
            f"{counts.name} is an abundance table and has no column {options.target!r}. "
            "Give the file that holds each sample's outcome with --metadata."
        )
    lineages = {} if taxonomy is None else open_taxonomy(taxonomy, counts.columns)
    block, notes = block_of(counts, lineages)
    refuse_mixtures(block, counts.name)
    if schema is None and options.kind is None and not options.rank:
        block = with_kind(block)
    if options.taxon_map is not None:
        block = replace(block, renamings=open_taxon_map(options.taxon_map).pairs)
    if schema is None:  # a model's own features are met in `matching`
        block, merged = harmonised(block, options.rank, counts.name, options.keep_names)
        notes += merged
    if block.kind == "measurements" and not block.transform:
        notes.append(
            "They are taken for intensities, and logged. If they are shares of a whole, pass --kind "
            "abundance."
        )
    units = "" if block.units == "other" else f", as {block.units}"
    database = f", database {block.database}" if block.database else ""
    opening = (
        f"Read an abundance table ({counts.format}{database}): "
        f"{counted(len(counts.rows), 'sample')} and {counted(len(block.features), 'feature')}{units}."
    )
    if not counts.details.empty:
        notes.append(f"The file also describes its samples, in {listed(counts.details.columns)}.")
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


def _is_about_people(table: Table, schema: Schema) -> bool:
    return (
        any(words.means(words.ABOUT_PEOPLE, name) for name in table.names[:100])
        and not holds_abundances(table, None, has_metadata=False)
        and not _known(schema, table.names)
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

    def overlap(side: list[str]) -> float:
        matched = best_link(side, metadata, None if options.id == INDEX else options.id).n_matched
        return matched / (len(side) + len(metadata) - matched)

    # Searching the metadata for thousands of features is slow, so try the likelier side alone first.
    sides = sorted([(1, rows), (-1, columns)], key=lambda side: (share_of_taxa(side[1]), len(side[1])))
    (sign, likelier), (_, other) = sides
    first = overlap(likelier)
    if first >= min(len(other), len(metadata)) / max(len(other), len(metadata)) or (
        first and share_of_taxa(other) > 0.9
    ):
        return sign
    return sign * (first - overlap(other))


def _clinical_samples(found: Sequence[Table | Counts], options: Options, metadata: Sheet | None) -> Samples:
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
    is_elsewhere = metadata is not None and options.id and not sheet.lookup(options.id)
    column = id_column(sheet, options.model_copy(update={"id": None}) if is_elsewhere else options)
    if metadata is not None and (is_elsewhere or not options.id):
        column = _key_column(sheet, metadata, column)
    size = f"{counted(len(sheet), 'row')} and {len(sheet.names):,} columns"
    opening = f"Read a clinical table ({tables[0].format}): {size}."
    return Samples(
        name=sheet.name,
        ids=sample_ids(sheet, column),
        sheet=sheet,
        positions=np.arange(len(sheet)),
        abundance=None,
        id_column=column,
        candidates=tuple(sheet.names),
        notes=(opening, *dict.fromkeys(note for table in tables for note in table.notes)),
        flow=earlier_flow(Path(sheet.name), len(sheet)) or (("in the table", len(sheet)),),
    )


def _key_column(sheet: Sheet, metadata: Sheet, own: str | None) -> str | None:
    """The column of a clinical table to join on: ids that both files name alike come first."""
    shared = [
        name
        for name in sheet.names
        if metadata.lookup(name) and not words.means(words.ROW_LABEL, name) and is_key(sheet, name)
    ]
    if shared:
        return own if own in shared else max(shared, key=lambda name: sheet.cells[name].nunique())
    subjects = sheet.meaning(words.SUBJECT)
    if own is None or (subjects and words.means(words.ROW_LABEL, own) and counts_rows(sheet.cells[own])):
        return next(iter(subjects), None)
    return own


def is_key(sheet: Sheet, name: str) -> bool:
    patterns = (words.SAMPLE, words.SUBJECT, words.PERSONAL_NUMBER)
    if any(words.means(pattern, name) for pattern in patterns):
        return True
    is_numbered = words.ends_in_id(name) or words.ends_in_number(name)
    return is_numbered and sheet.cells[name].nunique() > len(sheet) / 20


def _as_table(table: Table | Counts) -> Table:
    if isinstance(table, Counts):
        raise InputError(
            f"{table.name} is an abundance table ({table.format}), where a clinical table is needed. "
            "Check the file, the model and --kind."
        )
    return table
