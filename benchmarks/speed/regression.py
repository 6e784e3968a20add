"""A prespecified regression with splines and its covariance, against R's glm and coxph on as many terms."""

import subprocess
import tempfile
from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.harness import Comparison
from phenocast.models import CoxEquation, LogisticEquation

ROWS, COLUMNS = 50_000, 10
IN_R = """
library(survival); library(splines)
a <- commandArgs(TRUE); d <- as.data.frame(matrix(readBin(a[1], "double", 1e8), as.integer(a[2])))
names(d)[1:2] <- c("event", "time"); terms <- paste0("ns(", names(d)[-(1:2)], ", 3)", collapse = " + ")
cat(system.time(vcov(if (a[3] == "cox") coxph(as.formula(paste("Surv(time, event) ~", terms)), d)
  else glm(as.formula(paste("event ~", terms)), binomial, d)))[["elapsed"]])
"""


def comparisons(data):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, COLUMNS))
    risk = X[:, :4].sum(axis=1) / 2 + X[:, 4] ** 2 / 3 - 1
    event, time = (rng.random(ROWS) < expit(risk)) * 1, np.ceil(rng.exponential(300 / np.exp(risk)))

    def in_r(model):
        with tempfile.NamedTemporaryFile() as file:
            np.vstack([event, time, X.T]).tofile(file.name)
            return float(subprocess.check_output(["Rscript", "-e", IN_R, file.name, str(ROWS), model]))

    for name, cls, y, peer in (
        ("Logistic", LogisticEquation, event, "glm"),
        ("Cox", CoxEquation, np.rec.fromarrays([event, time]), "cox"),
    ):
        yield Comparison(
            f"{name} regression with {COLUMNS} splines on {ROWS:,} simulated rows",
            partial(cls(n_knots=4, shrinkage=False).fit, X, y),
            {"R glm" if peer == "glm" else "R coxph": partial(in_r, peer)},
            note="unshrunk, with the covariance",
        )
