"""Moving a model's stored numbers off the values of single people.

A knot, a median or a cut point is usually some training row's own value, or lies midway between two.
Each such number goes to a round point in the gap between two training values. A cut stays in its gap, so
the trees sort the training rows as before.
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form
from phenocast.forms.columns import Fill
from phenocast.forms.compose import Chain
from phenocast.forms.curves import Curve, Curves
from phenocast.forms.imputation import ChainedEquations
from phenocast.forms.trees import Trees
from phenocast.io.matching.overlap import marks_of
from phenocast.io.model_file import SavedModel

_HOLD_VALUES = (Trees, Curves, Fill, ChainedEquations)


def fit_to_share(model: SavedModel, X: Matrix, groups: Array) -> SavedModel:
    """The model without any one person's values, and with the marks that let `validate` know its samples."""
    schema, most_rows = model.schema, int(np.bincount(groups).max())
    profile = replace(model.profile, marks=marks_of(schema, X, groups))
    if set(schema.kinds.values()) == {"composition"}:
        return replace(model, profile=profile)
    cells, columns = dense(X[:, schema.clinical]), profile.columns
    is_number = np.array([column.type != "category" for column in schema.columns], dtype=bool)

    def moved(points: Array) -> Array:
        return np.where(is_number, by_column(points, cells, most_rows), points)

    background = np.array(dense(model.background))
    background[0, schema.clinical] = moved(background[0, schema.clinical])
    for block in (block for block in schema.blocks if block.kind != "composition"):
        span = schema.span(block.name)
        if len(filled := span.start + np.flatnonzero(background[0, span])):
            background[0, filled] = by_column(background[0, filled], dense(X[:, filled]), most_rows)
    columns = replace(columns, low=moved(columns.low), median=moved(columns.median), high=moved(columns.high))
    form = blurred(model.form, X, most_rows)
    return replace(model, form=form, profile=replace(profile, columns=columns), background=background)


def blurred(form: Form, X: Matrix, most_rows: int) -> Form:
    """The form, given its training matrix and the most rows that one person has."""
    if not _holds_values(form):
        return form
    changes: dict[str, Any] = {}
    match form:
        case Chain():
            steps = []
            for position, step in enumerate(form.steps):
                steps.append(blurred(step, X, most_rows))
                if any(map(_holds_values, form.steps[position + 1 :])):
                    X = step.apply(X)
            return Chain(tuple(steps))
        case Trees():
            return replace(form, threshold=_cuts(form, X, most_rows))
        case Curves():
            return _curves(form, dense(X), most_rows)
        case Fill():
            return Fill(by_column(form.values, dense(X), most_rows))
        case ChainedEquations():
            low, high = (by_column(ends, dense(X), most_rows) for ends in (form.low, form.high))
            return replace(form, low=low, high=high)
    instance: Any = form  # its parts all read its own input
    for name in (field.name for field in fields(instance)):
        if isinstance(value := getattr(form, name), Form):
            changes[name] = blurred(value, X, most_rows)
        elif isinstance(value, tuple) and all(isinstance(part, Form) for part in value):
            changes[name] = tuple(blurred(part, X, most_rows) for part in value)
    return replace(instance, **changes)


def by_column(points: Array, cells: Array, most_rows: int) -> Array:
    """One point for each column of the cells, none of them a single person's value."""
    moved = (unowned(points[[i]], column, most_rows) for i, column in enumerate(cells.T))
    return np.concatenate([np.empty(0), *moved])


def unowned(points: Array, column: Array, most_rows: int, are_cuts: bool = False) -> Array:
    """The points, with each that is on or next to a value which one person may hold moved into a gap."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) < 2:  # nothing to hide among
        is_lone = len(values) and counts[0] <= most_rows and not are_cuts
        return np.zeros(len(points)) if is_lone else points
    is_own = counts <= max(most_rows, 2)
    gap = np.clip(np.searchsorted(values, points, "right") - 1, 0, len(values) - 2)
    low, high = values[gap], values[gap + 1]
    on_low, on_high = (np.isclose(points, end, rtol=1e-6, atol=0) for end in (low, high))
    if are_cuts:
        moves = (is_own[gap] | is_own[gap + 1] | on_low | on_high) & (low <= points) & (points < high)
    else:
        moves = np.where(
            on_low, is_own[gap], np.where(on_high, is_own[gap + 1], is_own[gap] | is_own[gap + 1])
        )
        moves &= np.isfinite(points)
    step = 10 ** np.floor(np.log10((high - low) / 2))
    rounded = np.round((low + high) / 2 / step) * step
    return np.where(moves & (low < rounded) & (rounded < high), rounded, points)


def _holds_values(form: Form) -> bool:
    return any(isinstance(part, _HOLD_VALUES) for part in form.walk())


def _cuts(trees: Trees, X: Matrix, most_rows: int) -> Array:
    X = X.tocsc() if sparse.issparse(X) else X
    threshold, order = trees.threshold.copy(), np.argsort(trees.feature, kind="stable")
    features, starts = np.unique(trees.feature[order], return_index=True)
    for feature, nodes in zip(features, np.split(order, starts[1:]), strict=False):
        if feature >= 0:
            threshold[nodes] = unowned(
                threshold[nodes], dense(X[:, [feature]]).ravel(), most_rows, are_cuts=True
            )
    return threshold


def _curves(form: Curves, X: Array, most_rows: int) -> Curves:
    curves = []
    for i, column in enumerate(form.columns):
        part = slice(form.starts[i], form.starts[i + 1])
        knots, values = form.knots[part], form.values[part]
        if np.isnan(form.unseen[i]):
            moved = np.unique(unowned(knots, X[:, column], most_rows))
            knots, values = moved, np.interp(moved, knots, values)
        curves.append(Curve(column, knots, values, form.missing[i], form.unseen[i]))
    return Curves.of(curves)
