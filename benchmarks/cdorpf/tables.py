"""A cohort as arrays, and the scores of a model on its fixed folds."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from phenocast._util.rows import RowData
from phenocast.data.blocks import Block
from phenocast.data.schema import Schema
from phenocast.pipeline import fit_steps
from phenocast.recipes.base import Plan
from phenocast.stats.splits import Split
from phenocast.steps.composition import Closure, Log, TaxonFilter


@dataclass(frozen=True)
class Table:
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    folds: list[Split]  # three repeats of five

    @classmethod
    def read(cls, data: Path, name: str = "hmp2-biopsy") -> Table:
        folder = data / "cohorts" / name
        metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", dtype=str)
        counts = pd.read_csv(folder / "table.tsv.gz", sep="\t", index_col=0)[metadata["sample_id"]]
        folds = [
            Split(np.flatnonzero(column != fold), np.flatnonzero(column == fold))
            for _, column in metadata.filter(regex=r"^fold_\d$").items()
            for fold in sorted(column.unique())
        ]
        groups = pd.factorize(metadata.get("subject", metadata["sample_id"]))[0]
        return cls(counts.to_numpy(float).T, (metadata["label"] == "case").to_numpy(int), groups, folds)

    def logs(self) -> Table:
        """Log proportions of the whole table, for measurements that involve no labels or split wrongly."""
        return replace(self, X=fit_steps(log_steps(), self.X, self.y)[1])

    def blanked(self) -> Table:
        """With 5% of the cells of half the features missing, as in the paper's table."""
        rng = np.random.default_rng(0)
        gaps = (rng.random(self.X.shape) < 0.05) & (rng.permutation(self.X.shape[1]) % 2 == 0)
        return replace(self, X=np.where(gaps, np.nan, self.X))

    def plan(self, seed: int) -> Plan:
        names = tuple(map(str, range(self.X.shape[1])))
        return Plan(Schema((Block(self.X[:0], names, ("",) * len(names)),)), len(self.y), seed=seed)

    def score(self, model, split: Split) -> dict[str, float]:
        train, test = split
        RowData(self.groups[train]).fit(model, self.X[train], self.y[train])
        truth, probabilities = self.y[test], model.predict_proba(self.X[test])[:, 1]
        return {
            "auroc": roc_auc_score(truth, probabilities),
            "accuracy": accuracy_score(truth, probabilities > 0.5),
            "f1": f1_score(truth, probabilities > 0.5),
        }

    def validate(self, model_for_seed, n_folds: int = 15) -> dict[str, float]:
        """Scores over the fixed folds, each with a seed of its own."""
        return summary(
            [self.score(model_for_seed(seed), fold) for seed, fold in enumerate(self.folds[:n_folds])]
        )


def log_steps() -> list:
    return [Closure(keep_missing=True), TaxonFilter(), Log()]


def summary(runs: list[dict[str, float]]) -> dict[str, float]:
    scores = pd.DataFrame(runs)
    return {**scores.mean().round(4), "auroc sd": round(scores["auroc"].std(), 4), "runs": len(runs)}
