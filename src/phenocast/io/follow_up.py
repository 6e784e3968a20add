"""Noticing a status and a duration that were not given as a time to event."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.keys import name_key
from phenocast.data.cohort import Roles
from phenocast.data.columns import name_matches, option
from phenocast.data.outcome import VISIT_DURATION, Classes
from phenocast.io.clinical.measurements import read_measurement
from phenocast.io.options import Options
from phenocast.io.samples import Samples
from phenocast.io.sheet import Sheet
from phenocast.stats.metrics import auroc

_UNIT = "(time|times|days?|weeks?|months?|years?|yrs?|duration)"
_ENDPOINT = "(os|[pdre]fs|dss|dmfs|ttp|fup?|followup|surv(ival)?|event|death|relapse|recur(rence)?|censor)"
# Names that can only be a length of follow-up, and names that may be one.
_FOLLOW_UP = re.compile(
    f".*(follow(ed)?up|survival){_UNIT}.*|(overall)?{_ENDPOINT}{_UNIT}+"
    f"|{_UNIT}+(of|to|until)?(last)?{_ENDPOINT}|{_UNIT}(to|until)[a-z]*(event|death|contact|progression|failure)|[rdp]time|lenfol|tte|follow(ed)?up|overallsurvival"
)
_TIME = f"{_UNIT}|[a-z]+time|t|zeit|dauer|tiempo|temps|suivi"
_BEFORE_BASELINE = (
    "age|since|onset|disease|symptoms?|history|prior|education|smok.*|pack|hospital|stay|birth|pro.*"
)
_STATUS = "[a-z]?stat(us)?|fustat|outcome|delta|os|pfs|dfs|rfs|efs"
_EVENT = (
    "events?|cens(or(ed|ing)?)?|deaths?|dead|died|deceased|mortality|relapsed?|recur(rence|red)?|"
    "progress(ion|ed)|failure"
)
_FEWEST_TIMES = 10


def follow_up_columns(sheet: Sheet) -> list[str]:
    """Columns whose names say that they hold a length of follow-up, which no prediction could know."""
    return [name for name in sheet.meaning(_FOLLOW_UP) if _times(sheet, name) is not None]


def durations_of_status(samples: Samples, roles: Roles, options: Options, classes: Classes) -> list[str]:
    """Columns that look like the length of a follow-up, of which the target is the status at its end."""
    sheet, target = samples.sheet, str(roles.target)
    if len(classes.spec.classes) > 4:
        return []
    found = []
    is_event, is_status = name_matches(target, _EVENT), name_matches(target, _STATUS)
    named = set(map(sheet.lookup, (*options.features, *options.covariates)))
    offered = set() if options.features else set(samples.candidates) - set(map(sheet.lookup, options.exclude))
    for name, times, certain in _time_columns(sheet, roles):
        if not (certain or is_event or is_status) or (name in named and not certain):
            continue
        known = np.isfinite(times)
        ends = _ending(times[known], classes.y[known])
        bare = re.fullmatch(_UNIT, name_key(name)) is not None
        if not (
            ends or (certain and (is_event or is_status)) or (bare and name_matches(target, "events?|cens.*"))
        ):
            continue
        if name in offered or name in named or _some_leave_early(times[known], classes.y[known]):
            found.append(name)
    return found


def refuse_censored_durations(samples: Samples, roles: Roles) -> None:
    """Stop where the target is itself a length of follow-up, with a status beside it."""
    sheet, target = samples.sheet, str(roles.target)
    if status := _status_beside(sheet, target):
        raise InputError(
            f"Column {target!r} of {sheet.name} looks like the length of follow-up, and {status!r} like the "
            "status at its end. As a number, a censored time would count as the event's. Give "
            f"{_flags(status, target)}, or --outcome continuous if no time is censored."
        )


def follow_up_notes(sheet: Sheet) -> list[str]:
    """How to train on the first time to event that a table seems to hold."""
    for name in sheet.names:
        if (status := _status_beside(sheet, name)) and _times(sheet, name) is not None:
            return [f"Columns {status!r} and {name!r} may be a time to event: {_flags(status, name)}."]
    return []


def _status_beside(sheet: Sheet, duration: str) -> str | None:
    """If this column is named as a length of follow-up, the status whose name is most like its own."""
    if not _FOLLOW_UP.fullmatch(name_key(duration)) and name_key(duration) not in ("time", "duration"):
        return None
    named = (name for name in sheet.names if name_matches(name, f"{_EVENT}|{_STATUS}"))
    statuses = [name for name in named if 2 <= sheet.text(name).nunique() <= 3]
    return max(statuses, key=lambda name: SequenceMatcher(None, name, duration).ratio(), default=None)


def _flags(status: str, duration: str) -> str:
    return f"{option('--target', [status])} {option('--duration', [duration])}"


def _time_columns(sheet: Sheet, roles: Roles) -> Iterator[tuple[str, Array, bool]]:
    """Each column that may be a duration, with its numbers and whether its name leaves no doubt."""
    certain = sheet.meaning(_FOLLOW_UP)
    possible = [n for n in sheet.names if name_matches(n, _TIME) and not name_matches(n, _BEFORE_BASELINE)]
    spoken_for = {roles.target, roles.id, roles.subject, roles.batch, roles.time, VISIT_DURATION}
    for name in dict.fromkeys([*certain, *possible]):
        if (
            name not in spoken_for
            and not name.startswith("info_")
            and (times := _times(sheet, name)) is not None
        ):
            yield name, times, name in certain


def _times(sheet: Sheet, name: str) -> Array | None:
    times = read_measurement(sheet.cells[name], sheet.decimal or ".", name).values
    known = times[times >= 0]
    return times if len(known) > 0.9 * len(times) and len(np.unique(known)) >= _FEWEST_TIMES else None


def _ending(times: Array, codes: Array) -> bool:
    """Whether one class has much shorter times than the rest, as it does if it ends the follow-up."""
    for code in np.unique(codes):
        sizes = np.bincount(codes == code, minlength=2)
        chance = np.sqrt((1 / np.maximum(sizes, 1)).sum() / 12)
        if 0.5 - auroc(codes == code, times) >= max(3 * chance, 0.1):
            return True
    return False


def _some_leave_early(times: Array, codes: Array) -> bool:
    """Whether the class with the longest times has people who left before the others' typical time."""
    medians = {code: np.median(times[codes == code]) for code in np.unique(codes)}
    lasting = codes == max(medians, key=medians.__getitem__)
    return bool(not lasting.all() and (times[lasting] < np.median(times[~lasting])).mean() > 0.02)
