"""Units of measurement: their spellings, and the conversions between them that are certain."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_YEAR = 365.25
_POUND = 453.59237
_PREFIXES = {"k": 1e3, "": 1, "d": 0.1, "c": 0.01, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}


def _prefixed(symbol: str, prefixes: str, size: float = 1) -> dict[str, float]:
    return {prefix + symbol: size * _PREFIXES[prefix] for prefix in ("", *prefixes)}


# Each dimension's units with their sizes. A key lists spellings, in lower case and without a plural s.
_DIMENSIONS: dict[str, dict[str, float]] = {
    "mass": _prefixed("g", "kmunp")
    | {"kilo kilogram kilogramme": 1e3, "gram gramme gm gr": 1, "milligram": 1e-3, "ugram": 1e-6}
    | {"lb pound": _POUND, "oz ounce": _POUND / 16, "st stone": 14 * _POUND},
    "amount": _prefixed("mol", "munp"),
    "charge": _prefixed("eq", "mu"),
    "activity": _prefixed("u", "kmu") | _prefixed("iu", "kmu") | {"unit ui ie": 1, "ukat": 60, "nkat": 0.06},
    "volume": _prefixed("l", "dcmunf")
    | {"litre liter": 1, "100ml": 0.1, "cc cm3": 1e-3, "mm3 cumm cmm": 1e-6},
    "length": _prefixed("m", "kcmu")
    | {"metre meter": 1, "centimetre centimeter": 0.01, 'in inch inche "': 0.0254, "ft foot feet '": 0.3048},
    "area": {"m2": 1, "cm2": 1e-4, "mm2": 1e-6},
    "body surface": {"1.73m2 1,73m2": 1},
    "time": {
        "y yr year yo yearold yearsold an année año ano anni jahr jahre jaar": _YEAR,
        "mo mon mth month moi mois mes mese mesi monat monate maanden": _YEAR / 12,
        "w wk week semaine semana woche wochen weken": 7,
        "d day jour día dia giorni tag tage dagen 24h": 1,
        "h hr hour heure hora stunden": 1 / 24,
        "min minute": 1 / 1440,
        "s sec second": 1 / 86_400,
        "ms msec": 1e-3 / 86_400,
    },
    "count": {"cell beat breath copie cfu": 1, "k thou thousand 1000": 1e3, "million mio": 1e6},
    "pressure": {"mmhg torr": 1, "kpa": 7.500617, "cmh2o": 0.735559},
    "energy": {"kcal": 1, "kj": 1 / 4.184},
    "percent": {"% percent pct": 1},
    **{currency: {currency: 1} for currency in ("$ usd", "€ eur", "£ gbp")},
}
_TERMS = {
    spelling: (dimension, size)
    for dimension, units in _DIMENSIONS.items()
    for spellings, size in units.items()
    for spelling in spellings.split()
}
_SPELLINGS = [
    (re.compile(written), plain)
    for written, plain in (
        (r"\bper\b", "/"),
        (r"[\s\[\]]|\{.*\}|^[x×*#](?=[\s/\d])|\.$", ""),
        (r"μ|mc(?=[glm])|micro", "u"),
        (r"(?<=10)[*e^]+(?=\d)", "^"),
        (r"(?<=m)\^", ""),
        (r"(?<=\d)cells", ""),
        (r"^bpm$", "beat/min"),
        (r"^(°|o|deg(rees?)?)?(?=(c|f|celsius|fahrenheit)$)(.).*", r"°\4"),
    )
]
_SUPERSCRIPTS = re.compile(r"(?<=10)[⁰¹²³⁴-⁹]+")
_LONGEST = 40

# Grams in a mole, and the charge where results come in equivalents, by the words of a column's name.
# Urea is absent, since its mg/dL may be of urea or of its nitrogen.
_ANALYTES = {
    r"creat\w*|kreat\w*|s?cr": (113.12, 0),
    r"glu[ck]\w*|glu|fpg|fbg|fbs|glyc[ae]+mi[ae]|sugar": (180.16, 0),
    r"\w*chol\w*|[hl]dlc?": (386.65, 0),
    r"trig\w*|tg": (885.7, 0),
    r"bun|urea nitrogen": (28.014, 0),
    r"t?bili\w*": (584.66, 0),
    r"hb|hgb|h[aä]?emoglobine?|hämoglobin": (16_114.5, 0),
    r"urate|uric": (168.11, 0),
    r"lactate": (90.08, 0),
    r"iron": (55.845, 0),
    r"calcium|ca": (40.078, 2),
    r"magnesium": (24.305, 2),
    r"sodium|na": (22.99, 1),
    r"potassium|k": (39.098, 1),
    r"chloride|cl": (35.45, 1),
    r"bicarb\w*|hco3": (61.017, 1),
}
_NOT_THE_ANALYTE = re.compile(r"ratio|clearance|kinase|a1c|dehydrogenase|binding|/|\d")
_BRACKETED = re.compile(r"(?P<stem>.*\S)\s*[(\[](in )?(?P<unit>[^()\[\]]+)[)\]][\s:?*]*")
_SAFE_ENDINGS = re.compile(r"kgs?|lbs?|cm|mmhg|kpa|bpm|(year|yr|month|week|day|hour|minute)s|.*[/_.](.?l|m2)")


class Unit(NamedTuple):
    dimension: tuple[str, ...]  # the numerator's, then each denominator's
    size: float


def unit_key(text: str) -> str:
    """What the spellings of one unit share, as far as that needs no table."""
    key = unicodedata.normalize(
        "NFKC", _SUPERSCRIPTS.sub(r"^\g<0>", text).replace("″", '"').replace("′", "'")
    )
    key = re.sub(r"^([mμunp])M$", r"\1mol/l", key.strip()).casefold()
    for written, plain in _SPELLINGS:
        key = written.sub(plain, key)
    return key


@lru_cache(4096)
def parse_unit(text: str) -> Unit | None:
    """The unit of this spelling, or None if it is not a known one."""
    if not 0 < len(text) <= _LONGEST or not (key := unit_key(text)):
        return None
    if key in ("°c", "°f"):
        return Unit((key,), 1)
    first, *rest = key.split("/")
    terms = [_term(first or "cell"), *map(_term, rest)]
    dimension, size = [], 1.0
    for position, term in enumerate(terms):
        if term is None:
            return None
        dimension.append(term[0])
        size *= term[1] if position == 0 else 1 / term[1]
    return Unit(tuple(dimension), size) if 0 < size < 1e99 else None


def _term(word: str) -> tuple[str, float] | None:
    if power := re.fullmatch(r"10\^([0-9]{1,2})", word):
        return "count", 10.0 ** int(power[1])
    return _TERMS.get(word) or _TERMS.get(word.removesuffix("s"))


def conversion(given: str, wanted: str, column: str = "") -> tuple[float, float] | None:
    """The factor, and then the offset, that turn one unit into another. None where that is not certain.

    Mass and moles convert only if the name of the `column` says what was measured.
    """
    if unit_key(given).removesuffix("s") == unit_key(wanted).removesuffix("s"):
        return 1.0, 0.0
    source, target = parse_unit(given), parse_unit(wanted)
    if source is None or target is None:
        return None
    if source.dimension == target.dimension:
        return source.size / target.size, 0.0
    if line := _line(source, target, column):
        return line
    back = _line(target, source, column)
    return back and (1 / back[0], -back[1] / back[0])


def _line(source: Unit, target: Unit, column: str) -> tuple[float, float] | None:
    name = " ".join(re.findall(r"[^\W_]+|/", split_name(column)[0].casefold()))
    match source.dimension, target.dimension:
        case ("°c",), ("°f",):
            return 1.8, 32.0
        case ("amount", "amount"), ("percent",) if "a1c" in name:  # the IFCC-NGSP master equation
            return 91.48 * source.size, 2.152
    found = [facts for words, facts in _ANALYTES.items() if re.search(rf"\b({words})\b", name)]
    if len(found) != 1 or _NOT_THE_ANALYTE.search(name.replace("hco3", "")):
        return None
    molar_mass, charge = found[0]
    in_moles = {"amount": 1, "mass": 1 / molar_mass, "charge": charge and 1 / charge}
    ours, theirs = (in_moles.get(unit.dimension[0]) for unit in (source, target))
    if ours and theirs and source.dimension[1:] == target.dimension[1:] == ("volume",):
        return source.size * ours / (target.size * theirs), 0.0
    return None


@lru_cache(4096)
def split_name(name: str) -> tuple[str, str]:
    """A column's name without the unit that ends it, and that unit or "": "CRP (mg/L)", "weight_kg"."""
    if len(name) > 5 * _LONGEST:
        return name, ""
    if (found := _BRACKETED.fullmatch(name)) and found["unit"] != "min" and parse_unit(found["unit"]):
        return found["stem"], found["unit"].strip()
    for start in (mark.start() for mark in re.finditer(r"(?<=\w)[ _,.]", name)):
        ending = re.sub(r"^[ _,.]+(in[ _])?", "", name[start:])
        unit = re.sub(r"_per_|[_.]", "/", ending)
        if _SAFE_ENDINGS.fullmatch(ending.casefold()) and parse_unit(unit):
            return name[:start], unit
    return name, ""
