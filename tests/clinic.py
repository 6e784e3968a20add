"""A simulated clinic with every kind of outcome, gaps, categories, a flag and a bend."""

import numpy as np
import pandas as pd
from scipy.special import expit

import phenocast

PREDICTORS = ["age", "crp", "stage", "smoker"]
OUTCOMES = {
    "binary": {"target": "ill"},
    "classes": {"target": "grade"},
    "continuous": {"target": "score"},
    "skewed": {"target": "cost"},
    "time": {"target": "died", "duration": "months", "horizon": "12,24"},
    "competing": {
        "target": "status",
        "duration": "months",
        "positive": "1",
        "competing": "2",
        "horizon": "12",
    },
}


def clinic(n=400, seed=0, shift=0.0, slope=1.0):
    """`shift` and `slope` change how the outcomes follow the same predictors, as at another site."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.uniform(30, 85, n).round(1),
            "crp": rng.lognormal(1, 0.7, n).round(2),
            "stage": rng.choice(["I", "II", "III"], n, p=[0.5, 0.3, 0.2]),
            "smoker": rng.integers(2, size=n),
        }
    )
    risk = (
        ((table["age"] - 50) / 22) ** 2
        + np.log(table["crp"])
        + (table["stage"] == "III")
        + table["smoker"] / 2
    )
    risk = (shift + slope * (risk - 2.2)).to_numpy()
    event, rival, censored = rng.exponential([30 / np.exp(0.7 * risk), 50 - table["age"] / 4, np.full(n, 60)])
    table["ill"] = (rng.random(n) < expit(risk)) * 1
    table["grade"] = np.array(["low", "mid", "top"])[np.digitize(risk + rng.logistic(size=n), [-0.8, 0.8])]
    table["score"] = (20 + 3 * risk + rng.normal(0, 3, n)).round(2)
    table["cost"] = (900 * np.exp(0.5 * risk + rng.normal(0, 0.6, n))).round(2)
    table["months"] = np.minimum(event, np.minimum(rival, censored)).round(2)
    table["status"] = np.array([1, 2, 0])[np.argmin([event, rival, censored], axis=0)]
    table["died"] = (table["status"] == 1) * 1
    table["old_test"] = (10 - np.log(table["crp"]) + rng.normal(0, 0.3, n)).round(2)
    table.loc[rng.random(n) < 0.1, "crp"] = np.nan
    return table


def trained(outcome, recipe="regression", table=None, **options):
    quick = {"features": PREDICTORS, "folds": 2, "repeats": 1, "effort": "quick", "jobs": 1}
    table = clinic() if table is None else table
    return phenocast.train(table, recipe=recipe, **OUTCOMES[outcome] | quick | options)
