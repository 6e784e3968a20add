"""Units of measurement, as UCUM codes and as laboratories spell them."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

_SPELLINGS = (
    (r"^ucum/+|[\s\[\]]|^x|\{.*?\}|cells|^#|\.$", ""),
    (r"μ|mc(?=[glm])|micro", "u"),
    (r"(?<=10)[*e^]+(?=-?\d)", "*"),
    (r"(?<=m)\^", ""),
    (r"^10([3-9]|12)(?=/)", r"10*\1"),  # a superscript that lost its place
    (r"^(k|thou|thous|thousand|1000)/", "10*3/"),
    (r"^(m|mil|million)/(?=ul|mm3)", "10*6/"),
    (r"/(mm3|cumm|cmm)$", "/ul"),
    (r"^um3$", "fl"),
)
_PREFIXES = {"k": 3, "": 0, "d": -1, "c": -2, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
_TERM = re.compile(rf"(?:10\*(-?\d\d?)\.?)?(?:({'|'.join(_PREFIXES)})(mol|eq|osm|kat|iu|u|g|l|m))?")


class Unit(NamedTuple):
    """`10 ** exponent` times the base unit of a kind of quantity."""

    kind: str
    exponent: int


@cache
def parsed(text: str | None) -> Unit:
    """A unit that is not made of metric parts is a kind of its own. Letter case is ignored."""
    unit = unicodedata.normalize("NFKC", text or "").casefold()
    for spelling, plain in _SPELLINGS:
        unit = re.sub(spelling, plain, unit)
    bases, exponent = [], 0
    for position, term in enumerate(unit.split("/")):
        match = _TERM.fullmatch(term)
        bases.append((match[3] or "").replace("iu", "u") if match else term)
        if match:
            exponent += (int(match[1] or 0) + _PREFIXES[match[2] or ""]) * (-1 if position else 1)
    return Unit("/".join(bases), exponent)


def factor(unit: str | None, to: str) -> float:
    """What a value is multiplied by to change its unit; NaN where that depends on the substance."""
    own, wanted = parsed(unit), parsed(to)
    return 10.0 ** (own.exponent - wanted.exponent) if own.kind == wanted.kind else float("nan")
