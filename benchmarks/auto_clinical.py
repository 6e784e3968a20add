"""`auto` against AutoGluon's default preset on five public clinical tables, on the same folds.

AutoGluon's predictions are stored. To measure them again, set AUTOGLUON_PYTHON and add --fresh-peer.
"""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.clinical import peer, tables
from benchmarks.clinical.fitting import auto_probabilities
from benchmarks.harness import Store, parser
from phenocast.data.cohort import Cohort
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import bootstrap
from phenocast.stats.splits import Split


def peer_fold(cohort: Cohort, split: Split) -> dict[str, Any]:
    result = peer.autogluon(cohort, split)
    return result | {"probabilities": [float(f"{p:.5g}") for p in result["probabilities"]]}


def compare(data: Path, name: str, peer_store: Store) -> dict[str, float]:
    cohort = tables.load(data, name)
    folds = tables.folds(cohort)[: tables.FOLDS_SCORED[name]]
    theirs = [
        peer_store.get(f"{name}/{i}", partial(peer_fold, cohort, split)) for i, split in enumerate(folds)
    ]
    started = time.process_time()
    ours = [auto_probabilities(cohort, split) for split in folds]
    result = {
        "cpu_seconds": (time.process_time() - started) / len(folds),
        "cpu_seconds_peer": np.mean([fold["seconds"] for fold in theirs]),
    }
    rows = np.concatenate([split.test for split in folds])
    fold = np.repeat(np.arange(len(folds)), [len(split.test) for split in folds])

    def resampled(parts: list[Any]) -> dict[str, Any]:
        p = np.concatenate(parts)
        scored = Scored(cohort.y[rows], p, (p >= 0.5) * 1, cohort.groups[rows], rows, 0 * fold, fold)
        return bootstrap(scored, 500, seed=0)  # the first replicate is the data themselves

    first, second = resampled(ours), resampled([each["probabilities"] for each in theirs])
    for metric in ("auroc", "brier"):
        paired_error = (first[metric] - second[metric])[1:].std()
        result |= {
            metric: first[metric][0],
            f"{metric}_peer": second[metric][0],
            f"{metric}_se": paired_error,
        }
    return {key: round(float(value), 5) for key, value in result.items()}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--fresh-peer", action="store_true", help="fit AutoGluon again too")
    options = arguments.parse_args()
    store = Store("auto_clinical", options.fresh or options.fresh_peer)
    peer_store = Store("autogluon_clinical", options.fresh_peer)
    heart = tables.load(options.data, "heart")
    auto_probabilities(heart, tables.folds(heart)[0])  # loads the kernels
    results = {
        name: store.get(name, partial(compare, options.data, name, peer_store))
        for name in tables.FOLDS_SCORED
    }
    table = pd.DataFrame(results).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(4).to_string())


if __name__ == "__main__":
    main()
