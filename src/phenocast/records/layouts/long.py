"""The long layout: one table of what was recorded at some time after each patient's admission."""

import numpy as np
import pyarrow as pa

from phenocast._util.errors import InputError
from phenocast.records.cells import Batch, Batches, distinct, identifiers, numbers
from phenocast.records.folder import Folder
from phenocast.records.timeline import DAY
from phenocast.records.vocabulary import Vocabulary

_ADMISSION = np.datetime64("2000-01-01", "s").astype(np.int64)  # where everyone's time 0 is put
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": DAY}
_PATIENT, _VARIABLE = "patient_id|patient|subject_id|record_id", "variable|parameter|code|test"


def read(folder: Folder, words: Vocabulary) -> Batches:
    if (unit := words.task.time_unit) is None:
        raise InputError(
            f"{folder.name} is in the long layout, whose times count from admission. Give their unit, as "
            "in --set time_unit=minutes. Records with dates go in the flat layout."
        )
    ids: dict[str, None] = {}
    for batch in folder.batches("events", (_PATIENT,)):
        ids |= dict.fromkeys(filter(None, distinct(identifiers(batch.first(_PATIENT)))[1][0]))
    patients = Batch(f"{folder.name}/events", {"patient_id": pa.array(list(ids), pa.string())})
    yield "patients", patients
    admitted = {"date": _moments(np.zeros(len(ids))), "type": pa.repeat("inpatient", len(ids))}
    yield "encounters", patients.holding(**patients.columns, **admitted)

    for batch in folder.batches("events", (_PATIENT, "time", _VARIABLE), ("value", "unit")):
        times = numbers(batch, "time")
        if np.isnan(times).all():
            raise InputError(
                f"Column 'time' of {batch.where} holds no numbers. Give the {unit} since admission, or use "
                "the flat layout for dates."
            )
        rows = batch.holding(
            patient_id=batch.first(_PATIENT),
            date=_moments(times * _SECONDS[unit]),
            test=batch.first(_VARIABLE),
            value=batch["value"],
            unit=batch["unit"],
        )
        positions, (tests,) = distinct(rows["test"])
        is_code = np.array([bool(words.code_sets(test)) for test in tests]).take(positions)
        yield "labs", rows.filter(~is_code)
        codes = rows.filter(is_code)
        yield (
            "diagnoses",
            codes.holding(patient_id=codes["patient_id"], date=codes["date"], code=codes["test"]),
        )


def _moments(seconds: np.ndarray) -> pa.Array:
    is_known = np.abs(seconds) < 1e10
    whole = np.rint(np.where(is_known, seconds, 0)).astype(np.int64)
    return pa.array(_ADMISSION + whole, pa.timestamp("s"), mask=~is_known)
