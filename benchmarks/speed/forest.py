"""Fit 80% and predict 20%: full-depth trees, the square root of the features per split, one thread."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.forest import peers
from benchmarks.forest.tables import SIMULATED, Table, table
from benchmarks.harness import Comparison, seconds
from phenocast._util.arrays import dense
from phenocast.models import ForestClassifier

# Trees for phenocast, and for the peers that are timed on fewer and scaled up.
TREES: dict[str, tuple[int, dict[str, int]]] = {
    "metaml-ibd": (500, {}),
    "metaml-t2d": (500, {}),
    "gevers": (500, {"ranger": 50, "scikit-learn-intelex": 150}),
    "cardio": (100, {"scikit-learn": 20, "ranger": 10}),
    SIMULATED: (40, {"scikit-learn": 2, "ranger": 2}),
}


def fit_and_predict(model: Any, split: Table) -> None:
    model.fit(split.X, split.y).predict_proba(split.X_test)


def peer_seconds(peer: str, split: Table, n_timed: int, n_trees: int) -> float:
    if peer == "scikit-learn":
        model = RandomForestClassifier(n_timed, random_state=0)
        X, X_test = (dense(part).astype(np.float32) for part in (split.X, split.X_test))
        taken = seconds(
            partial(fit_and_predict, model, Table(np.asfortranarray(X), split.y, X_test)), budget=0
        )
    else:
        taken = peers.peer_seconds(peer.removeprefix("scikit-learn-"), split, n_timed)
    return taken * n_trees / n_timed


def comparisons(data: Path) -> Iterator[Comparison]:
    present = (
        ["scikit-learn"] + ["ranger"] * peers.has_ranger() + ["scikit-learn-intelex"] * bool(peers.PYTHON)
    )
    for name, (n_trees, fewer) in TREES.items():
        split = table(data, name)
        fit_and_predict(ForestClassifier(1), split)
        one_thread = partial(fit_and_predict, ForestClassifier(n_trees, random_state=0), split)
        scaled = [f"{peer} extrapolated from {fewer[peer]} trees" for peer in present if peer in fewer]
        yield Comparison(
            f"forest, {name}, {n_trees} trees",
            one_thread,
            {peer: partial(peer_seconds, peer, split, fewer.get(peer, n_trees), n_trees) for peer in present},
            target=5,
            note="; ".join(scaled),
        )
        if name in ("gevers", "cardio", SIMULATED):
            two_threads = partial(fit_and_predict, ForestClassifier(n_trees, n_jobs=2, random_state=0), split)
            yield Comparison(f"forest on two threads, {name}", two_threads, {"one thread": one_thread}, 1.7)
