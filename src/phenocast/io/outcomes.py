"""The outcome that a target column holds: classes, a measurement, or the status of a time to event."""

from dataclasses import replace

import numpy as np

from phenocast._util.errors import InputError, listed
from phenocast._util.wording import number_text
from phenocast.data.cohort import Roles
from phenocast.data.columns import WITH_OUTCOME, option
from phenocast.data.outcome import Continuous, Outcome
from phenocast.io.classes import MISSING, MOST_NUMBERED_CLASSES, UNLISTED, classes_of, describe_classes
from phenocast.io.follow_up import durations_of_status, follow_up_columns, refuse_censored_durations
from phenocast.io.options import Options
from phenocast.io.quantity import numbers_of
from phenocast.io.samples import Samples
from phenocast.io.survival import time_to_event


def with_outcome(samples: Samples, roles: Roles, options: Options, training: bool) -> tuple[Samples, Outcome]:
    """The samples that have an outcome, with notes on it and on the rest, and that outcome."""
    _check_options(roles, options)
    target, guessing = str(roles.target), training and options.outcome is None
    if roles.duration:
        if roles.duration in map(samples.sheet.lookup, (*options.features, *options.covariates)):
            raise InputError(
                f"Column {roles.duration!r} is the duration, so it cannot be a predictor. Take it out of "
                "--features and --covariates."
            )
        samples, outcome, notes = time_to_event(samples, roles, options, training)
        samples = replace(
            samples, candidates=tuple(name for name in samples.candidates if name != roles.duration)
        )
        return _without(
            _noting(samples, *notes), follow_up_columns(samples.sheet) if training else [], options
        ), outcome
    if options.outcome == "continuous" or (
        options.outcome is None and _is_measured(samples, target, options)
    ):
        if guessing:
            refuse_censored_durations(samples, roles)
        return _continuous(samples, target)
    classes = classes_of(samples.sheet, target, options)
    codes = classes.y
    for code, stage, reason in (
        (MISSING, WITH_OUTCOME, f"with no value in column {target!r}"),
        (UNLISTED, "in the chosen classes", "in neither --positive nor --negative"),
    ):
        samples, codes = samples.keeping(codes != code, stage, reason), codes[codes != code]
    classes = replace(classes, y=codes.astype(np.int64))
    if training and (durations := durations_of_status(samples, roles, options, classes)):
        if guessing:
            raise InputError(
                f"Column {durations[0]!r} of {samples.sheet.name} looks like the length of follow-up, and "
                f"{target!r} like the status at its end. As classes, whoever left early would count as free "
                "of the event, and the time could pass as a predictor. Give "
                f"{option('--duration', durations[:1])} to predict the time to the event, or --outcome "
                "classes if everyone's outcome is known."
            )
        samples = _without(samples, durations, options)
    return _noting(samples, describe_classes(target, classes)), classes


def _noting(samples: Samples, *notes: str) -> Samples:
    return replace(samples, notes=(*samples.notes, *notes))


def _without(samples: Samples, durations: list[str], options: Options) -> Samples:
    """With lengths of follow-up taken out of the predictors, unless they were asked for by name."""
    spoken_for = set(map(samples.sheet.lookup, (*options.covariates, *options.exclude)))
    dropped = [name for name in durations if name in samples.candidates and name not in spoken_for]
    if options.features or not dropped:
        return samples
    note = (
        f"Not predictors, because they look like lengths of follow-up: {listed(dropped)}. If one is known "
        "at the start, name it with --covariates."
    )
    return replace(
        _noting(samples, note), candidates=tuple(n for n in samples.candidates if n not in dropped)
    )


def _check_options(roles: Roles, options: Options) -> None:
    timed = [f"--{name}" for name in ("duration", "competing", "horizon") if getattr(options, name)]
    if timed and options.outcome in ("classes", "continuous"):
        raise InputError(f"{timed[0]} is for a time to event. Leave it out, or --outcome {options.outcome}.")
    if not roles.duration and (timed or options.outcome == "time"):
        raise InputError(
            f"{timed[0] if timed else '--outcome time'} needs --duration, the column that says how long each "
            "sample was followed. --target is then the status at the end of that time."
        )
    if options.outcome == "continuous" and (options.positive or options.negative):
        raise InputError("--positive and --negative form classes. Leave them out, or --outcome continuous.")


def _is_measured(samples: Samples, target: str, options: Options) -> bool:
    if options.positive or options.negative or samples.sheet.cells[target].nunique() <= MOST_NUMBERED_CLASSES:
        return False
    found = numbers_of(samples.sheet, target)
    return (
        found is not None and len(np.unique(found.values[np.isfinite(found.values)])) > MOST_NUMBERED_CLASSES
    )


def _continuous(samples: Samples, target: str) -> tuple[Samples, Continuous]:
    sheet = samples.sheet
    where = f"Column {target!r} of {sheet.name}"
    if (found := numbers_of(sheet, target)) is None:
        held = listed(sheet.text(target).dropna().unique(), 3) or "nothing"
        raise InputError(f"{where} holds {held}, and a continuous outcome needs numbers. Check --target.")
    known, samples = np.isfinite(found.values), _noting(samples, *found.notes)
    samples, y = (
        samples.keeping(known, WITH_OUTCOME, f"with no value in column {target!r}"),
        found.values[known],
    )
    if not np.ptp(y):
        raise InputError(
            f"{where} has the same value for every sample in use, so there is nothing to predict. "
            "Check --target and --where."
        )
    note = (
        f"Outcome {target!r} is continuous, with a mean of {number_text(y.mean())} and a standard deviation "
        f"of {number_text(y.std())}."
    )
    return _noting(samples, note), Continuous.of(y, found.unit)
