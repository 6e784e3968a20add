"""A linear model's coefficients, traced back to the features and levels that they belong to."""

import numpy as np

from phenocast._util.arrays import Array
from phenocast.forms.base import ColumnWise, Form
from phenocast.forms.columns import Indicators, Scale, SoftLog, Take
from phenocast.forms.compose import Beside, Chain
from phenocast.forms.linear import Linear

# A term's level, where it is not a category's code.
NUMERIC, MISSING, LOGGED = -2.0, -3.0, -4.0


def coefficients(score: Chain, n_inputs: int) -> tuple[Array, Array] | None:
    """Each term's (input, level), and its coefficients with any standardisation undone.

    None unless the score is one linear form over columns that each come from a single input.
    """
    *maps, last = score.steps
    if not isinstance(last, Linear):
        return None
    inputs = np.column_stack([np.arange(n_inputs), np.full(n_inputs, NUMERIC), np.ones(n_inputs)])
    terms = _traced(Chain(tuple(maps)), inputs)
    return None if terms is None else (terms[:, :2], last.weights / terms[:, 2:])


def _traced(form: Form, terms: Array | None) -> Array | None:
    """The (input, level, divisor) of each of a form's outputs, given those of its inputs."""
    if terms is None:
        return None
    match form:
        case Chain():
            for step in form.steps:
                terms = _traced(step, terms)
            return terms
        case Beside():
            parts = [traced for part in form.parts if (traced := _traced(part, terms)) is not None]
            return np.vstack(parts) if len(parts) == len(form.parts) else None
        case Take():
            return terms[form.columns]
        case Scale():
            return np.column_stack([terms[:, :2], terms[:, 2] * form.scale])
        case SoftLog():
            return np.column_stack([terms[:, 0], np.where(form.bends > 0, LOGGED, terms[:, 1]), terms[:, 2]])
        case Indicators():
            levels = np.nan_to_num(form.levels, nan=MISSING)
            return np.column_stack([terms[form.columns, 0], levels, np.ones(len(levels))])
    return terms if isinstance(form, ColumnWise) else None
