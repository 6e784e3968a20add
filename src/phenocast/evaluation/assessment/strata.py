"""Performance within subgroups, within batches, and within the levels of columns that track the outcome."""

from typing import Any

import numpy as np
import pandas as pd

from phenocast.data.columns import (
    FEWEST_TO_NAME,
    Levels,
    as_classes,
    column,
    levels,
    nameable,
    screening_sample,
)
from phenocast.data.exhibits import Exhibit
from phenocast.data.tracking import tracking_columns
from phenocast.evaluation.assessment.comparisons import PERMUTATIONS, PERMUTED, to_permute
from phenocast.evaluation.assessment.performance import Performance, columns, interval_figure
from phenocast.evaluation.assessment.view import View
from phenocast.stats.delong import delong_unpaired
from phenocast.stats.venkatraman import venkatraman_unpaired

_MOST_LEVELS = 12
_MOST_CONFOUNDERS = 2
_CAPTION = (
    "The best recipe's held-out predictions within each group, pooled over folds, with 95% intervals. "
    f"Groups of fewer than {FEWEST_TO_NAME} subjects, and all but a column's {_MOST_LEVELS} largest, are "
    "not shown."
)


def by_stratum(view: View, seed: int) -> list[Exhibit]:
    cohort, winner = view.cohort, view.winner
    batch = [cohort.roles.batch] if cohort.roles.batch and cohort.batches is not None else []
    tracking = [
        found.name for found in tracking_columns(as_classes(screening_sample(cohort))) if found.confounds
    ]
    confounders = [name for name in tracking if name not in batch][:_MOST_CONFOUNDERS]
    subgroups = {
        name: levels(column(cohort, name), n_bins=3)
        for name in dict.fromkeys([*cohort.roles.subgroups, *confounders])
    }
    batches = {name: levels(column(cohort, name)) for name in batch}
    return [
        *_exhibits("subgroups", "subgroup", _rows(view, subgroups, seed), winner),
        *_tests(winner, {name: subgroups[name] for name in cohort.roles.subgroups}, seed),
        *_exhibits("batches", "batch", _rows(view, batches, seed), winner),
    ]


def _rows(view: View, strata: dict[str, Levels], seed: int) -> pd.DataFrame:
    cohort, winner = view.cohort, view.winner
    pooled, rows = winner.scored.pooled(), []
    for name, found in strata.items():
        shown = nameable(found, cohort.groups)
        largest = shown[np.argsort(-np.bincount(found.codes)[shown], kind="stable")[:_MOST_LEVELS]]
        for code in np.sort(largest):
            part = pooled.where(found.codes[pooled.row] == code)
            if not len(part):
                continue
            metrics = Performance.of(part, seed, winner.inflation, most_resamples=250).metrics
            row: dict[str, Any] = {"Group": f"{name}: {found.names[code]}"}
            row["Samples"], row["Subjects"] = part.size()
            if part.binary:
                row["Positives"] = part.size(part.y == 1)[0]
            for metric in (view.scoring.primary, *view.by_group):
                row |= columns(view.scoring.metrics[metric].title, metrics[metric])
            rows.append(row)
    return pd.DataFrame(rows)


def _exhibits(name: str, noun: str, table: pd.DataFrame, winner: Performance) -> list[Exhibit]:
    if table.empty:
        return []
    shown = [Exhibit(name, f"Performance by {noun}", _CAPTION, table)]
    title = winner.scoring.name
    if len(drawn := table[["Group", *columns(title, winner.score)]].dropna()) > 1:
        caption = f"With 95% intervals. The dashed line is the {title} of the whole cohort."
        stem = f"{name}-{winner.scoring.primary}"
        shown.insert(0, interval_figure(stem, f"{title} by {noun}", caption, drawn, winner.score.estimate))
    return shown


def _tests(winner: Performance, strata: dict[str, Levels], seed: int) -> list[Exhibit]:
    """Unpaired tests between two groups of each column, where no subject is in both."""
    if not winner.scored.binary:
        return []
    rows = []
    for name, found in strata.items():
        pair = np.sort(np.argsort(-np.bincount(found.codes), kind="stable")[:2])
        if found.binned:
            pair = np.array([0, len(found.names) - 1 - (found.names[-1] == "missing")])
        both = winner.scored.pooled().where(np.isin(found.codes[winner.scored.row], pair))
        if len(set(pair)) < 2 or not len(both):
            continue
        sample = to_permute(both, seed)
        in_second = found.codes[sample.row] == pair[1]
        sizes = [sample.size((in_second == side) & (sample.y == y))[1] for side in (0, 1) for y in (0, 1)]
        first, second = (both.where(found.codes[both.row] == code) for code in pair)
        if min(sizes) < FEWEST_TO_NAME or np.isin(first.subject, second.subject).any():
            continue
        curves = venkatraman_unpaired(
            sample.y, sample.probability, in_second, sample.subject, PERMUTATIONS, seed
        )
        groups = f"{name}: {found.names[pair[0]]} against {found.names[pair[1]]}"
        rows.append((groups, delong_unpaired(first, second).p, curves.p))
    table = pd.DataFrame(rows, columns=["Groups", "DeLong p", "Venkatraman p"])
    caption = (
        "Unpaired tests between a column's two largest groups, or its lowest and highest third, clustered "
        f"by subject. {PERMUTED}"
    )
    return [Exhibit("subgroup-tests", "Do subgroups differ?", caption, table)] if rows else []
