"""Figures of CDORPF's two searches: the dimension, and the forest's settings."""

from collections.abc import Iterator

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.search import Search, sensitivity
from phenocast.search.progress import search_progress
from phenocast.steps.reduce_search import DimensionSearch

SCORES = {"auroc": "AUROC", "accuracy": "accuracy"}
_FLATTERED = "These inner scores made the choice, so the best of them is no estimate of accuracy."


def search_exhibits(
    dimension: DimensionSearch | None, search: Search, X: Array, cohort: Cohort
) -> Iterator[Exhibit]:
    """`X` is the matrix that both searches were fitted on."""
    score = f"Inner {SCORES[str(search.scoring)]}"
    if dimension is not None and len(dimension.trials_):
        yield _dimensions(dimension, score)
    if progress := search_progress(search):
        yield progress
        yield _sensitivity(search, X, cohort, score)


def _dimensions(search: DimensionSearch, score: str) -> Exhibit:
    names = {"reconstruction": "Reconstruction error", "score": score, "combined": "Combined score"}
    return Exhibit(
        "dimension-search",
        "Choice of dimension",
        f"The final model keeps {search.n_components_} dimensions, the fewest with the fine stage's "
        "lowest combined score. That score is the reconstruction error plus the shortfall in prediction, "
        f"each scaled from 0 to 1 within its stage, so the two stages do not compare. {_FLATTERED}",
        search.trials_.rename(columns=names).melt(["stage", "dimension"], var_name="measure"),
        "line",
        x="dimension",
        y="value",
        hue="stage",
        panel="measure",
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
        y_range=((mean - error).min(), (mean + error).max()) if error.gt(0).any() else None,
    )
