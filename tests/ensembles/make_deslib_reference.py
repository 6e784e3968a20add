"""Write deslib_reference.npz: DESlib's chosen members and labels on simulated data.

Run in an environment with deslib==0.3.7 and scikit-learn==1.6.1. DESlib breaks ties with NumPy's default
sort, whose order differs between processors, so the vectorised sorts are switched off.
"""

import os
from pathlib import Path

os.environ["NPY_DISABLE_CPU_FEATURES"] = "X86_V3 X86_V4 AVX512_ICL AVX512_SPR"

import numpy as np
from deslib.des import DESP, KNORAE, KNORAU, DESClustering
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

CASES = {"binary": (2, 5, 7), "even": (2, 6, 4), "three": (3, 9, 6)}  # classes, members, k


def chosen_members(ensemble, queries):
    region = ensemble.get_competence_region(queries)[1]
    if isinstance(ensemble, DESClustering):
        return np.eye(ensemble.n_classifiers_)[ensemble.select(region)].sum(axis=1)
    competence = ensemble.estimate_competence(region)
    return competence if isinstance(ensemble, KNORAU) else ensemble.select(competence)


stored = {}
for seed, (case, (n_classes, n_members, k)) in enumerate(CASES.items()):
    X, y = make_classification(
        500, 4, n_informative=4, n_redundant=0, n_classes=n_classes, flip_y=0.15, random_state=seed
    )
    X = X.round(3)
    # Twenty-five rows each make members weak and different enough to reach every rule's fall-back.
    pool = [LogisticRegression().fit(X[25 * i :][:25], y[25 * i :][:25]) for i in range(n_members)]
    points, labels, queries = X[230:380], y[230:380], X[380:]
    values = {"points": points, "labels": labels, "queries": queries, "k": k}
    values |= {"coef": [m.coef_ for m in pool], "intercept": [m.intercept_ for m in pool]}
    for rule in (DESP, KNORAE, KNORAU, DESClustering):
        for voting in ("hard", "soft"):
            size = {"n_clusters" if rule is DESClustering else "k": k}
            ensemble = rule(pool, voting=voting, random_state=0, n_jobs=1, **size).fit(points, labels)
            values[f"{rule.__name__}/{voting}"] = ensemble.predict(queries).astype(np.int8)
        values[f"{rule.__name__}/members"] = chosen_members(ensemble, queries).astype(np.int8)
    stored |= {f"{case}/{name}": value for name, value in values.items()}
np.savez_compressed(Path(__file__).with_name("deslib_reference.npz"), **stored)
