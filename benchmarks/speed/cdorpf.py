"""Chained imputation, and one fit of the cdorpf recipe, against the same work on stock libraries."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from benchmarks.cdorpf.tables import Table
from benchmarks.harness import Comparison
from phenocast.recipes.cdorpf.recipe import Cdorpf
from phenocast.stats import splits
from phenocast.steps.impute import ChainedImputer

SLICE = 10  # the stock side does one in this many regressions or trials


def iterative_imputer(X, sweeps):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return IterativeImputer(max_iter=sweeps, skip_complete=True).fit_transform(X)


def one_sweep_seconds(truth, X) -> float:
    with_gaps = np.flatnonzero(np.isnan(X).any(axis=0))
    timed = with_gaps[::SLICE]
    sliced = truth.copy()
    sliced[:, timed] = X[:, timed]
    start = time.perf_counter()
    iterative_imputer(sliced, 1)
    return (time.perf_counter() - start) * len(with_gaps) / len(timed)


class StockFold:
    """One inner fold of the recipe, written with scikit-learn, imbalanced-learn and torch.nn."""

    def __init__(self, X, y, split, recipe):
        self.recipe, self.y_train, self.y_test = recipe, y[split.train], y[split.test]
        scaler = StandardScaler().fit(X[split.train])
        self.train, self.test = (torch.tensor(scaler.transform(X[rows])).float() for rows in split)
        self.importances = (
            RandomForestClassifier(recipe.trees).fit(self.train, self.y_train).feature_importances_
        )

    def reduce(self, n):
        top = np.argsort(-self.importances)[:n]
        rows, weights = self.train[:, top], torch.tensor(self.importances[top] / self.importances[top].mean())
        encoder, decoder = (
            torch.nn.Sequential(torch.nn.Linear(n, 64), torch.nn.ReLU(), torch.nn.Linear(64, width))
            for width in (2 * n, n)
        )
        optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=0.005)
        for _ in range(self.recipe.vae_steps):
            mean, log_variance = encoder(rows).chunk(2, dim=1)
            latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
            error = ((decoder(latent) - rows) ** 2 * weights.float()).sum()
            optimiser.zero_grad()
            (error + (mean**2 + log_variance.exp() - log_variance - 1).sum() / 2).backward()
            optimiser.step()
        self.fitting = (encoder(rows)[:, :n].detach().numpy(), self.y_train)
        self.scoring = encoder(self.test[:, top])[:, :n].detach().numpy()

    def auroc(self, **settings):
        forest = RandomForestClassifier(**settings).fit(*self.fitting)
        return roc_auc_score(self.y_test, forest.predict_proba(self.scoring)[:, 1])


def stock_seconds(X, y, groups, recipe, tuned) -> float:
    """The time to try the dimensions and distinct settings that `tuned` tried. The final fit is left out."""
    start = time.perf_counter()
    folds = [StockFold(X, y, split, recipe) for split in splits.inner_folds(y, groups, recipe.inner_folds, 0)]
    for fold in folds:
        for dimension in tuned.dimension_.trials_["dimension"].unique():
            fold.reduce(int(dimension))
            fold.auroc(n_estimators=tuned.dimension.n_trees)
        fold.reduce(tuned.dimension_.n_components_)
        fold.fitting = SMOTE().fit_resample(*fold.fitting)
    reduced = time.perf_counter()
    trials = tuned.search_.trials_[list(tuned.search_.space)].drop_duplicates().to_dict("records")
    for settings in trials[::SLICE]:
        for fold in folds:
            fold.auroc(**settings)
    return reduced - start + (time.perf_counter() - reduced) * len(trials) / len(trials[::SLICE])


def comparisons(data: Path) -> Iterator[Comparison]:
    torch.set_num_threads(1)
    table = Table.read(data)
    logs = table.logs()
    blanked = logs.blanked().X
    imputer = ChainedImputer(standardise=False).fit(blanked)
    yield Comparison(
        "Chained imputation, hmp2-biopsy with gaps (178 x 959)",
        lambda: imputer.fit_transform(blanked),
        {"IterativeImputer": lambda: one_sweep_seconds(logs.X, blanked)},
        target=100,
        note=f"All of our sweeps against one of its ten, extrapolated from one column in {SLICE}.",
    )

    clinical = pd.read_csv(data / "clinical" / "support2.csv", index_col=0).select_dtypes("number").to_numpy()
    n_sweeps = ChainedImputer().fit(clinical).n_iter_
    yield Comparison(
        f"Chained imputation, support2 ({len(clinical):,} x {clinical.shape[1]})",
        lambda: ChainedImputer().fit_transform(clinical),
        {"IterativeImputer": lambda: iterative_imputer(clinical, n_sweeps)},
        note=f"{n_sweeps} sweeps each.",
    )

    train, recipe = table.folds[0].train, Cdorpf()
    y, groups = table.y[train], table.groups[train]

    def fit():
        return recipe.build(table.plan(0)).fit(table.X[train], y, groups=groups)

    tuned = fit().steps_[-1]
    torch.optim.Adam([torch.zeros(1)])  # its first use imports much
    yield Comparison(
        "Recipe cdorpf, one fold of hmp2-biopsy at standard effort",
        fit,
        {
            "scikit-learn, imbalanced-learn and torch": lambda: stock_seconds(
                logs.X[train], y, groups, recipe, tuned
            )
        },
        target=10,
        note=f"Its forest trials are extrapolated from one in {SLICE}. The table has no gaps to impute.",
    )
