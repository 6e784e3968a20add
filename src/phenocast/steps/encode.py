"""Categories as numbers that trees can split, however many levels they have."""

from typing import Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, compact, dense
from phenocast._util.parameters import Positive, parameters
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.forms.compose import Beside
from phenocast.forms.curves import Curve, Curves
from phenocast.stats import splits
from phenocast.stats.losses import Loss

_FEW_LEVELS = 8  # so few that their order alone gives no row's outcome away


@parameters
class OutcomeRates(Step):
    """Replace each level of a category by its rate of each class. Numbers come first, and missing is a level.

    For columns with many levels, `fit_transform` gives each training row the rates among other subjects, or
    the next model would read the row's own outcome in them. For floats and times to event, a rate is the
    mean residual.

    Parameters
    ----------
    categorical
        The columns that hold codes.
    prior_rows
        A rate is shrunk as if its level had so many more rows at the overall rate, which unseen levels get.
    """

    supervised = True
    categorical: tuple[int, ...] = ()
    prior_rows: Positive = 30.0
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None) -> Self:
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(self, X: Matrix, y: Array, groups: Array | None = None) -> Array:
        X, y = self._training_outcome(X, y)
        X = dense(X)
        outcomes = Loss.of(y).residuals() if y.dtype.kind in "fV" else compact(np.eye(y.max() + 1)[y])
        overall = outcomes.mean(axis=0)
        numbers = Take(np.setdiff1d(np.arange(X.shape[1]), np.array(self.categorical, dtype=np.intp)))
        folds = splits.subject_folds(y, groups, 5, self.random_state) if self.categorical else []
        encoded, curves = [numbers.apply(X)], []
        for column in self.categorical:
            x = X[:, column]
            levels = np.unique(np.append(x[~np.isnan(x)], np.inf))  # never empty, even if all is missing
            codes = np.searchsorted(levels, x)  # NaN sorts last
            rates = self._rates(codes, outcomes, overall, len(levels) + 1)
            curves += [
                Curve(column, levels, rate[:-1], rate[-1], unseen)
                for rate, unseen in zip(rates.T, overall, strict=True)
            ]
            encoded.append(rates[codes])
            for train, test in folds if len(levels) > _FEW_LEVELS else []:
                among_others = self._rates(codes[train], outcomes[train], overall, len(rates))
                encoded[-1][test] = among_others[codes[test]]
        self.form_ = Beside((numbers, Curves.of(curves))) if curves else numbers
        return np.hstack(encoded)

    def _rates(self, codes: Array, outcomes: Array, overall: Array, size: int) -> Array:
        hits = np.column_stack([np.bincount(codes, outcome, size) for outcome in outcomes.T])
        rows = np.bincount(codes, minlength=size)[:, None]
        return (hits + self.prior_rows * overall) / (rows + self.prior_rows)
