"""Base classes for estimators that export to a form and predict through it.

Beyond scikit-learn's interface, an estimator may offer:

- `groups`, `batches` or other row data as arguments of `fit`, which `fit_routed` passes by name.
- `held_out_`: a classifier's probabilities for its training rows, each made without that row's
  subject (out of bag, or in closed form). They spare the evaluation loop its inner refits.
- `supervised = True`: a step that learns from the outcome, which voids any `held_out_` after it.
- `settled()`: an unfitted copy with its searched settings fixed, for cheaper inner refits.
"""

from inspect import signature
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from phenocast._util.arrays import Array, Matrix, per_class
from phenocast.forms.base import Form

RowData = dict[str, Array | None]
_ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}


class Exportable(BaseEstimator):
    """An estimator whose `fit` sets `form_`."""

    form_: Form

    def export(self) -> Form:
        check_is_fitted(self, "form_")
        return self.form_

    def _apply(self, X: Matrix) -> Matrix:
        return self.export().apply(validate_data(self, X, reset=False, **_ACCEPTED))


class Step(TransformerMixin, Exportable):
    """A transformer."""

    supervised: ClassVar[bool] = False

    def _training_matrix(self, X: Matrix) -> Matrix:
        return validate_data(self, X, **_ACCEPTED)

    def transform(self, X: Matrix) -> Matrix:
        return self._apply(X)


class Classifier(ClassifierMixin, Exportable):
    """A classifier whose form gives probabilities."""

    classes_: Array

    def _training_data(self, X: Matrix, y: Array) -> tuple[Matrix, Array]:
        """Validate, set `classes_`, and return the matrix with classes as codes from 0."""
        X, y = validate_data(self, X, y, **_ACCEPTED)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return X, codes

    def predict_proba(self, X: Matrix) -> Array:
        return per_class(self._apply(X))

    def predict(self, X: Matrix) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class Resampled(NamedTuple):
    """Training rows after sampling. `source` is the original row that each one is, or descends from."""

    X: Matrix
    y: Array
    source: Array


class Sampler(BaseEstimator):
    """A step that adds or drops training rows, and that prediction skips."""

    def resample(self, X: Matrix, y: Array) -> Resampled:
        raise NotImplementedError

    def fit_resample(self, X: Matrix, y: Array) -> tuple[Matrix, Array]:
        """imbalanced-learn's interface, for use in its pipelines."""
        resampled = self.resample(X, np.asarray(y))
        return resampled.X, resampled.y


def routed(method: Any, rows: RowData) -> RowData:
    """The row data that a method takes: all of it if it has `**rows`, else what it names."""
    parameters = signature(method).parameters
    return {
        name: values
        for name, values in rows.items()
        if values is not None and (name in parameters or "rows" in parameters)
    }


def fit_routed(estimator: Any, X: Matrix, y: Array, **rows: Array | None) -> Any:
    """Fit an estimator, passing on whichever row data it takes."""
    return estimator.fit(X, y, **routed(estimator.fit, rows))


def take_rows(rows: RowData, positions: Array) -> RowData:
    return {name: None if values is None else np.asarray(values)[positions] for name, values in rows.items()}


def settled(fitted: Any) -> Any:
    """An unfitted copy that does not repeat the searches that `fitted` has made."""
    return fitted.settled() if hasattr(fitted, "settled") else clone(fitted)
