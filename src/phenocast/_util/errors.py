"""The one error type that users see."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """A problem that the user can fix. The message names the file, column or sample, and the fix."""


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message."""
    quoted = [repr(str(value)) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, choices: Iterable[object], otherwise: str = "") -> str:
    """A sentence that offers the choice nearest to a mistyped name; else `otherwise`, or the choices."""
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    if near := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[near[0]]!r}?"
    return otherwise or f"Choose from {listed(by_folded.values(), most=15)}."


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Stop with install advice when an optional dependency is absent."""
    if find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the '{extra}' extra. From a clone of phenocast, run: pip install '.[{extra}]'"
        )
