"""One typed cell as a number and what follows it: 40 mg/L, <0.5, 5 ft 10 in, 2 days 04:30."""

import re
from itertools import pairwise
from typing import NamedTuple

from phenocast.io.clinical.units import parse_unit

_LONGEST = 80
_NUMBER = r"[+\-−]?(?:\d{1,3}(?:[ \xa0\u202f'’]\d{3})+(?:[.,]\d+)?|[\d.,]*\d)(?:e[+-]?\d+)?"
_QUANTITY = re.compile(
    rf"(?P<about>~|≈|approx\.?|about|ca?\.)? ?(?P<limit>[<>≤≥]=?|less than|under|over)?\s*"
    rf"(?P<currency>[$€£])? ?(?P<number>{_NUMBER})(?P<rest>.*)",
    re.I | re.S,
)
_TIMES_TEN = re.compile(r" ?[x×*] ?10\^(-?\d+)(?![\d ]*/)")
# Laboratories flag a result, and people add a remark. Only capitals are flags, beside litres and hours.
_REMARK = re.compile(r"(\s*([*!?↑↓]+|\([^\d()]*\)|(?<![^\s\d])(HH?|LL?|(?i:high|low|approx))))+$")
_PART = re.compile(r"""(\d+(?:\.\d+)?) ?-?([^\W\d]+|['"′″’”]|'')?[ ,.]*(?:and )?""")
_CLOCK = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_GESTATION = re.compile(r"([2-4]\d) ?\+ ?([0-6])( ?w\w*)?")
_NEXT_SMALLER = {"ft": "in", "st": "lb", "h": "min"}
_QUOTES = {"’": "ft", "'": "ft", "′": "ft", "”": "in", '"': "in", "″": "in", "''": "in"}


class Quantity(NamedTuple):
    number: str | float  # text still needs its file's decimal mark
    unit: str = ""  # whatever follows the number, known or not
    is_limit: bool = False
    has_remark: bool = False


def parse_quantity(cell: str) -> Quantity | None:
    """None for a cell that does not start with a number."""
    if len(cell) > _LONGEST:
        return None
    if summed := _clock(cell) or _compound(cell):
        return summed
    found = _QUANTITY.fullmatch(_TIMES_TEN.sub(r"e\1", cell))
    if found is None:
        return None
    rest = found["rest"].strip()
    if rest[:1] + rest[-1:] in ("()", "[]") and parse_unit(rest[1:-1]):
        rest = rest[1:-1].strip()
    unit = _REMARK.sub("", rest)
    has_remark = bool(found["about"]) or unit != rest
    return Quantity(found["number"], unit or found["currency"] or "", bool(found["limit"]), has_remark)


def meant_by_m(others: list[str]) -> str:
    """An "m" is a month beside years or days, a minute beside hours, and otherwise a metre."""
    sizes = [unit.size for unit in map(parse_unit, others) if unit and unit.dimension == ("time",)]
    return "m" if not sizes else "months" if max(sizes) >= 1 else "min"


def _clock(cell: str) -> Quantity | None:
    if found := _CLOCK.fullmatch(cell):
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups())
        hours += minutes / 60 + seconds / 3600
        return Quantity(days + hours / 24, "days") if found[1] else Quantity(hours, "h")
    found = _GESTATION.fullmatch(cell)
    return found and Quantity(int(found[1]) + int(found[2]) / 7, "weeks")


def _compound(cell: str) -> Quantity | None:
    """Parts of falling size, such as 3y 2m or 5'10, in the unit of the first."""
    parts = _PART.findall(cell)
    if len(parts) < 2 or _PART.sub("", cell) or not all(name for _, name in parts[:-1]):
        return None
    names = [_QUOTES.get(name, name.lower()) for _, name in parts]
    names[-1] = names[-1] or _NEXT_SMALLER.get(names[-2], "")
    names = [meant_by_m(names) if name == "m" else name for name in names]
    units = [unit for unit in map(parse_unit, names) if unit]
    if len(units) < len(parts) or any(
        a.dimension != b.dimension or a.size <= b.size for a, b in pairwise(units)
    ):
        return None
    total = sum(float(number) * unit.size for (number, _), unit in zip(parts, units, strict=True))
    return Quantity(total / units[0].size, names[0])
