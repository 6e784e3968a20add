"""The ibd-flare rules in plain loops, as the reference for the vectorised ones."""

from statistics import mean

import pandas as pd

from tests.records.people import LOINC, on


def visit_table(people, data_end):
    rows = [{"patient_id": id, **row} for id, person in people.items() for row in _rows(person, data_end)]
    return pd.DataFrame(rows).astype({"date": "datetime64[ms]"})


def _rows(person, data_end):
    person = person.until(data_end)
    codes = [code for _, code, _ in person.diagnoses]
    crohns, colitis = (any(c.startswith(p) for c in codes) for p in (("555", "K50"), ("556", "K51")))
    for day in sorted({day for day, _, _ in person.encounters}):
        past = person.until(day)
        end = min(data_end, data_end if person.last_contact is None else person.last_contact)
        if not (_in_cohort(past) and day <= end and (person.death is None or day <= person.death)):
            continue
        duration, status = _follow(day, min(end, day + 180), _starts(person, late=False), person.death)
        row = {
            "date": on(day),
            "outcome": float("nan") if status == 0 and duration < 180 else int(status == 1),
            "info_duration_days": duration,
            "info_status": status,
            "age": _age(person, day),
            "sex": person.sex,
            "race": person.race,
            "immunosuppressant": int(any(name == "azathioprine" for _, name, _, _ in past.medications)),
            "previous_flares": len(_starts(past, late=True)),
            "info_subtype": "indeterminate" if crohns and colitis else "CD" if crohns else "UC",
        }
        for test in LOINC:
            results = [(when, value) for when, name, value, _ in past.labs if name == test]
            values = [value for _, value in results] or [float("nan")]
            row[test] = max((value for when, value in results if when == day), default=float("nan"))
            row[f"{test}_mean"], row[f"{test}_max"] = mean(values), max(values)
        yield row


def _follow(visit, last, starts, death):
    for day in range(visit, last + 1):
        if day > visit and day in starts:
            return day - visit, 1
        if day == death:
            return day - visit, 2
    return last - visit, 0


def _age(person, day):
    today, birth = on(day), person.birth
    return today.year - birth.year - ((today.month, today.day) < (birth.month, birth.day))


def _ibd_codes(person):
    """(day recorded, day of its encounter, type) for each encounter that an IBD code belongs to."""
    for recorded, code, id in person.diagnoses:
        if code.startswith(("555", "556", "K50", "K51")):
            named = [(day, type) for day, type, own in person.encounters if id is not None and own == id]
            if not any(day <= recorded for day, _ in named):
                named += [(day, type) for day, type, _ in person.encounters if day == recorded] or [
                    (recorded, "")
                ]
            yield from ((recorded, day, type) for day, type in named)


def _in_cohort(person):
    codes = list(_ibd_codes(person))
    return (
        len({min(recorded, day) for recorded, day, _ in codes}) >= 2
        and any(type == "outpatient" for _, _, type in codes)
        and _age(person, min(recorded for recorded, _, _ in codes)) >= 18
    )


def _starts(person, late):
    """With `late`, a stay is dated by when its code first made it known."""
    stays = {}
    for recorded, day, type in _ibd_codes(person):
        if type in ("inpatient", "emergency"):
            stays.setdefault(day, []).append(max(recorded, day) if late else day)
    events = [min(days) for days in stays.values()]
    for day, name, route, supply in person.medications:
        explained = any(
            c.startswith(("J45", "L")) and day - 7 <= when <= day for when, c, _ in person.diagnoses
        )
        if name in ("prednisone", "budesonide") and route == "oral" and (supply or 0) >= 7 and not explained:
            events.append(day)
    return {day for day in events if not any(day - 90 < other < day for other in events)}
