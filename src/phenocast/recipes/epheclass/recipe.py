"""EPheClass (Vázquez-González et al. 2025): a consensus of eliminations, then a dynamic ensemble."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt
from sklearn.linear_model import LogisticRegression

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, suggestion
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.ensembles.dynamic import DESP, KNORAE, KNORAU, DESClustering
from phenocast.ensembles.dynamic_sweep import Candidate, FeatureSweep
from phenocast.models.boosted import BoostedClassifier
from phenocast.models.forest import ForestClassifier
from phenocast.models.neighbours import NeighboursClassifier
from phenocast.models.network import NetworkClassifier
from phenocast.models.svm import LinearSupportVectorClassifier, SupportVectorClassifier
from phenocast.recipes.base import Effort, Fitted, Plan, Recipe
from phenocast.recipes.epheclass import exhibits
from phenocast.recipes.epheclass.model import Balance, EpheclassClassifier
from phenocast.steps.basic import MedianImputer, OneHot, Standardise
from phenocast.steps.composition import Closure, TaxonFilter
from phenocast.steps.eliminate import ConsensusSelector

_ENSEMBLES = {"des-p": DESP, "des-clustering": DESClustering, "knora-e": KNORAE, "knora-u": KNORAU}
_GRIDS: dict[Effort, dict[str, dict[str, tuple[Any, ...]]]] = {
    "quick": {
        "kNN": {"n_neighbors": (15,)},
        "forest": {"min_samples_leaf": (1,)},
        "SVM": {"C": (1,)},
        "XGBoost": {"max_depth": (3,)},
        "MLP": {"alpha": (1,)},
    },
    "standard": {
        "kNN": {"n_neighbors": (5, 15, 31)},
        "forest": {"min_samples_leaf": (1, 5)},
        "SVM": {"C": (0.5, 4), "gamma": (0.5, 2)},
        "XGBoost": {"max_depth": (2, 5)},
        "MLP": {"alpha": (0.1, 2)},
    },
    "paper": {
        "kNN": {"n_neighbors": (3, 5, 9, 15, 31), "weights": ("uniform", "distance")},
        "forest": {"min_samples_leaf": (1, 3, 8), "max_features": ("sqrt", 0.5)},
        "SVM": {"C": (0.25, 1, 4, 16), "gamma": (0.25, 1, 4)},
        "XGBoost": {"max_depth": (2, 4, 6), "learning_rate": (0.02, 0.1)},
        "MLP": {"hidden": ((32,), (100,), (64, 32)), "alpha": (0.1, 2)},
    },
}
_MANY_ROWS = 5000


def _as_list(value: Any) -> Any:
    """Let `--set counts=6,10` and `counts=6` both mean a list."""
    return str(value).split(",") if isinstance(value, str | int) else value


class Epheclass(Recipe):
    name = "epheclass"
    summary = "A few taxa chosen by three eliminations, scored by a dynamic ensemble of five tuned models."
    kinds = ("composition",)
    costly = True
    budgets = {
        "quick": {"counts": (5, 15), "step": 0.5, "inner_folds": 2, "trees": 30},
        "paper": {"counts": tuple(range(2, 41)), "step": 0.02, "inner_folds": 10, "trees": 300},
    }

    min_depth: int = Field(2500, ge=0, description="fewest reads of a training sample, in a table of counts")
    max_features: int = Field(1500, ge=2, description="how many of the most abundant taxa to start from")
    balance: Balance = Field("cutmix", description="how the classes of the training rows are evened out")
    strata: str | None = Field(None, description="a metadata column, such as body site, to CutMix within")
    counts: Annotated[tuple[PositiveInt, ...], BeforeValidator(_as_list)] = Field(
        tuple(range(2, 39, 4)), min_length=1, description="the numbers of features to try"
    )
    tolerance: float = Field(0.005, ge=0, description="AUROC to give up for a smaller number of features")
    ensemble: Literal["des-p", "des-clustering", "knora-e", "knora-u"] = Field(
        "des-p", description="the dynamic ensemble that predicts"
    )
    step: float = Field(0.2, gt=0, lt=1, description="share of the features left that each round eliminates")
    inner_folds: int = Field(5, ge=2, description="folds for tuning, competence and the number of features")
    trees: int = Field(100, ge=10, description="trees in each forest and in XGBoost")

    def build(self, plan: Plan) -> EpheclassClassifier:
        seed, schema = plan.seed, plan.schema
        # Weaker penalties favour taxa that help only beside hundreds of others. The squared hinge is
        # several times as steep as the log loss, so it takes a smaller C for the same shrinkage.
        rankers = [
            ForestClassifier(self.trees, min_samples_leaf=5, random_state=seed),
            LinearSupportVectorClassifier(C=0.0002),
            LogisticRegression(alpha=1000, tol=1e-3),
        ]
        members = {
            "kNN": NeighboursClassifier(weights="distance"),
            "forest": ForestClassifier(self.trees, random_state=seed),
            "SVM": SupportVectorClassifier(),
            "XGBoost": BoostedClassifier(n_estimators=self.trees, early_stopping=False, random_state=seed),
            "MLP": NetworkClassifier(random_state=seed),
        }
        sweep = FeatureSweep(
            [ConsensusSelector(rankers, max(self.counts), self.step)],
            {name: Candidate(member, _GRIDS[plan.effort][name]) for name, member in members.items()},
            {name: rule(k=_sizes(name, plan), random_state=seed) for name, rule in _ENSEMBLES.items()},
            self.ensemble,
            self.counts,
            self.tolerance,
            self.inner_folds,
            seed,
        )
        prepare = plan.prepare(
            [Closure(), TaxonFilter(max_features=self.max_features)],
            [OneHot(schema.categorical), MedianImputer(), Standardise()],
        )
        min_depth = self.min_depth if schema.units == "counts" else None
        return EpheclassClassifier(prepare, sweep, schema.clinical.start, min_depth, self.balance, seed)

    def check(self, plan: Plan) -> list[str]:
        if self.strata and self.balance != "cutmix":
            raise InputError(f"strata applies to CutMix alone. Drop it, or drop balance={self.balance}.")
        if plan.n_rows <= _MANY_ROWS:
            return []
        return [
            f"With {plan.n_rows:,} samples epheclass will be slow: its SVM and neighbour searches take time "
            "in the square of the rows. Try --effort quick, or fewer counts."
        ]

    def row_data(self, cohort: Cohort) -> dict[str, Array]:
        if self.strata is None:
            return {}
        columns = dict(cohort.metadata.items()) | dict(cohort.clinical.items())
        if self.strata not in columns:
            raise InputError(
                f"strata={self.strata!r} is not a column of the metadata. {suggestion(self.strata, columns)}"
            )
        return {"strata": columns[self.strata].factorize(sort=True)[0]}

    def describe(self, plan: Plan) -> str:
        depth = (
            f"Training samples with fewer than {self.min_depth:,} reads were left out, unless they made up "
            "most of a class, and the pseudocount was one read at the median training depth. "
            if plan.schema.units == "counts"
            else ""
        )
        within = f" within each {self.strata}" if self.strata else ""
        balance = {
            "cutmix": f"balanced by Compositional CutMix{within}",
            "downsample": "balanced by downsampling",
            "none": "not balanced",
        }[self.balance]
        return (
            f"{depth}Up to {self.max_features:,} of the most abundant taxa were kept and centred log-ratio "
            f"transformed, and the classes were {balance}. Features were ordered by the consensus of "
            "recursive elimination with a random forest, a linear SVM and logistic regression. k-nearest "
            "neighbours, a forest, an SVM, XGBoost and a multilayer perceptron were joined by the dynamic "
            f"ensemble {exhibits.LABELS[self.ensemble]}. Their settings, their competence and the "
            f"number of features (the smallest of {len(self.counts)} tried, from {min(self.counts)} to "
            f"{max(self.counts)}, within {self.tolerance:g} of the best AUROC) came from {self.inner_folds} "
            "inner folds by subject, each with its own balancing and elimination."
        )

    def fold_details(self, estimator: Any, X_test: Matrix, y_test: Array) -> dict[str, Array]:
        return exhibits.fold_details(estimator, X_test)

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        return exhibits.exhibits(fitted)


def _sizes(ensemble: str, plan: Plan) -> tuple[int, ...]:
    """Neighbourhood sizes to try, or numbers of clusters."""
    if ensemble == "des-clustering":
        return (5,) if plan.effort == "quick" else (2, 5, 10)
    return (7,) if plan.effort == "quick" else (3, 5, 7, 11, 15, 21)
