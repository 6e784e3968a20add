"""A run's options, from arguments and from a config file."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
import yaml
from pydantic import AfterValidator, BeforeValidator, Field

from phenocast import io
from phenocast._util.errors import InputError
from phenocast._util.versions import versions
from phenocast._util.yaml_files import load_yaml
from phenocast.io.options import Name, Names, Options

log = logging.getLogger("phenocast")
_SOURCES = ("table", "metadata", "taxonomy", "taxon_map", "block", "atlas")


class InputOptions(Options):
    """A cohort's files, and how to read them."""

    table: Any
    metadata: Any = None
    taxonomy: Any = None
    target: Annotated[str, BeforeValidator(str)]
    seed: int = Field(0, ge=0)
    simulated: bool = False  # the report then says so

    @classmethod
    def configured(cls, config: str | Path | None, **given: Any) -> Self:
        """Options that are None come from the config file, or else take their defaults."""
        stored = _read_config(Path(config).expanduser()) if config else {}
        recorded = {section: stored.pop(section, None) for section in ("checksums", "versions", "resolved")}
        options = cls.of(**stored | {name: value for name, value in given.items() if value is not None})
        options._warn_of_changes(recorded, config)
        return options

    def reading(self) -> dict[str, Any]:
        """The arguments of the readers, beside the table."""
        return {name: getattr(self, name) for name in ("metadata", "taxonomy", *Options.model_fields)}

    def record(self) -> dict[str, Any]:
        """The content of config.yaml. Take it before fitting, since the inputs may change during a run."""
        paths = {name: _each(source, _path) for name, source in self._sources().items()}
        settings = self.model_dump(mode="json", exclude=set(_SOURCES))
        return {**paths, **settings, "checksums": self._checksums(), "versions": versions()}

    def _sources(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SOURCES if hasattr(self, name)}

    def _checksums(self) -> dict[str, Any]:
        checksums = {name: _each(source, io.checksum) for name, source in self._sources().items()}
        return {name: checksum for name, checksum in checksums.items() if checksum}

    def _warn_of_changes(self, recorded: Mapping[str, Any], config: str | Path | None) -> None:
        for section, current in (("checksums", self._checksums), ("versions", versions)):
            if isinstance(before := recorded[section], dict):
                now = current()
                if changed := [name for name in before if now.get(name) != before[name]]:
                    log.warning("Changed since %s was written: %s.", config, ", ".join(changed))


class TrainOptions(InputOptions):
    """How to read a cohort, what to fit, and how to validate it."""

    recipe: Annotated[Names, AfterValidator(lambda names: tuple(dict.fromkeys(names)))] = Field(
        ("auto",), min_length=1
    )
    effort: Literal["quick", "standard", "paper"] = "standard"
    disease: Name = None
    leave_out: Names = ()
    atlas: Any = None
    settings: dict[str, Any] = {}
    folds: int = Field(5, ge=2)
    repeats: int | None = Field(None, ge=1, le=1000)
    holdout: float | None = Field(None, gt=0, lt=1)
    threshold: Annotated[str, BeforeValidator(str)] = "youden"


def _each(sources: Any, change: Callable[[Any], Any]) -> Any:
    """One source, a list of them or a mapping, with each changed. A list of one is that one."""
    if isinstance(sources, Mapping):
        return {name: change(source) for name, source in sources.items()}
    if isinstance(sources, list | tuple):
        return change(sources[0]) if len(sources) == 1 else [change(source) for source in sources]
    return None if sources is None else change(sources)


def _path(source: Any) -> str | None:
    if isinstance(source, pd.DataFrame):
        return None
    return str(Path(source).expanduser().resolve())


class _ConfigLoader(yaml.SafeLoader):
    """Keeps `yes` and `no` as text, because they are common labels."""


_ConfigLoader.add_constructor("tag:yaml.org,2002:bool", lambda loader, node: node.value)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        stored = load_yaml(path, f"The config file {path}", _ConfigLoader)
    except OSError as error:
        raise InputError(f"The config file {path} cannot be read: {error}") from error
    if not isinstance(stored, dict):
        raise InputError(
            f"{path} holds no options. Write one 'name: value' a line, as in a run's config.yaml."
        )
    stored = {str(key).replace("-", "_"): value for key, value in stored.items()}
    for name in _SOURCES:
        if stored.get(name):
            given = Options.of(block=stored[name]).block if name == "block" else stored[name]
            stored[name] = _each(
                given, lambda source: source and path.parent / Path(str(source)).expanduser()
            )
    return stored
