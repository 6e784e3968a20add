"""A status column and a duration column as a time to event, and the horizons that its follow-up supports."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import label_key, name_key
from phenocast._util.wording import counted
from phenocast.data.cohort import Roles
from phenocast.data.columns import WITH_OUTCOME, name_matches
from phenocast.data.outcome import (
    CENSORED,
    COMPETING,
    EVENT,
    VISIT_DURATION,
    VISIT_STATUS,
    Outcome,
    TimeToEvent,
    happened_by,
    horizon_text,
    known_by,
)
from phenocast.io.classes import MISSING, UNLISTED, is_negative, stated_labels
from phenocast.io.clinical.units import conversion
from phenocast.io.options import Options
from phenocast.io.predictors import horizon_of
from phenocast.io.quantity import Numbers, numbers_of
from phenocast.io.samples import Samples
from phenocast.io.sheet import Sheet
from phenocast.io.tables import to_numbers
from phenocast.stats.censoring import FollowUp

_NO_EVENT = re.compile(
    "0?(alive|living|survived|censored|censor|diseasefree|eventfree|noevent|noprogression)"
)
_THE_EVENT = re.compile("1|yes|y|true|event|dead|died|death|deceased")
_NO_DURATION = -3
_FEW_AT_RISK = 10
_UNITS = ("hours", "days", "weeks", "months", "years")
_ROUND_IN = {
    "days": (1, 2, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650, 7300),
    "months": (1, 2, 3, 6, 12, 18, 24, 36, 60, 120, 180, 240),
    "weeks": (1, 2, 4, 8, 12, 26, 52, 104, 260),
}


def duration_column(sheet: Sheet, target: str | None, options: Options) -> str | None:
    """The column that was named, or else a visit table's own, if some follow-up ends inside its window."""
    if target is None:
        return None
    if options.duration:
        if (name := sheet.find(options.duration, "--duration")) == target:
            raise InputError(
                f"Column {target!r} cannot be both --target and --duration. --target is the status: whether "
                "the event had happened when follow-up ended."
            )
        return name
    has_follow_up = VISIT_DURATION in sheet.cells and VISIT_STATUS in sheet.cells
    if not has_follow_up or target not in ("outcome", VISIT_STATUS) or options.outcome not in (None, "time"):
        return None
    asked = options.outcome or options.horizon or target == VISIT_STATUS
    return VISIT_DURATION if asked or sheet.text(target).isna().any() else None


def time_to_event(
    samples: Samples, roles: Roles, options: Options, training: bool
) -> tuple[Samples, TimeToEvent, list[str]]:
    """The samples with a status and a duration, their outcome, and notes on it.

    Outside `training` the horizons are a model's, so none is chosen.
    """
    sheet, target, duration = samples.sheet, str(roles.target), str(roles.duration)
    values: tuple[tuple[str, ...], ...]
    if duration == VISIT_DURATION and VISIT_STATUS in sheet.cells:
        status, values = _visit_statuses(sheet), (("0",), ("1",), ("2",))
        horizons = options.horizon or tuple(filter(None, [horizon_of(sheet)]))
    else:
        (status, values), horizons = _statuses(sheet, target, options), options.horizon
    time, unit, notes = _durations(sheet, duration)
    status = np.where(np.isnan(time) & (status >= 0), _NO_DURATION, status)
    for code, stage, reason in (
        (MISSING, WITH_OUTCOME, f"with no value in column {target!r}"),
        (UNLISTED, "with a chosen status", "in none of --positive, --negative and --competing"),
        (_NO_DURATION, "with a duration", f"with no value in column {duration!r}"),
    ):
        keep = status != code
        samples, status, time = samples.keeping(keep, stage, reason), status[keep], time[keep]
    outcome = TimeToEvent.of(status, time, (), values=values, duration=duration, unit=unit)
    if not (status == EVENT).any():
        raise InputError(
            f"Column {target!r} of {sheet.name} has no event among the samples in use, so there is nothing "
            "to predict or score. Check --positive and --where."
        )
    if not outcome.varies():
        raise InputError(
            f"In {sheet.name}, nobody is followed past an event, so column {duration!r} puts no two samples "
            "in order. Check --duration."
        )
    notes.append(_description(target, duration, status, values))
    if training and not horizons:
        horizons = (_round_horizon(outcome),)
        notes.append(
            f"Risks are for a horizon of {outcome.spec.when(horizons[0])}, a round time that the follow-up "
            "supports. Choose others with --horizon."
        )
    notes += [note for horizon in horizons if (note := check_horizon(outcome, horizon))]
    return samples, replace(outcome, spec=replace(outcome.spec, horizons=horizons)), notes


def check_horizon(outcome: Outcome, horizon: float) -> str:
    """Refuse a horizon that these rows say nothing of, and return a note if they say little."""
    y, spec = outcome.y, outcome.spec
    text, followed = horizon_text(horizon), int((y["time"] >= horizon).sum())
    advice = (
        f"--horizon is in {spec.unit or f'the unit of column {spec.duration!r}'}, and the follow-up supports "
        f"about {horizon_text(_round_horizon(outcome))}."
    )
    if not followed:
        raise InputError(f"A horizon of {text} is past the end of all follow-up. {advice}")
    if not (happened := happened_by(y, horizon)).any():
        raise InputError(f"No event has happened by a horizon of {text}. {advice}")
    if happened[known_by(y, horizon)].all():
        raise InputError(f"Nobody is known to be free of the event at a horizon of {text}. {advice}")
    if followed < _FEW_AT_RISK or FollowUp(y).observed_until(np.array(horizon)) < 0.1:
        return (
            f"Follow-up reaches the horizon of {text} for only {counted(followed, 'sample')}, so risks "
            "there are rough."
        )
    return ""


