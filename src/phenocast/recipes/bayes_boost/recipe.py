"""Feature selection, then a learner tuned by Bayesian optimisation of its cross-validated log loss."""

from typing import Any, Literal

from pydantic import Field

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast.data.exhibits import Exhibit
from phenocast.data.outcome import KIND_NAMES
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import EVERY_OUTCOME, Fitted, Plan, Recipe
from phenocast.recipes.bayes_boost import exhibits as shown
from phenocast.recipes.bayes_boost.learners import LearnerName, booster_for, learner, learners_for
from phenocast.search import Method, Search
from phenocast.search.progress import search_progress
from phenocast.search.scoring import predicted
from phenocast.steps.basic import MedianImputer, OneHot, Standardise
from phenocast.steps.composition import Closure, Log, TaxonFilter
from phenocast.steps.select import CorrelationFilter, RecursiveElimination

_MOST_TAXA = 2_000
_NARROW = 20  # up to this many features are eliminated one at a time
_WIDE = 10_000


class BayesBoost(Recipe):
    name = "bayes-boost"
    summary = "Feature selection, then XGBoost or one of six other learners, tuned by Bayesian search."
    outcomes = EVERY_OUTCOME
    costly = True
    budgets = {
        "quick": {"trials": 3, "inner_folds": 3, "rounds": 30, "subsamples": 100, "search_seeds": 2},
        "paper": {"trials": 50, "rounds": 5000, "max_correlation": 0.8, "search_seeds": 10},
    }

    learner: LearnerName = Field("xgboost", description="the model to tune")
    selection: Literal["both", "correlation", "elimination", "none"] = Field(
        "both", description="correlation pruning, recursive elimination, or one after the other"
    )
    max_correlation: float = Field(0.9, gt=0, lt=1, description="features more alike than this form a group")
    search: Method = Field("bayes", description="the optimiser")
    trials: int = Field(20, ge=1, description="settings that the search may try")
    inner_folds: int = Field(5, ge=2, description="folds for elimination and for the search")
    rounds: int = Field(1000, ge=5, description="most boosting rounds; also caps forest trees and epochs")
    subsamples: int = Field(1000, ge=2, description="subsamples in the stability analysis")
    search_seeds: int = Field(3, ge=0, description="seeds for comparing search methods; 0 leaves that out")

    def build(self, plan: Plan) -> Pipeline:
        chosen = learner(self.learner, plan, self.rounds)
        clinical = [OneHot(plan.schema.categorical), *([] if chosen.is_trees else [MedianImputer()])]
        steps = plan.prepare([Closure(), TaxonFilter(0.05, max_features=_MOST_TAXA), Log()], clinical)
        if self.selection in ("both", "correlation"):
            steps.append(CorrelationFilter(self.max_correlation))
        if self.selection in ("both", "elimination"):
            steps.append(self._elimination(plan))
        # Z-scores change no tree, except that one wild value would round all the others together.
        if not chosen.is_trees:
            steps.append(Standardise())
        search = Search(
            chosen.model, chosen.space, self.search, self.trials, self.inner_folds, random_state=plan.seed
        )
        return Pipeline([*steps, search])

    def _elimination(self, plan: Plan) -> RecursiveElimination:
        """One small untuned booster ranks for every learner, so that they are compared on like features."""
        rounds, step = (8, 0.6) if plan.effort == "quick" else (30, 0.25)
        if plan.effort == "paper" or (plan.effort == "standard" and len(plan.schema.names) <= _NARROW):
            step = 0.09
        # Held back by large leaves: a ranker that overfits would find weak features harmful, and drop them.
        ranker = booster_for(plan)(
            "xgboost",
            rounds,
            learning_rate=min(6 / rounds, 0.4),
            max_depth=3,
            min_samples_leaf=plan.n_rows**0.5 / 2,
            reg_lambda=10,
            early_stopping=False,
            random_state=plan.seed,
        )
        return RecursiveElimination(ranker, step=step, n_folds=self.inner_folds, random_state=plan.seed)

    def describe(self, plan: Plan) -> str:
        taxa = "Taxa present in at least 5% of training samples were taken as log proportions. "
        pruning = f"Of features correlated above {self.max_correlation:g}, the first was kept. "
        loss = plan.by_outcome("log loss", "squared error", "Cox loss")
        elimination = (
            f"Recursive elimination kept the number of features with the least cross-validated {loss}. "
        )
        search = "Gaussian-process Bayesian" if self.search == "bayes" else self.search
        chosen = learner(self.learner, plan, self.rounds)
        return (
            f"{taxa if plan.schema.features else ''}"
            f"{pruning if self.selection in ('both', 'correlation') else ''}"
            f"{elimination if self.selection in ('both', 'elimination') else ''}"
            f"{'' if chosen.is_trees else 'Features were standardised. '}"
            f"The settings of {chosen.title} were chosen by {search} "
            f"search over {self.trials} trials, on {self.inner_folds}-fold {loss} by subject."
        )

    def check(self, plan: Plan) -> list[str]:
        if self.learner not in (able := learners_for(plan)):
            raise InputError(
                f"The learner {self.learner!r} cannot predict {KIND_NAMES[plan.outcome.kind]}. "
                f"Set learner to one of {', '.join(able)}."
            )
        if len(plan.schema.columns) > _WIDE and self.selection in ("both", "correlation"):
            return [
                f"Correlation pruning compares every pair of the {len(plan.schema.columns):,} columns, so "
                "its time grows with their square. To leave it out, add --set selection=elimination."
            ]
        return []

    def fold_details(self, estimator: Any, X_test: Matrix, y_test: Array) -> dict[str, Array]:
        return {
            "probabilities": predicted(estimator, X_test),
            "kept": shown.inputs_after(estimator, len(estimator.steps_) - 1),
        }

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        found = [
            shown.selected_features(fitted),
            shown.elimination_curve(fitted),
            search_progress(fitted.estimator.steps_[-1]),
            shown.search_stability(fitted, self.search_seeds),
            shown.metric_stability(fitted, self.subsamples),
            shown.gain_importance(fitted),
        ]
        return [exhibit for exhibit in found if exhibit is not None]
