"""The field's baselines: an untuned forest, and penalised logistic, linear or Cox regression."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from phenocast.models.forest import ForestClassifier, ForestRegressor
from phenocast.models.linear import LinearCox, LinearRegressor, LogisticClassifier
from phenocast.models.survival_forest import SurvivalForest
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import EVERY_OUTCOME, Plan, Recipe
from phenocast.steps.basic import MedianImputer, OneHot, Standardise
from phenocast.steps.composition import Closure, Log, TaxonFilter
from phenocast.steps.unskew import Unskew


class Forest(Recipe):
    name = "forest"
    summary = "An untuned random forest on proportions or raw values."
    outcomes = EVERY_OUTCOME

    trees: int = Field(500, ge=10, description="number of trees")

    def build(self, plan: Plan) -> Pipeline:
        steps = plan.prepare([Closure()], [OneHot(plan.schema.categorical)])
        forest: Any = plan.by_outcome(ForestClassifier, ForestRegressor, SurvivalForest)
        settings = {"min_samples_leaf": _leaf(plan), "oob_score": True, "random_state": plan.seed}
        return Pipeline([*steps, forest(self.trees, **settings)])

    def describe(self, plan: Plan) -> str:
        values = "proportions" if plan.schema.features else "raw values, with categories as indicators"
        forest = plan.by_outcome("random forest", "regression forest", "survival forest (log-rank splits)")
        leaves = f" with at least {_leaf(plan)} samples in a leaf" * (_leaf(plan) > 1)
        return (
            f"An untuned {forest} of {self.trees} trees{leaves} was fitted on {values}, "
            "resampling by subject."
        )


def _leaf(plan: Plan) -> int:
    """A number never makes a node pure, so its trees need a limit, and one that bounds their memory."""
    return plan.by_outcome(
        1, max(3, plan.n_rows // 2000), max(5, round(plan.n_rows**0.5 / 3), plan.n_rows // 2000)
    )


class Ridge(Recipe):
    name = "ridge"
    summary = "Ridge logistic, linear or Cox regression on standardised log proportions or values."
    outcomes = EVERY_OUTCOME
    penalty: ClassVar[Literal["l1", "l2"]] = "l2"

    strength: float | None = Field(
        default=None, gt=0, description="the penalty; by default chosen on inner folds"
    )
    min_prevalence: float = Field(
        default=0.05, ge=0, le=1, description="share of samples that must hold a taxon"
    )

    def build(self, plan: Plan) -> Pipeline:
        # Beside hundreds of logged taxa, a raw skewed covariate is drowned. Alone, columns keep their units.
        unskewed = [Unskew(plan.schema.categorical)] if plan.schema.blocks else []
        steps = plan.prepare(
            [Closure(), TaxonFilter(self.min_prevalence), Log(), Standardise(damping=0.3)],
            [*unskewed, OneHot(plan.schema.categorical), MedianImputer(), Standardise()],
        )
        linear: Any = plan.by_outcome(LogisticClassifier, LinearRegressor, LinearCox)
        return Pipeline([*steps, linear(self.penalty, self.strength, random_state=plan.seed)])

    def describe(self, plan: Plan) -> str:
        taxa = (
            f"the log proportions of taxa present in at least {self.min_prevalence:.0%} of training samples"
        )
        values = taxa if plan.schema.features else "median-imputed values, with categories as indicators"
        strength = f"{self.strength:g}" if self.strength else "chosen by five-fold inner cross-validation"
        model = plan.by_outcome("Logistic", "Linear", "Cox")
        return (
            f"{model} regression with a {self.name} penalty ({strength}) was fitted on {values}, "
            "standardised."
            + " Skewed covariates were logged."
            * bool(plan.schema.blocks and plan.schema.columns)
        )


class Lasso(Ridge):
    name = "lasso"
    summary = "Lasso logistic, linear or Cox regression on standardised log proportions or values."
    penalty = "l1"
