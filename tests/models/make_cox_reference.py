"""Write cox_reference.json with R's survival package: python -m tests.models.make_cox_reference."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from tests.models.examples import survival

SCRIPT = """
library(survival)
d <- read.csv(file("stdin")); X <- as.matrix(d[, 1:4]); y <- Surv(d$time, d$event == 1)
exact <- coxph.control(eps = 1e-12, toler.chol = 1e-13, timefix = FALSE)
plain <- coxph(y ~ X, control = exact)
weighted <- coxph(y ~ X, weights = d$weight, robust = FALSE, control = exact)
ridge <- coxph(y ~ ridge(X, theta = 0.05 * nrow(d), scale = FALSE), control = exact)
curve <- survfit(Surv(time, factor(event)) ~ 1, d, timefix = FALSE)
cat(jsonlite::toJSON(digits = NA, list(
  plain = coef(plain), weighted = coef(weighted), ridge = coef(ridge), loglik = weighted$loglik,
  variance = weighted$var, martingale = residuals(plain), states = curve$pstate, hazard = curve$cumhaz[, 1]
)))
"""


def problem():
    """Many ties, times of zero, and a competing event."""
    X, y, _ = survival(120, 4, digits=1, competing=0.4)
    return X, y, np.random.default_rng(5).uniform(0.5, 2, len(y))


if __name__ == "__main__":
    X, y, weights = problem()
    table = pd.DataFrame(X).assign(time=y["time"], event=y["event"], weight=weights).to_csv(index=False)
    printed = subprocess.check_output(["Rscript", "-e", SCRIPT], input=table, text=True)
    Path(__file__).with_name("cox_reference.json").write_text(json.dumps(json.loads(printed)) + "\n")
