"""The user's own renamings, from --taxon-map."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from phenocast._util.errors import InputError
from phenocast._util.keys import name_key
from phenocast.io.lineages import normalised
from phenocast.io.tables import Table, as_text
from phenocast.io.taxa.resolver import resolve

_HEADER = re.compile(
    r"(old|from|source|original|former|previous|current|feature|taxon|synonym)?(name|id|taxon)?"
)


@dataclass(frozen=True)
class TaxonMap:
    """Pairs of an old name and its new one. An old name stands for all its spellings."""

    pairs: tuple[tuple[str, str], ...] = ()

    @classmethod
    def read(cls, table: Table, has_header: bool = False) -> Self:
        """From two columns, old names then new ones, with or without a header."""
        frame = table.cells
        if frame.shape[1] < 2:
            raise InputError(
                f"{table.name} has one column, but --taxon-map needs two: each old name, then its new name."
            )
        old, new = (as_text(frame.iloc[:, position]).fillna("").str.strip() for position in (0, 1))
        pairs = list(zip(old, new, strict=True))
        if not has_header and not _HEADER.fullmatch(name_key(table.names[0])):
            pairs.insert(0, (table.names[0].strip(), table.names[1].strip()))
        return cls.of((pair for pair in pairs if any(pair)), table.name)

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]], source: str = "--taxon-map") -> Self:
        targets: dict[str, tuple[str, str]] = {}
        for old, new in pairs:
            if not old or not new:
                raise InputError(f"{source} pairs {old or new!r} with an empty cell. Give both names.")
            _, earlier = targets.setdefault(resolve(old).key, (old, new))
            if resolve(earlier).key != resolve(new).key:
                raise InputError(f"{source} maps {old!r} to both {earlier!r} and {new!r}. Keep one of them.")

        def final(old: str, new: str) -> str:
            passed = {resolve(old).key}
            while (key := resolve(new).key) in targets and key != resolve(targets[key][1]).key:
                if key in passed:
                    raise InputError(f"{source} maps {old!r} back to itself through {new!r}. Keep one way.")
                passed.add(key)
                new = targets[key][1]
            return new

        return cls(tuple((old, final(old, new)) for old, new in targets.values()))

    def renamed(self, name: str) -> str:
        """A feature's new name, or its own if the map has none."""
        return self._by_key.get(resolve(name).key, name) if self.pairs else name

    def relined(self, lineage: str) -> str:
        """A lineage of bare names, with the deepest level that the map names replaced."""
        levels = lineage.split(";")
        for rank in reversed(range(len(levels) if self.pairs else 0)):
            marked = f"{'kpcofgs'[rank]}__{levels[rank]}"
            new = self._by_key.get(resolve(marked).key) or self._by_key.get(levels[rank])
            if levels[rank] and new:
                ours = list(resolve(new).levels) or normalised(f"{marked[:3]}{new}").split(";")
                above = [own or old for own, old in zip(ours, levels + [""] * len(ours), strict=False)]
                return ";".join(above + levels[rank + 1 :] if len(ours) == rank + 1 else above)
        return lineage

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {resolve(old).key: new for old, new in self.pairs}
