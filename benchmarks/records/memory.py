"""CPU time and peak memory on simulated records, at the flare study's size and at ten times that.

Each measurement has a process of its own. The larger one needs about 10 GB of temporary disk.
"""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import harness
from benchmarks.records import paper_size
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
        "table, ten times": partial(scaled_table, 10),
    }
    for name, measure in measurements.items():
        print(name, store.get(name, measure), flush=True)
