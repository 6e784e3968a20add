"""A new cohort, with its outcome coded as a saved model's. Guessing it afresh could swap the sides."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from phenocast import io
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import label_key, name_key
from phenocast.api.options import InputOptions
from phenocast.data.cohort import Cohort
from phenocast.data.outcome import VISIT_DURATION, Classes, horizon_text
from phenocast.forms.base import Form
from phenocast.forms.columns import Take
from phenocast.forms.compose import chain
from phenocast.forms.outcomes import with_risk
from phenocast.io.clinical.units import conversion
from phenocast.io.model_file import SavedModel
from phenocast.io.survival import check_horizon
from phenocast.io.tables.synonyms import synonym_keys

log = logging.getLogger("phenocast")
_FIXED_BY_THE_MODEL = ("covariates", "features", "exclude", "categorical", "rank", "kind")


class Recoded(NamedTuple):
    cohort: Cohort
    form: Form  # the model's, with the columns that this cohort's outcome is scored on
    threshold: float | None


def recoded(saved: SavedModel, options: InputOptions) -> Recoded:
    reading = {name: value for name, value in options.reading().items() if name not in _FIXED_BY_THE_MODEL}
    kind = "classes" if saved.outcome.classes else saved.outcome.kind
    at_a_horizon = saved.outcome.kind == "binary" and options.outcome == "time"
    if options.outcome not in (None, kind) and not at_a_horizon:
        raise InputError(
            f"The model was trained with --outcome {kind}. Leave out --outcome {options.outcome}."
        )
    return _READERS[saved.outcome.kind](saved, options, reading)


def _read(saved: SavedModel, options: InputOptions, reading: dict[str, Any]) -> Cohort:
    return io.read_for_model(saved.schema, [options.table], **reading)


def _labels(saved: SavedModel, options: InputOptions, reading: dict[str, Any]) -> dict[str, str] | None:
    """The target's values by their keys; None if there is no such column, which the reader then says."""
    cohort = _read(saved, options, {**reading, "target": None})
    columns = {name_key(name): values for name, values in cohort.metadata.items()}
    values = columns.get(name_key(options.target))
    return None if values is None else {label_key(value): value for value in values.dropna().unique()}


def _sides(saved: SavedModel, present: dict[str, str]) -> list[list[str]]:
    """Of the values that are present, those of each of the model's classes or statuses."""
    keys = synonym_keys([*present.values(), *(value for side in saved.outcome.values for value in side)])
    sides = [{keys[value] for value in side} for side in saved.outcome.values]
    return [[value for value in present.values() if keys[value] in side] for side in sides]


def _continuous(saved: SavedModel, options: InputOptions, reading: dict[str, Any]) -> Recoded:
    cohort = _read(saved, options, reading | {"outcome": "continuous"})
    return Recoded(_in_unit(cohort, saved.outcome.unit, options.target), saved.form, None)


def _in_unit(cohort: Cohort, unit: str, column: str) -> Cohort:
    """With its number or duration in the model's unit, where both state one."""
    y, spec = cohort.y.copy(), cohort.observed.spec
    if not unit or spec.unit in ("", unit):
        return cohort
    if (line := conversion(spec.unit, unit, column)) is None:
        raise InputError(
            f"Column {column!r} is in {spec.unit!r}, and there is no certain way to convert that to the "
            f"model's {unit!r}. Give it in {unit!r}."
        )
    numbers = y["time"] if y.dtype.names else y
    # Rounding keeps a time that is at the horizon there.
    numbers[:] = np.char.mod("%.12g", numbers * line[0] + line[1]).astype(np.float64)
    note = f"Converted column {column!r} from {spec.unit} to the model's {unit}."
    outcome = replace(cohort.observed, y=y, spec=replace(spec, unit=unit))
    return replace(cohort, outcome=outcome, notes=(*cohort.notes, note))


def _time(saved: SavedModel, options: InputOptions, reading: dict[str, Any]) -> Recoded:
    spec = saved.outcome
    if unknown := [horizon_text(horizon) for horizon in options.horizon if horizon not in spec.horizons]:
        raise InputError(
            f"The model gives no risk by {unknown[0]}. Choose --horizon among its own, "
            f"{', '.join(map(horizon_text, spec.horizons))}, or train it again."
        )
    reading |= {"duration": options.duration or spec.duration, "horizon": ()}
    stated = options.positive or options.negative or reading["duration"] == VISIT_DURATION
    if not stated and (present := _labels(saved, options, reading)):
        censored, event, competing = _sides(saved, present)
        known = {*map(label_key, (*censored, *event, *competing, *options.competing))}
        if new := [value for key, value in present.items() if key not in known]:
            raise InputError(
                f"The model's event is {listed(spec.values[1])}, and it knows no status {listed(new)} in "
                f"{options.target!r}. Say which values are the event with --positive, and which rule it out "
                "with --competing; the others are censored."
            )
        reading |= {"positive": event, "competing": options.competing or competing}
    cohort = _in_unit(_read(saved, options, reading), spec.unit, reading["duration"])
    if spec.values[2] and not cohort.observed.spec.values[2]:
        note = "The model allows for competing events, and none is recorded here. Name them with --competing."
        cohort = replace(cohort, notes=(*cohort.notes, note))
    cohort = _with_horizons(cohort, options.horizon or spec.horizons, len(options.horizon) or 1)
    places = np.array([spec.horizons.index(horizon) for horizon in cohort.observed.spec.horizons])
    return Recoded(
        cohort, chain(saved.form, Take(np.r_[0, places + 1])), None if places[0] else saved.threshold
    )


