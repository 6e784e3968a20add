"""The attrition table, which is saved beside a visit table so that a later report can show it."""

import csv
from pathlib import Path


def attrition_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.attrition.csv")


def earlier_flow(table: Path, n_rows: int) -> tuple[tuple[str, int], ...]:
    """(stage, visits left) from the records to a visit table; nothing if the file beside it does not fit."""
    try:
        with attrition_path(table).open(encoding="utf-8", newline="") as file:
            flow = tuple(
                (f"{row['stage']} ({int(row['patients']):,} patients)", int(row["visits"]))
                for row in csv.DictReader(file)
            )
    except OSError, KeyError, TypeError, ValueError:
        return ()
    return flow if flow and flow[-1][1] == n_rows else ()
