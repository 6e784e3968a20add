"""The Medical Event Data Standard."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast.records.cells import Batch, Batches, as_text, distinct, fields, numbers, reworded
from phenocast.records.folder import Folder
from phenocast.records.layouts.concepts import UNITS
from phenocast.records.layouts.meds_codes import FACTS, Codes
from phenocast.records.vocabulary import Vocabulary, is_unstated

_REQUIRED = ("subject_id", "time", "code")
_SOURCE_TABLE, _ENCOUNTER = "table|table_name", "encounter_id|visit_id|visit_occurrence_id|hadm_id"
_VALUES = ("numeric_value", "text_value", "unit", "route", "days_supply")


def read(folder: Folder, words: Vocabulary) -> Batches:
    codes = Codes(folder, words)
    yield "patients", _patients(folder, codes)
    for batch in folder.batches("data", _REQUIRED, (*_VALUES, _SOURCE_TABLE, _ENCOUNTER)):
        batch = _understood(batch, codes)
        for role in ("encounters", "diagnoses", "medications", "labs", "other", "ending"):
            chosen = _has_role(batch, role)
            if role in ("other", "ending"):  # static facts that are of no use have no time, and need none
                chosen &= np.array(pc.is_valid(batch["time"]))
            if len(rows := batch.filter(chosen)):
                is_idle = role == "ending" or (role == "other" and not words.task.predictors.all)
                columns = {"test": rows["name"]} if is_idle else _columns(role, rows)
                table = "other" if role == "ending" else role
                yield table, rows.holding(patient_id=rows["subject_id"], date=rows["time"], **columns)


def _understood(batch: Batch, codes: Codes) -> Batch:
    return batch.holding(**batch.columns, **fields(codes.meaning, batch["code"], batch.first(_SOURCE_TABLE)))


def _has_role(batch: Batch, role: str) -> Array:
    positions, (roles,) = distinct(batch["role"])
    return np.array([own == role for own in roles]).take(positions)


def _columns(role: str, rows: Batch) -> dict[str, pa.Array]:
    name, detail, encounter = rows["name"], rows["detail"], rows.first(_ENCOUNTER)
    if role == "encounters":
        return {"type": name, "encounter_id": encounter}
    if role == "diagnoses":
        return {"code": name, "system": detail, "code_sets": rows["code_sets"], "encounter_id": encounter}
    if role == "medications":
        route = reworded(lambda implied, stated: stated or implied, detail, rows["route"])
        return {"name": name, "label": rows["label"], "route": route, "days_supply": rows["days_supply"]}
    values = np.array(numbers(rows, "numeric_value"))
    worded = np.isnan(values)
    values[worded] = numbers(rows.holding(text_value=rows["text_value"].filter(worded)), "text_value")
    unit = reworded(_unit, detail, rows["unit"])
    return {"test": name, "value": pa.array(values), "text": rows["text_value"], "unit": unit}


def _unit(coded: str | None, stated: str | None) -> str | None:
    """OMOP_MEDS gives a unit as its concept id."""
    if stated and stated.isdecimal():
        stated = UNITS.get(int(stated), f"concept {stated}") if int(stated) else None
    return coded if is_unstated(stated) else stated


def _patients(folder: Folder, codes: Codes) -> Batch:
    """Everyone with any row. Of repeated facts the first counts, but the last contact is the last."""
    subjects: dict[str, None] = {}
    facts: dict[str, dict[str, str]] = {role: {} for role in FACTS}

    def note(role: str, rows: Batch, values: pa.Array) -> None:
        pairs = zip(as_text(rows["subject_id"]).to_pylist(), as_text(values).to_pylist(), strict=True)
        known, pairs_seen = facts[role], [pair for pair in pairs if pair[1]]
        if role == "last_contact_date":
            known.update(pairs_seen)
        else:
            known.update({id: value for id, value in reversed(pairs_seen) if id not in known})

    for batch in folder.batches("data", _REQUIRED, ("race", _SOURCE_TABLE)):
        subjects |= dict.fromkeys(filter(None, distinct(batch["subject_id"])[1][0]))
        batch = _understood(batch, codes)
        for role in facts:
            rows = batch.filter(_has_role(batch, role))
            note(role, rows, rows["time"] if role.endswith("_date") else rows["name"])
        rows = batch.filter(np.array(pc.is_valid(batch["race"])))
        note("race", rows, rows["race"])
    columns = {role: pa.array(map(known.get, subjects), pa.string()) for role, known in facts.items()}
    return Batch(f"{folder.name}/data", {"patient_id": pa.array(list(subjects), pa.string()), **columns})
