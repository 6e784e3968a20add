"""The three flare models of Gan et al. (2021), for the visit tables that `phenocast visits` writes."""

from typing import Any, Literal

from pydantic import Field

from phenocast._util.errors import InputError
from phenocast.data.exhibits import Exhibit
from phenocast.data.schema import Schema
from phenocast.ensembles.undersampled import UndersampledClassifier
from phenocast.models.forest import ForestClassifier
from phenocast.models.linear import LogisticClassifier
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Fitted, Plan, Recipe
from phenocast.recipes.flare import exhibits
from phenocast.steps.basic import MedianImputer, OneHot, Standardise
from phenocast.steps.impute import ChainedImputer
from phenocast.steps.keep import DropIncomplete, KeepColumns

_SUMMARIES = ("_mean", "_max")
_NEGLIGIBLE_PENALTY = 1e-5  # keeps coefficients finite when a rare level separates the classes


class _Flare(Recipe):
    kinds = ("table", "records")

    max_missing: float = Field(0.7, ge=0, le=1, description="drop columns missing in more than this share")
    imputer: Literal["median", "chained"] = Field("median", description="how gaps are filled")
    ratio: float = Field(
        1.0, gt=0, le=1, description="the rarer class over the commoner, after undersampling"
    )

    def _pipeline(self, plan: Plan, first: list[Any], last: list[Any], model: Any) -> Pipeline:
        imputer = MedianImputer() if self.imputer == "median" else ChainedImputer(n_neighbors=0)
        balanced = UndersampledClassifier(model, self.ratio, plan.seed)
        return Pipeline([*first, DropIncomplete(self.max_missing), imputer, *last, balanced])

    def _preparation(self) -> str:
        filled = "the training median" if self.imputer == "median" else "chained equations"
        return (
            f"Within each training fold, columns missing in more than {self.max_missing:.0%} of rows were "
            f"dropped and other gaps were filled by {filled}. The commoner class was undersampled to "
            f"{self.ratio:g}:1, and probabilities were corrected to the training prevalence by Bayes' rule."
        )


class FlareDemographic(_Flare):
    name = "flare-demographic"
    summary = "Logistic regression on a visit table's predictors other than labs."

    def build(self, plan: Plan) -> Pipeline:
        kept = _other_than_labs(plan.schema)
        categorical = tuple(i for i, column in enumerate(kept) if column in plan.schema.categorical)
        kept = tuple(plan.schema.clinical.start + column for column in kept)
        model = LogisticClassifier("l2", _NEGLIGIBLE_PENALTY)
        return self._pipeline(plan, [KeepColumns(kept), OneHot(categorical)], [Standardise()], model)

    def check(self, plan: Plan) -> list[str]:
        if not _other_than_labs(plan.schema):
            raise InputError("flare-demographic needs predictors that are not labs. Use flare-lasso instead.")
        return []

    def describe(self, plan: Plan) -> str:
        return f"Logistic regression was fitted on the predictors other than labs. {self._preparation()}"

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        return exhibits.odds_ratios(fitted)


class FlareLasso(_Flare):
    name = "flare-lasso"
    summary = "Lasso logistic regression on a visit table, after undersampling."

    strength: float | None = Field(None, gt=0, description="the penalty; by default chosen on inner folds")

    def build(self, plan: Plan) -> Pipeline:
        model = LogisticClassifier("l1", self.strength, n_folds=5, random_state=plan.seed)
        return self._pipeline(plan, _encoding(plan), [Standardise()], model)

    def describe(self, plan: Plan) -> str:
        strength = f"{self.strength:g}" if self.strength else "chosen by five-fold inner cross-validation"
        return (
            f"Logistic regression with a lasso penalty ({strength}) was fitted on standardised predictors. "
            f"{self._preparation()}"
        )

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        return exhibits.odds_ratios(fitted)


class FlareForest(_Flare):
    name = "flare-forest"
    summary = "A random forest on a visit table, after undersampling."
    budgets = {"quick": {"trees": 100}}

    trees: int = Field(500, ge=10, description="number of trees")
    min_leaf: int = Field(1, ge=1, description="fewest rows in a leaf; more makes a smaller model")

    def build(self, plan: Plan) -> Pipeline:
        model = ForestClassifier(self.trees, min_samples_leaf=self.min_leaf, random_state=plan.seed)
        return self._pipeline(plan, _encoding(plan), [], model)

    def describe(self, plan: Plan) -> str:
        return (
            f"A random forest of {self.trees} trees was fitted, resampling by subject. {self._preparation()}"
        )

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        brief = self.model_copy(update={"trees": min(self.trees, exhibits.SUBGROUP_TREES)})
        return exhibits.gini_importance(fitted, brief.build(fitted.plan))


def _encoding(plan: Plan) -> list[Any]:
    return plan.prepare([], [OneHot(plan.schema.categorical)])


def _other_than_labs(schema: Schema) -> tuple[int, ...]:
    """A lab is known by its running summaries: `wbc` comes with `wbc_mean` and `wbc_max`."""
    names = [column.name for column in schema.columns]
    labs = {name for name in names if name.endswith(_SUMMARIES) or name.startswith("lab_")}
    labs |= {name.rpartition("_")[0] for name in names if name.endswith(_SUMMARIES)}
    return tuple(i for i, name in enumerate(names) if name not in labs)
