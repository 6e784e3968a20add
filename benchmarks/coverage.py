"""Do the AUROC intervals cover the truth, and is signal claimed only where there is some?

Each simulated cohort goes through the real evaluation loop with the default folds. The truth is the
AUROC of its final model on 20,000 fresh subjects.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import Store
from phenocast._util.parallel import Runner
from phenocast.base import Classifier
from phenocast.data.cohort import Cohort
from phenocast.data.outcome import Classes
from phenocast.evaluation import Protocol, cross_validation, evaluate
from phenocast.evaluation.assessment.performance import Performance, scored_folds
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear, Link
from phenocast.recipes.base import Recipe
from phenocast.recipes.baselines import Forest
from phenocast.stats.metrics import auroc

COHORTS, FRESH_SUBJECTS = 300, 20_000
FEATURES, INFORMATIVE, PREVALENCE = 50, 10, 0.4
SUBJECT_SHARE = 0.7  # of each feature's variance


class ShrunkLeastSquares(Classifier):
    """Ridge regression on the labels, in closed form, so that thousands of cohorts take minutes."""

    def fit(self, X, y):
        self.classes_, center = np.arange(2), X.mean(axis=0)
        centred = X - center
        weights = (
            4 * np.linalg.solve(centred.T @ centred + len(y) * np.eye(X.shape[1]), centred.T @ y)[:, None]
        )
        self.form_ = chain(Linear(weights, -center @ weights, center), Link())
        return self

    def predict_proba(self, X):
        p = self.form_.apply(X)
        return np.hstack([1 - p, p])


class ClosedFormRidge(Recipe):
    name = "closed-form-ridge"

    def build(self, plan):
        return ShrunkLeastSquares()


class Design(NamedTuple):
    model: str
    subjects: int
    repeated: bool
    effect: float  # the shift of each informative feature in cases; 0 is a null cohort


RECIPES = {"ridge": ClosedFormRidge(), "forest": Forest(trees=100)}
# At 100 subjects the effects give a true AUROC of about 0.75, but for the last, which is near the ceiling.
DESIGNS = [
    *(Design("ridge", n, repeated, e) for n in (100, 500) for repeated in (False, True) for e in (0.45, 0.0)),
    *(Design("forest", 100, False, effect) for effect in (0.5, 0.0)),
    Design("ridge", 100, False, 0.85),
]


def draw(design: Design, n_subjects: int, rng: np.random.Generator):
    """Features, outcomes and subjects. With repeats, a subject has one to five similar samples."""
    y = (rng.random(n_subjects) < PREVALENCE).astype(np.intp)
    centres = np.sqrt(SUBJECT_SHARE) * rng.standard_normal((n_subjects, FEATURES))
    centres[:, :INFORMATIVE] += design.effect * y[:, None]
    subject = np.repeat(np.arange(n_subjects), rng.integers(1, 6, n_subjects) if design.repeated else 1)
    noise = np.sqrt(1 - SUBJECT_SHARE) * rng.standard_normal((len(subject), FEATURES))
    return centres[subject] + noise, y[subject], subject


def one_cohort(design: Design, seed: int, fresh) -> dict[str, list[float]]:
    """The truth, then the estimate and its limits, by each way of making the interval."""
    X, y, subject = draw(
        design, design.subjects, np.random.default_rng([seed, design.subjects, design.repeated])
    )
    table = pd.DataFrame(X).rename(columns=str)
    cohort = Cohort(np.arange(len(y)), subject, (), table, table[[]], Classes.of(y))
    folds, protocol = cross_validation(cohort, 5, 3, seed), Protocol(seed=seed, refit=True)
    evaluation = evaluate(cohort, {"model": RECIPES[design.model]}, folds, protocol, Runner(jobs=1))
    truth = auroc(fresh[1], evaluation.finals["model"].form.apply(fresh[0])) if design.effect else 0.5
    scored = scored_folds(cohort, evaluation.results["model"])
    return {
        "default": [truth, *Performance.of(scored, seed).score],
        "one repeat": [truth, *Performance.of(scored.first_repeat(), seed).score],
        "not widened": [truth, *Performance.of(scored, seed, inflation=1, most_resamples=200).score],
    }


def measure(design: Design) -> dict[str, dict[str, float]]:
    fresh = draw(design, FRESH_SUBJECTS, np.random.default_rng(COHORTS))
    cohorts = [one_cohort(design, seed, fresh) for seed in range(COHORTS)]
    figures = {}
    for method in cohorts[0]:
        truth, estimate, low, high = np.array([cohort[method] for cohort in cohorts]).T
        needed = 2 * np.quantile(np.abs(estimate - truth), 0.95)
        values = {
            "truth": truth.mean(),
            "estimate": estimate.mean(),
            "coverage": ((low <= truth) & (truth <= high)).mean(),
            "width_ratio": (high - low).mean() / needed,
            "signal_claimed": (low > 0.5).mean(),
        }
        figures[method] = {name: round(float(value), 4) for name, value in values.items()}
    return figures


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", nargs="?", help="not used: the cohorts are simulated")
    arguments.add_argument("--fresh", action="store_true", help="measure again what is already stored")
    store = Store("coverage", arguments.parse_args().fresh)
    rows = {}
    for design in DESIGNS:
        samples = "repeated samples" if design.repeated else "one sample each"
        name = f"{design.model}, {design.subjects} subjects, {samples}, effect {design.effect:g}"
        for method, figures in store.get(name, lambda design=design: measure(design)).items():
            rows[method, name] = figures
    print(pd.DataFrame(rows).T.sort_index().to_string())


if __name__ == "__main__":
    main()
