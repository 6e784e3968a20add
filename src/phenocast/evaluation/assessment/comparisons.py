"""The best recipe against each of the others, on the folds that they share."""

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.evaluation.assessment.performance import Performance, columns
from phenocast.stats.delong import delong_paired
from phenocast.stats.scored import Scored
from phenocast.stats.venkatraman import venkatraman_paired

PERMUTATIONS = 499
_PERMUTED_ROWS = 5000
PERMUTED = (
    f"Venkatraman's test compares whole curves by {PERMUTATIONS} permutations of subjects, on the first "
    f"repeat and at most about {_PERMUTED_ROWS:,} samples."
)


def comparisons(performances: dict[str, Performance], seed: int) -> list[Exhibit]:
    """The first recipe against the rest."""
    (best, winner), *others = performances.items()
    if not others:
        return []
    rows, name = [], winner.scoring.name
    for label, other in others:
        row = {
            "Recipe": label,
            **columns(name, other.score),
            **columns("Behind by", winner.gain_over(other)),
        }
        if winner.scored.binary:
            inflation = max(winner.inflation, other.inflation)
            first, second = to_permute(winner.scored, seed), to_permute(other.scored, seed)
            row["DeLong p"] = delong_paired(winner.scored, other.scored, inflation).p
            row["Venkatraman p"] = venkatraman_paired(
                first.y, first.probability, second.probability, first.subject, PERMUTATIONS, seed
            ).p
        rows.append(row)
    caption = (
        f"Paired differences in {name} from {best} on the same folds. An interval that includes 0 leaves the "
        "order open. Nothing is adjusted for the number of comparisons."
    )
    if winner.scored.binary:
        caption += (
            f" DeLong's test is clustered by subject. {PERMUTED} It takes the fitted models as given, so it "
            "finds differences more readily."
        )
    return [Exhibit("comparisons", f"Other recipes against {best}", caption, pd.DataFrame(rows))]


def to_permute(scored: Scored, seed: int) -> Scored:
    """The first repeat, thinned to random whole subjects if it is large."""
    first = scored.first_repeat()
    chance = np.random.default_rng(seed).random(first.subject.max() + 1)
    return first.where(chance[first.subject] < _PERMUTED_ROWS / len(first))
