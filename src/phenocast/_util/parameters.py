"""Estimators' parameters, declared once: the annotation is the rule that `fit` enforces."""

from dataclasses import dataclass, field
from functools import cache
from types import GenericAlias
from typing import Annotated, Any, dataclass_transform, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from phenocast._util.errors import InputError

type Count = Annotated[int, Field(ge=1)]
type Natural = Annotated[int, Field(ge=0)]
type Folds = Annotated[int, Field(ge=2)]
type Positive = Annotated[float, Field(gt=0)]
type NonNegative = Annotated[float, Field(ge=0)]
type Share = Annotated[float, Field(ge=0, le=1)]
type PositiveShare = Annotated[float, Field(gt=0, le=1)]


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def parameters[T](cls: type[T]) -> type[T]:
    """Make a class's annotated names its parameters. For a fitted attribute, use `field(init=False)`."""
    return dataclass(eq=False, repr=False)(cls)


def check_parameters(estimator: Any) -> None:
    """Refuse a parameter whose value does not fit its annotation."""
    for name, rule in _rules(estimator.__class__).items():
        value = getattr(estimator, name)
        plain = value.item() if isinstance(value, np.generic) else value
        try:
            # Strict on scalars, or "5" would pass for a number. Any collection may stand for a tuple.
            rule.validate_python([plain], strict=np.isscalar(value))
        except ValidationError as error:
            reasons = dict.fromkeys(each["msg"].split("should ")[-1] for each in error.errors())
            raise InputError(
                f"{type(estimator).__name__} cannot take {name}={value!r}. It should {', or '.join(reasons)}."
            ) from None


@cache
def _rules(cls: type) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(cls.__init__, include_extras=True)  # type: ignore[misc]
    config = ConfigDict(arbitrary_types_allowed=True)
    unchecked = ("return", "random_state")  # NumPy checks a seed, and takes generators too
    # In a list, because a bare dataclass takes no config.
    listed: dict[str, Any] = {name: GenericAlias(list, hint) for name, hint in hints.items()}
    return {name: TypeAdapter(hint, config=config) for name, hint in listed.items() if name not in unchecked}
