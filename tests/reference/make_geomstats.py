"""Writes geomstats.json. Run it where geomstats imports (it needs NumPy before 2.4)."""

import json
from pathlib import Path

import geomstats
import numpy as np
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.learning.frechet_mean import FrechetMean
from geomstats.learning.pca import TangentPCA

rng = np.random.default_rng(0)
counts = rng.poisson(rng.lognormal(1, 1.5, (12, 7))) * (rng.uniform(size=(12, 7)) < 0.7)
points = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
sphere = Hypersphere(dim=6)
estimator = FrechetMean(sphere)
estimator.optimizer.max_iter, estimator.optimizer.epsilon = 1000, 1e-20
mean = estimator.fit(points).estimate_
analysis = TangentPCA(sphere, n_components=2).fit(points, base_point=mean)
logs = sphere.metric.log(points, mean)
values = {
    "counts": counts,
    "mean": mean,
    "logs": logs,
    "halfway": sphere.metric.exp(logs / 2, mean),
    "components": analysis.components_,
    "coordinates": analysis.transform(points),
    "variance_ratio": analysis.explained_variance_ratio_,
}
stored = {"geomstats": geomstats.__version__, **{name: value.tolist() for name, value in values.items()}}
Path(__file__).with_name("geomstats.json").write_text(json.dumps(stored) + "\n")
