"""One fold of `auto` on clinical tables, beside AutoGluon where AUTOGLUON_PYTHON names its Python."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.clinical import peer, tables
from benchmarks.clinical.fitting import auto_probabilities
from benchmarks.harness import Comparison
from phenocast.data.cohort import Cohort
from phenocast.stats.splits import Split


def _autogluon_seconds(cohort: Cohort, split: Split) -> float:
    return peer.autogluon(cohort, split)["seconds"]


def comparisons(data: Path) -> Iterator[Comparison]:
    for name in ("heart", "wdbc", "support2"):  # on cardio and diabetes130 the peer needs minutes
        cohort = tables.load(data, name)
        split = tables.folds(cohort)[0]
        ours = partial(auto_probabilities, cohort, split)
        if name == "heart":
            ours()
        yield Comparison(
            f"`auto` on {name}: fit {len(split.train):,} rows, predict {len(split.test):,}",
            ours,
            {"AutoGluon": partial(_autogluon_seconds, cohort, split)} if peer.PYTHON else {},
            target=3,
            note="default preset without neural networks; its CPU time, after imports",
        )
