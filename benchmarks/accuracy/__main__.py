"""Score recipes on the microbiome cohorts, beside the stored peers and with paired differences."""

from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import harness
from benchmarks.accuracy import cohorts, peers
from phenocast.recipes import recipe_class

SCIKIT_LEARN = "scikit-learn"


def measure(data: Path, name: str, recipe: str, jobs: int) -> dict[str, float]:
    cohort, folds = cohorts.load(data, name)
    if recipe == SCIKIT_LEARN:
        return peers.forest_scores(cohort, folds, jobs)
    return cohorts.scores(recipe_class(recipe)(), cohort, folds, jobs)


def with_means(table: pd.DataFrame) -> pd.DataFrame:
    aside = table.index.isin(cohorts.SET_ASIDE)
    parts = {
        "mean": table,
        "mean, explored": table[~aside],
        "mean, set aside": table[aside],
        "mean, other study": table[table.index.isin(cohorts.MULTI_STUDY)],
    }
    return pd.concat([table, pd.DataFrame({name: part.mean() for name, part in parts.items()}).T])


def paired(aurocs: pd.DataFrame, recipe: str) -> pd.DataFrame:
    """The recipe's lead over every other column, with the cohort as the unit."""
    leads = aurocs.drop(columns=recipe).rsub(aurocs[recipe], axis=0)
    summary = {"lead": leads.mean(), "standard error": leads.sem(), "ahead on": (leads > 0).sum()}
    return pd.DataFrame({**summary, "worst": leads.min()})


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument(
        "--recipes", default="auto,signature,forest", help=f"recipes, or {SCIKIT_LEARN} for the peer forest"
    )
    parser.add_argument("--cohorts", help="names joined by commas; all by default")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    stored = cohorts.peer_aurocs(arguments.data)
    names = arguments.cohorts.split(",") if arguments.cohorts else list(stored.index)
    recipes = arguments.recipes.split(",")
    store = harness.Store("accuracy", arguments.fresh)
    results = {
        (recipe, name): store.get(
            f"{recipe}/{name}", partial(measure, arguments.data, name, recipe, arguments.jobs)
        )
        for name in names
        for recipe in recipes
    }
    figures = pd.DataFrame(results).T
    aurocs = figures.auroc.unstack(0)[recipes].join(stored.add_prefix("peer "))
    print("AUROC", with_means(aurocs).round(4).to_string(), sep="\n")
    for recipe in recipes:
        print(f"\n{recipe} against", paired(aurocs, recipe).round(4).to_string(), sep="\n")
    print("\nMeans", figures.groupby(level=0).mean().round(4).to_string(), sep="\n")
    if "slope" in figures:
        slopes = figures[figures.auroc > 0.65].slope.groupby(level=0).median()
        print("\nMedian calibration slope where AUROC is above 0.65", slopes.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
