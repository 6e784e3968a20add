"""Write shap_reference.npz: scikit-learn forests, and what the `shap` package makes of them.

Run it with a Python that has shap and scikit-learn.
"""

from pathlib import Path

import numpy as np
import shap
from sklearn.ensemble import RandomForestClassifier

rng = np.random.default_rng(0)
X = (rng.lognormal(size=(260, 30)) * (rng.random((260, 30)) < 0.15)).astype(np.float32).astype(np.float64)
X[:, :3] = rng.normal(size=(260, 3)).astype(np.float32)
y = np.digitize(X[:, 0] * X[:, 1] + X[:, 3] + rng.normal(size=260), [-0.5, 0.7])
X[rng.random(X.shape) < 0.02] = np.nan
forest = RandomForestClassifier(4, random_state=0).fit(X[10:], y[10:])
explainer = shap.TreeExplainer(forest)
trees = [estimator.tree_ for estimator in forest.estimators_]
fields = {
    "left": "children_left",
    "right": "children_right",
    "feature": "feature",
    "threshold": "threshold",
    "missing_left": "missing_go_to_left",
    "value": "value",
    "cover": "weighted_n_node_samples",
}
np.savez_compressed(
    Path(__file__).with_name("shap_reference.npz"),
    X=X[:10],
    values=explainer.shap_values(X[:10]),
    base=explainer.expected_value,
    sizes=[tree.node_count for tree in trees],
    **{
        name: np.concatenate([getattr(tree, field) for tree in trees]).squeeze()
        for name, field in fields.items()
    },
)
