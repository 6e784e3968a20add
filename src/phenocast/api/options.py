"""A run's options, from arguments and from a config file."""

import csv
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from phenocast import io
from phenocast._util.errors import InputError, suggestion
from phenocast._util.versions import versions

log = logging.getLogger("phenocast")
_SOURCES = ("table", "metadata", "taxonomy")


def _names(value: Any) -> tuple[str, ...]:
    """A list as it is, or one text split at commas outside double quotes."""
    if isinstance(value, str):
        return tuple(
            name.strip() for name in next(csv.reader([value], skipinitialspace=True), []) if name.strip()
        )
    return tuple(map(str, value)) if isinstance(value, Iterable) else (str(value),)


def _conditions(value: Any) -> Any:
    """COLUMN=V,V texts, or a mapping, as a mapping."""
    if isinstance(value, Mapping):
        return value
    texts = value if isinstance(value, list | tuple) else [value]
    pairs = [str(text).partition("=") for text in texts]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("write each as COLUMN=VALUE,VALUE")
    conditions: dict[str, tuple[str, ...]] = {}
    for column, _, values in pairs:
        conditions[column.strip()] = conditions.get(column.strip(), ()) + _names(values)
    return conditions


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


class InputOptions(BaseModel):
    """How to read a cohort."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    table: Any
    metadata: Any = None
    taxonomy: Any = None
    target: str
    positive: Names = ()
    negative: Names = ()
    id: str | None = None
    subject: str | None = None
    batch: str | None = None
    time: str | None = None
    subgroups: Names = ()
    where: Annotated[dict[str, Names], BeforeValidator(_conditions)] = {}
    covariates: Names = ()
    features: Names = ()
    exclude: Names = ()
    categorical: Names = ()
    rank: str | None = None
    kind: Literal["abundance", "clinical"] | None = None
    seed: int = Field(0, ge=0)
    simulated: bool = False  # the report then says so

    @classmethod
    def of(cls, given: Mapping[str, Any], config: str | Path | None = None) -> Self:
        """Validate the given options. Those that are None come from the config file or the defaults."""
        stored = _read_config(Path(config).expanduser()) if config else {}
        recorded = {section: stored.pop(section, None) for section in ("checksums", "versions", "resolved")}
        try:
            options = cls(
                **{key: value for key, value in (*stored.items(), *given.items()) if value is not None}
            )
        except ValidationError as error:
            problem = error.errors()[-1]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise InputError(
                    f"There is no option {name!r}. {suggestion(name, cls.model_fields)}"
                ) from None
            flag = "TABLE" if name == "table" else f"--{name.replace('_', '-')}"
            if problem["type"] == "missing":
                raise InputError(f"{flag} is required.") from None
            value = problem["input"]
            shown = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
            reason = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"{flag} cannot be {shown!r}: {reason}.") from None
        options._warn_of_changes(recorded, config)
        return options

    def reading(self) -> dict[str, Any]:
        """The arguments of the readers, beside the table."""
        return {
            name: getattr(self, name)
            for name in InputOptions.model_fields
            if name not in ("table", "seed", "simulated")
        }

    def record(self) -> dict[str, Any]:
        """The content of config.yaml. Take it before fitting, since the inputs may change during a run."""
        paths = {name: _path(getattr(self, name)) for name in _SOURCES}
        settings = self.model_dump(mode="json", exclude=set(_SOURCES))
        return {**paths, **settings, "checksums": self._checksums(), "versions": versions()}

    def _checksums(self) -> dict[str, str]:
        sources = {name: getattr(self, name) for name in _SOURCES}
        return {name: io.checksum(source) for name, source in sources.items() if source is not None}

    def _warn_of_changes(self, recorded: Mapping[str, Any], config: str | Path | None) -> None:
        for section, current in (("checksums", self._checksums), ("versions", versions)):
            if isinstance(before := recorded[section], dict):
                now = current()
                if changed := [name for name in before if now.get(name) != before[name]]:
                    log.warning("Changed since %s was written: %s.", config, ", ".join(changed))


class TrainOptions(InputOptions):
    """How to read a cohort, what to fit, and how to validate it."""

    recipe: Names = Field(("auto",), min_length=1)
    effort: Literal["quick", "standard", "paper"] = "standard"
    settings: dict[str, Any] = {}
    folds: int = Field(5, ge=2)
    repeats: int | None = Field(None, ge=1, le=1000)
    holdout: float | None = Field(None, gt=0, lt=1)
    fold_columns: Names = ()
    threshold: Annotated[str, BeforeValidator(str)] = "youden"


def _path(source: Any) -> str | None:
    if source is None or isinstance(source, pd.DataFrame):
        return None
    return str(Path(source).expanduser().resolve())


class _ConfigLoader(yaml.SafeLoader):
    """Keeps `yes` and `no` as text, because they are common labels."""


_ConfigLoader.add_constructor("tag:yaml.org,2002:bool", lambda loader, node: node.value)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        stored = yaml.load(path.read_bytes(), _ConfigLoader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"The config file {path} cannot be read: {error}") from error
    if not isinstance(stored, dict):
        raise InputError(
            f"{path} holds no options. Write one 'name: value' a line, as in a run's config.yaml."
        )
    stored = {str(key).replace("-", "_"): value for key, value in stored.items()}
    for name in _SOURCES:
        if stored.get(name):
            stored[name] = path.parent / Path(str(stored[name])).expanduser()
    return stored
