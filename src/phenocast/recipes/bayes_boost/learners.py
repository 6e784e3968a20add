"""The seven learners that `bayes-boost` can tune, each with its search space.

A search starts at the centre of its space, so each centre is a sound default.
"""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from phenocast.models.boosted import BoostedClassifier, BoostedCox, BoostedRegressor
from phenocast.models.forest import ForestClassifier, ForestRegressor
from phenocast.models.linear import LinearCox, LinearRegressor, LogisticClassifier
from phenocast.models.network import NetworkClassifier
from phenocast.models.survival_forest import SurvivalForest
from phenocast.recipes.base import Plan
from phenocast.search import Categorical, Dimension, Integer, Real

LearnerName = Literal["xgboost", "lightgbm", "gbdt", "logistic", "forest", "network", "tree"]


class Learner(NamedTuple):
    title: str
    model: Any
    space: dict[str, Dimension]
    is_trees: bool = True  # which take gaps, and values on any scale


def booster_for(plan: Plan) -> Any:
    return plan.by_outcome(BoostedClassifier, BoostedRegressor, BoostedCox)


def learners_for(plan: Plan) -> list[str]:
    """The network knows only log loss, and scikit-learn's booster has no Cox loss."""
    unable: tuple[str, ...] = plan.by_outcome((), ("network",), ("network", "gbdt"))
    return [name for name in get_args(LearnerName) if name not in unable]


def learner(name: LearnerName, plan: Plan, rounds: int) -> Learner:
    """`rounds` caps boosting rounds, a forest's trees and a network's epochs."""
    seed, booster = plan.seed, booster_for(plan)
    forest: Any = plan.by_outcome(ForestClassifier, ForestRegressor, SurvivalForest)
    linear: Any = plan.by_outcome(LogisticClassifier, LinearRegressor, LinearCox)
    criteria: dict[str, Dimension] = plan.by_outcome({"criterion": Categorical(["gini", "entropy"])}, {}, {})
    leaf = Integer(1, int(np.clip(plan.n_rows / 20, 4, 500)), log=True)
    least_rate = float(np.clip(4 / rounds, 0.02, 0.2))  # few rounds need big steps
    boosting: dict[str, Dimension] = {
        "learning_rate": Real(least_rate, 0.3, log=True),
        "max_depth": Integer(2, 8, log=True),
        "min_samples_leaf": leaf,
        "max_features": Real(0.2, 1.0),
        "reg_lambda": Real(0.1, 100, log=True),
    }
    sampled = boosting | {"subsample": Real(0.5, 1.0)}
    return {
        "xgboost": Learner("XGBoost", booster("xgboost", rounds, random_state=seed), sampled),
        "lightgbm": Learner("LightGBM", booster("lightgbm", rounds, random_state=seed), sampled),
        "gbdt": Learner(
            "gradient-boosted trees", booster("scikit-learn", rounds, random_state=seed), boosting
        ),
        "logistic": Learner(
            plan.by_outcome("logistic regression", "linear regression", "Cox regression"),
            linear(strength=0.01),
            {"strength": Real(1e-5, 3, log=True), "penalty": Categorical(["l1", "l2"])},
            is_trees=False,
        ),
        "forest": Learner(
            "a random forest",
            forest(min(rounds, 200), random_state=seed),
            {
                "max_depth": Integer(4, 32, log=True),
                "min_samples_leaf": leaf,
                "max_features": Real(0.05, 0.8, log=True),
            },
        ),
        "network": Learner(
            "a neural network",
            NetworkClassifier(max_epochs=min(rounds, 100), early_stopping=True, random_state=seed),
            {
                "hidden": Categorical([(16,), (48,), (48, 24)]),
                "alpha": Real(1e-3, 10, log=True),
                "learning_rate": Real(1e-3, 3e-2, log=True),
            },
            is_trees=False,
        ),
        "tree": Learner(
            "a decision tree",
            forest(1, bootstrap=False, max_features=None, random_state=seed),
            {
                "max_depth": Integer(2, 12, log=True),
                "min_samples_leaf": Integer(2, int(np.clip(plan.n_rows / 8, 4, 2000)), log=True),
                **criteria,
            },
        ),
    }[name]
