"""For times to event and continuous outcomes: do intervals cover, and is signal claimed only where it is?

Each simulated cohort has one to five similar samples a subject, and goes through the real evaluation loop
with the default folds. The truth is its final model's score on 10,000 fresh subjects. Half are censored.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import Store
from phenocast._util.parallel import Runner
from phenocast.base import Exportable
from phenocast.data.cohort import Cohort
from phenocast.data.outcome import Continuous, TimeToEvent
from phenocast.evaluation import Evaluation, FoldResult, Folds, Protocol, cross_validation, evaluate
from phenocast.evaluation.assessment.performance import Performance, scored_folds
from phenocast.forms.linear import Linear
from phenocast.recipes.base import EVERY_OUTCOME, Recipe
from phenocast.recipes.choose import choose_recipes
from phenocast.stats.losses import CoxLoss
from phenocast.stats.scoring import bootstrap

FRESH_SUBJECTS, FEATURES, INFORMATIVE = 10_000, 20, 5
SUBJECT_SHARE = 0.7  # of each feature's variance, and of a continuous outcome's noise
HORIZON = 0.5
METRICS = {
    "time": ("c_index", "uno_c", "auroc", "brier", "observed_expected"),
    "continuous": ("r2", "mae", "spearman"),
}
METRICS |= {"competing": METRICS["time"], "skewed": METRICS["continuous"]}


class Design(NamedTuple):
    outcome: str
    recipe: str
    subjects: int
    effect: float  # the standard deviation of the true score; 0 is a null cohort
    cohorts: int = 300


class OneStep(Exportable):
    """Ridge on the outcome, or on a time's martingale residuals: in closed form, so cohorts are cheap."""

    def fit(self, X, y):
        target = -CoxLoss(y).gradient(np.zeros((len(y), 1))) if y.dtype.names else y[:, None]
        center, level = X.mean(axis=0), np.average(target, axis=0)
        centred, gain = X - center, 2.5 if y.dtype.names else 1.3
        weights = gain * np.linalg.solve(
            centred.T @ centred + 0.3 * len(y) * np.eye(FEATURES), centred.T @ target
        )
        self.form_ = Linear(weights, level - center @ weights, center)
        return self

    def predict(self, X):
        return self.form_.apply(X)[:, 0]


class ClosedFormRidge(Recipe):
    name = "closed-form-ridge"
    outcomes = EVERY_OUTCOME

    def build(self, plan):
        return OneStep()


RIDGE = ClosedFormRidge.name
DESIGNS = [
    *(Design(kind, RIDGE, 100, effect) for kind in ("time", "continuous") for effect in (0.9, 0.0)),
    *(Design(kind, RIDGE, 200, 0.9, 200) for kind in ("skewed", "competing")),
]
# These need no folds: only the final model's predictions for fresh subjects are judged.
FINAL_DESIGNS = [
    Design(kind, recipe, 150, 0.9, 20)
    for kind in ("continuous", "skewed", "time")
    for recipe in ("auto", "forest:trees=100")
]


def draw(design: Design, n_subjects: int, rng: np.random.Generator) -> Cohort:
    subject = np.repeat(np.arange(n_subjects), rng.integers(1, 6, n_subjects))

    def by_sample(shared: np.ndarray) -> np.ndarray:
        own = rng.standard_normal((len(subject), *shared.shape[1:]))
        return np.sqrt(SUBJECT_SHARE) * shared[subject] + np.sqrt(1 - SUBJECT_SHARE) * own

    centres = rng.standard_normal((n_subjects, FEATURES))
    score = design.effect * centres[:, :INFORMATIVE].sum(axis=1) / np.sqrt(INFORMATIVE)
    if design.outcome in ("continuous", "skewed"):
        y = score[subject] + by_sample(rng.standard_normal(n_subjects))
        outcome = Continuous.of(np.exp(0.6 * y) if design.outcome == "skewed" else y)
    else:
        rates = np.exp([0 * score, score, 0.5 * centres[:, -1] - 1])
        if design.outcome == "competing":
            rates[0] = 1.5  # still half censored
        times = (rng.exponential(size=rates.shape) / rates)[: 3 if design.outcome == "competing" else 2]
        outcome = TimeToEvent.of(times.argmin(axis=0), times.min(axis=0), [HORIZON]).take(subject)
    table = pd.DataFrame(by_sample(centres)).rename(columns=str)
    return Cohort(np.arange(len(subject)), subject, (), table, table[[]], outcome)


def fitted(design: Design, seed: int, fresh: Cohort, validated: bool) -> tuple[Evaluation, dict[str, float]]:
    """One cohort's evaluation, and its final model's metrics on fresh subjects."""
    cohort = draw(design, design.subjects, np.random.default_rng([seed, design.subjects]))
    folds = cross_validation(cohort, 5, 3, seed) if validated else Folds("columns", (), "no folds")
    recipes = {RIDGE: ClosedFormRidge()} if design.recipe == RIDGE else choose_recipes([design.recipe])
    evaluation = evaluate(cohort, recipes, folds, Protocol(seed=seed, refit=True), Runner(jobs=1))
    predicted = evaluation.finals[design.recipe].form.apply(fresh.clinical.to_numpy())
    truth = bootstrap(scored_folds(fresh, [FoldResult(1, 1, np.arange(len(fresh)), predicted, 0.5)]), 0, 0)
    return evaluation, {name: values[0] for name, values in truth.items()}


def intervals(design: Design, seed: int, fresh: Cohort) -> dict[str, float]:
    evaluation, truth = fitted(design, seed, fresh, validated=True)
    scored = scored_folds(evaluation.cohort, evaluation.results[design.recipe])
    found = Performance.of(scored, seed, most_resamples=200)
    figures = {
        "score": truth[found.scoring.primary],
        "signal_claimed": found.score.low > found.scoring.chance,
    }
    for name in METRICS[design.outcome]:
        figures[name] = found.metrics[name].low <= truth[name] <= found.metrics[name].high
    return figures | ({"prediction_interval": truth["coverage"]} if "coverage" in truth else {})


def final_model(design: Design, seed: int, fresh: Cohort) -> dict[str, float]:
    _, truth = fitted(design, seed, fresh, validated=False)
    return {
        name: truth[name] for name in ("coverage", "observed_expected", "calibration_slope") if name in truth
    }


def measure(design: Design) -> dict[str, float]:
    fresh = draw(design, FRESH_SUBJECTS, np.random.default_rng(0))
    fresh = fresh.take(np.unique(fresh.subjects, return_index=True)[1])
    one_cohort = final_model if design in FINAL_DESIGNS else intervals
    figures = pd.DataFrame([one_cohort(design, seed, fresh) for seed in range(design.cohorts)])
    return {"cohorts": design.cohorts, **figures.astype(float).mean().round(3).to_dict()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="measure the designs whose name holds this")
    parser.add_argument("--fresh", action="store_true", help="measure again what is already stored")
    arguments = parser.parse_args()
    store = Store("coverage_outcomes", arguments.fresh)
    for design in (*DESIGNS, *FINAL_DESIGNS):
        name = f"{design.outcome}, {design.recipe}, {design.subjects} subjects, effect {design.effect:g}"
        if arguments.only in name:
            print(name, store.get(name, lambda design=design: measure(design)), flush=True)


if __name__ == "__main__":
    main()
