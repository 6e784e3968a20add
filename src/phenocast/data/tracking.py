"""Columns that are no predictors and yet go with the outcome."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr, chdtrc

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
_NOTHING = re.compile("|0|none|no|nil|nd|control|healthy|normal|keine?|aucun|ninguno|nessuno")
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
    names = [name for name in metadata_names(cohort) if not _is_personal(name, cohort)]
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
            follows = area >= RESTATES or filled_for_one_class(column(cohort, name), cohort.y, groups)
            confounds = technical or (cohort.kind == "abundance" and not follows)
            found.append((not technical, -area, Tracking(name, binned, area, confounds)))
    return [tracking for *_, tracking in sorted(found, key=lambda entry: entry[:2])]


def filled_for_one_class(values: pd.Series, y: Array, groups: Array) -> bool:
    """Whether a class has it blank, or none or zero, while others have values, as with a tumour's stage."""
    first = np.unique(groups * (y.max() + 1) + y, return_index=True)[1]
    values, y = values.iloc[first], y[first]
    blank = values.isna().to_numpy()
    is_nothing = values == 0 if values.dtype.kind == "f" else values.isin(_words_for_nothing(values))
    # A zero is also what a good test gives in health, so it has to set most of a class apart.
    for empty, least in ((blank, 0.1), (blank | is_nothing.to_numpy(), 0.6 if values.nunique() > 2 else 2)):
        for label in np.unique(y):
            inside, outside = ~empty[y == label], ~empty[y != label]
            is_lopsided = len(outside) and outside.mean() >= max(least, 30 * inside.mean())
            if is_lopsided and bdtr(inside.sum(), (~empty).sum(), len(inside) / len(y)) < 1e-4:
                return True
    return False


def _words_for_nothing(values: pd.Series) -> list[object]:
    return [
        label for label in values.dropna().unique()[:_MOST_LEVELS] if vocabulary.means(_NOTHING, str(label))
    ]


def _is_personal(name: str, cohort: Cohort) -> bool:
    patterns = (vocabulary.SUBJECT, vocabulary.NAME, vocabulary.CONTACT, vocabulary.BIRTH_DATE)
    return name in cohort.roles.identifiers or any(vocabulary.means(pattern, name) for pattern in patterns)


def is_technical(name: str) -> bool:
    return vocabulary.means(vocabulary.BATCH, name) or (
        name_matches(name, _TECHNICAL) and not name_matches(name, "condition|group|disease|diagnosis|status")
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
