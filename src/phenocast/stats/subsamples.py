"""How much each metric varies between random subsamples of the subjects."""

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.stats.ranking import Ranking
from phenocast.stats.scored import Scored


def subsample_metrics(scored: Scored, n_subjects: int, n_subsamples: int, seed: int) -> pd.DataFrame:
    """A row of metrics for each draw of `n_subjects` without replacement; NaN where one is undefined.

    With three or more classes, all but accuracy are means over each class against the rest.
    """
    rng = np.random.default_rng(seed)
    subject = np.unique(scored.subject, return_inverse=True)[1]
    by_subject = np.argsort(subject, kind="stable")
    sizes = np.bincount(subject)
    starts = np.cumsum(sizes) - sizes
    draws = []
    for _ in range(n_subsamples):
        drawn = rng.choice(len(sizes), n_subjects, replace=False)
        ends = np.cumsum(sizes[drawn])
        entries = by_subject[
            np.repeat(starts[drawn] + sizes[drawn] - ends, sizes[drawn]) + np.arange(ends[-1])
        ]
        draws.append(plain_metrics(scored.where(entries)))
    return pd.DataFrame(draws)


def plain_metrics(scored: Scored) -> dict[str, float]:
    """Accuracy, precision, recall, F1, AUROC and the Kolmogorov-Smirnov distance."""
    means = np.mean([_two_classes(one) for one in scored.against_rest()], axis=0)
    names = ("precision", "recall", "f1", "auroc", "ks")
    return {
        "accuracy": float((scored.called == scored.y).mean()),
        **dict(zip(names, means.tolist(), strict=True)),
    }


def _two_classes(scored: Scored) -> Array:
    hits, called, cases = (scored.called & scored.y).sum(), scored.called.sum(), scored.y.sum()
    with np.errstate(invalid="ignore"):
        counted = [hits / called, hits / cases, 2 * hits / (called + cases)]
    if not (np.bincount(scored.fold, scored.y) * np.bincount(scored.fold, 1 - scored.y)).any():
        return np.array([*counted, np.nan, np.nan])
    everyone, once = np.zeros(len(scored), dtype=np.intp), np.ones((1, 1), dtype=np.uint8)
    by_fold, pooled = (
        Ranking(scored.y, scored.probability, everyone, part) for part in (scored.fold, everyone)
    )
    return np.array([*counted, by_fold.measure(once)["auroc"][0], pooled.measure(once)["ks"][0]])
