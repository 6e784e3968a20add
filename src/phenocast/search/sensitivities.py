"""How much each setting matters near a search's best."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix
from phenocast.search.candidates import fold_predictor
from phenocast.search.estimator import Search
from phenocast.search.scoring import scorer
from phenocast.stats import splits


def sensitivity(
    search: Search, X: Matrix, y: Array, n_values: int = 10, **given: Array | None
) -> pd.DataFrame:
    """Vary one setting at a time over its range, with the others at their best, on the search's own folds.

    Give the data that `search` was fitted on. Returns a row for each `setting` and `value`, with the mean
    `loss` over folds and its standard `error`.
    """
    X, y = clone(search)._training_data(X, y)
    rows = search._row_data(X, **given)
    loss = scorer(search.scoring)
    trials = [
        (name, value)
        for name, axis in search.space.items()
        for value in {repr(v): v for v in map(axis.value, np.linspace(0, 1, n_values))}.values()
    ]
    records = []
    for split in splits.inner_folds(y, rows.groups, search.n_folds, search.random_state):
        predict = fold_predictor(search.estimator, search.space, search.evaluator, X, y, split, rows)
        records.append([loss(y[split.test], predict(search.best_params_ | {n: v})) for n, v in trials])
    losses = pd.DataFrame(records, columns=range(len(trials)), dtype=float)
    table = pd.DataFrame(trials, columns=["setting", "value"], dtype=object)
    return table.assign(loss=losses.mean(), error=losses.sem())
