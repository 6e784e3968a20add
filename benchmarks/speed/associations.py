"""The tests of `associate` on hmp2-stool, against a loop over lmerTest. Needs Rscript with lmerTest."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.associations import files
from benchmarks.harness import Comparison
from phenocast.explain.associations import Question
from phenocast.io import read_cohort
from phenocast.stats.association.levels import Levels, where_present, with_absences

COVARIATES = ["age", "antibiotics"]
LOOP = """
suppressMessages(library(lmerTest))
d <- read.csv(commandArgs(TRUE))
cat(system.time(for (name in grep("^y", names(d), value = TRUE)) suppressMessages(
  summary(lmer(reformulate(c("label", "age", "antibiotics", "(1 | subject)"), name), d))
))[["elapsed"]])
"""


def comparisons(data: Path) -> Iterator[Comparison]:
    cohort = read_cohort(*files(data, "hmp2-stool"), target="label", covariates=COVARIATES, batch="none")
    block = cohort.blocks[0]
    features = np.arange(len(block.features))

    def ours() -> None:
        question = Question(cohort, COVARIATES)
        _ = question.test(block, question.contrasts[0], features, question.adjusters).p

    def loop() -> float:
        shares = Levels.of(block).values(features)
        responses = pd.DataFrame(with_absences(where_present(shares), shares).T).add_prefix("y")
        with tempfile.TemporaryDirectory() as folder:
            table, script = Path(folder, "table.csv"), Path(folder, "loop.R")
            responses.join(cohort.clinical).assign(label=cohort.y, subject=cohort.subjects).to_csv(table)
            script.write_text(LOOP)
            return float(subprocess.check_output(["Rscript", script, table]))

    ours()
    yield Comparison(
        f"Mixed-model tests of {len(features)} taxa in {len(cohort):,} samples (hmp2-stool)",
        ours,
        {"lmerTest": loop},
        target=30,
        note="phenocast fits three models a taxon and corrects for closure; lmerTest fits one.",
    )
