"""A table with one row for each sample: metadata, or a clinical table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed, suggestion
from phenocast._util.keys import name_key
from phenocast.data.vocabulary import means
from phenocast.io.tables import Table, as_text, without_placeholders
from phenocast.io.tables.synonyms import one_spelling, synonym_keys


@dataclass(frozen=True)
class Sheet:
    """Cells, with the name and the decimal mark of the file that they came from."""

    name: str
    cells: pd.DataFrame
    decimal: str | None = "."
    units: Mapping[str, str] = field(default_factory=dict)  # from a row of them below the header
    blanked: Mapping[str, int] = field(default_factory=dict)  # each column's cells that --missing named

    @classmethod
    def of(cls, table: Table) -> Self:
        if table.cells.empty:
            raise InputError(f"{table.name} has a header but no rows. Export it again.")
        return cls(table.name, table.cells, table.decimal, table.units)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def lookup(self, name: str) -> str | None:
        """The column of this name, in any case and with any punctuation."""
        found = [name] if name in self.cells else [n for n in self.names if name_key(n) == name_key(name)]
        if found and f"{found[0]} (2)" in self.cells:
            found.append(found[0])
        if len(found) > 1:
            raise InputError(f"{self.name} has more than one column called {name!r}. Rename one of them.")
        return found[0] if found else None

    def find(self, name: str, flag: str) -> str:
        if (found := self.lookup(name)) is None:
            raise InputError(f"{self.name} has no column {name!r} ({flag}). {suggestion(name, self.names)}")
        return found

    def meaning(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self.names if means(pattern, name)]

    def text(self, name: str) -> pd.Series:
        """A column as text, with placeholders such as "NA" made missing."""
        return without_placeholders(as_text(self.cells[name]))

    def labels(self, name: str) -> pd.Series:
        """A column as text in which each label has one spelling."""
        return one_spelling(self.text(name))

    def take(self, rows: Array) -> Self:
        return replace(self, cells=self.cells.iloc[rows].reset_index(drop=True))

    def beside(self, other: Sheet) -> Self:
        """This sheet with those columns of another that it lacks."""
        taken = set(map(name_key, self.names))
        extra = other.cells[[name for name in other.names if name_key(name) not in taken]]
        return replace(
            self, cells=pd.concat([self.cells, extra], axis=1), units={**other.units, **self.units}
        )

    def holding(self, name: str, values: tuple[str, ...], flag: str) -> Array:
        """Which rows hold one of these values, in any spelling. Each must occur."""
        cells = as_text(self.cells[name])
        found = cells.dropna().unique().tolist()
        keys = synonym_keys([*found, *values])
        held = {keys[cell] for cell in found}
        for value in values:
            if keys[value] not in held:
                raise InputError(
                    f"{flag} names {value!r}, but column {name!r} of {self.name} has no such value. "
                    f"It holds {listed(sorted(found), 12) or 'nothing'}."
                )
        wanted = {keys[value] for value in values}
        return cells.isin([cell for cell in found if keys[cell] in wanted]).to_numpy()
