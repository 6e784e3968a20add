"""scikit-learn's forest, the field's standard, measured again."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.evaluation import Folds


def proportions(cohort: Cohort) -> Array:
    """Dense and in single precision, as scikit-learn's trees want them."""
    return normalize(cohort.abundance.values.toarray(), "l1").astype(np.float32)


def forest_scores(cohort: Cohort, folds: Folds, jobs: int) -> dict[str, float]:
    X, y = proportions(cohort), cohort.y
    aurocs = []
    for fold in folds:
        forest = RandomForestClassifier(500, n_jobs=jobs, random_state=0).fit(X[fold.train], y[fold.train])
        aurocs.append(roc_auc_score(y[fold.test], forest.predict_proba(X[fold.test])[:, 1]))
    return {"auroc": round(float(np.nanmean(aurocs)), 4)}
