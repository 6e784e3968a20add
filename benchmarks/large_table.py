"""Peak memory of `phenocast train` on a simulated BIOM table of 10,000 samples and 50,000 features."""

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


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak starts at its parent's size, so the parent must never hold the table.
        with ProcessPoolExecutor(1) as pool:
            table = pool.submit(simulate, folder).result()
        inputs = (folder / "table.biom", "--metadata", folder / "metadata.csv", "--target", "label")
        return table | {
            "inspect MiB": harness.command_cost("inspect", folder / "table.biom")[1],
            "train MiB": harness.command_cost("train", *inputs, "--jobs", 1, "--out", folder / "run")[1],
        }


if __name__ == "__main__":
    fresh = harness.parser(__doc__).parse_args().fresh
    print(harness.Store("large_table", fresh).get("auto, one job", measure))
