"""What MEDS codes mean.

The standard names only birth and death. The other patterns are those of its converters from MIMIC-IV
(MIMIC_IV_MEDS) and from OMOP (meds_etl and OMOP_MEDS), and a task's `meds_codes` rewrite a site's own.
"""

import re
from functools import cache
from typing import NamedTuple

from pyarrow import parquet

from phenocast.io.tables.source import reading
from phenocast.records.folder import Folder
from phenocast.records.layouts.concepts import RACES, SEXES, VISITS
from phenocast.records.vocabulary import Vocabulary, encounter_name, is_nameless

FACTS = ("birth_date", "death_date", "last_contact_date", "sex", "race")
# What a code is, with templates for its name and its detail: a diagnosis's system, a lab's unit or a route.
_PATTERNS = (
    (r"MEDS_BIRTH(//.*)?|SNOMED/184099003", "birth_date", "", ""),
    (r"MEDS_DEATH(//.*)?|SNOMED/419620001", "death_date", "", ""),
    (r"LAST_CONTACT", "last_contact_date", "", ""),
    (r"(?:GENDER|SEX)/+(.+)", "sex", r"\1", ""),
    (r"RACE/+(.+)", "race", r"\1", ""),
    (
        r"(?:LAB//SPECIMEN_COLLECTED|MEDICATION//STOP|INFUSION_END|PROCEDURE//END)//.*|.*//end",
        "ending",
        "",
        "",
    ),
    (r"MEDICATION//.*//(NOT|HOLD|STOPPED)\b.*", "ending", "", ""),
    (r"(?:ENCOUNTER|VISIT)/+([^/]+).*", "encounters", r"\1", ""),
    (r"CMS Place of Service/+(21|51|61)", "encounters", "inpatient", ""),
    (r"CMS Place of Service/+23", "encounters", "emergency", ""),
    (
        r"CMS Place of Service/+(0?2|10|11|17|19|20|22|24|49|50|71|72)|NUCC/+261Q.*",
        "encounters",
        "outpatient",
        "",
    ),
    (r"CMS Place of Service/+(.+)", "encounters", r"\1", ""),
    (r"HOSPITAL_ADMISSION//[^/]*OBSERVATION.*", "encounters", "observation", ""),
    (r"HOSPITAL_ADMISSION.*", "encounters", "inpatient", ""),
    (r"ED_REGISTRATION.*", "encounters", "emergency", ""),
    (r"DIAGNOSIS//ICD//(9|10)//(.+)", "diagnoses", r"\2", r"\1"),
    (r"(?:DIAGNOSIS//)?(ICD9|ICD10|SNOMED|Read)(?:CM|GM|CN)?/+(.+)", "diagnoses", r"\2", r"\1"),
    (r"DIAGNOSIS//(.+)", "diagnoses", r"\1", ""),
    (r"INFUSION_START//(.+)", "medications", r"\1", "intravenous"),
    (r"MEDICATION//(?:START//)?(.+?)(?://.*)?", "medications", r"\1", ""),
    (r"(?:RXNORM[^/]*|NDC|ATC)/+.+", "medications", r"\g<0>", ""),
    (r"(?:LAB//(?:RESULT//)?|LOINC/+)(.+?)(?://(.*))?", "labs", r"\1", r"\2"),
)
# The OMOP converters keep each row's table, which tells a SNOMED procedure from a SNOMED diagnosis.
_OMOP_TABLES = {
    **dict.fromkeys(("visit", "visit_occurrence"), "encounters"),
    **dict.fromkeys(("condition", "condition_occurrence"), "diagnoses"),
    "drug_exposure": "medications",
    "measurement": "labs",
    **dict.fromkeys(("visit_detail", "procedure", "procedure_occurrence", "device_exposure"), "other"),
    **dict.fromkeys(("observation_period", "drug_era", "dose_era", "condition_era", "note"), "ending"),
}
_MOST_ANCESTORS = 1000


class Code(NamedTuple):
    role: str = "other"  # a flat table, one of the FACTS, or "ending" for a row that only shows contact
    name: str = ""
    detail: str = ""
    label: str = ""
    code_sets: int = 0


