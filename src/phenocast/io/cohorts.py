"""The way from the user's files to a cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError
from phenocast.data.cohort import Cohort, Roles
from phenocast.data.schema import Schema
from phenocast.io.blocks import chosen_blocks, in_block_order, with_blocks
from phenocast.io.clinical.codes import blanked
from phenocast.io.clinical.columns import ColumnReader, source_of
from phenocast.io.commas import resolved
from phenocast.io.counts import Counts
from phenocast.io.existing_score import existing_score
from phenocast.io.inputs import Input, open_tables, with_sheets
from phenocast.io.join import one_row_each
from phenocast.io.metadata import samples_of
from phenocast.io.options import Options
from phenocast.io.outcomes import with_outcome
from phenocast.io.predictors import chosen_predictors, horizon_of, model_predictors
from phenocast.io.roles import roles_of, subjects_of, times_of, with_lookalikes_joined
from phenocast.io.samples import Samples
from phenocast.io.studies.reading import read_studies
from phenocast.io.survival import duration_column
from phenocast.io.tables import Table
from phenocast.io.visit_tables import visit_table_for


def read_cohort(
    table: Input | Sequence[Input],
    metadata: Input | Sequence[Input] | None = None,
    *,
    taxonomy: Input | None = None,
    **given: Any,
) -> Cohort:
    """Read an abundance table with its metadata, or a clinical table that holds its own outcome.

    Each input is a path or a DataFrame, and a list of tables is several studies.

    The options are those of `phenocast train`. `subject` and
    `batch` are found by their columns' names and values unless given; "none" turns either off. The cohort's
    `notes` say what was understood.
    """
    tables, described, options = _listed(table), _listed(metadata), Options.of(**given)
    options = with_sheets(options, *tables, *described, *options.block.values())
    if not tables:
        raise InputError("No table was given. Name at least one file.")
    studies = read_studies(tables, described, taxonomy, options)
    if len(studies) == 1:
        (samples,) = studies.values()
    else:
        from phenocast.io.studies.combining import combine

        samples, options = combine(studies, options, one_metadata=len(described) == 1)
        samples = with_blocks(samples, None, taxonomy, options)
    if options.rank and not any(block.rank for block in samples.blocks):
        raise InputError(f"--rank needs lineages, and {samples.name} has none. Give them with --taxonomy.")
    return cohort_of(samples, options)


def _listed(inputs: Any) -> list[Input]:
    return [] if inputs is None else list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def read_for_model(
    schema: Schema,
    tables: Input | Sequence[Input],
    metadata: Input | None = None,
    taxonomy: Input | None = None,
    **options: Any,
) -> Cohort:
    """Read new samples as the model's schema asks: its kind, and its columns with their types.

    Takes the options of `read_cohort`; those that choose predictors have no effect. Without a target
    every sample is kept. The abundances keep their own features until `matching.match` aligns them.
    """
    inputs, main = _listed(tables), schema.main()
    fixed: dict[str, Any] = {
        "kind": main.kind,
        "rank": None,
        "features": (),
        "exclude": (),
        "categorical": (),
    }
    fixed["covariates"] = [column.name for column in schema.columns]
    given = with_sheets(Options.of(**options | fixed), *inputs, metadata)
    found: list[Table | Counts]
    if main.blocks and main.blocks[0].kind == "records":
        found = [visit_table_for(source, main.blocks[0], given.covariates) for source in inputs]
    else:
        found = [table for source in inputs for table in open_tables(source, given.sheet)]
    if not found:
        raise InputError("No table was given. Name at least one file.")
    return cohort_of(samples_of(found, metadata, taxonomy, given, schema), given, schema)


def cohort_of(samples: Samples, options: Options, schema: Schema | None = None) -> Cohort:
    """Choose the rows, give each column its part, and type the predictors."""
    options = resolved(options, samples.sheet, [name for block in samples.blocks for name in block.features])
    for name, values in options.where.items():
        column = samples.sheet.find(name, "--where")
        keep = samples.sheet.holding(column, values, "--where")
        samples = samples.keeping(keep, f"chosen by {column}", f"with another value in column {column!r}")
    roles = roles_of(samples.sheet, options, samples.id_column, samples.abundance_by_row)
    spared = (roles.id, roles.subject, *roles.folds)
    samples = replace(samples, sheet=blanked(samples.sheet, options.missing, spared))
    roles = replace(roles, duration=duration_column(samples.sheet, roles.target, options))
    samples = _one_row_each(samples, roles, options)
    outcome = None
    if roles.target:
        samples, outcome = with_outcome(_usable(samples, roles), roles, options, training=schema is None)

    sheet, ids = samples.sheet, samples.ids[samples.positions]
    blocks, options = chosen_blocks(samples, options)
    existing = None
    if roles.compare and outcome:
        existing = existing_score(ColumnReader(sheet, options.missing), roles, outcome)
    reader = ColumnReader(sheet, options.missing)
    if schema is None:
        clinical, column_notes, personal = chosen_predictors(reader, samples.candidates, options, roles)
        roles = replace(roles, identifiers=personal)
    else:
        clinical, column_notes = model_predictors(reader, schema.columns), []
    owners = in_block_order(clinical, samples, blocks)
    if not blocks and clinical.shape[1] == 0 and roles.target:
        raise InputError(
            f"{samples.name} has no column left to predict from. Check --features and --exclude."
        )

    subjects, subject_note = subjects_of(sheet, roles.subject, ids)
    sources = {source_of(sheet, name) for name in clinical.columns}
    changes = reader.changes(sources)
    notes = [*samples.notes, *column_notes, *changes]
    notes.append(subject_note)
    batches = None
    if roles.batch:
        batches = sheet.labels(roles.batch).fillna("(not given)").to_numpy(dtype=object)
        notes.append(f"Column {roles.batch!r} gives {len(set(batches)):,} batches, and is no predictor.")
    grouping = (*roles.subgroups, *roles.folds)
    used = sources - set(grouping)
    described = {n: sheet.labels(n) if n in grouping else sheet.text(n) for n in sheet.names if n not in used}
    cohort = Cohort(
        sample_ids=ids,
        subjects=subjects,
        blocks=blocks,
        clinical=clinical[list(owners)] if samples.column_blocks else clinical,
        metadata=pd.DataFrame(described, index=sheet.cells.index, copy=False),
        outcome=outcome,
        batches=batches,
        times=times_of(sheet, roles.time) if roles.time else None,
        existing=existing,
        horizon=horizon_of(sheet),
        roles=roles,
        notes=tuple(notes),
        flow=samples.flow,
        notations=reader.notations,
        changes=tuple(changes),
        column_blocks=owners if samples.column_blocks else {},
        merge_log=samples.merge_log,
    )
    return with_lookalikes_joined(cohort, options)


def _one_row_each(samples: Samples, roles: Roles, options: Options) -> Samples:
    if (np.diff(samples.positions) > 0).all():
        return samples
    sheet = samples.sheet
    named = (
        roles.target,
        roles.subject,
        roles.batch,
        roles.time,
        roles.compare,
        *map(sheet.lookup, options.covariates),
    )
    used = [*filter(None, (*named, roles.duration)), *roles.subgroups, *roles.folds]
    sheet, positions = one_row_each(sheet, samples.positions, samples.ids, used)
    return replace(samples, sheet=sheet, positions=positions)


def _usable(samples: Samples, roles: Roles) -> Samples:
    """Leave out, with a count, every sample that cannot be trained on or scored against."""
    if samples.abundance is not None:
        has_reads = np.any([block.is_filled for block in samples.blocks], axis=0)[samples.positions]
        samples = samples.keeping(has_reads, "with any abundance", "with no abundance at all")
    if roles.time:
        has_time = np.isfinite(times_of(samples.sheet, roles.time))
        samples = samples.keeping(has_time, "with a time", f"with no value in column {roles.time!r}")
    return samples
