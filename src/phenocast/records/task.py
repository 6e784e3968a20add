"""A prediction task: who is in the cohort, what counts as an event, and what predicts it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from phenocast._util.errors import InputError, suggestion
from phenocast._util.yaml_files import load_yaml
from phenocast.io.tables.dates import DateOrder

BUILT_IN = Path(__file__).parent / "tasks"
MOST_SETS = 62  # membership of the code sets, or of the drug sets, is kept in the bits of one integer

EncounterType = Literal["outpatient", "inpatient", "emergency", "observation"]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
Word = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"\w")]
Days = Annotated[int, Field(ge=0, le=50_000)]
MOST_ITEMS = 20_000


def _hours_as_days(value: Any) -> Any:
    hours = re.fullmatch(r"(\d+\.?\d*) ?(h|hours?)", value) if isinstance(value, str) else None
    return float(hours[1]) / 24 if hours else value


Span = Annotated[float, BeforeValidator(_hours_as_days), Field(ge=0, le=50_000)]  # days, or like "48h"
Window = Annotated[Span, Field(ge=1 / 1440)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, ser_json_inf_nan="strings")


class CodeSet(_Strict):
    """Diagnosis codes by system. A final `*` stands for any ending; `other` matches in every system."""

    icd9: tuple[Word, ...] = ()
    icd10: tuple[Word, ...] = ()
    snomed: tuple[Word, ...] = ()
    omop: tuple[int, ...] = ()  # standard concept ids
    other: tuple[Word, ...] = ()


class Lab(_Strict):
    """One test. `units` holds what a value in each other unit is multiplied by."""

    unit: str = ""
    range: tuple[float, float] = (float("-inf"), float("inf"))
    names: tuple[Word, ...] = ()  # further names, and LOINC codes
    omop: tuple[int, ...] = ()  # concept ids, for exports that lack the concept table
    units: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = {}


class CohortRule(_Strict):
    """With no `codes`, every patient enters at the first encounter."""

    codes: tuple[Name, ...] = ()
    min_dates: int = Field(default=1, ge=1, le=1000)
    one_of_them: tuple[EncounterType, ...] = ()
    min_age: int = Field(default=0, ge=0, le=150)
    visit_types: tuple[EncounterType, ...] = ()
    delay_days: Span = 0  # from the start of a visit to the prediction
    washout_days: Span = 0
    exclude_codes: tuple[Name, ...] = ()
    exclude_drugs: tuple[Name, ...] = ()
    exclude_days: Span | None = None  # how far back exclusions look
    first_occurrence: bool | None = None  # by default, for the events that are diagnoses
    event_free_days: Span = 0
    index: Literal["all", "first"] = "all"
    subtypes: dict[Name, Name] = {}  # label: code set
    mixed_subtype: Name = "mixed"


class EncounterEvent(_Strict):
    kind: Literal["encounter"]
    types: tuple[EncounterType, ...] = Field(min_length=1)
    codes: tuple[Name, ...] = ()


class DiagnosisEvent(_Strict):
    kind: Literal["diagnosis"]
    codes: tuple[Name, ...] = Field(min_length=1)


class PrescriptionEvent(_Strict):
    kind: Literal["prescription"]
    drugs: tuple[Name, ...] = Field(min_length=1)
    oral: bool = False
    min_days_supply: Days = 0
    unless_codes: tuple[Name, ...] = ()
    unless_days_before: Days = 0


class LabEvent(_Strict):
    """A result of one of `predictors.labs`, in its unit."""

    kind: Literal["lab"]
    lab: Name
    at_least: float = float("-inf")
    below: float = float("inf")


class DeathEvent(_Strict):
    kind: Literal["death"]


Event = Annotated[
    EncounterEvent | DiagnosisEvent | PrescriptionEvent | LabEvent | DeathEvent, Field(discriminator="kind")
]


class Everything(_Strict):
    """`predictors: all`. What is left open is settled from the records."""

    min_patients: int | None = Field(None, ge=1)
    max_items: int = Field(3000, ge=1, le=MOST_ITEMS)
    windows_days: tuple[Window, ...] | None = Field(None, max_length=8)
    items: tuple[Word, ...] | None = Field(None, max_length=MOST_ITEMS)


def _switched(value: Any) -> Any:
    return {"true": {}, "yes": {}, "": {}, "false": None, "no": None}.get(str(value).lower(), value)


class Predictors(_Strict):
    all: Annotated[Everything | None, BeforeValidator(_switched)] = None
    demographics: tuple[Literal["age", "sex", "race"], ...] = ("age", "sex", "race")
    drugs: tuple[Name, ...] = ()
    diagnoses: tuple[Name, ...] = ()
    previous_episodes: Name | None = None  # the name of the column that counts them
    labs: dict[Name, Lab] = {}

    @property
    def lab_columns(self) -> list[str]:
        return [lab + suffix for lab in self.labs for suffix in ("", "_mean", "_max")]


def _spelled_out(predictors: Any) -> Any:
    return {"all": {}} if predictors == "all" else predictors


class Task(_Strict):
    """What a task's YAML file holds."""

    description: str = ""
    horizon_days: Window | None = None  # None only with no events
    gap_days: Span = 0
    episode_gap_days: Span = 0
    follow_up: Literal["own_record", "data_end"] | None = None
    require_full_window: bool = False
    min_followup_days: Days = 0
    require_lab: bool = False
    lab_current_days: Days = 0
    times: Literal["exact", "days"] | None = None
    time_unit: Literal["seconds", "minutes", "hours", "days"] | None = None  # in the long layout
    date_order: DateOrder | None = None
    meds_codes: dict[re.Pattern[str], str] = {}
    codes: dict[Name, CodeSet] = Field({}, max_length=MOST_SETS)
    drugs: dict[Name, tuple[Word, ...]] = Field({}, max_length=MOST_SETS)
    cohort: CohortRule = CohortRule()
    events: tuple[Event, ...]
    predictors: Annotated[Predictors, BeforeValidator(_spelled_out)] = Predictors()

    @model_validator(mode="after")
    def _times_agree(self) -> Self:
        if self.events and self.horizon_days is None:
            raise ValueError("horizon_days is required")
        if self.horizon_days and not self.events:
            raise ValueError("events is empty; list at least one, or remove horizon_days for no outcome")
        if self.horizon_days and self.gap_days >= self.horizon_days:
            raise ValueError("gap_days must be less than horizon_days, as both count from the visit")
        if self.times == "days" and self._has_hours:
            raise ValueError("a part of a day needs times: exact")
        return self

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        predictors = self.predictors
        codes = [*self.cohort.codes, *self.cohort.subtypes.values(), *predictors.diagnoses]
        codes += self.cohort.exclude_codes
        drugs = [*predictors.drugs, *self.cohort.exclude_drugs]
        for event in self.events:
            codes += [*getattr(event, "codes", ()), *getattr(event, "unless_codes", ())]
            drugs += getattr(event, "drugs", ())
        labs = [event.lab for event in self.events_of("lab")]
        for section, used, defined in (
            ("codes", codes, self.codes),
            ("drugs", drugs, self.drugs),
            ("predictors.labs", labs, predictors.labs),
        ):
            for name in used:
                if name not in defined:
                    raise ValueError(f"{name!r} is not defined under '{section}'")
        columns = ["patient_id", "date", "outcome", *predictors.demographics, *predictors.lab_columns]
        columns += [*predictors.drugs, *predictors.diagnoses, predictors.previous_episodes or ""]
        for name, count in Counter(map(str.lower, columns)).items():
            if count > 1 or name.startswith("info_"):
                raise ValueError(f"the column name {name!r} is taken or starts with 'info_'; rename it")
        return self

    @property
    def _has_hours(self) -> bool:
        rule, asked = self.cohort, self.predictors.all
        spans = [
            self.horizon_days,
            self.gap_days,
            self.episode_gap_days,
            *((asked and asked.windows_days) or ()),
        ]
        spans += [rule.delay_days, rule.washout_days, rule.exclude_days, rule.event_free_days]
        return any(days and days % 1 for days in spans)

    @property
    def has_times(self) -> bool:
        """Whether times of day are kept."""
        if self.times:
            return self.times == "exact"
        return self.predictors.all is not None or self.time_unit is not None or self._has_hours

    @property
    def encounter_codes(self) -> tuple[str, ...]:
        """The code sets whose encounters matter."""
        return (*self.cohort.codes, *(name for event in self.events_of("encounter") for name in event.codes))

    def as_yaml(self) -> str:
        content = self.model_dump(mode="json", exclude_defaults=True)
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)

    def events_of(self, kind: str) -> list[Any]:
        return [event for event in self.events if event.kind == kind]

    def code_bits(self, names: Iterable[str]) -> int:
        return bits(self.codes, names)

    def drug_bits(self, names: Iterable[str]) -> int:
        return bits(self.drugs, names)


