"""Further tables of the same samples, each joined to the main one as a named block."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast._util.wording import counted, shortened
from phenocast.data import vocabulary as words
from phenocast.data.blocks import CLINICAL, Block
from phenocast.data.schema import Schema
from phenocast.io.abundance import chosen_taxa, features_named
from phenocast.io.block_kinds import with_kind
from phenocast.io.clinical.columns import source_of
from phenocast.io.counts import Counts
from phenocast.io.inputs import Input, open_tables
from phenocast.io.join import best_link
from phenocast.io.kind import holds_abundances
from phenocast.io.matrix import text_columns
from phenocast.io.options import Options
from phenocast.io.samples import Samples, own_samples
from phenocast.io.sheet import Sheet
from phenocast.io.tables import Table

_MOST_CLINICAL_NUMBERS = 40  # a table of more columns, all numeric, is a panel of measurements
_KINDS = {
    "composition": "a composition, closed to its own total",
    "measurements": "intensities, to be logged",
}


def with_blocks(
    samples: Samples,
    metadata: Sheet | None,
    taxonomy: Input | None,
    options: Options,
    schema: Schema | None = None,
) -> Samples:
    """Join each `--block` by its sample ids. With `metadata`, samples that only a block has are added."""
    for name, source in _named(options, samples, schema).items():
        known = next((block for block in schema.blocks if block.name == name), None) if schema else None
        other = _read(source, samples, taxonomy, options, schema, known)
        places = _places(name, samples, other, metadata)
        matched = int((places >= 0).sum())
        note = f"Block {name!r} describes {matched:,} of the {len(places):,} samples"
        if metadata is not None and samples.abundance and schema is None:
            samples, places = _with_samples_of(samples, other, places, metadata)
        if other.abundance:
            block = replace((known and other.abundance) or with_kind(other.abundance), name=name, named=True)
            treatment = f"{block.transform}, used as they are" if block.transform else _KINDS[block.kind]
            note += f" by {counted(len(block.features), 'feature')}: {treatment}."
            samples = replace(samples, others=(*samples.others, block.placed(places)))
        else:
            samples = _with_columns(samples, name, other, places)
            note += " by clinical columns."
        samples = replace(samples, notes=(*samples.notes, note))
    return samples


def _named(options: Options, samples: Samples, schema: Schema | None) -> dict[str, Input]:
    """The blocks to read. For a model: in its order and under its names."""
    if schema is None:
        if samples.abundance and samples.abundance.name in options.block:
            raise InputError(
                f"The main table is the block {samples.abundance.name!r}. Give --block another name."
            )
        return options.block
    given = {name_key(name): source for name, source in options.block.items()}
    main = schema.blocks[0].name if schema.blocks and not schema.blocks[0].named else None
    known = [name for name in schema.kinds if name != main]
    if unknown := [name for name in options.block if name_key(name) not in map(name_key, known)]:
        has = f"Its further blocks are {listed(known)}" if known else "It reads one table"
        raise InputError(f"The model has no block {unknown[0]!r}. {has}.")
    for block in schema.blocks:
        if block.named and name_key(block.name) not in given:
            raise InputError(
                f"The model also reads {len(block.features):,} {block.name}, and without them its "
                f"predictions would not be the ones that were validated. Add --block {block.name}=FILE."
            )
    return {name: given[name_key(name)] for name in known if name_key(name) in given}


def _read(
    source: Input,
    main: Samples,
    taxonomy: Input | None,
    options: Options,
    schema: Schema | None,
    known: Block | None,
) -> Samples:
    found = open_tables(source, options.sheet)
    is_numeric = known is not None if schema else _is_numeric(found, main.ids)
    # Beside a clinical table, --rank, --taxonomy and --taxon-map are for the first block.
    has_the_taxa = is_numeric and all(block.kind == "records" for block in main.blocks)
    naming = {"rank": options.rank, "taxon_map": options.taxon_map} if has_the_taxa else {}
    reading = Options.of(kind="abundance" if is_numeric else "clinical", **naming)
    other = own_samples(
        found,
        _as_sheet(main),
        taxonomy if has_the_taxa else None,
        reading,
        Schema((known,)) if known else None,
    )
    if not is_numeric and other.id_column is None:
        raise InputError(f"{other.name} has no column of sample ids. Add one, and call it sample_id.")
    return other


def _is_numeric(found: Sequence[Table | Counts], ids: Array) -> bool:
    table = found[0]
    if isinstance(table, Counts) or holds_abundances(table, None, has_metadata=False):
        return True
    has_samples_in_columns = len(set(table.names).intersection(ids)) > min(len(table.names), len(ids)) / 2
    is_wide = len(table.names) > _MOST_CLINICAL_NUMBERS and len(text_columns(table)) <= 1
    return has_samples_in_columns or (
        is_wide and not any(words.means(words.ABOUT_PEOPLE, n) for n in table.names)
    )


def _as_sheet(samples: Samples) -> Sheet:
    return Sheet(samples.name, pd.DataFrame({"sample_id": pd.Series(samples.ids, dtype="str")}))


def _places(name: str, main: Samples, other: Samples, metadata: Sheet | None) -> Array:
    """For each of the main table's samples, its row in the other table, or -1."""
    if other.id_column and not other.sheet.cells[other.id_column].dropna().is_unique:
        raise InputError(
            f"{other.name} lists an id of {other.id_column!r} twice. A block has one row a sample."
        )
    link = best_link(other.ids.tolist(), _as_sheet(main), "sample_id")
    if link.doubt:
        raise InputError(link.doubt)
    places = link.samples
    if (places < 0).all() and metadata is not None:  # each assay may have its own ids, in its own column
        ours, theirs = (best_link(side.ids.tolist(), metadata).samples for side in (main, other))
        places[ours[ours >= 0]] = theirs[ours >= 0]
    if (places < 0).all():
        raise InputError(
            f"No sample id of {other.name} (--block {name}) is in {main.name}. The block has "
            f"{listed(map(shortened, other.ids), 3)}, and the table {listed(main.ids, 3)}. Spell the ids "
            "alike, or give each table's ids a column of the metadata."
        )
    return places


