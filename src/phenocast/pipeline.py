"""A small pipeline that carries subjects through samplers, which imbalanced-learn's does not."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, suggestion
from phenocast._util.parameters import parameters
from phenocast._util.rows import NO_ROW_DATA, RowData
from phenocast.base import Sampler, Step, Wrapper, outputs, settled
from phenocast.forms.compose import Chain, chain
from phenocast.stats import splits


@parameters
class Pipeline(Wrapper):
    """Transformers and samplers, then a model of any kind of outcome.

    Each step is handed the row data (`groups`, `batches`, `sample_weight`) that its `fit` names. A step's
    parameters go by its class in lower case, as in scikit-learn's `make_pipeline`: `smote__ratio`.

    Parameters
    ----------
    steps
        scikit-learn's own run too, but then the pipeline cannot `export`. The fitted copies are `steps_`.
    """

    steps: Sequence[Any]

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, **given: Array | None) -> Self:
        X, y = self._training_data(X, y)
        front, X, y, rows = fit_steps(self.steps[:-1], X, y, self._row_data(X, groups=groups, **given))
        final = rows.fit(clone(self.steps[-1]), X, y)
        self.steps_ = [*front, final]
        # Nothing says that another library's step ignores the outcome.
        label_free = all(isinstance(step, Step) and not step.supervised for step in front)
        self.held_out_ = getattr(final, "held_out_", None) if label_free else None
        return self

    @property
    def form_(self) -> Chain:  # type: ignore[override]
        return exported(self.steps_)

    def export(self) -> Chain:
        check_is_fitted(self, "steps_")
        return exported(self.steps_)

    def settled(self) -> Pipeline:
        return Pipeline([settled(step) for step in self.steps_])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = {"steps": self.steps}
        for name, step in self._named().items() if deep else ():
            params |= {name: step} | {f"{name}__{key}": value for key, value in step.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.steps = params.pop("steps", self.steps)
        named = self._named() if params else {}
        for address, value in sorted(params.items()):  # a step before its own parameters
            name, _, key = address.partition("__")
            if name not in named:
                raise InputError(f"The pipeline has no step {name!r}. {suggestion(name, named)}")
            named[name] = named[name].set_params(**{key: value}) if key else value
            self.steps = list(named.values())
        return self

    def __sklearn_tags__(self) -> Tags:
        tags, first = super().__sklearn_tags__(), get_tags(self.steps[0])
        tags.input_tags = first.input_tags
        return tags

    def _named(self) -> dict[str, Any]:
        classes = [type(step).__name__.lower() for step in self.steps]
        copies = Counter(classes)
        return {
            name if copies[name] == 1 else f"{name}-{classes[: position + 1].count(name)}": step
            for position, (name, step) in enumerate(zip(classes, self.steps, strict=True))
        }

    def _wrapped(self) -> Any:
        if not self.steps:
            raise InputError("A pipeline needs at least a model.")
        return self.steps[-1]

    def _apply(self, X: Matrix) -> Array:
        check_is_fitted(self, "steps_")
        return outputs(self.steps_[-1], transformed(self.steps_[:-1], self._validated(X, reset=False)))


def fit_steps(
    steps: Sequence[Any], X: Matrix, y: Array, rows: RowData = NO_ROW_DATA
) -> tuple[list[Any], Matrix, Array, RowData]:
    """Fit copies of transformers and samplers in turn. Returns them with the rows that come out."""
    fitted = [clone(step) for step in steps]
    with config_context(transform_output="default"):
        for step in fitted:
            if isinstance(step, Sampler):
                X, y, source = step.resample(X, y, **rows.to(step))
                rows = rows.take(source)
            else:
                X = step.fit_transform(X, y, **rows.to(step))
    return fitted, X, y, rows


def transformed(fitted: Sequence[Any], X: Matrix) -> Matrix:
    """New rows after fitted steps."""
    with config_context(transform_output="default"):
        for step in fitted:
            X = X if isinstance(step, Sampler) else step.transform(X)
    return X


def exported(fitted: Sequence[Any]) -> Chain:
    """Fitted steps as one form."""
    applied = [step for step in fitted if not isinstance(step, Sampler)]
    if foreign := [type(step).__name__ for step in applied if not hasattr(step, "export")]:
        raise InputError(f"{foreign[0]} has no form to export. Use phenocast's steps and models to save one.")
    return chain(*(step.export() for step in applied))


def cross_fitted(
    estimator: Any, X: Matrix, y: Array, n_folds: int, seed: int | None, rows: RowData = NO_ROW_DATA
) -> Array:
    """Each row's outputs from a copy fitted without its subject. NaN where no fold could score it."""
    folds = splits.inner_folds(y, rows.groups, n_folds, seed)
    scored = [
        outputs(rows.take(train).fit(clone(estimator), X[train], y[train]), X[test]) for train, test in folds
    ]
    held_out = np.full((len(y), scored[0].shape[1] if folds else n_outputs(y)), np.nan)
    for (_, test), values in zip(folds, scored, strict=True):
        held_out[test] = values
    return held_out


def n_outputs(y: Array) -> int:
    """One, but for three classes or more."""
    n_classes = 0 if y.dtype.kind in "fV" else len(np.unique(y))
    return n_classes if n_classes > 2 else 1
