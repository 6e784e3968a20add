"""The contract of phenocast's estimators, which export to a form and predict through it.

Once `y` is validated, its dtype says the kind of outcome: integer codes for classes, floats for a continuous
one, and records of (event, time). Beyond scikit-learn's interface, an estimator may offer:

- `groups`, `batches` or other row data as arguments of `fit`, which `RowData.fit` passes by name.
- `held_out_`: the form's output for the training rows, each made without that row's subject (out of bag, or
  in closed form). It spares the evaluation loop its inner refits.
- `calibrated = True`: a model that shrinks itself, and whose coefficients the loop must leave as they are.
- `supervised = True`: a step that learns from the outcome, which voids any `held_out_` after it.
- `settled()`: an unfitted copy with its searched settings fixed, for cheaper inner refits.
"""

from collections import Counter
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    RegressorMixin,
    TransformerMixin,
    clone,
    is_classifier,
)
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_feature_names_in,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from phenocast._util.arrays import Array, Matrix, compact, per_class
from phenocast._util.errors import InputError
from phenocast._util.parameters import check_parameters
from phenocast._util.rows import RowData, taken_by
from phenocast.forms.base import Form
from phenocast.stats.losses import Loss


class Estimator(BaseEstimator):
    """Validates its parameters against their annotations, and its input against the two flags."""

    allow_nan: ClassVar[bool] = True
    non_negative: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.allow_nan
        tags.input_tags.positive_only = self.non_negative
        return tags

    def _validated(self, X: Matrix, y: Any = "no_validation", *, reset: bool = True, **checks: Any) -> Any:
        """`X`, or `X` and `y` if that is given. `reset` means that this is `fit`."""
        if reset:
            check_parameters(self)
        checks |= {"accept_sparse": "csr", "ensure_all_finite": "allow-nan" if self.allow_nan else True}
        valid = validate_data(self, X, y, reset=reset, dtype=np.float64, **checks)
        X = valid[0] if isinstance(valid, tuple) else valid
        if self.non_negative and ((X.data if sparse.issparse(X) else X) < 0).any():
            row, column = (positions[0] for positions in (X < 0).nonzero())
            raise InputError(
                f"Negative values in data: row {row} has {X[row, column]:g} in column {column} (from 0). "
                f"{type(self).__name__} needs counts or proportions, so put it before any log or scaling."
            )
        return valid

    def _row_data(self, X: Matrix, **given: Array | None) -> RowData:
        """The keyword arguments of a wrapper's `fit`. A name that nothing inside it takes is refused."""
        return RowData.checked(X.shape[0], taken_by(self), given)


class Exportable(Estimator):
    """An estimator whose `fit` sets `form_`."""

    form_: Form

    def export(self) -> Form:
        """The fitted function, free of scikit-learn, as a model file stores it."""
        check_is_fitted(self, "form_")
        return self.form_

    def _apply(self, X: Matrix) -> Matrix:
        return self.export().apply(self._validated(X, reset=False))


