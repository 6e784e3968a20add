"""What the words in records mean: encounter types, sex, race, codes, drugs, tests and units."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import get_args

from phenocast.io.tables.values import is_placeholder
from phenocast.records import units
from phenocast.records.task import EncounterType, Task, bits

UNUSED = -1  # a test that the task does not name

_MISSING = {"", "none", "unk", "declined"}  # beside the placeholders of any table
_ENCOUNTERS = {
    "outpatient": "op, ambulatory, amb, office, clinic, urgent care, day surgery, telehealth, wellness, "
    "outpatient hospital",
    "inpatient": "ip, imp, erip, admission, hospitalization, hospitalisation, "
    "emergency room and inpatient, inpatient hospital",
    "emergency": "er, ed, emer, a e, emergency room, emergency department, emergency room hospital",
    "observation": "obs, observation room",
}
_SEXES = {"female": "f, woman", "male": "m, man"}
_RACES = {
    "white": "caucasian",
    "black": "african american, black african american, black or african american",
}
_CODE_WORDS = {"rxnorm", "extension", "omop", "ndc", "atc", "concept"}
_ORAL = {"oral", "orally", "po", "mouth", "enteral"}
_NOT_ORAL = re.compile(
    r"\b(cream|ointment|lotion|gel|topical|foam|enema|rectal|suppositor|ophthal|eye|otic|nasal|spray|inhal"
    r"|nebul|actuat|formoterol|inj|iv\b|im\b|intra|solu medrol|solu cortef|depo|succ)"
)
_OTHER_ROUTES = re.compile(
    r"\b(sc|sq|pr|ih|inh|tp|top|td|neb|ou|od|os|nu)\b|cutan|derm|parenter|vagin|respir"
)
_SYSTEMS = {
    "other": r"(other|read|ctv|oxmis|icpc|opcs|cpt|hcpcs|proc|pcs|meddra|loinc|icd (o|8|11))\b",
    "icd9": r"(icd )?0?9\b",
    "icd10": r"(icd )?10\b|kcd",
    "snomed": r"snomed|sct",
}
_MISPLACED_DOT = re.compile(r"(?i)\..*\.|^\s*([a-df-z]\w{3,}|[a-z]\w?)\.")  # as in Read's K50..00
_SHAPES = {"icd9": r"\d{3,5}|V\d{2,4}|E\d{3,4}", "icd10": r"[A-Z]\d[\dA-Z]{1,5}", "snomed": r"\d{6,18}"}
_SPECIMEN = re.compile(r"^(serum|plasma) | (serum|plasma|blood|level)$")


def words(text: str | None) -> str:
    """Lower-case words and numbers with one space between them."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text or "").casefold()))


def is_missing(text: str | None) -> bool:
    return words(text) in _MISSING or is_placeholder(text or "")


def _standard(text: str | None, synonyms: dict[str, str]) -> str | None:
    if is_missing(text):
        return None
    said = words(text)
    return next((name for name, others in synonyms.items() if said in others.split(", ")), said)


def sex(text: str | None) -> str | None:
    return _standard(text, _SEXES)


def race(text: str | None) -> str | None:
    return _standard(text, _RACES)


def type_bits(types: Iterable[str]) -> int:
    return bits(get_args(EncounterType), types)


def encounter_name(text: str | None) -> str | None:
    said = re.sub(r" (visit|encounter|stay|patient)$", "", words(text).replace("out patient", "outpatient"))
    name = _standard("inpatient" if said == "in" else said, _ENCOUNTERS)
    return name if name in _ENCOUNTERS else None


def encounter_type(text: str | None) -> int:
    """The type's bit, or 0 when it is unknown."""
    return type_bits([encounter_name(text) or ""])


def is_oral(name: str | None, route: str | None) -> bool:
    """By the route or, when there is none, unless the name tells of another form."""
    if is_missing(route):
        return not _NOT_ORAL.search(words(name))
    said = re.sub(r"\bp(er)? os?\b", "po", words(route))
    return bool(_ORAL.intersection(said.split())) and not _NOT_ORAL.search(said)


