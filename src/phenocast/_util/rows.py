"""What is known of each training row beside its features and outcome, and who is handed it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, suggestion

_STANDARD = ("groups", "batches", "sample_weight")


@dataclass(frozen=True, eq=False)
class RowData:
    """Each row's subject, batch and weight, and `extras` that some estimator names in its `fit`."""

    groups: Array | None = None
    batches: Array | None = None
    sample_weight: Array | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)

    @classmethod
    def checked(cls, n_rows: int, declared: Collection[str], given: Mapping[str, Any]) -> Self:
        """From keyword arguments. A misspelt `groups` must not pass: subjects would be split."""
        known = sorted({*_STANDARD, *declared})
        arrays = {name: np.asarray(values) for name, values in given.items() if values is not None}
        for name, values in arrays.items():
            if name not in known:
                raise InputError(f"Nothing here takes an argument {name!r}. {suggestion(name, known)}")
            if values.shape[:1] != (n_rows,):
                raise InputError(f"{name} needs a value for each of {n_rows:,} rows, not {values.size:,}.")
        return cls._of(arrays)

    @classmethod
    def _of(cls, arrays: dict[str, Array]) -> Self:
        groups, batches, weights = (arrays.pop(name, None) for name in _STANDARD)
        return cls(groups, batches, weights, arrays)

    def take(self, positions: Array) -> Self:
        return self._of({name: np.asarray(values)[positions] for name, values in self.named().items()})

    def named(self, wanted: Collection[str] | None = None) -> dict[str, Array]:
        """As keyword arguments: all that is present, or the part that is `wanted`."""
        present = {name: getattr(self, name) for name in _STANDARD} | dict(self.extras)
        return {k: v for k, v in present.items() if v is not None and (wanted is None or k in wanted)}

    def to(self, estimator: Any) -> dict[str, Array]:
        """The keyword arguments for an estimator's `fit`, or a sampler's `resample`."""
        if isinstance(estimator, Pipeline):  # scikit-learn's, which wants each addressed to a step
            steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
            return {f"{name}__{key}": v for name, step in steps for key, v in self.to(step).items()}
        taken = taken_by(estimator)
        if self.sample_weight is not None and "sample_weight" not in taken and hasattr(estimator, "predict"):
            raise InputError(f"{type(estimator).__name__} cannot weigh rows. Leave out sample_weight.")
        return self.named(taken)

    def fit(self, estimator: Any, X: Matrix, y: Array) -> Any:
        """Fit an estimator, handing it whatever it takes."""
        return estimator.fit(X, y, **self.to(estimator))


NO_ROW_DATA = RowData()


def taken_by(estimator: Any) -> set[str]:
    """The row data that an estimator names. With `**`, it also takes what the estimators inside it do."""
    found = signature(getattr(estimator, "resample", estimator.fit)).parameters.values()
    names = {each.name for each in found if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
    if any(each.kind == each.VAR_KEYWORD for each in found):
        names = names.union(*map(taken_by, _estimators(estimator.get_params(deep=False))))
    return names - {"X", "y"}


def _estimators(value: Any) -> Iterator[Any]:
    if hasattr(value, "fit"):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _estimators(part)
