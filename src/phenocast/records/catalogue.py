"""`predictors: all`: a number for everything that the records name, and the choice of what is common."""

import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.records import units, vocabulary
from phenocast.records.store import Columns
from phenocast.records.summaries import Selection
from phenocast.records.task import Everything
from phenocast.records.timeline import DAY, SHIFT, run_starts

_WINDOWS_DAYS = (1 / 24, 0.25, 1.0, 7.0, 30.0, 365.0)
_LONGEST_NAME, _LONGEST_ANSWER = 70, 30
_SIGNS = {"%": " pct ", "#": " n ", "<": " lt ", ">": " gt ", "+": " plus ", "μ": "u"}
_STRENGTH = re.compile(r"\W*(?<![a-z\d.])[\d.,/-]+ ?(%|(mg|mcg|ug|g|gm|ml|meq|mmol|unt|units?|iu)\b).*")
_PACKING = re.compile(r"^(nda\d+ |[\d.]+ (hr|ml|actuat|day) )+")


class Item(NamedTuple):
    name: str  # how its columns begin, such as dx_E119
    unit: str | None = None  # None unless it has values, and "" where they come with no unit
    group: str = ""

    def __str__(self) -> str:
        """As a task lists it."""
        return self.name if self.unit is None else f"{self.name} [{self.unit}]"

    @classmethod
    def listed(cls, text: str) -> Item:
        name, bracket, unit = text.partition(" [")
        return cls(name, unit.removesuffix("]") if bracket else None)

    @property
    def column(self) -> str:
        return "_".join(filter(None, (self.name, _slug((self.unit or "").replace("/", " per ")))))


