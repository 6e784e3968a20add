"""How a file is understood, in sentences."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError, listed
from phenocast._util.wording import shortened
from phenocast.data.cohort import RANKS, Cohort
from phenocast.io.cohorts import cohort_of
from phenocast.io.counts import Counts
from phenocast.io.follow_up import follow_up_notes
from phenocast.io.inputs import Input, open_tables, with_sheets
from phenocast.io.lineages import normalised
from phenocast.io.metadata import samples_of
from phenocast.io.options import Options
from phenocast.io.tables import Table, to_dates
from phenocast.io.taxonomy import is_taxonomy, read_taxonomy
from phenocast.io.visit_tables import large_visit_table

_MOST_COLUMNS = 60


def describe(given: Input, **cells: Any) -> list[str]:
    """What an abundance table, a clinical table, metadata or a taxonomy holds."""
    options = with_sheets(Options.of(**cells), given)
    found: list[Table | Counts] = (
        [large] if (large := large_visit_table(given)) else open_tables(given, options.sheet)
    )
    first = found[0]
    if isinstance(first, Table) and is_taxonomy(first):
        return _taxonomy(first)
    samples = samples_of(found, None, None, options)
    cohort = cohort_of(samples, options)
    lines = [*cohort.notes, *follow_up_notes(samples.sheet), f"Sample ids: {listed(cohort.sample_ids, 3)}."]
    if cohort.abundance is not None:
        totals = cohort.abundance.totals.round(3)
        lines += [
            f"Features: {listed(map(shortened, cohort.abundance.features), 3)}.",
            "Sample totals run from {:,.9g} to {:,.9g}, median {:,.9g}.".format(
                *np.quantile(totals, [0, 1, 0.5])
            ),
            f"{cohort.abundance.values.nnz / len(cohort) / cohort.n_features:.1%} of the cells are not zero.",
        ]
    return lines + _columns(cohort)


def _taxonomy(table: Table) -> list[str]:
    lineages = [normalised(lineage) for lineage in read_taxonomy(table).values()]
    named = Counter(
        rank for lineage in lineages for rank, name in zip(RANKS, lineage.split(";"), strict=False) if name
    )
    return [
        f"Read a taxonomy ({table.format}): {len(lineages):,} features. Pass it with --taxonomy.",
        "Named at each rank: " + ", ".join(f"{rank} {named[rank]:,}" for rank in RANKS) + ".",
    ]


def _columns(cohort: Cohort) -> list[str]:
    columns = [*cohort.clinical.items(), *cohort.metadata.items()]
    lines = [f"  {name}: {_content(values)}" for name, values in columns[:_MOST_COLUMNS]]
    rest = [f"  and {len(columns) - _MOST_COLUMNS:,} more columns"] if len(columns) > _MOST_COLUMNS else []
    return ["Columns:", *lines, *rest] if lines else []


def _content(values: pd.Series) -> str:
    with suppress(InputError):  # only a predictor's dates have to be clear
        values = values if values.dtype != "str" or (dates := to_dates(values)) is None else dates
    counts = values.value_counts()
    missing = f"; {values.isna().sum():,} missing" if values.hasnans else ""
    if counts.empty:
        return "empty"
    if values.dtype.kind == "M":
        return f"dates from {values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}{missing}"
    if len(counts) <= 6:
        shown = (f"{value:g}" if isinstance(value, float) else repr(value) for value in counts.index)
        return ", ".join(f"{value} ({count:,})" for value, count in zip(shown, counts, strict=True)) + missing
    if values.dtype.kind == "f":
        return f"numbers from {values.min():,.6g} to {values.max():,.6g}{missing}"
    return f"{len(counts):,} different values, such as {listed(counts.index[:2])}{missing}"