def is_known_route(route: str | None) -> bool:
    said = words(route)
    return is_oral(None, route) or bool(_NOT_ORAL.search(said) or _OTHER_ROUTES.search(said))


def is_nameless(drug: str | None) -> bool:
    """Whether a drug is known only by codes."""
    return not set(re.findall(r"[^\W\d_]{2,}", (drug or "").casefold())) - _CODE_WORDS


def is_unstated(unit: str | None) -> bool:
    return is_missing(unit) and "%" not in (unit or "")


def bare_code(code: str) -> str:
    """No dot, spaces or case. A number before a dot has ICD-9's three digits, whatever a spreadsheet did."""
    category, dot, rest = "".join(code.upper().split()).partition(".")
    if dot and category.isdecimal():
        rest = rest.rstrip("0") if len(category) > 5 else rest  # a SNOMED code that was saved as a number
        category = category.lstrip("0").zfill(3)
    return category + rest.replace(".", "")


@cache
def stated_system(system: str | None) -> str | None:
    """icd9, icd10, snomed or other; None for a text that names no system."""
    said = words(system)
    return next((name for name, spelling in _SYSTEMS.items() if re.search(rf"\b({spelling})", said)), None)


def systems_of(code: str, system: str | None) -> set[str]:
    """The systems that a code may be in. Where none is stated, its shape tells."""
    if stated := stated_system(system):
        return {stated}
    if _MISPLACED_DOT.search(code):
        return set()
    return {name for name, shape in _SHAPES.items() if re.fullmatch(shape, bare_code(code))}


class Vocabulary:
    """A task's code sets, drug sets and labs, matched against what records say. Answers are remembered."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._labs = {
            words(name): position
            for position, (column, lab) in enumerate(task.predictors.labs.items())
            for name in (column, *lab.names)
        }
        self._factors = [{**lab.units, lab.unit: 1.0} for lab in task.predictors.labs.values()]
        self._codes = {
            (name, system): re.compile(
                "|".join(re.escape(bare_code(code)) for code in codes).replace(r"\*", ".*")
            )
            for name, code_set in task.codes.items()
            for system, codes in code_set
            if codes and system != "omop"
        }
        self._drugs = {
            name: re.compile(rf"\b({'|'.join(map(words, drugs))})\b")
            for name, drugs in task.drugs.items()
            if drugs
        }
        self.code_sets = cache(self._code_sets)
        self.drug_sets = cache(self._drug_sets)
        self.lab = cache(self._lab)
        self.factor = cache(self._factor)

    def _code_sets(self, code: str | None, system: str | None = None) -> int:
        """Bits for the sets that hold a code."""
        systems, code = {*systems_of(code or "", system), "other"}, bare_code(code or "")
        return self.task.code_bits(
            name for (name, of), codes in self._codes.items() if of in systems and codes.fullmatch(code)
        )

    def _drug_sets(self, name: str | None) -> int:
        said = words(name)
        return self.task.drug_bits(drugs for drugs, names in self._drugs.items() if names.search(said))

    def _lab(self, test: str | None) -> int:
        said = words(test).removeprefix("loinc ")
        return self._labs.get(said, self._labs.get(_SPECIMEN.sub("", said), UNUSED))

    def lab_name(self, *tests: str | None) -> str | None:
        """The task's name for the first of these tests that it lists."""
        position = next((lab for test in tests if (lab := self.lab(test)) != UNUSED), None)
        return None if position is None else list(self.task.predictors.labs)[position]

    def _factor(self, test: str | None, unit: str | None) -> float:
        """What converts a result to the task's unit, which a result with no unit is taken to have."""
        if (lab := self.lab(test)) == UNUSED:
            return float("nan")
        factors = self._factors[lab]
        if is_unstated(unit) or list(factors) == [""]:
            return 1.0
        ratios = {listed: units.factor(unit, listed) for listed in reversed(factors)}
        same = [listed for listed, ratio in ratios.items() if ratio == 1]
        # G/L is a count of cells to some and grams to others, so it is no basis for converting.
        related = [listed for listed, ratio in ratios.items() if ratio > 0 and listed not in ("G/L", "T/L")]
        return next((ratios[listed] * factors[listed] for listed in (*same, *related)), float("nan"))