class Step(TransformerMixin, Exportable):
    """A transformer."""

    supervised: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.supervised
        return tags

    def _training_matrix(self, X: Matrix) -> Matrix:
        return self._validated(X)

    def _training_outcome(self, X: Matrix, y: Array) -> tuple[Matrix, Array]:
        """For a step that takes any kind. Floats are continuous, and other plain values classes."""
        if y is not None and (y := np.asarray(y)).dtype.names:
            check_consistent_length(X := self._validated(X), y := event_times(y))
            return X, y
        X, y = self._validated(X, y)
        return X, y.astype(np.float64) if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1]

    def _training_classes(self, X: Matrix, y: Array) -> tuple[Matrix, Array]:
        X, y = self._validated(X, y)
        return X, np.unique(y, return_inverse=True)[1]

    def transform(self, X: Matrix) -> Matrix:
        return self._apply(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """An output made of one input keeps its name, numbered if it has siblings; others take the step's."""
        form = self.export()
        inputs = _check_feature_names_in(self, input_features)
        names = [type(self).__name__.lower()] * form.apply(np.ones((1, len(inputs)))).shape[1]
        alone = np.zeros(len(names), dtype=bool)
        if (sources := form.sources(len(inputs))) is not None:
            alone = np.diff(sources.indptr) == 1
            for output in np.flatnonzero(alone).tolist():
                names[output] = inputs[sources.indices[sources.indptr[output]]]
        copies, seen = Counter(names), Counter[str]()
        for output, name in enumerate(names):
            if copies[name] > 1 or not alone[output]:
                names[output] = f"{name}{'_' * int(alone[output])}{seen[name]}"
                seen[name] += 1
        return np.array(names, dtype=object)


class Learner(Exportable):
    """A model of any kind of outcome. Its tags say which, and its form gives a column per output."""

    classes_: Array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _training_data(self, X: Matrix, y: Array) -> tuple[Matrix, Array]:
        """Validate, and give `y` the dtype of its kind. Classes become codes from 0, into `classes_`."""
        match get_tags(self).estimator_type:
            case "classifier":
                X, y = self._validated(X, y)
                check_classification_targets(y)
                self.classes_, y = np.unique(y, return_inverse=True)
                return X, y
            case "regressor":
                X, y = self._validated(X, y, y_numeric=True)
                return X, y.astype(np.float64)
        check_consistent_length(X := self._validated(X), y := event_times(y))
        return X, y

    def _loss(self, y: Array, weights: Array | None = None) -> Loss:
        return Loss.of(y, weights)

    @available_if(is_classifier)
    def predict_proba(self, X: Matrix) -> Array:
        return per_class(self._apply(X))

    def predict(self, X: Matrix) -> Array:
        """The likeliest class, the expected value, or a risk score that is higher for a sooner event."""
        if not is_classifier(self):
            return self._apply(X)[:, 0]
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> float:
        """Accuracy, R², or Harrell's C, in which a pair weighs as the row with the earlier event does."""
        from phenocast.stats.concordance import concordance

        if kind := get_tags(self).estimator_type:
            return (ClassifierMixin if kind == "classifier" else RegressorMixin).score(
                self, X, y, sample_weight
            )
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        return float(concordance(event_times(y), self.predict(X), weights).value)


class Classifier(ClassifierMixin, Learner):
    """Its form gives probabilities: one column for two classes, else one per class."""


class Regressor(RegressorMixin, Learner):
    """Its form gives the expected value."""


class SurvivalEstimator(Learner):
    """`y` is a structured array of (event, time), and the form's first output is a risk score."""


class Wrapper(Learner):
    """A model of whatever kind of outcome the model inside it is."""

    def _wrapped(self) -> Any:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self._wrapped())
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        return tags


class Resampled(NamedTuple):
    """Training rows after sampling. `source` is the original row that each one is, or descends from."""

    X: Matrix
    y: Array
    source: Array


class Sampler(Estimator):
    """A step that adds or drops training rows, and that prediction skips."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def resample(self, X: Matrix, y: Array) -> Resampled:
        raise NotImplementedError

    def fit(self, X: Matrix, y: Array) -> Self:
        """Only validates: a sampler learns nothing that it keeps."""
        self._validated(X, y)
        return self

    def fit_resample(self, X: Matrix, y: Array) -> tuple[Matrix, Array]:
        """imbalanced-learn's interface, for use in its pipelines."""
        return self.resample(X, y)[:2]


def event_times(y: Any) -> Array:
    """Records of `event` (0 censored, 1 event, 2 competing) and `time`, from two fields of any names."""
    y = np.asarray(y)
    if y.ndim != 1 or len(fields := y.dtype.names or ()) != 2:
        raise InputError(f"y must be a structured array of (event, time), not one of {y.dtype}.")
    event, time = (y[name].astype(np.float64) for name in fields)
    if len(wrong := np.flatnonzero(~(np.isin(event, (0, 1, 2)) & np.isfinite(time) & (time >= 0)))):
        raise InputError(
            f"Row {wrong[0]} of y is {y[wrong[0]]}. Its first field must be 0 (censored), 1 (event) or "
            "2 (competing), and its second a time of zero or more."
        )
    return y.astype([("event", np.int8), ("time", np.float64)])


def outputs(fitted: Any, X: Matrix) -> Array:
    """Rows x outputs from any fitted model, phenocast's or not, on the scale of `held_out_`."""
    if is_classifier(fitted):
        probabilities = fitted.predict_proba(X)
        return compact(probabilities) if probabilities.shape[1] > 1 else 1 - probabilities  # one class
    return fitted._apply(X) if isinstance(fitted, Learner) else fitted.predict(X).reshape(X.shape[0], -1)


def settled(fitted: Any) -> Any:
    """An unfitted copy that does not repeat the searches that `fitted` has made."""
    return fitted.settled() if hasattr(fitted, "settled") else clone(fitted)
