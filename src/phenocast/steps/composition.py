"""Steps for abundance tables: close over all taxa, then filter, then change scale."""

from typing import Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Count, NonNegative, Positive, Share, parameters
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.forms.composition import Close, Rescale


@parameters
class Closure(Step):
    """Turn counts or percentages into proportions.

    Parameters
    ----------
    keep_missing
        Leave missing cells missing; otherwise they become zero.
    """

    non_negative = True
    keep_missing: bool = False

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self._training_matrix(X)
        self.form_ = Close(self.keep_missing)
        return self


@parameters
class TaxonFilter(Step):
    """Keep the features that are common and abundant enough in training.

    Parameters
    ----------
    min_prevalence, min_abundance
        A feature must be present in this share of the rows, and reach this value in some row.
    max_features
        Of those, keep so many with the largest totals.
    densify
        Give a dense matrix.
    """

    min_prevalence: Share = 0.0
    min_abundance: NonNegative = 0.0
    max_features: Count | None = None
    densify: bool = True

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        cells = sparse.csr_array(self._training_matrix(X))
        n_rows, n_features = cells.shape
        present = cells.data > 0
        columns, values = cells.indices[present], cells.data[present]
        counts = np.bincount(columns, minlength=n_features)
        abundant = np.bincount(columns[values >= self.min_abundance], minlength=n_features) > 0
        kept = np.flatnonzero(abundant & (counts >= self.min_prevalence * n_rows))
        if not len(kept):  # a table of rare features alone still deserves a model
            kept = np.flatnonzero(counts == counts.max())
        totals = np.bincount(columns, values, minlength=n_features)
        self.kept_ = np.sort(kept[np.argsort(-totals[kept], kind="stable")[: self.max_features]])
        self.form_ = Take(self.kept_, self.densify)
        return self


@parameters
class Log(Step):
    """Natural log of proportions.

    Parameters
    ----------
    pseudocount, quantile
        Added first. By default, this quantile of the non-zero values.
    digits
        Significant digits to round that quantile to, for a formula that people will copy.
    """

    non_negative = True
    pseudocount: Positive | None = None
    quantile: Share = 0.05
    digits: Count = 17

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self.form_ = Rescale("log", self._pseudocount(X))
        return self

    def _pseudocount(self, X: Matrix) -> float:
        X = self._training_matrix(X)
        if self.pseudocount is not None:
            return self.pseudocount
        values = X.data if sparse.issparse(X) else X
        present = values[values > 0]
        return float(f"{np.quantile(present, self.quantile):.{self.digits}g}") if len(present) else 1.0


class CLR(Log):
    """Centred log-ratio: each log minus the mean log of its row."""

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self.form_ = Rescale("clr", self._pseudocount(X))
        return self


@parameters
class Root(Step):
    """A root of proportions.

    Parameters
    ----------
    degree
        2 is the square root.
    """

    non_negative = True
    degree: Positive = 2

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self._training_matrix(X)
        self.form_ = Rescale("power", 1 / self.degree)
        return self


class Presence(Step):
    """1 where a feature was seen, else 0."""

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self._training_matrix(X)
        self.form_ = Rescale("presence")
        return self
