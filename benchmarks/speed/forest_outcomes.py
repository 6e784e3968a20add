"""The regression and survival forests: fit four folds and predict the fifth, with equal settings, one thread.

Times are CPU seconds. The survival peers' cost grows with the distinct times, so theirs are rounded up to
percentiles; phenocast gets them as they are. `SURVIVAL_PEER_PYTHON` names a Python with scikit-survival,
which needs an older scikit-learn.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score

from benchmarks.accuracy import outcomes
from benchmarks.forest import peers
from benchmarks.forest.tables import Table
from benchmarks.harness import Comparison
from phenocast._util.arrays import Array, dense
from phenocast.data.schema import Schema
from phenocast.models import ForestRegressor, SurvivalForest
from phenocast.pipeline import fit_steps
from phenocast.stats.concordance import concordance
from phenocast.steps import Closure, MedianImputer, OneHot

_PEERS = Path(peers.__file__).parent
# As many trees as the slowest peer grows in a few seconds.
TREES = {
    "ravel-ph": 200,
    "diabimmune-age": 30,
    "nhefs-weight-change": 200,
    "support-cost": 40,
    "gbsg": 200,
    "dbcd": 100,
    "rotterdam": 60,
    "flchain": 40,
}


def split(data: Path, task: str) -> tuple[Table, Array]:
    """Dense and without gaps, which all sides take, and the test rows' outcomes."""
    cohort = outcomes.load(data, task)
    schema, tested = Schema.of(cohort), (cohort.metadata["fold"] == "1").to_numpy(dtype=bool)
    steps = [Closure()] if schema.blocks else [OneHot(schema.categorical), MedianImputer()]
    X = dense(fit_steps(steps, schema.matrix(cohort), cohort.y)[1])
    return Table(X[~tested], cohort.y[~tested], X[tested]), cohort.y[tested]


def in_python(forest: type, table: Table, n_trees: int, n_tried: int, leaf: int) -> tuple[float, Array]:
    model = forest(n_trees, max_features=n_tried, min_samples_leaf=leaf, random_state=0)
    start = time.process_time()
    predicted = model.fit(table.X, table.y).predict(table.X_test)
    return time.process_time() - start, predicted


def in_own_process(program: list[Any], table: Table, *settings: int) -> tuple[float, Array]:
    y = np.column_stack([table.y["event"], table.y["time"]]) if table.y.dtype.names else table.y
    with tempfile.TemporaryDirectory() as folder:
        for name, values in table._replace(y=y)._asdict().items():
            dense(values).tofile(Path(folder) / name)
        printed = subprocess.check_output([*program, folder, *map(str, (table.X.shape[1], *settings))])
    taken, *predicted = map(float, printed.split())
    return taken, np.array(predicted)


def coarsened(table: Table) -> Table:
    grid = np.quantile(table.y["time"], np.linspace(0.01, 1, 100))
    time = grid[np.searchsorted(grid, table.y["time"])]
    return table._replace(y=np.rec.fromarrays([table.y["event"] == 1, time], names="event,time"))


def sides(table: Table, n_trees: int) -> dict[str, Any]:
    """phenocast first, then the peers that are installed."""
    width, found = table.X.shape[1], dict[str, Any]()
    if table.y.dtype.names:
        settings, theirs = (n_trees, int(width**0.5), 5), coarsened(table)
        found["phenocast"] = partial(in_python, SurvivalForest, table, *settings)
        if python := os.environ.get("SURVIVAL_PEER_PYTHON"):
            found["scikit-survival"] = partial(
                in_own_process, [python, _PEERS / "survival_peer.py"], theirs, *settings
            )
    else:
        settings, theirs = (n_trees, width // 3, 1), table
        found["phenocast"] = partial(in_python, ForestRegressor, table, *settings)
        found["scikit-learn"] = partial(in_python, RandomForestRegressor, table, *settings)
    if peers.has_ranger():
        found["ranger"] = partial(
            in_own_process, ["Rscript", _PEERS / "ranger_outcomes.R"], theirs, *settings
        )
    return found


def comparisons(data: Path) -> Iterator[Comparison]:
    for task, n_trees in TREES.items():
        table, truth = split(data, task)
        is_time, runs = bool(truth.dtype.names), sides(table, n_trees)
        results = {name: run() for name, run in runs.items()}
        scores = (
            f"{name} {concordance(truth, predicted).value if is_time else r2_score(truth, predicted):.3f}"
            for name, (_, predicted) in results.items()
        )
        yield Comparison(
            f"{'survival' if is_time else 'regression'} forest, {task}, {n_trees} trees",
            lambda run=runs["phenocast"]: run()[0],
            {name: partial(float, taken) for name, (taken, _) in results.items() if name != "phenocast"},
            target=10 if is_time else 5,
            note=f"{'C' if is_time else 'R²'}: {', '.join(scores)}",
        )
