"""Write references.json. Needs dcurves, and Rscript with pROC; phenocast itself is not imported."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from dcurves import dca
from scipy.special import expit

R = """
suppressMessages(library(pROC)); set.seed(1)
d <- read.csv(file("stdin")); first <- 1:50; second <- 51:100
curve <- function(name, rows = 1:100) roc(d$y[rows], d[rows, name], direction = "<", quiet = TRUE)
show <- function(name, ...) cat(name, sprintf("%.15g", c(...)), fill = 200)
test <- function(name, ...) { t <- roc.test(...); show(name, t$statistic, t$p.value) }
show("variance", auc(curve("tied")), var(curve("tied")))
test("delong_paired", curve("a"), curve("tied"), method = "delong", paired = TRUE)
test("delong_unpaired", curve("a", 1:60), curve("tied", 61:100), method = "delong", paired = FALSE)
test("venkatraman_paired", curve("a"), curve("b"), method = "venkatraman", paired = TRUE)
test("venkatraman_unpaired", curve("a", first), curve("b", second), method = "venkatraman", paired = FALSE)
odds <- qlogis(d$a); tight <- glm.control(epsilon = 1e-12)
slope <- summary(glm(d$y ~ odds, binomial, control = tight))$coefficients
show("calibration", slope[2, 1], coef(glm(d$y ~ 1, binomial, offset = odds, control = tight)))
"""

rng = np.random.default_rng(0)
y = (rng.random(100) < 0.4).astype(int)
shared = rng.normal(size=100)
a, b = (
    expit(effect * (y - 0.5) + 0.7 * shared + 0.7 * rng.normal(size=100)).round(6) for effect in (1.2, 0.7)
)
data = pd.DataFrame({"y": y, "a": a, "b": b, "tied": b.round(1)})
lines = subprocess.run(
    ["Rscript", "-e", R], input=data.to_csv(index=False), text=True, capture_output=True, check=True
).stdout.splitlines()
references = {name: list(map(float, values)) for name, *values in map(str.split, lines)}
curves = dca(data, "y", ["a"], thresholds=[0.1, 0.3, 0.5, 0.7])
references |= {f"net_benefit_{name}": list(part["net_benefit"]) for name, part in curves.groupby("model")}
entries = (
    f"{json.dumps(name)}: {json.dumps(value)}" for name, value in (data.to_dict("list") | references).items()
)
Path(__file__).with_name("references.json").write_text("{\n" + ",\n".join(entries) + "\n}\n")
