"""Giving settings to an estimator, and predicting one fold under many settings.

A setting's name is `"max_depth"` for the estimator itself or a pipeline's last step, and
`"SMOTE.n_neighbours"` for the step of that class.

An evaluator is a function `(model, X_train, y_train, X_test, y_test, **rows)`, called once per fold after
the steps that the search leaves alone; it gets only the row data (`groups`, ...) that it names. It returns
a function from settings to the test rows' probabilities, one column per class. If that function has a
method `learned(settings)`, the numbers in its dict (such as the rounds that early stopping chose) are
averaged over the folds and join the best settings. A model offers its own as a method named `evaluator`.
"""

from collections.abc import Callable, Iterable, Mapping
from inspect import getfullargspec, signature
from typing import Any

from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, suggestion
from phenocast._util.rows import RowData
from phenocast.pipeline import Pipeline, fit_steps, transformed
from phenocast.search.scoring import predicted
from phenocast.stats.splits import Split

Predictor = Callable[[dict[str, Any]], Array]
Evaluator = Callable[..., Predictor]


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """An unfitted copy of an estimator or pipeline with these settings."""
    copy = clone(estimator)
    steps = _steps(copy)
    for name, value in params.items():
        position, parameter = _address(steps, name)
        steps[position].set_params(**{parameter: value})
    return copy


def fold_predictor(
    estimator: Any,
    names: Iterable[str],
    evaluator: Evaluator | None,
    X: Matrix,
    y: Array,
    split: Split,
    rows: RowData,
) -> Predictor:
    """Fit the steps before the first searched one, once, and hand the rest to an evaluator."""
    steps = _steps(estimator)
    first = min(_address(steps, name)[0] for name in names)
    front, X_train, y_train, rows = fit_steps(
        steps[:first], X[split.train], y[split.train], rows.take(split.train)
    )
    X_test = transformed(front, X[split.test])
    model = steps[-1] if first == len(steps) - 1 else Pipeline(steps[first:])
    if evaluator := evaluator or getattr(type(model), "evaluator", None):
        named = rows.named(None if getfullargspec(evaluator).varkw else signature(evaluator).parameters)
        return evaluator(model, X_train, y_train, X_test, y[split.test], **named)
    return lambda params: predicted(rows.fit(configured(model, params), X_train, y_train), X_test)


def _steps(estimator: Any) -> list[Any]:
    """The steps in order, with pipelines inside pipelines unpacked."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [inner for step in estimator.steps for inner in _steps(step)]


def _address(steps: list[Any], name: str) -> tuple[int, str]:
    """The position of the step that a setting belongs to, and its name there."""
    owner, _, parameter = name.rpartition(".")
    classes = [type(step).__name__ for step in steps]
    if owner and classes.count(owner) != 1:
        raise InputError(f"{name!r} must name the class of exactly one step. {suggestion(owner, classes)}")
    position = classes.index(owner) if owner else len(steps) - 1
    if parameter not in (known := steps[position].get_params()):
        raise InputError(f"{classes[position]} has no setting {parameter!r}. {suggestion(parameter, known)}")
    return position, parameter