def _with_horizons(cohort: Cohort, horizons: tuple[float, ...], n_required: int) -> Cohort:
    """With the first few horizons, and those of the rest that this follow-up can judge."""
    spec, notes = replace(cohort.observed.spec, horizons=()), list(cohort.notes)
    for number, horizon in enumerate(horizons):
        try:
            notes += filter(None, [check_horizon(cohort.observed, horizon)])
            spec = replace(spec, horizons=(*spec.horizons, horizon))
        except InputError as error:
            if number < n_required:
                own = ", ".join(map(horizon_text, horizons))
                raise InputError(
                    f"{error} This model is judged at {own}; --horizon chooses among its own."
                ) from None
            notes.append(f"This follow-up cannot judge the model's risks by {spec.when(horizon)}.")
    return replace(cohort, outcome=replace(cohort.observed, spec=spec), notes=tuple(notes))


def _two_classes(saved: SavedModel, options: InputOptions, reading: dict[str, Any]) -> Recoded:
    if options.duration and len(options.horizon) != 1:
        raise InputError(
            "The model predicts two classes. To judge it against a time to event, give the one --horizon "
            "that its probability is for."
        )
    if not (options.positive or options.negative or options.duration):
        reading |= _model_sides(saved, options, reading)
    cohort = _read(saved, options, reading)
    if cohort.observed.spec.horizons[1:]:
        raise InputError("The model predicts two classes, so its probability is for one --horizon.")
    if cohort.observed.spec.kind == "time":
        return Recoded(cohort, with_risk(saved.form), saved.threshold)
    ours, theirs = cohort.classes[1], saved.outcome.classes[1]
    if label_key(ours) != label_key(theirs):
        note = f"Here {ours!r} stands for the model's positive class, {theirs!r}."
        cohort = replace(cohort, notes=(*cohort.notes, note))
    return Recoded(cohort, saved.form, saved.threshold)


def _many_classes(saved: SavedModel, options: InputOptions, reading: dict[str, Any]) -> Recoded:
    spec = saved.outcome
    if not (options.positive or options.negative):
        _model_sides(saved, options, reading)
    cohort, known = _read(saved, options, reading | {"outcome": "classes"}), [*map(label_key, spec.classes)]
    if sorted(map(label_key, cohort.classes)) != sorted(known):
        raise _other_classes(saved, options.target, cohort.classes)
    codes = np.array([known.index(label_key(name)) for name in cohort.classes])
    return Recoded(replace(cohort, outcome=Classes(codes[cohort.y], spec)), saved.form, None)


def _model_sides(saved: SavedModel, options: InputOptions, reading: dict[str, Any]) -> dict[str, list[str]]:
    """The target's values that the model knows as positive and as negative."""
    if (present := _labels(saved, options, reading)) is None:
        return {}
    if len(present) < 2:
        found = f"only {listed(present.values())}" if present else "no values"
        raise InputError(
            f"Validation needs more than one class, and {options.target!r} holds {found}. To score these "
            "samples, use 'phenocast predict'."
        )
    if not all(sides := _sides(saved, present)):
        raise _other_classes(saved, options.target, present.values())
    if len(sides) > 2:
        return {}
    negative, positive = sides
    if unknown := [value for value in present.values() if value not in (*negative, *positive)]:
        log.warning(
            f"The model knows no class {listed(unknown)}, so those rows are left out. To keep them, list the "
            "cases with --positive."
        )
    return {"positive": positive, "negative": negative}


def _other_classes(saved: SavedModel, target: str, found: Iterable[str]) -> InputError:
    if len(saved.outcome.classes) == 2:
        negative, positive = map(listed, saved.outcome.values)
        return InputError(
            f"The model tells {positive} from {negative}, and {target!r} holds {listed(found)}. "
            "Say which values match the former with --positive."
        )
    return InputError(
        f"The model predicts {listed(saved.outcome.classes)}, and {target!r} holds {listed(found)}. "
        "Validation needs every class under the model's label, and no --positive. Leave out other rows "
        "with --where."
    )


_READERS = {"binary": _two_classes, "multiclass": _many_classes, "continuous": _continuous, "time": _time}