def bits(choices: Iterable[str], chosen: Iterable[str]) -> int:
    """An integer with bit i set when the i-th choice is chosen."""
    chosen = set(chosen)
    return sum(1 << position for position, name in enumerate(choices) if name in chosen)


def load_task(task: str | Path | Task = "ibd-flare", settings: Mapping[str, Any] | None = None) -> Task:
    """A built-in task or a YAML file, with `settings` such as {"cohort.min_age": 16} laid over it."""
    content = task.model_dump(mode="json") if isinstance(task, Task) else _read(task)
    for key, value in (settings or {}).items():
        _set(content, key, deepcopy(value))
    try:
        return Task.model_validate(content)
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc'])) or 'the task'}: {problem['msg']}"
            for problem in error.errors()[:3]
        )
        name = "The task" if isinstance(task, Task) else f"Task {task}"
        raise InputError(f"{name} is not valid. Correct {problems}.") from error


def _read(task: str | Path) -> dict[str, Any]:
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}
    path = built_in.get(str(task), Path(task))
    if not path.is_file():
        raise InputError(f"There is no task or file {str(task)!r}. {suggestion(str(task), built_in)}")
    content = load_yaml(path, f"Task {task}")
    if not isinstance(content, dict):
        raise InputError(
            f"Task {task} must hold keys and values. Start from a copy of {built_in['ibd-flare']}."
        )
    return content


def _set(content: Any, key: str, value: Any) -> None:
    path = key.replace("-", "_").split(".")
    if path[0] not in Task.model_fields:
        raise InputError(f"A task has no setting {key!r}. {suggestion(key, Task.model_fields)}")
    if isinstance(value, str):
        value = load_yaml(value, f"The value of {key}")
    if path[0] == "predictors" and "predictors" in content:
        content["predictors"] = _spelled_out(content["predictors"])
        if path[1:2] == ["all"] and isinstance(predictors := content["predictors"], dict):
            predictors["all"] = _switched(predictors.get("all")) or {}
    try:
        for step in path[:-1]:
            content = content[int(step)] if isinstance(content, list) else content.setdefault(step, {})
        content[int(path[-1]) if isinstance(content, list) else path[-1]] = value
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"A task has no setting {key!r}. Write a path such as cohort.min_age or events.1.oral."
        ) from error
