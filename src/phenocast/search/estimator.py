"""The one search estimator."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, Folds, parameters
from phenocast.base import Wrapper, outputs, settled
from phenocast.forms.base import Form
from phenocast.search.candidates import Evaluator, Predictor, configured, fold_predictor
from phenocast.search.optimisers import Method, minimise
from phenocast.search.scoring import Scorer, scorer
from phenocast.search.space import Dimension, Space
from phenocast.stats import splits

_PRUNE_AT = 1.0  # standard errors behind the leader


@parameters
class Search(Wrapper):
    """Choose an estimator's settings by cross-validation that keeps subjects whole, then refit it.

    Parameters
    ----------
    estimator
        A model of any kind of outcome, or a `Pipeline`. Its steps and samplers are fitted inside each fold.
    space
        A dimension for each setting. `"max_depth"` belongs to the estimator or a pipeline's last step,
        and `"SMOTE.n_neighbours"` to the step of that class.
    method, n_trials, n_folds
        The optimiser, how many settings it may try, and on how many folds.
    scoring
        `"log-loss"`, `"brier"`, `"auroc"`, `"accuracy"`, or a function `(y, probabilities) -> loss`.
        The first is the only name for other outcomes: squared error, or Cox's partial likelihood.
    evaluator
        A faster way to predict one fold under many settings; see `phenocast.search.candidates`.
    prune
        Skip a trial's remaining folds once it is unlikely to overtake the best.

    Attributes
    ----------
    best_params_, best_loss_, best_estimator_
        The loss chose the settings, so it flatters them: it is no estimate of accuracy.
    trials_
        A row per trial: `trial` (from 1), each setting, `loss`, `folds` scored, `pruned`, and `best`, the
        lowest complete loss so far. Empty if the rows allow no split; the space's centre is then used.
    """

    estimator: Any
    space: Mapping[str, Dimension]
    method: Method = "bayes"
    n_trials: Count = 30
    n_folds: Folds = 5
    scoring: str | Scorer = "log-loss"
    evaluator: Evaluator | None = None
    prune: bool = True
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, **given: Array | None) -> Self:
        X, y = self._training_data(X, y)
        rows = self._row_data(X, groups=groups, **given)
        folds = splits.inner_folds(y, groups, self.n_folds, self.random_state)
        loss = scorer(self.scoring)
        if self.scoring != "log-loss" and isinstance(self.scoring, str) and not is_classifier(self):
            raise InputError(f"{self.scoring!r} scores classes only. Give 'log-loss' or a function.")

        @cache
        def predictor(fold: int) -> Predictor:
            return fold_predictor(self.estimator, self.space, self.evaluator, X, y, folds[fold], rows)

        race = _Race(
            lambda params, fold: loss(y[folds[fold].test], predictor(fold)(params)), len(folds), self.prune
        )
        if folds:
            minimise(race.run, self.space, self.method, self.n_trials, self.random_state)
            learned = _learned([predictor(fold) for fold in range(len(folds))], race.best_params)
            self.best_params_ = race.best_params | learned
        else:
            self.best_params_ = Space(self.space).params(np.full(len(self.space), 0.5))
        self.best_loss_ = race.best_loss
        self.trials_ = pd.DataFrame(
            race.trials, columns=["trial", *self.space, "loss", "folds", "pruned", "best"]
        )
        self.best_estimator_ = rows.fit(configured(self.estimator, self.best_params_), X, y)
        self.held_out_ = getattr(self.best_estimator_, "held_out_", None)
        return self

    def _wrapped(self) -> Any:
        return self.estimator

    def _apply(self, X: Matrix) -> Array:
        check_is_fitted(self, "best_estimator_")
        return outputs(self.best_estimator_, self._validated(X, reset=False))

    def export(self) -> Form:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_.export()

    def settled(self) -> Any:
        """The unfitted estimator with the best settings."""
        return settled(self.best_estimator_)


class _Race:
    """Scores trials fold by fold against the best so far."""

    def __init__(self, fold_loss: Callable[[dict[str, Any], int], float], n_folds: int, prune: bool) -> None:
        self.fold_loss, self.n_folds, self.prune = fold_loss, n_folds, prune
        self.trials: list[dict[str, Any]] = []
        self.best_params: dict[str, Any] = {}
        self.best_loss = np.inf
        self._leader = np.zeros(n_folds)
        self._spreads: list[float] = []  # for each complete trial, how its gap to the leader varied by fold
        self._outcomes: dict[str, dict[str, Any]] = {}

    def run(self, params: dict[str, Any]) -> float:
        key = repr(params)
        if key not in self._outcomes:
            self._outcomes[key] = self._scored(params)
        outcome = self._outcomes[key]
        self.trials.append({"trial": len(self.trials) + 1, **params, **outcome, "best": self.best_loss})
        return outcome["loss"]

    def _scored(self, params: dict[str, Any]) -> dict[str, Any]:
        losses = np.empty(self.n_folds)
        for done in range(1, self.n_folds + 1):
            losses[done - 1] = self.fold_loss(params, done - 1)
            gap = float((losses[:done] - self._leader[:done]).mean())
            if self._hopeless(gap, done):
                # Folds differ in difficulty, so the gap to the leader predicts the mean better than the loss.
                return {"loss": self.best_loss + gap, "folds": done, "pruned": True}
        if self.best_params and self.n_folds > 1:
            self._spreads.append(float(np.std(losses - self._leader, ddof=1)))
        if not self.best_params or losses.mean() < self.best_loss:
            self.best_params, self.best_loss, self._leader = params, float(losses.mean()), losses
        return {"loss": float(losses.mean()), "folds": self.n_folds, "pruned": False}

    def _hopeless(self, gap: float, done: int) -> bool:
        if not self.prune or not self._spreads or done == self.n_folds:
            return False
        return gap > _PRUNE_AT * np.median(self._spreads) * np.sqrt(1 / done - 1 / self.n_folds)


def _learned(predictors: list[Any], params: dict[str, Any]) -> dict[str, Any]:
    """The mean over folds of whatever an evaluator found out for itself under these settings."""
    found = pd.DataFrame([each.learned(params) for each in predictors if hasattr(each, "learned")])
    typed: dict[str, Any] = {"i": round, "b": lambda share: bool(share > 0.5), "f": float}
    return {str(name): typed[values.dtype.kind](values.mean()) for name, values in found.items()}
