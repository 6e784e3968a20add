"""What the user says about their table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from phenocast._util.errors import InputError, suggestion
from phenocast.data.cohort import RANKS

_LISTS = (
    "positive",
    "negative",
    "subgroups",
    "covariates",
    "features",
    "exclude",
    "categorical",
    "fold_columns",
)


@dataclass(frozen=True)
class Options:
    """The options of `read_cohort`, as text."""

    target: str | None = None
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    id: str | None = None
    subject: str | None = None
    batch: str | None = None
    time: str | None = None
    subgroups: tuple[str, ...] = ()
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    covariates: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    rank: str | None = None
    kind: str | None = None
    fold_columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, where: Mapping[str, Any] | None = None, **given: Any) -> Self:
        """Accept one value in place of a list, and numbers in place of text."""
        settings: dict[str, Any] = {
            name: _texts(value) if name in _LISTS else str(value)
            for name, value in given.items()
            if value is not None and not (isinstance(value, str) and not value)
        }
        for name, choices in (("kind", ("abundance", "clinical")), ("rank", RANKS)):
            if name in settings:
                settings[name] = value = settings[name].lower()
                if value not in choices:
                    raise InputError(f"--{name} cannot be {value!r}. {suggestion(value, choices)}")
        return cls(where={str(name): _texts(values) for name, values in (where or {}).items()}, **settings)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is named as a description of the samples."""
        single = (self.target, self.id, self.subject, self.batch, self.time)
        return (*filter(None, single), *self.subgroups, *self.where, *self.covariates, *self.fold_columns)


def _texts(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(dict.fromkeys(str(value).strip() for value in (values if several else [values])))
