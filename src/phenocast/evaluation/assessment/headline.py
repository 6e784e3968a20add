"""The score that the verdict rests on.

Where studies differ both in their data and in their share of cases, a model scores well by recognising the
study. So with several studies or centres, the headline compares people only within one.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.data.columns import needed_subjects
from phenocast.data.findings import Finding
from phenocast.data.schema import FEWEST_TO_NAME
from phenocast.evaluation.assessment.performance import Performance
from phenocast.stats.intervals import Interval
from phenocast.stats.scoring import Scoring

_MOST_BATCHES = 50


class Headline(NamedTuple):
    score: Interval
    metrics: dict[str, Interval]  # all of them, on the same basis
    basis: Literal["pooled", "within", "left-out"] = "pooled"
    where: str = ""  # opens a sentence about a score that is not pooled


def within_batches(cohort: Cohort, winner: Performance, seed: int) -> Headline | None:
    """The mean of the held-out scores within each batch, if there are several."""
    if cohort.batches is None or not 1 < len(set(cohort.batches)) <= _MOST_BATCHES:
        return None
    codes = pd.factorize(cohort.batches)[0]
    parts = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    if not (kept := worth_scoring(cohort, parts)):
        return None
    scored = winner.scored.where(np.isin(codes[winner.scored.row], kept))

    def crossed(numbers: Array) -> Array:
        return np.unique(numbers * len(parts) + codes[scored.row], return_inverse=True)[1]

    apart = replace(scored, repeat=crossed(scored.repeat), fold=crossed(scored.fold))
    found = Performance.of(apart, seed, winner.inflation)
    return (
        Headline(found.score, found.metrics, "within", f"Within each {cohort.roles.batch or 'batch'}")
        if np.isfinite(found.score.low)
        else None
    )


def worth_scoring(cohort: Cohort, parts: list[Array]) -> list[int]:
    """The sets of rows whose outcome varies, without tiny ones that would only add noise to a mean."""
    varied = [number for number, rows in enumerate(parts) if cohort.observed.take(rows).varies()]
    large = [n for n in varied if min(needed_subjects(cohort.take(parts[n])).values()) >= FEWEST_TO_NAME]
    large_rows, all_rows = (sum(len(parts[number]) for number in some) for some in (large, varied))
    return large if large_rows >= 0.7 * all_rows else varied


def no_signal(headline: Headline, scoring: Scoring) -> list[Finding]:
    score, name, chance = headline.score, scoring.name, scoring.chance
    if not score.low <= chance:
        return []
    where = headline.where and f"{headline.where[0].lower()}{headline.where[1:]}, "
    message = (
        f"No evidence of signal: {where}the {name} is {score.text()}, and chance is {chance:.2f}. Do not use "
        f"the model or interpret its features. A true {name} of up to {max(score.high, chance):.2f} remains "
        "possible; more subjects would narrow that, whereas trying settings until one passes would not."
    )
    return [Finding("no-signal", message)]
