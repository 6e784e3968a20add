"""The regression recipe against its plain forms, `update` between hospitals, and `--compare` on FIT."""

import logging
from functools import partial

import numpy as np
import pandas as pd

import phenocast
from benchmarks import harness
from phenocast import io
from phenocast._util.parallel import Runner
from phenocast.evaluation import Protocol, cross_validation, evaluate
from phenocast.evaluation.assessment.performance import Performance, scored_folds
from phenocast.recipes.regression.recipe import Regression

VARIANTS = {
    "default": Regression(),
    "unshrunk": Regression(shrinkage=False),
    "lines, unshrunk": Regression(knots=0, shrinkage=False),
}
SURVIVAL = {"gbsg": 1825, "pbc": 1825, "whas500": 730, "rotterdam": 1825}
HEART = {"target": "num", "categorical": "cp,restecg,slope,thal"}
_HALVINGS = 10


def heart(data):
    table = pd.read_csv(data / "clinical" / "heart.csv", na_values="?")
    return table.assign(num=(table["num"] > 0) * 1)


def cohorts(data):
    yield "heart", partial(io.read_cohort, heart(data).drop(columns="hospital"), **HEART)
    for name, horizon in SURVIVAL.items():
        path = data / "outcomes" / "survival" / f"{name}.tsv.gz"
        yield name, partial(io.read_cohort, path, target="event", duration="time", horizon=horizon)
    path = data / "outcomes" / "continuous" / "diabetes-progression.tsv.gz"
    yield "diabetes", partial(io.read_cohort, path, target="target")


def accuracy(read):
    cohort = read()
    results = evaluate(cohort, VARIANTS, cross_validation(cohort, 5, 2), Protocol(), Runner(1)).results
    found = {name: Performance.of(scored_folds(cohort, folds), 0) for name, folds in results.items()}
    return {
        name: {
            "score": round(one.score.estimate, 3),
            "slope": round(one.metrics["calibration_slope"].estimate, 2),
        }
        for name, one in found.items()
    }


def updating(table, hospital):
    """Brier scores on half of a hospital, before and after updating on the other half."""
    site, others = (table[(table["hospital"] == hospital) == inside] for inside in (True, False))
    options = {"recipe": "regression", "effort": "quick", "repeats": 1, "jobs": 1}
    model = phenocast.train(others.drop(columns="hospital"), **HEART, **options).model
    scores = []
    for seed in range(_HALVINGS):
        first = site.groupby("num").sample(frac=0.5, random_state=seed)
        second = site.drop(first.index)
        risks = (each.predict(second)["probability"] for each in (model, phenocast.update(model, first)))
        scores.append([np.mean((risk.to_numpy() - second["num"]) ** 2) for risk in risks])
    return dict(zip(("before", "after"), np.mean(scores, axis=0).round(4).tolist(), strict=True))


def against_fit(data):
    folder = data / "cohorts" / "baxter"
    files = folder / "table.tsv.gz", folder / "metadata.tsv", folder / "taxonomy.tsv.gz"
    options = {"target": "label", "fold_columns": "fold_1,fold_2,fold_3", "jobs": 1}
    return phenocast.train(*files[:2], taxonomy=files[2], compare="fit_result", **options).summary["compare"]


def main():
    arguments = harness.parser(__doc__).parse_args()
    store, table = harness.Store("regression", arguments.fresh), heart(arguments.data)
    logging.getLogger("phenocast").setLevel(logging.ERROR)
    for name, read in cohorts(arguments.data):
        print(name, store.get(f"accuracy/{name}", partial(accuracy, read)), flush=True)
    for name in table["hospital"].unique():
        print(name, store.get(f"update/{name}", partial(updating, table, name)), flush=True)
    print(store.get("compare/baxter", partial(against_fit, arguments.data))["text"])


if __name__ == "__main__":
    main()
