"""What all benchmarks share: arguments, stored results that let a run resume, and timing."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds cohorts/, clinical/ and records/")
    arguments.add_argument("--fresh", action="store_true", help="measure again what is already stored")
    return arguments


class Store:
    """Results in `results/NAME.json`, saved one by one."""

    def __init__(self, name: str, fresh: bool = False) -> None:
        self.path = RESULTS / f"{name}.json"
        self.fresh = fresh
        self.values: dict[str, Any] = json.loads(self.path.read_text()) if self.path.exists() else {}

    def get(self, key: str, measure: Callable[[], Any]) -> Any:
        if self.fresh or key not in self.values:
            self.values[key] = measure()
            lines = (
                f"{json.dumps(name)}: {json.dumps(value)}" for name, value in sorted(self.values.items())
            )
            self.path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        return self.values[key]


@dataclass(frozen=True)
class Comparison:
    """One piece of work, done by phenocast and by its peers.

    Each side is a function to time. A function that returns a float has timed itself, in seconds.
    """

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    target: float = 2.0  # the wanted ratio of the fastest peer's time to ours
    note: str = ""  # the slice that was timed, and any extrapolation


def command_cost(*arguments: object) -> tuple[float, int]:
    """Processor seconds and peak mebibytes of one phenocast command, in a process of its own."""
    command = [sys.executable, "-m", "phenocast", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return round(usage.ru_utime + usage.ru_stime, 1), usage.ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )


def seconds(work: Callable[[], Any], budget: float = 1.5) -> float:
    """The best time of as many runs as fit the budget, up to five."""
    times: list[float] = []
    began = time.perf_counter()
    while not times or (len(times) < 5 and time.perf_counter() - began < budget):
        start = time.perf_counter()
        reported = work()
        times.append(reported if isinstance(reported, float) else time.perf_counter() - start)
    return min(times)
