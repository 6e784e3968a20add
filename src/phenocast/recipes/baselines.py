"""The field's baselines: an untuned forest, and penalised logistic regression."""

from typing import ClassVar, Literal

from pydantic import Field

from phenocast.models.forest import ForestClassifier
from phenocast.models.logistic import LogisticClassifier
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Plan, Recipe
from phenocast.steps.basic import MedianImputer, OneHot, Standardise
from phenocast.steps.composition import Closure, Log, TaxonFilter


class Forest(Recipe):
    name = "forest"
    summary = "An untuned random forest on proportions or raw values."
    outcomes = ("binary", "multiclass")

    trees: int = Field(500, ge=10, description="number of trees")

    def build(self, plan: Plan) -> Pipeline:
        steps = plan.prepare([Closure()], [OneHot(plan.schema.categorical)])
        return Pipeline([*steps, ForestClassifier(self.trees, oob_score=True, random_state=plan.seed)])

    def describe(self, plan: Plan) -> str:
        values = "proportions" if plan.schema.features else "raw values, with categories as indicators"
        return (
            f"An untuned random forest of {self.trees} trees was fitted on {values}, resampling by subject."
        )


class Ridge(Recipe):
    name = "ridge"
    summary = "Ridge logistic regression on standardised log proportions or values."
    outcomes = ("binary", "multiclass")
    penalty: ClassVar[Literal["l1", "l2"]] = "l2"

    strength: float | None = Field(
        default=None, gt=0, description="the penalty; by default chosen on inner folds"
    )
    min_prevalence: float = Field(
        default=0.05, ge=0, le=1, description="share of samples that must hold a taxon"
    )

    def build(self, plan: Plan) -> Pipeline:
        steps = plan.prepare(
            [Closure(), TaxonFilter(self.min_prevalence), Log(), Standardise(damping=0.3)],
            [OneHot(plan.schema.categorical), MedianImputer(), Standardise()],
        )
        return Pipeline([*steps, LogisticClassifier(self.penalty, self.strength, random_state=plan.seed)])

    def describe(self, plan: Plan) -> str:
        taxa = (
            f"the log proportions of taxa present in at least {self.min_prevalence:.0%} of training samples"
        )
        values = taxa if plan.schema.features else "median-imputed values, with categories as indicators"
        strength = f"{self.strength:g}" if self.strength else "chosen by five-fold inner cross-validation"
        return (
            f"Logistic regression with a {self.name} penalty ({strength}) was fitted on {values}, "
            "standardised."
        )


class Lasso(Ridge):
    name = "lasso"
    summary = "Lasso logistic regression on standardised log proportions or values."
    penalty = "l1"