class Codes:
    """Each code's meaning, by its own pattern and by its ancestors in `metadata/codes.parquet`."""

    def __init__(self, folder: Folder, words: Vocabulary) -> None:
        self._words = words
        self._descriptions: dict[str, str] = {}
        self._parents: dict[str, list[str]] = {}
        if (file := folder.path / "metadata" / "codes.parquet").is_file():
            with reading(f"{folder.name}/metadata/codes.parquet", "Parquet file"):
                columns = {"code", "description", "parent_codes"}.intersection(
                    parquet.read_schema(file).names
                )
                for row in parquet.read_table(file, columns=list(columns)).to_pylist():
                    self._descriptions[row["code"]] = str(row.get("description") or "").partition("\n")[0]
                    self._parents.setdefault(row["code"], []).extend(
                        filter(None, row.get("parent_codes") or ())
                    )
        self.meaning = cache(self._meaning)

    def _lineage(self, code: str) -> list[str]:
        """A code, then its ancestors from the nearest."""
        lineage = [code]
        for known in lineage:
            if len(lineage) < _MOST_ANCESTORS:
                lineage.extend(parent for parent in self._parents.get(known, ()) if parent not in lineage)
        return lineage

    def _meaning(self, code: str | None, table: str | None) -> Code:
        lineage, rewritten = self._lineage(code or ""), None
        for pattern, replacement in self._words.task.meds_codes.items():
            if rewritten is None and (match := pattern.fullmatch(lineage[0])):
                rewritten = match.expand(replacement)
        related = [_parsed(known) for known in ([rewritten] if rewritten else lineage)]
        described = [text for known in lineage if (text := self._descriptions.get(known))]
        own, role = related[0], related[0].role
        if own.role == "other":
            role = next((one.role for one in related if one.role not in ("other", "ending")), "other")
            if role == "diagnoses" and own.name.startswith("PROCEDURE//"):
                role = "other"
        if not rewritten and role not in (*FACTS, "ending"):
            role = _OMOP_TABLES.get((table or "").lower(), role)
        kin = [one for one in related if one.role == role] or [own]
        return self._with_role(role, own, kin, related, described)

    def _with_role(
        self, role: str, own: Code, kin: list[Code], related: list[Code], described: list[str]
    ) -> Code:
        words, names = self._words, [one.name for one in kin]
        label = " ".join(dict.fromkeys([kin[-1 if role == "labs" else 0].name, *described[:1]]))
        if role in ("sex", "race"):
            return Code(role, _demographic(SEXES if role == "sex" else RACES, names[0]))
        if role == "encounters":
            said = (VISITS.get(int(name)) if name.isdecimal() else name for name in (*names, *described[:1]))
            return Code(role, next(filter(None, map(encounter_name, said)), names[0]))
        if role == "medications":
            name = "; ".join(dict.fromkeys([*names, *described]))
            is_coded = own.role != role or is_nameless(own.name)
            return Code(role, name, own.detail, described[0] if described and is_coded else own.name)
        if role in ("labs", "other") and (listed := words.lab_name(*(one.name for one in related))):
            return Code("labs", listed, own.detail)
        if role == "labs":
            return Code(role, label, own.detail)
        if role not in ("diagnoses", "other"):
            return Code(role)
        # A stated system outweighs the shape of a code that states none.
        stated = [one for one in related if one.role == "diagnoses" and one.detail]
        bits = words.code_sets(own.name, None if own.role == "diagnoses" and not stated else "other")
        for one in stated:
            bits |= words.code_sets(one.name, one.detail)
        if role == "other" and not bits:
            return Code(role, label)
        shown = stated[0] if stated else own
        is_icd = (
            own.role == "diagnoses" if not stated else not shown.detail.upper().startswith(("SNO", "READ"))
        )
        if is_icd:
            return Code("diagnoses", shown.name, shown.detail, code_sets=bits)
        return Code("diagnoses", label, "other", code_sets=bits)


def _parsed(code: str) -> Code:
    code = code.removesuffix("//start")
    for pattern, role, name, detail in _PATTERNS:
        if match := re.fullmatch(pattern, code, re.IGNORECASE):
            return Code(role, match.expand(name), match.expand(detail))
    return Code(name=code)


def _demographic(concepts: dict[int, str], said: str) -> str:
    """From a word, an OMOP concept id, or a code of OMOP's Race vocabulary, such as 5 or 2.06."""
    if concepts is RACES and (code := re.fullmatch(r"([1-5])(\.\d+)?", said)):
        return list(RACES.values())[int(code[1]) - 1]
    return concepts.get(int(said), "") if said.isdecimal() else said
