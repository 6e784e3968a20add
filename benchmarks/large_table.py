"""Peak memory of `phenocast train` on a simulated BIOM table of 10,000 samples and 50,000 features."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq

from benchmarks import harness

SAMPLES, FEATURES, DENSITY = 10_000, 50_000, 0.02
_COMMAND = "from phenocast.cli import main; raise SystemExit(main())"


def simulate(folder: Path) -> dict[str, float]:
    """Prevalence falls with a feature's rank as a power law, and fifty features are richer in cases."""
    random = np.random.default_rng(0)
    decay = np.arange(1, FEATURES + 1) ** -0.7
    scale = brentq(lambda scale: np.minimum(scale * decay, 0.95).mean() - DENSITY, 1, 1000)
    carriers = random.binomial(SAMPLES, np.minimum(scale * decay, 0.95))
    samples = np.concatenate([random.choice(SAMPLES, size, replace=False) for size in carriers])
    starts = np.append(0, carriers.cumsum())
    is_case = random.random(SAMPLES) < 0.5
    shift = 0.3 * is_case[samples] * (np.arange(len(samples)) < starts[50])
    counts = np.ceil(random.lognormal(1.5 + shift, 1.2))
    ids = [f"S{i}" for i in range(SAMPLES)]
    matrix = sparse.csr_matrix((counts, samples, starts), shape=(FEATURES, SAMPLES))
    with h5py.File(folder / "table.biom", "w") as file:
        biom.Table(matrix, [f"OTU_{i}" for i in range(FEATURES)], ids).to_hdf5(file, "simulated")
    labels = pd.DataFrame({"sample_id": ids, "label": np.where(is_case, "case", "control")})
    labels.to_csv(folder / "metadata.csv", index=False)
    return {
        "density": round(len(counts) / SAMPLES / FEATURES, 4),
        "features in over 5% of samples": int((carriers > 0.05 * SAMPLES).sum()),
    }


def peak_mebibytes(*arguments: object) -> int:
    """Run one command of phenocast in a process of its own."""
    process = subprocess.Popen([sys.executable, "-c", _COMMAND, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"phenocast {arguments[0]} failed")
    return usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak starts at its parent's size, so the parent must never hold the table.
        with ProcessPoolExecutor(1) as pool:
            table = pool.submit(simulate, folder).result()
        inputs = (folder / "table.biom", "--metadata", folder / "metadata.csv", "--target", "label")
        return table | {
            "inspect MiB": peak_mebibytes("inspect", folder / "table.biom"),
            "train MiB": peak_mebibytes("train", *inputs, "--jobs", 1, "--out", folder / "run"),
        }


if __name__ == "__main__":
    fresh = harness.parser(__doc__).parse_args().fresh
    print(harness.Store("large_table", fresh).get("auto, one job", measure))
