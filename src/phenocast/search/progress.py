"""A search's trials as a figure."""

from sklearn.base import is_classifier

from phenocast.data.exhibits import Exhibit
from phenocast.search.estimator import Search

_RISING = {"auroc": "Inner AUROC", "accuracy": "Inner accuracy"}  # searched as one minus the score
_FALLING = {"log-loss": "Inner log loss", "brier": "Inner Brier score"}


def search_progress(search: Search) -> Exhibit | None:
    """Each trial's score and the best so far, or None if the rows allowed no trial."""
    trials, scoring = search.trials_, str(search.scoring)
    if trials.empty:
        return None
    score = (_RISING | _FALLING).get(scoring, "Inner loss") if is_classifier(search) else "Inner loss"
    table = trials.rename(columns={"trial": "Trial", "loss": "This trial", "best": "Best so far"}).melt(
        ["Trial", *search.space, "pruned"], ["This trial", "Best so far"], "Score of", score
    )
    if scoring in _RISING:
        table[score] = 1 - table[score]
    best = ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in search.best_params_.items()
        if name != "early_stopping"
    )
    caption = f"The final model has {best}. These scores chose the settings, so they flatter them."
    if n_pruned := trials["pruned"].sum():
        caption += f" For {n_pruned} of {len(trials)} trials, which were pruned, they come from fewer folds."
    return Exhibit("search-progress", "Search progress", caption, table, "line", "Trial", score, "Score of")
