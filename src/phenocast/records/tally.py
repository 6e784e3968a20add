"""The account of every row that was read: used, of no concern to the task, or unusable for a reason."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast.records.cells import Batch, distinct

NOT_NEEDED = "not named by the task"
NO_SUPPLY = "no days' supply"
LATE = "after the end of the data"
_NOTABLE = 0.05  # a reason that costs this share of a table is worth a warning
_HOPELESS_ROWS = 5  # when a table of at least this size loses every row, it was misread
_MISREADINGS = ("unknown patient", "bad date", "unknown encounter type")
_ADVICE = {
    "unknown patient": "Write patient ids the same way in every file.",
    "bad date": "Write dates as year-month-day, such as 2024-01-31.",
    "unknown encounter type": "Use outpatient, inpatient, emergency or observation.",
    "unknown route": "Write oral, or another usual route such as intravenous, inhaled or topical.",
    "no name": "Drugs are matched by name. Add the OMOP concept table or the MEDS descriptions, or list "
    "codes such as RxNorm/197388 among the task's drugs.",
    "unknown unit": "Add the unit and its factor to the lab's 'units' in the task.",
    "impossible value": "Check the units, and the lab's 'range' in the task.",
}


class Tally:
    def __init__(self) -> None:
        self.read = Counter[str]()
        self.dropped = Counter[tuple[str, str]]()
        self.examples: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.files: dict[str, str] = {}

    def unusable(self) -> pd.DataFrame:
        rows = [(*key, count) for key, count in self.dropped.items() if count and key[1] != NOT_NEEDED]
        return pd.DataFrame(rows, columns=["table", "reason", "rows"])

    def commonest(self, table: str, reason: str) -> str:
        """A sentence on the commonest values among the rows lost for a reason, if they were kept."""
        values = [value for value, _ in self.examples[table, reason].most_common(5)]
        return f" The commonest: {listed(values)}." if values else ""

    def refuse_if_misread(self, table: str) -> None:
        lost = {reason: self.dropped[table, reason] for reason in _MISREADINGS}
        if sum(lost.values()) == self.read[table] >= _HOPELESS_ROWS:
            reason = max(lost, key=lost.__getitem__)
            raise InputError(
                f"No row of {self.files[table]} can be used: {reason}.{self.commonest(table, reason)} "
                f"{_ADVICE[reason]}"
            )

    def warnings(self) -> list[str]:
        found = []
        for (table, reason), count in self.dropped.items():
            needed = self.read[table] - self.dropped[table, NOT_NEEDED]
            if reason not in (NOT_NEEDED, NO_SUPPLY, LATE) and count > _NOTABLE * needed:
                found.append(
                    f"{count:,} rows of {table} ({count / needed:.0%}) could not be used: {reason}."
                    f"{self.commonest(table, reason)} {_ADVICE.get(reason, '')}".strip()
                )
        return found


class Sieve:
    """The rows of a batch that are still in. Each dropped row is counted once, under its first reason."""

    def __init__(self, tally: Tally, table: str, batch: Batch) -> None:
        self._tally, self._table = tally, table
        self.kept = np.ones(len(batch), dtype=bool)
        tally.files.setdefault(table, batch.where)
        tally.read[table] += len(batch)

    def drop(self, mask: Array, reason: str, *shown: pa.Array) -> None:
        """Drop rows, remembering what the `shown` columns said in them."""
        rows = np.flatnonzero(mask)
        rows = rows[self.kept[rows]]
        self.kept[rows] = False
        self._tally.dropped[self._table, reason] += len(rows)
        if shown and len(rows):
            positions, values = distinct(*(column.take(rows) for column in shown))
            counts = np.bincount(positions)
            for position in np.argsort(-counts)[: min(20, np.count_nonzero(counts))]:
                said = " ".join(column[position] or "" for column in values)
                self._tally.examples[self._table, reason][said] += int(counts[position])
