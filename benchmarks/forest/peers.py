"""Peers that run in other processes and time themselves, leaving out start-up and reading.

`FOREST_PEERS_PYTHON` names a Python that has scikit-learn-intelex, shap and woodelf-explainer.
"""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.forest.tables import Table
from phenocast._util.arrays import dense

PYTHON = os.environ.get("FOREST_PEERS_PYTHON")
_HERE = Path(__file__).parent


@cache
def has_ranger() -> bool:
    command = ["Rscript", "-e", "library(ranger)"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0


def peer_seconds(peer: str, table: Table, n_trees: int) -> float:
    """`peer` is "ranger", or one of those in python_peer.py."""
    program = (
        ["Rscript", _HERE / "ranger.R"] if peer == "ranger" else [PYTHON, _HERE / "python_peer.py", peer]
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, values in table._asdict().items():
            dense(values).astype(np.float32).tofile(Path(folder) / name)
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = [*map(str, program), folder, str(table.X.shape[1]), str(n_trees)]
        done = subprocess.run(command, env=one_thread, capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1])
