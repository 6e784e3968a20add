"""Each sample beside its row of the metadata."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.wording import counted
from phenocast.data import vocabulary as words
from phenocast.data.schema import Schema
from phenocast.io.blocks import with_blocks
from phenocast.io.counts import Counts
from phenocast.io.inputs import Input, open_sheet
from phenocast.io.join import INDEX, Link, best_link, counts_rows, index_link, no_match
from phenocast.io.options import Options
from phenocast.io.samples import Samples, is_key, own_samples
from phenocast.io.sheet import Sheet
from phenocast.io.tables import Table, as_text
from phenocast.io.visit_tables import VisitTable, stacked_summaries


def samples_of(
    found: Sequence[Table | Counts],
    metadata: Input | None,
    taxonomy: Input | None,
    options: Options,
    schema: Schema | None = None,
) -> Samples:
    sheet, sheet_notes = (None, []) if metadata is None else open_sheet(metadata, options.sheet)
    first = found[0]
    if isinstance(first, VisitTable):
        samples = own_samples(found, sheet, None, options.model_copy(update={"kind": "clinical"}))
        samples = replace(samples, others=(stacked_summaries(found),))
    else:
        samples = own_samples(found, sheet, taxonomy, options, schema and schema.main())
    samples = with_blocks(samples, sheet, taxonomy, options, schema)
    if sheet is None:
        return samples
    samples = replace(samples, notes=(*samples.notes, *sheet_notes))
    indexes = None
    if isinstance(metadata, pd.DataFrame) and isinstance(first, Table) and len(found) == 1:
        indexes = (_sample_labels(samples, first), metadata.index) if first.format == "DataFrame" else None
    return _with_metadata(
        samples, sheet, options, indexes, keep_all=schema is not None and not options.target
    )


def _sample_labels(samples: Samples, frame: Table) -> pd.Index:
    """A DataFrame's index if its rows are the samples, and otherwise its columns' names."""
    assert frame.index is not None
    in_rows = samples.abundance is None or not set(samples.abundance.features).isdisjoint(frame.names)
    return frame.index if in_rows and len(frame.index) == len(samples.ids) else pd.Index(samples.ids)


def _linked(
    samples: Samples, metadata: Sheet, options: Options, indexes: tuple[pd.Index, pd.Index] | None
) -> tuple[Array, Link]:
    """A code for each sample, and the code that each row of the metadata goes with."""
    column = samples.id_column
    # Rows of a clinical table may share an id, and then share its row of the metadata.
    keys = as_text(samples.sheet.cells[column]).fillna("") if column else samples.ids
    codes, distinct = pd.factorize(keys)
    has_ids = column is not None or (samples.abundance is not None and distinct[0] != "row 1")
    by_index = indexes is not None and options.id in (None, INDEX)
    link = best_link(distinct.tolist(), metadata, None if by_index else options.id, column)
    if indexes and by_index:
        labels, index = indexes
        are_positions = labels.name is None and labels.astype("str").str.isdigit().all()
        is_index = are_positions and np.array_equal(labels.astype("str"), keys)
        # Ids on both sides that fail to match are a mistake, which pairing rows by position would hide.
        lacks_ids = not any(is_key(metadata, name) for name in metadata.names)
        is_unmatched = lacks_ids and (not link.n_matched or bool(link.doubt))
        if options.id or not has_ids or is_index or is_unmatched:
            columns = replace(metadata, cells=metadata.cells[[]]) if options.id else metadata
            paired = index_link(labels, index, columns)
            if paired.n_matched or not has_ids:
                codes, link = np.arange(len(codes)), paired
    elif not has_ids and samples.abundance is None:
        raise InputError(
            f"{samples.name} has no column of ids to match with the metadata. Name it with --id, or swap the "
            "files if this one is the metadata."
        )
    elif column and not options.id and words.means(words.ROW_LABEL, column) and counts_rows(keys):
        raise InputError(
            f"Column {column!r} of {samples.name} only counts its rows, so it cannot be matched with the "
            "metadata. Give both files a column of ids, or if these are the ids, say so with --id."
        )
    if not link.n_matched:
        sides = [distinct, samples.abundance.features] if samples.abundance else [distinct]
        raise no_match(
            samples.name, sides, metadata, link.column if link.column != INDEX else metadata.names[0]
        )
    if link.doubt:
        raise InputError(link.doubt)
    return codes, link


def _with_metadata(
    samples: Samples,
    metadata: Sheet,
    options: Options,
    indexes: tuple[pd.Index, pd.Index] | None,
    keep_all: bool,
) -> Samples:
    codes, link = _linked(samples, metadata, options, indexes)
    pairs = pd.DataFrame({"code": codes, "position": samples.positions}).merge(
        pd.DataFrame({"code": link.samples, "row": np.arange(len(metadata))}), "left" if keep_all else "inner"
    )
    positions = pairs["position"].to_numpy()
    cells = metadata.cells.reindex(pairs["row"]).reset_index(drop=True)

    matched = int(np.isin(codes, link.samples).sum())
    loosely = f" ({link.n_loose:,} after ignoring case, punctuation and affixes)" if link.n_loose else ""
    notes = [
        f"Matched {matched:,} of {counted(len(codes), 'sample')} to the metadata by {link.column!r}{loosely}."
    ]
    if matched < len(codes) and not keep_all:
        notes.append(f"Left out {counted(len(codes) - matched, 'sample')} with no metadata.")
    if spare := int((link.samples < 0).sum()):
        notes.append(f"The metadata has {counted(spare, 'row')} for samples that are not in the table.")

    # A clinical table's own columns come first; an abundance file's give way to the metadata.
    own, other = samples.sheet.take(positions), replace(metadata, cells=cells)
    if samples.abundance is None:
        sheet = replace(own.beside(other), name=f"{samples.name} with {metadata.name}")
    else:
        sheet = other.beside(own)
    return replace(
        samples,
        sheet=sheet,
        positions=positions,
        id_column=samples.id_column or (None if link.column == INDEX else link.column),
        notes=(*samples.notes, *notes),
        flow=samples.flow if keep_all else (*samples.flow, ("with metadata", matched)),
    )
