"""Who is in the cohort: the flow of rows, and characteristics by outcome."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.data.columns import FEWEST_TO_NAME, column, is_quantity, levels, nameable
from phenocast.data.exhibits import Exhibit

_MOST_COLUMNS = 15
_MOST_LEVELS = 6
_DEMOGRAPHICS = ("age", "sex", "gender", "bmi", "race", "ethnicity")


def describe(cohort: Cohort, parts: dict[str, Array]) -> list[Exhibit]:
    table = pd.DataFrame(_characteristics(cohort, list(parts.values())), columns=["Characteristic", *parts])
    caption = (
        "Samples, as median (quartiles) or count (share). Up to "
        f"{_MOST_COLUMNS} columns are shown, without values that fewer than {FEWEST_TO_NAME} subjects have."
    )
    shown = [Exhibit("cohort-characteristics", "Characteristics by outcome", caption, table)]
    if len(cohort.flow) > 1:
        flow = pd.DataFrame(cohort.flow, columns=["Stage", "Rows left"])
        shown.insert(
            0, Exhibit("cohort-flow", "Flow of samples", "From the file to the analysed cohort.", flow)
        )
    return shown


def _characteristics(cohort: Cohort, members: list[Array]) -> Iterator[list[str]]:
    groups = cohort.groups

    def counts(name: str, chosen: Array) -> list[str]:
        return [name, *(f"{chosen[m].sum():,} ({chosen[m].mean():.0%})" if m.any() else "" for m in members)]

    def quartiles(name: str, values: Array) -> list[str]:
        known = (member & np.isfinite(values) for member in members)
        return [name, *(_quartiles(values[rows], groups[rows]) for rows in known)]

    yield ["Samples", *(f"{member.sum():,}" for member in members)]
    yield ["Subjects", *(f"{len(pd.unique(groups[member])):,}" for member in members)]
    if block := cohort.abundance:
        if block.units == "counts":
            yield quartiles("Reads", block.totals)
        yield quartiles("Features present", (block.values > 0).sum(axis=1))

    demographics = [name for name in (*cohort.metadata, *cohort.clinical) if name.lower() in _DEMOGRAPHICS]
    names = dict.fromkeys([*demographics, *cohort.roles.subgroups, *cohort.clinical])
    for name in [name for name in names if name != cohort.roles.target][:_MOST_COLUMNS]:
        values = column(cohort, name)
        if values.dtype.kind == "f" and is_quantity(values):
            yield quartiles(name, values.to_numpy())
            if values.isna().any():
                yield counts(f"{name}: missing", values.isna().to_numpy())
        elif len(shown := nameable(found := levels(values), groups)) <= _MOST_LEVELS:
            yield from (counts(f"{name}: {found.names[code]}", found.codes == code) for code in shown)


def _quartiles(values: Array, subjects: Array) -> str:
    if len(pd.unique(subjects)) < FEWEST_TO_NAME:
        return ""
    median, low, high = (
        f"{float(f'{q:.4g}'):,.0f}" if abs(q) >= 100 else f"{q:.3g}"
        for q in np.percentile(values, [50, 25, 75])
    )
    return f"{median} ({low} to {high})"
