"""Columns that are no predictors and yet go with the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from phenocast._util.arrays import Array
from phenocast.data import vocabulary
from phenocast.data.cohort import Cohort
from phenocast.data.columns import (
    Levels,
    column,
    crosstab,
    levels,
    name_matches,
)
from phenocast.data.outcome import VISIT_DURATION, VISIT_STATUS

_TECHNICAL = (
    "batch|plate|run|lane|flowcell|kit|extraction|sequenc.*|platform|instrument|primer|protocol|lab|"
    "site|cent(er|re)|hospital|clinic|study|cohort|project|collection|country|sample|specimen|storage"
)
_TRACKS = 0.6  # the AUROC of the column alone
RESTATES = 0.97
_MOST_LEVELS = 50


@dataclass(frozen=True, eq=False)
class Tracking:
    """A column that is not a predictor, and how well it alone predicts the outcome."""

    name: str
    levels: Levels
    auroc: float
    confounds: bool  # rather than being, most likely, another record of the outcome


def tracking_columns(cohort: Cohort) -> list[Tracking]:
    """Batch and metadata columns that predict the outcome beyond chance: technical ones, then by strength."""
    # Their levels are shown, and with --subject none a column of subjects' ids is among the metadata.
    names = [name for name in metadata_names(cohort) if not vocabulary.means(vocabulary.SUBJECT, name)]
    groups = cohort.groups
    weights = 1 / np.bincount(groups)[groups]
    found = []
    for name in names:
        binned = levels(column(cohort, name))
        is_batch = name == cohort.roles.batch
        most_levels = np.inf if is_batch else np.clip(groups.max() / 10, 6, _MOST_LEVELS)
        if not 1 < len(binned.names) <= most_levels:
            continue
        area = _table_auroc(crosstab(binned.codes, cohort.y))
        chance = independence_p(crosstab(binned.codes, cohort.y, weights))
        if area >= _TRACKS and chance < (0.01 if is_batch else min(0.01, 0.05 / len(names))):
            technical = is_batch or is_technical(name)
            confounds = technical or (cohort.kind == "abundance" and area < RESTATES)
            found.append((not technical, -area, Tracking(name, binned, area, confounds)))
    return [tracking for *_, tracking in sorted(found, key=lambda entry: entry[:2])]


def is_technical(name: str) -> bool:
    return name_matches(name, _TECHNICAL) and not name_matches(
        name, "condition|group|disease|diagnosis|status"
    )


def metadata_names(cohort: Cohort) -> Iterator[str]:
    roles = cohort.roles
    spoken_for = {
        VISIT_STATUS,
        VISIT_DURATION,
        roles.target,
        roles.duration,
        roles.id,
        roles.subject,
        *roles.folds,
    }
    batch = [roles.batch] if roles.batch and cohort.batches is not None else []
    return (name for name in dict.fromkeys([*batch, *cohort.metadata]) if name not in spoken_for)


def _table_auroc(table: Array) -> float:
    """The AUROC of predicting each level's own class shares, for the class that is easiest to tell."""
    areas = []
    for cases in table.T:
        order = np.argsort(cases / table.sum(axis=1))
        hits, others = cases[order], (table.sum(axis=1) - cases)[order]
        areas.append(hits @ (others.cumsum() - others / 2) / max(hits.sum() * others.sum(), 1))
    return float(max(areas))


def independence_p(table: Array) -> float:
    """Pearson's test."""
    table = table[:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    return float(chdtrc(freedom, ((table - expected) ** 2 / expected).sum())) if freedom else 1.0