def _round_horizon(outcome: Outcome) -> float:
    """The latest round time within the median follow-up, with events to come and people to have them."""
    y, duration = outcome.y, outcome.spec.duration
    follow_up, events = FollowUp(y), np.sort(y["time"][y["event"] == EVENT])
    latest = min(
        follow_up.times[follow_up.observed_until(follow_up.times) >= 0.5][-1],
        np.quantile(y["time"], 0.8),
        np.quantile(events, 0.8),
    )
    earliest = max(events[len(events) // 5], y["time"][y["time"] > 0].min(initial=np.inf))
    if not np.isfinite(earliest):
        raise InputError(f"Column {duration!r} is 0 for every sample. --duration is the length of follow-up.")
    latest = max(latest, earliest)
    decade = 10 ** np.floor(np.log10(latest))
    calendar = _ROUND_IN.get(outcome.spec.unit, ())
    for times in (calendar, np.array([1, 2, 3, 5]) * decade, np.arange(10, 100) * decade / 10):
        if fitting := [time for time in times if max(earliest, latest / 3) <= time <= latest]:
            return float(horizon_text(fitting[-1]))
    return float(horizon_text(min(np.ceil(10 * latest / decade) * decade / 10, y["time"].max())))


def _durations(sheet: Sheet, name: str) -> Numbers:
    where = f"Column {name!r} of {sheet.name}"
    if (found := numbers_of(sheet, name)) is None:
        raise InputError(
            f"{where} holds {listed(sheet.text(name).dropna().unique(), 3) or 'nothing'}, but --duration "
            "needs the length of follow-up as a number. For dates, add a column of the days from start to "
            "end."
        )
    time = found.values
    if (negative := time < 0).any():
        raise InputError(
            f"{where} has {counted(int(negative.sum()), 'negative duration')}, such as "
            f"{time[negative][0]:g}. Correct them, or name the value with --missing if it means unknown."
        )
    stated = [unit for unit in _UNITS if found.unit and conversion(found.unit, unit) == (1, 0)]
    named = [unit for unit in _UNITS if name_matches(name, f"{unit}?")]
    return found._replace(unit=next(iter(stated), found.unit) or next(iter(named), ""))


def _visit_statuses(sheet: Sheet) -> Array:
    status = to_numbers(sheet.cells[VISIT_STATUS])[0]
    if not np.isin(status[np.isfinite(status)], (CENSORED, EVENT, COMPETING)).all():
        raise InputError(f"Column {VISIT_STATUS!r} of {sheet.name} should hold 0, 1 or 2. Run visits again.")
    return np.nan_to_num(status, nan=MISSING).astype(np.intp)


def _statuses(sheet: Sheet, target: str, options: Options) -> tuple[Array, tuple[tuple[str, ...], ...]]:
    """Each row's status, or why it has none, and the values that make up each status."""
    flags = ("negative", "positive", "competing")  # in the order of the statuses' codes
    named = [sheet.holding(target, getattr(options, flag), f"--{flag}") for flag in flags]
    labels = stated_labels(sheet, target, np.any(named, axis=0))
    if (twice := np.sum(named, axis=0) > 1).any():
        raise InputError(
            f"{labels[twice].iloc[0]!r} is in more than one of --positive, --negative and --competing."
        )
    present = labels.notna().to_numpy()
    rest = present & ~np.any(named, axis=0)
    if options.negative and not options.positive:
        named[EVENT] = rest
    elif not options.negative:
        if not options.positive:
            named[EVENT] = labels.isin(_unaided_event(labels[rest], sheet, target)).to_numpy()
        named[CENSORED] = rest & ~named[EVENT]
    status = np.select([*named, present], [CENSORED, EVENT, COMPETING, UNLISTED], MISSING)
    return status, tuple(tuple(sorted(labels[rows].unique())) for rows in named)


def _unaided_event(cells: pd.Series, sheet: Sheet, target: str) -> list[str]:
    """The label that is the event, where no other reading is plausible."""
    labels = sorted(cells.unique())
    # In a column called "censored", 1 marks the censored in some tables and the event in others.
    either_way = "cens" in name_key(target) or "surviv" in name_key(target) or "alive" in name_key(target)
    worded = [label for label in labels if _NO_EVENT.fullmatch(name_key(label))]
    if len(labels) == 2 and len(worded) == 1:
        return [label for label in labels if label not in worded]
    if len(labels) == 2 and not either_way:
        if len(events := [b for a, b in (labels, labels[::-1]) if is_negative(a, b)]) == 1:
            return events
    elif len(labels) < 2 and not either_way:
        return [label for label in labels if _THE_EVENT.fullmatch(label_key(label))]
    several = " Name any that rule it out with --competing; the others are censored." * (len(labels) > 2)
    raise InputError(
        f"Column {target!r} of {sheet.name} holds {listed(labels)}. Say which is the event with --positive."
        f"{several}"
    )


def _description(target: str, duration: str, status: Array, values: tuple[tuple[str, ...], ...]) -> str:
    sizes = np.bincount(status, minlength=3)
    censored, event, competing = (
        f"{listed(v)} ({n:,})" if n else "" for v, n in zip(values, sizes, strict=True)
    )
    parts = [
        f"the event is {event}",
        competing and f"{competing} competes",
        f"censored is {censored or 'none'}",
    ]
    return (
        f"Outcome {target!r} is a time to event, with durations in {duration!r}: "
        f"{'; '.join(filter(None, parts))}."
    )
