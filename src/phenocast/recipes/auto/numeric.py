"""`auto` for continuous outcomes and times to event: a blend for each shape of table."""

from typing import Any

import numpy as np

from phenocast.ensembles.blend import Blend
from phenocast.ensembles.fold_average import FoldAverage
from phenocast.models.boosted import BoostedCox, BoostedRegressor
from phenocast.models.forest import ForestRegressor
from phenocast.models.kinds import Kind
from phenocast.models.linear import LinearCox, LinearRegressor
from phenocast.models.profile_ridge import ProfileRidge
from phenocast.models.splines import SplineCox, SplineRegressor
from phenocast.models.survival_forest import SurvivalForest
from phenocast.pipeline import Pipeline
from phenocast.recipes.auto import sizes
from phenocast.recipes.base import Plan
from phenocast.steps.basic import MedianImputer, OneHot, Standardise
from phenocast.steps.composition import Closure, Log
from phenocast.steps.encode import OutcomeRates
from phenocast.steps.smooth import Interactions, NormalScores
from phenocast.steps.taxonomy import CladeSums, Taxonomy
from phenocast.steps.unskew import Unskew

type Members = dict[str, Any]  # by their names in the report

_TREES = {"quick": 60, "standard": 200, "paper": 600}
_MOST_EXACT = 1500  # rows or columns, whichever are fewer, for a ridge whose cost is their cube
_MOST_CANDIDATES = 300  # columns that one split tries
_PLAIN_BOOSTING = 2500  # rows from which exact cuts add to random ones


def build(plan: Plan) -> Any:
    front, members, evenness = _design(plan)
    blend = Blend(list(members.values()), evenness, random_state=plan.seed)
    return Pipeline([*front, blend]) if front else blend


def describe(plan: Plan) -> str:
    *others, last = _design(plan)[1]
    preparation = ""
    if _is_composition(plan):
        preparation = (
            "Proportions were summed over each clade that no single member dominated, and rare taxa dropped. "
        )
    loss = "squared error" if _kind(plan) == "continuous" else "Cox partial likelihood"
    early = _kind(plan) == "time" and not (plan.schema.blocks or _is_wide(plan))
    return (
        f"{preparation}The model was a blend of {', '.join(others)} and {last}. "
        f"Its weights were chosen by the {loss} of held-out training subjects."
        + " Within the Cox models, each event weighed as the number still at risk."
        * early
    )


def _design(plan: Plan) -> tuple[list[Any], Members, float]:
    """The steps that all members share, the members, and the pull towards equal weights."""
    schema = plan.schema
    if _is_composition(plan):
        return [Closure(), CladeSums(Taxonomy.of(schema.lineages))], _for_taxa(plan), 30
    if schema.blocks:
        return plan.prepare([]), _for_wide(plan), 30
    if _is_wide(plan):
        return [Unskew(schema.categorical), OneHot(schema.categorical), MedianImputer()], _for_wide(plan), 30
    return [], _for_clinical(plan), 100


def _for_clinical(plan: Plan) -> Members:
    categorical, folds = plan.schema.categorical, sizes.folds(plan)
    rates = [OutcomeRates(categorical, random_state=plan.seed)]
    splines = _model(plan, SplineRegressor, SplineCox, categorical=categorical)
    booster = _model(plan, BoostedRegressor, BoostedCox, **sizes.boosting(plan))
    members: Members = {"penalised additive splines": FoldAverage(splines, **folds)}
    if plan.n_rows >= _PLAIN_BOOSTING:
        members["gradient-boosted trees (LightGBM)"] = FoldAverage(booster, rates, **folds)
    if plan.n_rows < _PLAIN_BOOSTING or sizes.is_small(plan):
        randomised = _model(plan, BoostedRegressor, BoostedCox, **sizes.boosting(plan, randomised=True))
        members["boosted trees with random cuts (LightGBM)"] = FoldAverage(randomised, rates, **folds)
    if sizes.is_small(plan):
        ridge = _model(plan, LinearRegressor, LinearCox, random_state=plan.seed)
        members["a ridge on normal scores and their products"] = Pipeline(
            [OneHot(categorical), NormalScores(), Interactions(), ridge]
        )
    if sizes.is_small(plan) and _kind(plan) == "time":
        leaf = max(round(plan.n_rows**0.5 / 5), 10)
        members["a survival forest"] = Pipeline([OneHot(categorical), _forest(plan, leaf, "sqrt")])
    return members


def _for_taxa(plan: Plan) -> Members:
    share = _MOST_CANDIDATES / min(len(plan.schema.features), CladeSums().max_features)
    profile = ProfileRidge(
        damping=0.3, focus=4, penalty=(1, 1.5), outcome=_kind(plan), random_state=plan.seed
    )
    members: Members = {"a ridge whose penalty eases for taxa associated with the outcome": profile}
    if min(plan.n_rows, len(plan.schema.features)) <= _MOST_EXACT:
        members["a ridge on log proportions"] = Pipeline([Log(), Standardise(damping=1), _ridge(plan)])
    members["extremely randomised trees"] = Pipeline(
        [Log(), _forest(plan, 3, min(0.2, share), extra_trees=True)]
    )
    return members | {"a random forest": _forest(plan, 5, min(0.1, share))}


def _for_wide(plan: Plan) -> Members:
    width = len(plan.schema.names)
    focused = ProfileRidge(scales=(), focus=8, outcome=_kind(plan), random_state=plan.seed)
    members: Members = {"a ridge whose penalty eases for features associated with the outcome": focused}
    if min(plan.n_rows, width) <= _MOST_EXACT:
        members["a plain ridge"] = Pipeline([Standardise(), _ridge(plan)])
    share = float(np.clip(_MOST_CANDIDATES / width, 0.01, 0.2))
    return members | {"extremely randomised trees": _forest(plan, 10, share, extra_trees=True)}


def _is_composition(plan: Plan) -> bool:
    return "composition" in plan.schema.kinds.values()


def _is_wide(plan: Plan) -> bool:
    """Too many columns for their rows to tell a curve from a line."""
    return len(plan.schema.names) > np.clip(plan.n_rows / 2, 100, 1000)


def _kind(plan: Plan) -> Kind:
    return "time" if plan.outcome.kind == "time" else "continuous"


def _model(plan: Plan, regressor: type, cox: type, **settings: Any) -> Any:
    return cox(early=True, **settings) if _kind(plan) == "time" else regressor(**settings)


def _ridge(plan: Plan) -> Any:
    return (LinearCox if _kind(plan) == "time" else LinearRegressor)(random_state=plan.seed)


def _forest(plan: Plan, leaf: int, max_features: Any, extra_trees: bool = False) -> Any:
    return (SurvivalForest if _kind(plan) == "time" else ForestRegressor)(
        _TREES[plan.effort],
        min_samples_leaf=max(min(leaf, plan.n_rows // 10), plan.n_rows // 1000, 1),
        max_features=max_features,
        extra_trees=extra_trees,
        oob_score=True,
        random_state=plan.seed,
    )
