"""The Medical Event Data Standard.

MEDS names only birth and death. The other patterns here are those of its MIMIC-IV and OMOP conversions,
and a task's `meds_codes` rewrite a site's own codes into them.
"""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from phenocast.io.tables.source import reading
from phenocast.records.cells import Batch, Batches, as_text, distinct, meanings, reworded
from phenocast.records.folder import Folder
from phenocast.records.task import Task

_ENCOUNTER_IDS = ("encounter_id", "visit_id", "hadm_id")
# What a code is, with templates for its name and its detail (a diagnosis's system, or a lab's unit).
_PATTERNS = (
    (r"MEDS_BIRTH(//.*)?", "birth_date", "", ""),
    (r"MEDS_DEATH(//.*)?", "death_date", "", ""),
    (r"LAST_CONTACT", "last_contact_date", "", ""),
    (r"(?:GENDER|SEX)/+(.+)", "sex", r"\1", ""),
    (r"RACE/+(.+)", "race", r"\1", ""),
    (r"(?:ENCOUNTER|VISIT)/+([^/]+).*", "encounters", r"\1", ""),
    (r"HOSPITAL_ADMISSION//[^/]*OBSERVATION.*", "encounters", "observation", ""),
    (r"HOSPITAL_ADMISSION.*", "encounters", "inpatient", ""),
    (r"ED_REGISTRATION.*", "encounters", "emergency", ""),
    (r"DIAGNOSIS//ICD//(9|10)//(.+)", "diagnoses", r"\2", r"\1"),
    (r"(?:DIAGNOSIS//)?(ICD9|ICD10|SNOMED)(?:CM)?/+(.+)", "diagnoses", r"\2", r"\1"),
    (r"DIAGNOSIS//(.+)", "diagnoses", r"\1", ""),
    (r"MEDICATION//(STOP//.*|.*//(NOT|HOLD)\b.*)", "", "", ""),
    (r"(?:MEDICATION//(?:START//)?|RXNORM[^/]*/|NDC/)(.+)", "medications", r"\1", ""),
    (r"(?:LAB//|LOINC/+)(.+?)(?://(.*))?", "labs", r"\1", r"\2"),
)


class Code(NamedTuple):
    role: str = ""  # a flat table, or a column of patients
    name: str = ""
    detail: str = ""


class _Codes:
    """What each code means, by its pattern and by `metadata/codes.parquet`."""

    def __init__(self, folder: Folder, task: Task) -> None:
        self._rewrites = task.meds_codes
        self._about: dict[str, dict] = {}
        if (file := folder.path / "metadata" / "codes.parquet").is_file():
            with reading(f"{folder.name}/metadata/codes.parquet", "Parquet file"):
                columns = {"code", "description", "parent_codes"}.intersection(
                    parquet.read_schema(file).names
                )
                rows = parquet.read_table(file, columns=list(columns)).to_pylist()
                self._about = {row["code"]: row for row in rows}
        self.meaning = cache(self._meaning)

    def _meaning(self, code: str | None) -> Code:
        code = code or ""
        for pattern, replacement in self._rewrites.items():
            if match := pattern.fullmatch(code):
                return _parsed(match.expand(replacement))
        about = self._about.get(code, {})
        own, parents = _parsed(code), [_parsed(parent or "") for parent in about.get("parent_codes") or ()]
        if own.role == "medications":
            return own._replace(name=f"{own.name} {about.get('description') or ''}")
        if own.role == "labs":
            return own._replace(
                name=next((parent.name for parent in parents if parent.role == "labs"), own.name)
            )
        if own.role == "diagnoses" and not own.detail:
            return next((parent for parent in parents if parent.role == "diagnoses"), own)
        # SNOMED also names procedures and devices, so such a parent does not make a code a diagnosis.
        telling = (parent for parent in parents if parent.role == "labs" or parent.detail.startswith("ICD"))
        return own if own.role else next(telling, own)

    def part(self, field: str, batch: Batch) -> pa.Array:
        return reworded(lambda code: getattr(self.meaning(code), field) or None, batch["code"])

    def only(self, role: str, batch: Batch) -> Batch:
        return batch.filter(meanings(lambda code: self.meaning(code).role == role, bool, batch["code"]))


def _parsed(code: str) -> Code:
    for pattern, role, name, detail in _PATTERNS:
        if match := re.fullmatch(pattern, code, re.IGNORECASE):
            return Code(role, match.expand(name), match.expand(detail))
    return Code()


def read(folder: Folder, task: Task) -> Batches:
    codes = _Codes(folder, task)
    yield "patients", _patients(folder, codes)
    optional = ("numeric_value", "unit", "route", "days_supply", *_ENCOUNTER_IDS)
    for batch in folder.batches("data", ("subject_id", "time", "code"), optional):
        encounter = next((name for name in _ENCOUNTER_IDS if name in batch.columns), "encounter_id")
        yield "other", codes.only("", batch)
        for table in ("encounters", "diagnoses", "medications", "labs"):
            rows = codes.only(table, batch)
            name, detail = codes.part("name", rows), codes.part("detail", rows)
            if table == "encounters":
                columns = {"type": name, "encounter_id": rows[encounter]}
            elif table == "diagnoses":
                columns = {"code": name, "system": detail, "encounter_id": rows[encounter]}
            elif table == "medications":
                columns = {"name": name, "route": rows["route"], "days_supply": rows["days_supply"]}
            else:
                unit = reworded(lambda coded, stated: stated or coded, detail, rows["unit"])
                columns = {"test": name, "value": rows["numeric_value"], "unit": unit}
            yield table, rows.holding(patient_id=rows["subject_id"], date=rows["time"], **columns)


def _patients(folder: Folder, codes: _Codes) -> Batch:
    """Everyone with any row. Of repeated facts the first counts, but the last contact is the last."""
    subjects: dict[str, None] = {}
    facts: dict[str, dict[str, str]] = {
        role: {} for role in ("birth_date", "death_date", "last_contact_date", "sex", "race")
    }

    def note(role: str, rows: Batch, values: pa.Array) -> None:
        pairs = zip(as_text(rows["subject_id"]).to_pylist(), as_text(values).to_pylist(), strict=True)
        known, pairs_seen = facts[role], list(pairs)
        if role == "last_contact_date":
            known.update(pairs_seen)
        else:
            known.update({id: value for id, value in reversed(pairs_seen) if id not in known})

    for batch in folder.batches("data", ("subject_id", "time", "code"), ("race",)):
        subjects |= dict.fromkeys(filter(None, distinct(batch["subject_id"])[1][0]))
        for role in facts:
            rows = codes.only(role, batch)
            note(role, rows, rows["time"] if role.endswith("_date") else codes.part("name", rows))
        rows = batch.filter(np.array(pc.is_valid(batch["race"])))
        note("race", rows, rows["race"])
    columns = {role: pa.array(map(known.get, subjects), pa.string()) for role, known in facts.items()}
    return Batch(f"{folder.name}/data", {"patient_id": pa.array(list(subjects), pa.string()), **columns})
