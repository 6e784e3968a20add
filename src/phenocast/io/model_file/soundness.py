"""Whether the parts of a model file are of the right kinds and fit one another.

The probe rows vouch for the form. These checks are for the rest, which a careless edit could leave in a
state that fails only at some later use.
"""

from dataclasses import fields
from functools import cache
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, dense
from phenocast.forms.base import Form
from phenocast.io.matching.profile import BLOCK_PROFILES
from phenocast.stats.scoring import scoring_of

if TYPE_CHECKING:
    from phenocast.io.model_file import SavedModel

_PER_COLUMN = ("low", "median", "high", "mean", "spread", "missing")
_hints: Any = cache(get_type_hints)


def check_soundness(model: SavedModel) -> None:
    """Raises a ValueError, or whatever reading a faulty part raises."""
    _require(_conforms(model, type(model)), "a field is of the wrong type")
    _require(all(map(_holds_arrays, model.form.walk())), "an array is missing")
    schema, profile, outcome = model.schema, model.profile, model.outcome
    for block in schema.blocks:
        own = profile.blocks[block.name]
        _require(_conforms(own, BLOCK_PROFILES[block.kind]), "a block has the wrong kind of profile")
        sizes = {len(block.features), block.width}
        lengths = {len(block.lineages), *(len(part) for part in vars(own).values() if np.ndim(part))}
        _require(lengths <= sizes, "a block's parts differ in length")
    _require(bool(schema.blocks or schema.columns), "it reads nothing")
    _require(dense(model.background).size == len(schema.owners), "its typical row has another length")
    summaries = [part for name, part in vars(profile.columns).items() if name in _PER_COLUMN]
    _require(
        all(part.shape == (len(schema.columns),) for part in summaries),
        "the columns' summaries differ in length",
    )
    _require(
        len(outcome.classes) in (0, len(outcome.values)), "the classes and their values differ in number"
    )
    _require(
        not outcome.classes or model.class_shares.shape == (len(outcome.classes),), "a class has no share"
    )
    _require(outcome.kind != "time" or len(outcome.values) == 3, "the statuses are not three")
    _require(bool(outcome.classes) == (outcome.kind in ("binary", "multiclass")), "its classes do not fit")
    score, sizes = model.summary[scoring_of(outcome).primary], model.summary["cohort"]
    figures = [score[name] for name in ("estimate", "low", "high") if score["low"] is not None]
    _require(
        _conforms((*figures, sizes["samples"], sizes["subjects"]), tuple[float, ...]), "a figure is no number"
    )
    _require("phenocast" in model.versions, "it names no version")


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _holds_arrays(form: Any) -> bool:
    """The probes have no gaps, so they leave some arrays unread."""
    parts = (getattr(form, field.name) for field in fields(form) if field.type is Array)
    return all(isinstance(part, np.ndarray | sparse.sparray | int | float) for part in parts)


def _conforms(value: Any, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Array:
        return isinstance(value, np.ndarray) and value.ndim > 0
    if hasattr(hint, "__value__"):
        return _conforms(value, hint.__value__)
    if origin is Union:
        return any(_conforms(value, part) for part in parts)
    if origin is tuple:
        each = parts[:1] * len(value) if isinstance(value, tuple) and ... in parts else parts
        return (
            isinstance(value, tuple)
            and len(value) == len(each)
            and all(map(_conforms, value, each, strict=True))
        )
    if origin is dict:
        return isinstance(value, dict) and all(_conforms(item, parts[1]) for item in value.values())
    if origin is Literal:
        return isinstance(value, str)
    if hint in (int, float):
        return isinstance(value, int | float)
    if hint in (str, bool, NoneType, Form):
        return isinstance(value, hint)
    if not hasattr(hint, "__dataclass_fields__"):
        return True
    if not isinstance(value, hint):
        return False
    hints = _hints(value.__class__).items()
    return all(_conforms(getattr(value, name), own) for name, own in hints)
