"""What the user says about their table. Every reader and command takes its options from here."""

import csv
import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from phenocast._util.errors import InputError, suggestion
from phenocast.data.cohort import RANKS


def _names(value: Any) -> tuple[str, ...]:
    """A list as it is, or one text split at commas outside double quotes. See also `commas.resolved`."""
    if isinstance(value, str):
        value = filter(str.strip, next(csv.reader([value], skipinitialspace=True), []))
    values = value if isinstance(value, Iterable) else [value]
    return tuple(str(name).strip() for name in values)


def _conditions(value: Any) -> Any:
    """COLUMN=V,V texts, or a mapping, as a mapping."""
    if isinstance(value, Mapping):
        return {str(column): values for column, values in value.items()}
    conditions: dict[str, tuple[str, ...]] = {}
    for text in value if isinstance(value, list | tuple) else [value]:
        column, equals, values = str(text).partition("=")
        if not equals:
            raise ValueError("write each as COLUMN=VALUE,VALUE")
        conditions[column.strip()] = conditions.get(column.strip(), ()) + _names(values)
    return conditions


def _horizons(value: Any) -> tuple[float, ...]:
    try:
        horizons = tuple(dict.fromkeys(map(float, _names(value))))
    except ValueError:
        horizons = (0,)
    if not all(0 < horizon < math.inf for horizon in horizons):
        raise ValueError("each must be a number above 0, in the unit of --duration")
    return horizons


def _sources(value: Any) -> Any:
    """NAME=FILE texts, or a mapping, as a mapping."""
    if isinstance(value, Mapping):
        return {str(name): source for name, source in value.items()}
    pairs = [str(text).partition("=") for text in (value if isinstance(value, list | tuple) else [value])]
    sources = {name.strip(): file for name, _, file in pairs if name.strip() and file}
    if len(sources) < len(pairs):
        raise ValueError("write each as NAME=FILE, with a name of its own")
    return sources


def one_of(*choices: str) -> BeforeValidator:
    """Accept a choice in any case."""

    def chosen(value: Any) -> str | None:
        if (choice := str(value).lower()) and choice not in choices:
            raise ValueError(suggestion(choice, choices))
        return choice or None

    return BeforeValidator(chosen)


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Name = Annotated[str | None, BeforeValidator(lambda value: str(value) or None)]


class Options(BaseModel):
    """How to read a cohort. Fields are the command line's options, with underscores."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    target: Name = None
    positive: Names = ()
    negative: Names = ()
    outcome: Annotated[str | None, one_of("classes", "continuous", "time")] = None
    duration: Name = None
    competing: Names = ()
    horizon: Annotated[tuple[float, ...], BeforeValidator(_horizons)] = ()
    id: Name = None
    subject: Name = None
    batch: Name = None
    time: Name = None
    compare: Name = None
    subgroups: Names = ()
    where: Annotated[dict[str, Names], BeforeValidator(_conditions)] = {}
    covariates: Names = ()
    features: Names = ()
    exclude: Names = ()
    categorical: Names = ()
    rank: Annotated[str | None, one_of(*RANKS)] = None
    taxon_map: Any = None  # a file or a DataFrame
    keep_names: bool = False
    kind: Annotated[str | None, one_of("abundance", "clinical")] = None
    fold_columns: Names = ()
    block: Annotated[dict[str, Any], BeforeValidator(_sources)] = {}
    sheet: Names = ()
    missing: Names = ()

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Validate the options. Those that are None take their defaults."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[-1]
        name, value = str(problem["loc"][0]), problem["input"]
        flag = "TABLE" if name == "table" else f"--{name.replace('_', '-')}"
        if problem["type"] == "extra_forbidden":
            raise InputError(f"There is no option {name!r}. {suggestion(name, cls.model_fields)}")
        if problem["type"] == "missing":
            raise InputError(f"{flag} is required.")
        shown = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
        reason = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{flag} cannot be {shown!r}: {reason}" + "." * (reason[-1] not in ".?"))

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is named as a description of the samples."""
        single = (self.target, self.duration, self.id, self.subject, self.batch, self.time, self.compare)
        return (*filter(None, single), *self.subgroups, *self.where, *self.covariates, *self.fold_columns)