def _slug(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().translate(str.maketrans(_SIGNS))
    slug = "_".join(re.findall(r"[^\W_]+", re.sub(r"-\s*$", " minus", text)))
    return slug if len(slug) <= _LONGEST_NAME else f"{slug[:_LONGEST_NAME]}_{zlib.crc32(slug.encode()):x}"


def visit(type: str | None) -> Item | None:
    name = vocabulary.encounter_name(type)
    return Item(f"visit_{name}") if name else None


def diagnosis(code: str | None, system: str | None = None) -> Item | None:
    """An ICD code also counts for its category, which is named like E11x."""
    if not code:
        return None
    systems, bare = vocabulary.systems_of(code, system), vocabulary.bare_code(code)
    if not systems & {"icd9", "icd10"} or not bare.isalnum():
        return Item(f"dx_{_slug(code)}")
    is_external = bare[0] in "EV" and systems == {"icd9"}  # ICD-10 uses these letters for other things
    prefix, length = ("dx_icd9_", 3 + (bare[0] == "E")) if is_external else ("dx_", 3)
    return Item(prefix + bare, group=f"{prefix}{bare[:length]}x")


def drug(name: str | None) -> Item | None:
    """Strengths and forms of one drug count together."""
    said = _PACKING.sub("", (name or "").casefold())
    ingredients = [_STRENGTH.sub("", part) for part in said.split(" / ")]
    return Item(f"rx_{_slug(' '.join(ingredients)) or _slug(said)}") if said else None


def result(test: str | None, unit: str | None) -> Item | None:
    stated = "" if vocabulary.is_unstated(unit) else (unit or "").removeprefix("UCUM/")
    return Item(f"lab_{_slug(test)}", stated) if test else None


def answer(test: str | None, said: str | None, prefix: str = "lab") -> Item | None:
    """A record with no number: a code, with its short answer if it has one."""
    is_short = said and len(said) <= _LONGEST_ANSWER and not vocabulary.is_missing(said)
    if not test:
        return None
    if is_short:
        return Item(f"{prefix}_{_slug(test)}_is_{_slug(said or '')}")
    return Item(f"{prefix}_{_slug(test)}{'_done' if prefix == 'lab' else ''}")


def other(name: str | None, said: str | None) -> Item | None:
    return answer(name, said, "code")


class Catalogue:
    def __init__(self) -> None:
        self._numbers: dict[Item, int] = {}
        self.numbering = cache(self._numbering)

    def _numbering(self, item_of: Callable[..., Item | None]) -> Callable[..., int]:
        """From cells to their item's number, or to -1."""

        def number(*cells: str | None) -> int:
            item = item_of(*cells)
            return -1 if item is None else self._numbers.setdefault(item, len(self._numbers))

        return cache(number)

    def choose(self, asked: Everything, known: Callable[[], Iterable[Columns]]) -> Everything:
        """`asked` with its items and windows settled, from the `known` rows of each part of the patients."""
        if asked.items is not None and asked.windows_days is not None:
            return asked
        rows, spans, n_patients = np.zeros(len(self._numbers), np.int64), [], 0
        is_visit = np.array([item.name.startswith("visit_") for item in self._numbers], dtype=bool)
        for items in known():
            rows += np.bincount(items["item"], minlength=len(rows))
            spans.append(_spans(items["key"][~is_visit[items["item"]]]))
            n_patients += int(np.count_nonzero(np.bincount(items["key"] >> SHIFT)))
        if asked.windows_days is None:
            asked = asked.model_copy(update={"windows_days": _windows(np.concatenate(spans))})
        if asked.items is not None:
            return asked

        patients = self._patients(self._candidates(rows), known())
        for item in self._numbers:  # a category adds nothing to a code that all its patients have
            if item.group and patients[Item(item.name)] == patients[Item(item.group)]:
                patients[Item(item.group)] = 0
        fewest = asked.min_patients or min(max(5, -(-n_patients // 100)), 250)
        common = [item for item, count in patients.most_common(asked.max_items) if count >= fewest]
        return asked.model_copy(update={"items": tuple(sorted(map(str, common)))})

    def _candidates(self, rows: Array) -> list[Item]:
        """Every code and category, and each test in its commonest unit of each kind; the labs first."""
        labs: dict[tuple[str, str], Item] = {}
        codes: set[Item] = set()
        seen = (item for item, number in self._numbers.items() if rows[number])
        for item in sorted(seen, key=lambda item: (-rows[self._numbers[item]], str(item))):
            if item.unit is None:
                codes |= {Item(name) for name in (item.name, item.group) if name}
            else:
                labs.setdefault((item.name, item.unit and units.parsed(item.unit).kind), item)
        with_unit = {item.name for item in labs.values() if item.unit}
        return [*(item for item in labs.values() if item.unit or item.name not in with_unit), *sorted(codes)]

    def _patients(self, candidates: list[Item], parts: Iterable[Columns]) -> Counter[Item]:
        everything, width = self._selection(candidates, ()), len(candidates) + 1
        patients = np.zeros(width, np.int64)
        for items in map(everything.records, parts):
            pairs = np.sort((items["key"] >> SHIFT) * width + items["item"])
            patients += np.bincount(pairs[run_starts(pairs)] % width, minlength=width)
        return Counter(dict(zip(candidates, patients.tolist(), strict=False)))

    def selection(self, settled: Everything) -> Selection:
        items = {item.column: item for item in map(Item.listed, settled.items or ())}.values()
        return self._selection(sorted(items, key=lambda item: item.unit is None), settled.windows_days or ())

    def _selection(self, chosen: list[Item], windows_days: tuple[float, ...]) -> Selection:
        codes = {item.name: position for position, item in enumerate(chosen) if item.unit is None}
        labs = defaultdict(list)
        for position, item in enumerate(chosen):
            if item.unit is not None:
                labs[item.name].append((position, item.unit))
        own, group = np.full((2, len(self._numbers)), -1, np.int32)
        factor = np.ones(len(self._numbers))
        for item, number in self._numbers.items():
            if item.unit is None:
                own[number], group[number] = codes.get(item.name, -1), codes.get(item.group, -1)
                continue
            choices = labs[item.name]
            for position, unit in choices:
                # Where a test has one kind of unit, a result with no unit is taken to have it.
                is_implied = len(choices) == 1 and not item.unit
                if not np.isnan(ratio := 1.0 if is_implied else units.factor(item.unit, unit)):
                    own[number], factor[number] = position, ratio
        names = tuple(item.column for item in chosen)
        return Selection(
            names, len(chosen) - len(codes), tuple(sorted(set(windows_days))), own, group, factor
        )


def _spans(keys: Array) -> Array:
    """The days from each patient's first record to the last."""
    keys = np.sort(keys)
    last = np.flatnonzero(np.diff(keys >> SHIFT, append=-1))
    return (keys[last] - keys[np.append(0, last[:-1] + 1)[: len(last)]]) / DAY


def _windows(spans: Array) -> tuple[float, ...]:
    """The two longest usual windows that are shorter than most patients' records of any length."""
    typical = np.quantile(spans[spans > 0], 0.75) if spans.any() else 0
    return tuple(days for days in _WINDOWS_DAYS if days < typical)[-2:]
