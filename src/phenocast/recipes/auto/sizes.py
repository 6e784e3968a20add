"""How `auto`'s folds and boosted trees follow the size of a clinical table."""

from typing import Any

import numpy as np

from phenocast.recipes.base import Plan

_LARGE = 20_000  # rows beyond which the randomised trees cost much and add nothing
_HUGE = 250_000  # rows beyond which one held-out fifth is enough


def is_small(plan: Plan) -> bool:
    """Whether the blend also gets the members that only steady it."""
    return plan.n_rows <= _LARGE and plan.effort != "quick"


def folds(plan: Plan) -> dict[str, Any]:
    if plan.n_rows > _HUGE:
        return {"n_folds": 5, "n_fitted": 1, "random_state": plan.seed}
    return {"n_folds": 5 if is_small(plan) else 3, "random_state": plan.seed}


def boosting(plan: Plan, randomised: bool = False) -> dict[str, Any]:
    rounds, rate = (60, 0.2) if plan.effort == "quick" else (1000, 0.1 if plan.n_rows > _HUGE else 0.06)
    settings = {
        "library": "lightgbm",
        "n_estimators": rounds,
        "learning_rate": rate,
        "max_depth": 8 if plan.n_rows > _HUGE else 6,
        "max_leaves": int(np.clip(plan.n_rows**0.5 / 8, 4, 64)),
        "min_samples_leaf": float(np.clip(plan.n_rows**0.5 / 3, 3, 100)),
        "subsample": 0.7,
        "max_features": 0.4 if len(plan.schema.names) > 5 else 1.0,  # few columns must meet to interact
        "reg_lambda": 5,
        "random_state": plan.seed,
    }
    if randomised:
        settings |= {
            "extra_trees": True,
            "learning_rate": max(rate, 0.1),
            "subsample": 1.0,
            "max_features": 0.7,
        }
    return settings
