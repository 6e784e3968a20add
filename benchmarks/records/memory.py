"""CPU time and peak memory on simulated records, at the flare study's size and at ten times that.

Each measurement has a process of its own. The larger one needs about 10 GB of temporary disk.
"""

import json
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pyarrow import parquet
from sklearn.metrics import roc_auc_score

from benchmarks import harness
from benchmarks.records import coded, paper_size
from phenocast.records import build_visits


def table(records: Path, out: Path) -> dict:
    began = time.process_time()
    _, patients, visits = build_visits(records, out=out, jobs=1).attrition.iloc[-1]
    return {"patients": int(patients), "visits": int(visits), **_cost(began)}


def forest() -> dict:
    training = paper_size.Training(paper_size.records("parquet"))
    began = time.process_time()
    training.ours(500)
    return {"visits": int(training.train.sum()), **_cost(began)}


def everything() -> dict:
    """Both commands as they are typed, on as many threads as there are cores."""
    with TemporaryDirectory() as scratch:
        records, task, table, run = (Path(scratch, name) for name in ("records", "task", "v.parquet", "run"))
        risk = alone(coded.simulate, records)
        task.write_text(coded.TASK.as_yaml())
        costs = {
            "visits": harness.command_cost("visits", records, "--task", task, "--out", table),
            "train": harness.command_cost("train", table, "--target", "outcome", "--out", run),
        }
        auroc = json.loads((run / "summary.json").read_text())["recipes"]["auto"]["auroc"]["estimate"]
        best = roc_auc_score(pd.read_parquet(table, columns=["outcome"]), risk)
        sizes = {"rows": len(risk), "columns": len(parquet.read_schema(table))}
    peaks = {f"{name}_peak_gb": round(mebibytes * 2**20 / 1e9, 2) for name, (_, mebibytes) in costs.items()}
    return sizes | peaks | {"auroc": round(auroc, 3), "auroc of the true risk": round(best, 3)}


def _cost(began: float) -> dict:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux reports KiB
    return {"cpu_seconds": round(time.process_time() - began, 1), "peak_gb": round(peak / 1e9, 2)}


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def scaled_table(times: int) -> dict:
    with TemporaryDirectory() as scratch:
        records = alone(paper_size.records, "csv", times, paper_size.CACHE if times == 1 else Path(scratch))
        return alone(table, records, Path(scratch, "visits.csv"))


if __name__ == "__main__":
    store = harness.Store("records-memory", harness.parser(__doc__).parse_args().fresh)
    measurements = {
        "table": partial(scaled_table, 1),
        "flare-forest": partial(alone, forest),
        "all predictors": everything,
        "table, ten times": partial(scaled_table, 10),
    }
    for name, measure in measurements.items():
        print(name, store.get(name, measure), flush=True)
