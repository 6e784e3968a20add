"""Figures of CDORPF's two searches: the dimension, and the forest's settings."""

from collections.abc import Iterator

from phenocast.arrays import Array
from phenocast.cohort import Cohort
from phenocast.exhibit import Exhibit
from phenocast.search import Search
from phenocast.search.sensitivity import sensitivity
from phenocast.steps.reduce_search import DimensionSearch

SCORES = {"auroc": "AUROC", "accuracy": "accuracy"}
_FLATTERED = "These inner scores made the choice, so the best of them is no estimate of accuracy."


def search_exhibits(
    dimension: DimensionSearch | None, search: Search, X: Array, cohort: Cohort
) -> Iterator[Exhibit]:
    """`X` is the matrix that both searches were fitted on."""
    score = f"inner {SCORES[str(search.scoring)]}"
    if dimension is not None and len(dimension.trials_):
        yield _dimensions(dimension, score)
    if len(search.trials_):
        yield _progress(search, score)
        yield _sensitivity(search, X, cohort, score)


def _dimensions(search: DimensionSearch, score: str) -> Exhibit:
    names = {"reconstruction": "reconstruction error", "score": score, "combined": "combined score"}
    return Exhibit(
        "dimension-search",
        "Choice of dimension",
        f"The final model keeps {search.n_components_} dimensions, which had the lowest combined score. "
        "That score is the reconstruction error plus the shortfall in prediction, each scaled from 0 to 1 "
        f"within its stage. {_FLATTERED}",
        search.trials_.rename(columns=names).melt(["stage", "dimension"], var_name="measure"),
        "line",
        x="dimension",
        y="value",
        hue="stage",
        panel="measure",
    )


def _progress(search: Search, score: str) -> Exhibit:
    trials = search.trials_
    chosen = ", ".join(f"{name} = {value}" for name, value in search.best_params_.items())
    return Exhibit(
        "forest-search",
        "Tuning the forest",
        f"The best score so far, trial by trial. The final model has {chosen}. {_FLATTERED}",
        trials[["trial", *search.space]].assign(
            **{score: 1 - trials["loss"], f"best {score}": 1 - trials["best"]}
        ),
        "line",
        x="trial",
        y=f"best {score}",
    )


def _sensitivity(search: Search, X: Array, cohort: Cohort, score: str) -> Exhibit:
    table = sensitivity(search, X, cohort.y, groups=cohort.groups).astype({"value": int, "setting": str})
    mean, error = 1 - table.pop("loss"), table.pop("error")
    return Exhibit(
        "forest-sensitivity",
        "Sensitivity to the forest's settings",
        "Each setting varied alone, with the others at their chosen values. Bands are one standard error "
        f"over the inner folds. {_FLATTERED}",
        table.assign(**{score: mean, "low": mean - error, "high": mean + error}),
        "line",
        x="value",
        y=score,
        low="low",
        high="high",
        panel="setting",
    )
