"""Logistic, linear or Cox regression on every predictor, with splines and shrinkage."""

from typing import Any

from pydantic import Field, field_validator

from phenocast._util.errors import InputError
from phenocast.data.exhibits import Exhibit
from phenocast.models.equation_terms import EVENTS_PER_TERM, KNOT_QUANTILES
from phenocast.models.equations import CoxEquation, LinearEquation, LogisticEquation
from phenocast.recipes.base import Fitted, Plan, Recipe
from phenocast.recipes.regression import exhibits

_MODELS: dict[str, tuple[Any, str]] = {
    "binary": (LogisticEquation, "Logistic regression"),
    "continuous": (LinearEquation, "Linear regression"),
    "time": (CoxEquation, "Cox regression (Efron's rule for ties)"),
}
_MOST_TERMS = 500


class Regression(Recipe):
    name = "regression"
    summary = "A prespecified logistic, linear or Cox model with splines, and its whole equation."
    kinds = ("table",)
    outcomes = ("binary", "continuous", "time")

    knots: int | None = Field(
        default=None, description="of each spline: 3, 4, 5, or 0 for lines; by default as the sample allows"
    )
    shrinkage: bool = Field(default=True, description="shrink the coefficients that predict")

    @field_validator("knots")
    @classmethod
    def _known(cls, knots: int | None) -> int | None:
        if knots and knots not in KNOT_QUANTILES:
            raise ValueError("give 3, 4, 5, or 0 for straight lines")
        return knots

    def build(self, plan: Plan) -> Any:
        return _MODELS[plan.outcome.kind][0](plan.schema.categorical, self.knots, self.shrinkage)

    def check(self, plan: Plan) -> list[str]:
        n_terms = sum(max(len(column.levels) - 1, 1) for column in plan.schema.columns)
        if n_terms > _MOST_TERMS:
            raise InputError(
                f"regression takes up to {_MOST_TERMS} terms, and these predictors make {n_terms:,}. Choose "
                "some with --features, or use ridge."
            )
        return []

    def describe(self, plan: Plan) -> str:
        curves = f"restricted cubic splines with {self.knots} knots" if self.knots else "straight lines"
        if self.knots is None:
            curves = f"restricted cubic splines with as many knots as left {EVENTS_PER_TERM} events a term"
        shrinkage = (
            "For prediction, coefficients were shrunk by ridge penalties of greatest marginal likelihood, "
            "one for the linear terms and one for the curved"
            if self.shrinkage
            else "Coefficients were not shrunk"
        )
        return (
            f"{_MODELS[plan.outcome.kind][1]} was fitted on every predictor, with no selection. Numbers "
            f"entered as {curves}. Gaps were filled by the training median, with an indicator where ten "
            f"subjects had one. {shrinkage}."
        )

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        return exhibits.effects(fitted)
