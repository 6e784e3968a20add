"""Exact path-dependent SHAP values of held-out rows for a full-depth forest of 500 trees, on one thread."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.forest import peers
from benchmarks.forest.tables import Table, table
from benchmarks.harness import Comparison
from phenocast.explain import attribute
from phenocast.models import ForestClassifier

N_TREES = 500
# Rows to fit, rows to explain, and the trees on which shap and woodelf are timed.
SLICES = {
    "metaml-t2d": (None, 68, {"shap": 500, "woodelf": 50}),
    "gevers": (None, 271, {"shap": 20, "woodelf": 5}),
    "cardio": (5000, 200, {"shap": 10, "woodelf": 3}),
}


def peer_seconds(peer: str, split: Table, n_timed: int) -> float:
    return peers.peer_seconds(peer, split, n_timed) * N_TREES / n_timed


def comparisons(data: Path) -> Iterator[Comparison]:
    if not peers.PYTHON:
        return
    for name, (n_fitted, n_explained, timed) in SLICES.items():
        X, y, X_test = table(data, name)
        split = Table(X[:n_fitted], y[:n_fitted], X_test[:n_explained])
        trees = ForestClassifier(N_TREES, random_state=0).fit(split.X, split.y).export()
        attribute(trees, split.X_test[:1], None)
        scaled = [f"{peer} extrapolated from {n} trees" for peer, n in timed.items() if n < N_TREES]
        yield Comparison(
            f"TreeSHAP, {name}, {n_explained} rows",
            partial(attribute, trees, split.X_test, None),
            {peer: partial(peer_seconds, peer, split, n_timed) for peer, n_timed in timed.items()},
            target=3,
            note="; ".join([f"fitted on {len(split.y):,} rows", *scaled]),
        )
