"""`auto` on the microbiome cohorts with one ingredient taken out at a time."""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import harness
from benchmarks.accuracy import cohorts
from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.models.profile_ridge import ProfileRidge
from phenocast.recipes.auto.recipe import Auto
from phenocast.recipes.base import Plan
from phenocast.steps.taxonomy import CladeSums

PARAMETERS: dict[str, dict[str, Any]] = {
    "clade sums": {"taxa": CladeSums()},
    "scales other than the log": {"ridge": ProfileRidge(scales=("log",))},
    "the learned prior": {"ridge": ProfileRidge(focus=0)},
    "the trees": {"tree_share": 0},
    "the ridge": {"tree_share": 1},
}
ROW_DATA = {"subject means": "groups", "batch effects": "batches"}


class Without(Auto):
    ingredient: str

    def build(self, plan: Plan) -> Any:
        return super().build(plan).set_params(**PARAMETERS.get(self.ingredient, {}))

    def row_data(self, cohort: Cohort) -> dict[str, Array]:
        """The model is told that every row is a subject, or that there is one batch. The folds stay."""
        blind = {"groups": pd.RangeIndex(len(cohort)).to_numpy(), "batches": 0 * cohort.y}
        return {name: blind[name]} if (name := ROW_DATA.get(self.ingredient)) else {}


def measure(data: Path, name: str, ingredient: str) -> float:
    return cohorts.scores(Without(ingredient=ingredient), *cohorts.load(data, name), jobs=-1)["auroc"]


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    store, ingredients = harness.Store("ablation", arguments.fresh), ["nothing", *PARAMETERS, *ROW_DATA]

    def row(name: str) -> dict[str, float]:
        return store.get(name, lambda: {each: measure(arguments.data, name, each) for each in ingredients})

    aurocs = pd.DataFrame({name: row(name) for name in cohorts.peer_aurocs(arguments.data).index}).T
    changes = aurocs[ingredients[1:]].sub(aurocs["nothing"], axis=0)
    aside = changes.index.isin(cohorts.SET_ASIDE)
    table = {
        "all": changes.mean(),
        "standard error": changes.sem(),
        "explored": changes[~aside].mean(),
        "set aside": changes[aside].mean(),
        "where it acts": changes[changes != 0].mean(),
        "acts on": (changes != 0).sum(),
    }
    print("Change in AUROC without", pd.DataFrame(table).round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main()
