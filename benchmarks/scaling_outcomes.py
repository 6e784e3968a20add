"""Time and peak memory of `train` on simulated clinical tables of up to a million rows, for both outcomes."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import log
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness

TARGETS = {"continuous": ["--target", "level"], "time": ["--target", "status", "--duration", "days"]}


def simulate(path: Path, kind: str, n_rows: int) -> None:
    """Ten predictors with a bend and an interaction. About half of the times are censored."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 9)).round(3)
    table = (
        pd.DataFrame(X).add_prefix("lab_").assign(smoking=rng.choice(["never", "former", "current"], n_rows))
    )
    score = (
        0.5 * X[:, 0] + 0.4 * np.abs(X[:, 1]) + 0.3 * X[:, 2] * X[:, 3] + 0.4 * (table.smoking == "current")
    )
    if kind == "continuous":
        table["level"] = score + rng.normal(size=n_rows)
    else:
        event, censoring = rng.exponential([1500 * np.exp(-score), np.full(n_rows, 1000)])
        table = table.assign(days=np.minimum(event, censoring), status=(event < censoring).astype(int))
    table.to_parquet(path)


def measure(recipe: str, kind: str, n_rows: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch) / "table.parquet"
        # A child's peak starts at its parent's size, so the parent must never hold the table.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(simulate, table, kind, n_rows).result()
        budget = ["--recipe", recipe, "--effort", "quick", "--folds", 2, "--repeats", 1, "--jobs", 1]
        return harness.command_cost("train", table, *TARGETS[kind], *budget, "--out", Path(scratch) / "run")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--recipes", default="auto,ridge")
    parser.add_argument("--outcomes", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--rows", type=int, nargs=2, default=[100_000, 1_000_000])
    given = parser.parse_args()
    store, (few, many) = harness.Store("scaling_outcomes", given.fresh), given.rows
    print(f"From {few:,} to {many:,} rows, n log n grows {many * log(many) / (few * log(few)):.1f}-fold.")
    for recipe in given.recipes.split(","):
        for kind in given.outcomes:
            costs = [
                store.get(f"{recipe}, {kind}: {n}", partial(measure, recipe, kind, n)) for n in given.rows
            ]
            cells = " | ".join("{} s, {} MB".format(*cost) for cost in costs)
            print(f"| `{recipe}`, {kind} | {cells} | {costs[1][0] / costs[0][0]:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
