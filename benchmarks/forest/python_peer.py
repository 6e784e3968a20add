"""Print a peer's best CPU seconds: python_peer.py intelex|shap|woodelf FOLDER N_FEATURES N_TREES."""

import sys
import time
from pathlib import Path

import numpy as np

peer, folder, n_features, n_trees = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
X, X_test = (np.fromfile(folder / name, np.float32).reshape(-1, n_features) for name in ("X", "X_test"))
y = np.fromfile(folder / "y", np.float32).astype(int)

if peer == "intelex":
    from sklearnex.ensemble import RandomForestClassifier

    def work():
        RandomForestClassifier(n_trees, n_jobs=1, random_state=0).fit(X, y).predict_proba(X_test)

else:
    import pandas as pd
    from sklearn.ensemble import RandomForestRegressor

    # On 0/1 labels this grows the classifier's trees, with one output to explain instead of two.
    forest = RandomForestRegressor(n_trees, max_features="sqrt", random_state=0).fit(X, y)
    if peer == "shap":
        import shap

        def work():
            shap.TreeExplainer(forest).shap_values(X_test, check_additivity=False)

    else:
        from woodelf import WoodelfExplainer

        def work():
            WoodelfExplainer(forest).shap_values(pd.DataFrame(X_test).add_prefix("x"), verbose=False)


times = []
while len(times) < 5 and sum(times) < 1:
    start = time.process_time()
    work()
    times.append(time.process_time() - start)
print(min(times))
