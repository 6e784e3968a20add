"""Print scikit-survival's CPU seconds, then its predictions. The arguments are those of ranger_outcomes.R."""

import sys
import time
from pathlib import Path

import numpy as np
from sksurv.ensemble import RandomSurvivalForest

folder, (n_features, n_trees, n_tried, leaf) = Path(sys.argv[1]), map(int, sys.argv[2:])
X, X_test = (np.fromfile(folder / name).reshape(-1, n_features) for name in ("X", "X_test"))
event, duration = np.fromfile(folder / "y").reshape(-1, 2).T
forest = RandomSurvivalForest(
    n_trees, max_features=n_tried, min_samples_leaf=leaf, low_memory=True, random_state=0
)
start = time.process_time()
predicted = forest.fit(X, np.rec.fromarrays([event == 1, duration])).predict(X_test)
print(time.process_time() - start, *predicted)
