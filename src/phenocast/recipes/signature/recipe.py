"""A short list of features, each with a weight."""

from typing import Any

from pydantic import Field

from phenocast._util.arrays import Array, Matrix
from phenocast.data.exhibits import Exhibit
from phenocast.models.short_linear import ShortLinearClassifier, ShortLinearCox, ShortLinearRegressor
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Fitted, Plan, Recipe
from phenocast.recipes.signature import exhibits
from phenocast.steps.composition import Closure, Log, TaxonFilter

_MOST_CANDIDATES = 3000


class Signature(Recipe):
    name = "signature"
    summary = "A formula of at most 20 features that can be worked out by hand."
    outcomes = ("binary", "continuous", "time")

    max_features: int = Field(20, ge=1, description="the most terms that the formula may have")
    min_prevalence: float = Field(0.05, ge=0, le=1, description="share of samples that must hold a taxon")

    def build(self, plan: Plan) -> Pipeline:
        steps = plan.prepare(
            [Closure(), TaxonFilter(self.min_prevalence, max_features=_MOST_CANDIDATES), Log(digits=1)]
        )
        # Log proportions share a unit, so a small spread means something. Clinical columns do not.
        damping = 0.0 if plan.schema.columns else 0.05
        linear: Any = plan.by_outcome(ShortLinearClassifier, ShortLinearRegressor, ShortLinearCox)
        return Pipeline([*steps, linear(self.max_features, damping, random_state=plan.seed)])

    def describe(self, plan: Plan) -> str:
        taxa = f"log proportions of taxa present in at least {self.min_prevalence:.0%} of training samples"
        blocks = {
            taxa: plan.schema.features,
            "median-imputed values and category levels": plan.schema.columns,
        }
        return (
            f"At most {self.max_features} terms were chosen by forward selection under a ridge penalty, from "
            f"the {' and the '.join(text for text, present in blocks.items() if present)}, with each subject "
            "represented by its mean. Selection was repeated inside every fold."
        )

    def fold_details(self, estimator: Any, X_test: Matrix, y_test: Array) -> dict[str, Array]:
        return {"features": exhibits.terms(estimator).feature.to_numpy()}

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        return [exhibits.formula(fitted), exhibits.risk_table(fitted)]
