"""One fit of `auto` on abundance tables, beside scikit-learn's 500-tree forest on the same fold."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

from benchmarks.accuracy import cohorts, peers
from benchmarks.clinical.fitting import fit_recipe
from benchmarks.harness import Comparison
from phenocast.recipes.auto.recipe import Auto

COHORTS = ("metaml-ibd", "metaml-t2d", "crc-wirbel", "hmp2-stool", "papa", "gevers", "ibd-ma")


def comparisons(data: Path) -> Iterator[Comparison]:
    for name in COHORTS:
        cohort, folds = cohorts.load(data, name)
        training = cohort.take(folds.folds[0].train)
        ours = partial(fit_recipe, Auto(), training, 0)
        ours()
        forest = partial(RandomForestClassifier(500).fit, peers.proportions(training), training.y)
        yield Comparison(f"`auto`, one fold of {name}", ours, {"scikit-learn's forest": forest}, target=3)
