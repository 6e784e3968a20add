"""Layout plus rendering beside pyDeepInsight, which runs in the Python that PYDEEPINSIGHT_PYTHON names."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Comparison
from phenocast import io
from phenocast.forms.sphere import to_sphere
from phenocast.steps import FeatureImage

PEER = """
import sys, time, numpy as np
from pyDeepInsight import ImageTransformer
X = np.load(sys.argv[1])
start = time.perf_counter()
ImageTransformer("pca", pixels=(224, 224)).fit(X).transform(X, img_format="scalar")
print(time.perf_counter() - start)
"""


def peer(python: str, roots: Path) -> float:
    return float(subprocess.run([python, "-c", PEER, roots], check=True, capture_output=True).stdout)


def draw(table: object) -> None:
    FeatureImage(224, "pca", random_state=0).fit(table).images(table)


def comparisons(data: Path) -> Iterator[Comparison]:
    python = os.environ.get("PYDEEPINSIGHT_PYTHON")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("papa", "metaml-t2d"):
            table = io.read_cohort(data / "cohorts" / name / "table.tsv.gz").abundance.values
            np.save(roots := Path(scratch, "roots.npy"), to_sphere(table).toarray())
            peers = {"pyDeepInsight": partial(peer, python, roots)} if python else {}
            note = "PCA layout, 224 x 224, one channel"
            yield Comparison(f"Image layout and rendering, {name}", partial(draw, table), peers, 5, note)