def _with_samples_of(main: Samples, other: Samples, places: Array, metadata: Sheet) -> tuple[Samples, Array]:
    """Add the samples that the metadata and the other table have, and the main table lacks."""
    link, theirs = best_link(main.ids.tolist(), metadata), best_link(other.ids.tolist(), metadata).samples
    ids = metadata.text(link.column)
    is_new = (link.samples < 0) & (theirs >= 0) & ~np.isin(theirs, places) & ids.notna() & ~ids.duplicated()
    if not is_new.any() or main.abundance is None:
        return main, places
    rows = np.append(np.arange(len(main.ids)), np.full(is_new.sum(), -1))
    note = f"Kept {counted(is_new.sum(), 'sample')} that {main.name} lacks and {other.name} has."
    return replace(
        main,
        ids=np.append(main.ids, ids[is_new].to_numpy(dtype=object)),
        sheet=replace(main.sheet, cells=main.sheet.cells.reindex(rows).reset_index(drop=True)),
        positions=np.arange(len(rows)),
        abundance=main.abundance.placed(rows),
        others=tuple(block.placed(rows) for block in main.others),
        notes=(*main.notes, note),
        flow=(("in any table", len(rows)),),
    ), np.append(places, theirs[is_new])


def _with_columns(samples: Samples, name: str, other: Samples, places: Array) -> Samples:
    names = [column for column in other.candidates if column != other.id_column]
    if clash := [column for column in names if name_key(column) in map(name_key, samples.candidates)]:
        raise InputError(
            f"{samples.name} and {other.name} both have a column {clash[0]!r}. Rename one of them."
        )
    cells = other.sheet.cells[names].reindex(places[samples.positions]).reset_index(drop=True)
    return replace(
        samples,
        sheet=samples.sheet.beside(replace(other.sheet, cells=cells)),
        candidates=(*samples.candidates, *names),
        column_blocks=samples.column_blocks | {name_key(column): name for column in names},
    )


def in_block_order(clinical: pd.DataFrame, samples: Samples, blocks: Sequence[Block]) -> dict[str, str]:
    """Each predictor column's block, with the columns of one block together."""
    if not samples.column_blocks and not samples.others:
        return {}
    owners = {
        str(name): samples.column_blocks.get(name_key(source_of(samples.sheet, name) or name), CLINICAL)
        for name in clinical
    }
    if clash := {block.name for block in blocks}.intersection(owners.values()):
        raise InputError(f"The clinical columns are the block {clash.pop()!r}. Give --block another name.")
    order = list(dict.fromkeys(owners.values()))
    return dict(sorted(owners.items(), key=lambda pair: order.index(pair[1])))


def chosen_blocks(samples: Samples, options: Options) -> tuple[tuple[Block, ...], Options]:
    """The samples' blocks after --features and --exclude, and the options with the names that are left."""
    blocks = []
    is_whole = np.array_equal(samples.positions, np.arange(len(samples.ids)))
    for block in samples.others:
        own = {key: features_named(block, getattr(options, key)) for key in ("features", "exclude")}
        blocks.append(chosen_taxa(block, options.model_copy(update=own), ()))
        rest = {key: tuple(name for name in getattr(options, key) if name not in own[key]) for key in own}
        options = options.model_copy(update=rest)
    if samples.abundance:
        blocks.insert(0, chosen_taxa(samples.abundance, options, samples.sheet.names))
        columns = tuple(filter(samples.sheet.lookup, options.exclude))
        options = options.model_copy(update={"features": (), "exclude": columns})
    blocks = [block if is_whole else block.take(samples.positions) for block in blocks]
    if samples.others:  # beside other blocks, an empty sample is one that was not measured
        blocks = [
            block
            if block.kind == "records"
            else block.placed(np.where(block.is_filled, np.arange(len(samples.positions)), -1))
            for block in blocks
        ]
    return tuple(blocks), options
