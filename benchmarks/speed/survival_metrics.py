"""The metrics of a time to event, with their intervals, against R's survival package, and how they scale."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Comparison
from phenocast.data.outcome import TimeToEvent
from phenocast.evaluation.assessment.performance import Performance
from phenocast.stats.concordance import concordance
from phenocast.stats.scored import Scored

ROWS = 1_000_000
IN_R = """
d <- as.data.frame(matrix(readBin(commandArgs(TRUE), "double", 3e6), ncol = 3))
loadNamespace("survival") -> survival
cat(system.time(survival$concordance(survival$Surv(V2, V1) ~ V3, d, reverse = TRUE, timefix = FALSE))[[3]])
"""


def simulated(n_rows: int) -> Scored:
    rng = np.random.default_rng(0)
    risk = rng.normal(size=n_rows)
    event, left = rng.exponential(size=(2, n_rows)) / np.exp([risk, 0 * risk])
    outcome = TimeToEvent.of(event < left, np.minimum(event, left), [0.5])
    p, rows, zeros = -np.expm1(-0.5 * np.exp(risk)), np.arange(n_rows), np.zeros(n_rows, dtype=np.intp)
    return Scored(
        outcome.y, np.column_stack([risk, p]), (p > 0.4) * 1, rows, rows, zeros, zeros, outcome.spec
    )


def comparisons(data: Path) -> Iterator[Comparison]:
    Performance.of(simulated(100), 0)
    scored = simulated(ROWS)
    y, risk = scored.y, scored.predicted[:, 0]

    def in_r() -> float:
        with tempfile.NamedTemporaryFile() as file:
            np.array([y["event"], y["time"], risk]).tofile(file.name)
            return float(subprocess.check_output(["Rscript", "-e", IN_R, file.name]))

    yield Comparison(
        f"Harrell's C with its standard error on {ROWS:,} simulated rows",
        lambda: concordance(y, risk),
        {"R survival": in_r},
        target=2,
    )
    for n_rows in (ROWS // 10, ROWS):
        name = f"All metrics of a time to event, with intervals, on {n_rows:,} simulated rows"
        yield Comparison(name, partial(Performance.of, simulated(n_rows), 0), {})
