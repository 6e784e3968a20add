"""Steps for abundance tables: close over all taxa, then filter, then change scale."""

from typing import Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.forms.composition import Close, Rescale


class Closure(Step):
    """Turn counts or percentages into proportions. Missing cells become zero unless `keep_missing`."""

    def __init__(self, keep_missing: bool = False) -> None:
        self.keep_missing = keep_missing

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self._training_matrix(X)
        self.form_ = Close(self.keep_missing)
        return self


class TaxonFilter(Step):
    """Keep the features that are common and abundant enough in training, as a dense matrix.

    A feature must be present in `min_prevalence` of the rows (and at least one) and reach `min_abundance`
    in some row. Of those, the `max_features` with the largest totals are kept.
    """

    def __init__(
        self,
        min_prevalence: float = 0.0,
        min_abundance: float = 0.0,
        max_features: int | None = None,
        densify: bool = True,
    ) -> None:
        self.min_prevalence = min_prevalence
        self.min_abundance = min_abundance
        self.max_features = max_features
        self.densify = densify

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


class Log(Step):
    """Natural log of proportions. The default pseudocount is a low quantile of the non-zero ones.

    `digits` rounds that quantile to so many significant digits, for a formula that people will copy.
    """

    def __init__(self, pseudocount: float | None = None, quantile: float = 0.05, digits: int = 17) -> None:
        self.pseudocount = pseudocount
        self.quantile = quantile
        self.digits = digits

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


class Root(Step):
    """The square root of proportions, or a higher root."""

    def __init__(self, degree: float = 2) -> None:
        self.degree = degree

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
