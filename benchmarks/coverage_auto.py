"""Do `auto`'s own intervals cover the truth, and does it claim signal only where there is some?

Small simulated cohorts go through the real evaluation loop at quick effort, with the default folds. The
truth is the score of each cohort's final model on 3,000 fresh subjects.
"""

import argparse
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import Store
from phenocast._util.parallel import Runner
from phenocast.data.cohort import Cohort
from phenocast.data.schema import Schema
from phenocast.evaluation import Protocol, cross_validation, evaluate
from phenocast.evaluation.assessment.performance import Performance, scored_folds
from phenocast.io import read_cohort
from phenocast.recipes.auto.recipe import Auto
from phenocast.simulate.microbiome import simulate_microbiome
from phenocast.stats.metrics import auroc

POPULATION, FRESH = 23_000, 3_000
ROUND = 50  # cohorts that are stored together


class Design(NamedTuple):
    kind: str
    subjects: int
    samples_each: int
    effect: float  # 0 is a null cohort


DESIGNS = [
    Design("taxa", 80, 2, 0.55),
    Design("taxa", 80, 2, 0.0),
    Design("clinical", 120, 1, 1.0),
    Design("clinical", 120, 1, 0.0),
]


@cache
def population(design: Design) -> Cohort:
    """Everyone from whom the cohorts are drawn. The last `FRESH` subjects are kept for the truth."""
    if design.kind == "taxa":
        data = simulate_microbiome(POPULATION, design.samples_each, taxa=40, effect=design.effect)
        table = data.table.T.rename_axis("sample_id")
        return read_cohort(table, data.metadata, target="diagnosis")
    rng = np.random.default_rng(0)
    age, marker, *noise = rng.standard_normal((5, POPULATION))
    smoker = rng.random(POPULATION) < 0.3
    risk = design.effect * (0.8 * age + 1.2 * np.maximum(marker, 0) + 0.7 * smoker - 0.7) - 0.3
    table = pd.DataFrame({"age": 60 + 10 * age, "crp": np.exp(marker), "smoker": np.where(smoker, "y", "n")})
    table[["albumin", "sodium", "urea"]] = np.transpose(noise)
    table["outcome"] = (rng.logistic(size=POPULATION) < risk).astype(int)
    return read_cohort(table, target="outcome")


def one_cohort(design: Design, seed: int) -> list[float]:
    """The truth, the estimate and its limits."""
    everyone = population(design)
    groups = everyone.groups
    drawn = np.random.default_rng(seed).choice(POPULATION - FRESH, design.subjects, replace=False)
    cohort = everyone.take(np.flatnonzero(np.isin(groups, drawn)))
    protocol = Protocol("quick", seed, refit=bool(design.effect))
    folds = cross_validation(cohort, 5, 3, seed)
    evaluation = evaluate(cohort, {"auto": Auto()}, folds, protocol, Runner(jobs=1))
    truth = 0.5
    if design.effect:
        fresh = everyone.take(np.flatnonzero(groups >= POPULATION - FRESH))
        truth = auroc(fresh.y, evaluation.finals["auto"].form.apply(Schema.of(cohort).matrix(fresh)))
    score = Performance.of(scored_folds(cohort, evaluation.results["auto"]), seed).score
    return [round(float(value), 4) for value in (truth, *score)]


def summary(cohorts: list[list[float]]) -> dict[str, float]:
    truth, estimate, low, high = np.array(cohorts).T
    figures = {"cohorts": len(truth), "truth": truth.mean(), "estimate": estimate.mean()}
    for name, happened in (("coverage", (low <= truth) & (truth <= high)), ("signal claimed", low > 0.5)):
        figures |= {name: happened.mean(), f"{name} error": happened.std() / np.sqrt(len(truth))}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not used: the cohorts are simulated")
    parser.add_argument("--cohorts", type=int, default=350, help="of each design")
    parser.add_argument("--fresh", action="store_true", help="measure again what is already stored")
    arguments = parser.parse_args()
    store = Store("coverage_auto", arguments.fresh)
    results: dict[str, list[list[float]]] = {}
    for first in range(0, arguments.cohorts, ROUND):
        for design in DESIGNS:
            name = "{}, {} subjects, {} each, effect {:g}".format(*design)
            results.setdefault(name, []).extend(
                store.get(
                    f"{name}, seeds from {first}",
                    lambda design=design, first=first: [one_cohort(design, first + i) for i in range(ROUND)],
                )
            )
    print(pd.DataFrame({name: summary(cohorts) for name, cohorts in results.items()}).T.round(3).to_string())


if __name__ == "__main__":
    main()
