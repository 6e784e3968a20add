"""CDORPF: triple imputation, an importance-weighted VAE, SMOTE, and a forest tuned by an Aquila optimiser."""

from typing import Literal

from pydantic import Field

from phenocast.data.exhibits import Exhibit
from phenocast.models.forest import ForestClassifier
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Fitted, Plan, Recipe
from phenocast.recipes.cdorpf.exhibits import SCORES, search_exhibits
from phenocast.recipes.cdorpf.missing import missingness_exhibits
from phenocast.recipes.cdorpf.model import DimensionThenSettings
from phenocast.search import Integer, Method, Search, forest_evaluator
from phenocast.steps.balance import SMOTE
from phenocast.steps.basic import OneHot
from phenocast.steps.composition import Closure, Log, TaxonFilter
from phenocast.steps.impute import ChainedImputer
from phenocast.steps.reduce import VAE, ImportanceVAE, PrincipalComponents
from phenocast.steps.reduce_search import DimensionSearch
from phenocast.steps.reduce_vae import require_torch

_TALL = 30_000
_REDUCERS = {
    "iwvae": "an importance-weighted variational autoencoder of the features that a forest ranked highest",
    "vae": "a variational autoencoder",
    "pca": "principal component analysis",
}
_OPTIMISERS = {
    "improved-aquila": "the improved Aquila optimiser",
    "aquila": "the Aquila optimiser",
    "bayes": "Bayesian optimisation",
    "random": "random search",
    "grid": "grid search",
    "tpe": "a tree-structured Parzen estimator",
}


class Cdorpf(Recipe):
    name = "cdorpf"
    summary = (
        "Chained imputation, an importance-weighted VAE, SMOTE and a forest tuned by an Aquila optimiser."
    )
    outcomes = ("binary", "multiclass")
    costly = True
    budgets = {
        "quick": {"trials": 12, "trees": 100, "inner_folds": 2, "coarse": 3, "fine": 2, "vae_steps": 15},
        "paper": {"trials": 300, "inner_folds": 10, "fine": 10, "max_dimension": None, "scoring": "accuracy"},
    }

    max_features: int = Field(1000, ge=1, description="keep at most this many taxa, the most abundant")
    neighbours: int = Field(5, ge=0, description="neighbours that start the imputation; 0 starts from means")
    reducer: Literal["iwvae", "vae", "pca", "none"] = Field(
        "iwvae", description="how features are compressed"
    )
    max_dimension: int | None = Field(
        300, ge=1, description="the largest dimension to try; none: every feature"
    )
    coarse: int = Field(10, ge=1, description="dimensions tried in the coarse stage")
    fine: int = Field(4, ge=0, description="further dimensions tried around the best coarse one")
    vae_steps: int = Field(40, ge=1, description="training batches for each autoencoder")
    smote: bool = Field(True, description="even out the classes of each training fold")
    optimiser: Method = Field("improved-aquila", description="what tunes the forest")
    trials: int = Field(200, ge=1, description="forest settings that the optimiser may try")
    trees: int = Field(300, ge=10, description="the most trees that the forest may have")
    inner_folds: int = Field(3, ge=2, description="folds that score dimensions and forest settings")
    scoring: Literal["auroc", "accuracy"] = Field("auroc", description="what both searches maximise")

    def build(self, plan: Plan) -> Pipeline:
        taxa = [Closure(keep_missing=True), TaxonFilter(max_features=self.max_features), Log()]
        steps = plan.prepare(
            [*taxa, ChainedImputer(self.neighbours, standardise=False, random_state=plan.seed)],
            [OneHot(plan.schema.categorical), ChainedImputer(self.neighbours, random_state=plan.seed)],
        )
        return Pipeline([*steps, DimensionThenSettings(self._dimension(plan.seed), self.search(plan.seed))])

    def search(self, seed: int) -> Search:
        """The forest's four settings, tuned with SMOTE inside each fold."""
        sampler = [SMOTE(random_state=seed)] if self.smote else []
        space = {
            "n_estimators": Integer(self.trees // 6, self.trees),
            "max_depth": Integer(2, 30, log=True),
            "min_samples_split": Integer(2, 20),
            "min_samples_leaf": Integer(1, 5),
        }
        return Search(
            Pipeline([*sampler, ForestClassifier(self.trees, random_state=seed)]),
            space,
            method=self.optimiser,
            n_trials=self.trials,
            n_folds=self.inner_folds,
            scoring=self.scoring,
            evaluator=forest_evaluator,
            prune=False,
            random_state=seed,
        )

    def _dimension(self, seed: int) -> DimensionSearch | None:
        if self.reducer == "none":
            return None
        reducer = {
            "iwvae": ImportanceVAE(n_steps=self.vae_steps, n_trees=self.trees, random_state=seed),
            "vae": VAE(n_steps=self.vae_steps, random_state=seed),
            "pca": PrincipalComponents(),
        }[self.reducer]
        stages = (self.max_dimension, self.coarse, self.fine, self.inner_folds)
        return DimensionSearch(reducer, *stages, self.trees // 3, self.scoring, random_state=seed)

    def check(self, plan: Plan) -> list[str]:
        if self.reducer in ("iwvae", "vae"):
            require_torch()
        if plan.n_rows <= _TALL:
            return []
        return [
            f"cdorpf holds {5 * self.inner_folds} large forests while it tunes. On {plan.n_rows:,} rows "
            "that takes gigabytes for each job. Use --effort quick, or fewer --jobs."
        ]

    def describe(self, plan: Plan) -> str:
        start = f"their {self.neighbours} nearest neighbours" if self.neighbours else "column means"
        sentences = [
            f"The {self.max_features:,} most abundant taxa, at most, were taken as log proportions."
            * bool(plan.schema.features),
            f"Missing values were started from {start} and refined by chained Bayesian ridge regressions.",
            f"Features were compressed by {_REDUCERS.get(self.reducer)}, at the dimension with the best "
            f"combination of reconstruction error and {SCORES[self.scoring]}." * (self.reducer != "none"),
            "Classes were balanced by SMOTE within each training fold." * self.smote,
            "A random forest's number of trees, depth, and least split and leaf sizes were chosen by "
            f"{_OPTIMISERS[self.optimiser]} in up to {self.trials} trials, on {self.inner_folds} inner folds "
            "that kept subjects whole.",
        ]
        return " ".join(filter(None, sentences))

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        *front, tuned = fitted.estimator.steps_
        X = fitted.X
        for step in front:
            X = step.transform(X)
        return [
            *missingness_exhibits(fitted, front),
            *search_exhibits(tuned.dimension_, tuned.search_, X, fitted.cohort),
        ]
