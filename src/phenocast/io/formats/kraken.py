"""Kraken's reports, which Bracken also writes: an indented tree with each clade's reads."""

import csv
import re

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError
from phenocast.io.counts import Counts, one_sample
from phenocast.io.formats.profilers import sample_name
from phenocast.io.tables import Source, to_numbers
from phenocast.io.tables.delimited import open_delimited

# A report has no header, but it starts with its unclassified reads or with the root.
_TOP = re.compile(rb'[\t,;][" ]*[UR-]["\t,; ]+[01](\.0)?["\t,; ]+(root|unclassified)\b')
_RANK = re.compile(r"[A-Z]\d*|-")
_MAIN_RANKS = set("DPCOFGS")
_DOMAINS = {"Bacteria", "Archaea", "Eukaryota", "Viruses"}  # newer databases give them no rank


def is_report(source: Source) -> bool:
    return _TOP.search(source.data[:1000].replace(b"\0", b"")) is not None


def read(source: Source) -> Counts:
    """Every clade of a main rank under its lineage. The nesting is removed later, as for any table."""
    lineages, reads = [], []
    path: list[tuple[int, str]] = []
    for count, code, label in _clades(source):
        name = re.sub("[|;]", " ", label).strip()
        depth = len(label) - len(label.lstrip())
        while path and path[-1][0] >= depth:
            path.pop()
        rank = "D" if name in _DOMAINS and not path else code
        if rank in _MAIN_RANKS:
            path.append((depth, f"{rank.lower()}__{name}"))
            lineages.append("|".join(level for _, level in path))
            reads.append(count)
    if len(lineages) > 4 and not any("|" in lineage for lineage in lineages):
        raise InputError(
            f"{source.name} has lost the indentation that shows its tree. Use Kraken's own file."
        )
    values, _ = to_numbers(pd.Series(reads or ["0"], dtype="str"), None, source.name)
    if np.isnan(values).any():
        raise InputError(f"{source.name} gives no read count for {lineages[np.isnan(values).argmax()]!r}.")
    counts = one_sample(
        source.name, "Kraken report", sample_name(source.name), lineages or ["d__Bacteria"], values
    )
    return counts.noting("Left out the reads that Kraken placed in no domain.")


def _clades(source: Source) -> list[tuple[str, str, str]]:
    """Each line's reads, rank code and indented name. Some reports have two more columns, for minimisers."""
    text = open_delimited(source)
    clades = []
    lines = text.data.decode().split("\n")
    for number, row in enumerate(csv.reader(lines, delimiter=text.separator), start=1):
        cells = [cell for cell in row if cell.strip()]
        at = next((i for i in (3, 5) if len(cells) > i + 2 and _RANK.fullmatch(cells[i].strip())), None)
        if at is not None:
            clades.append((cells[1].strip(), cells[at].strip(), cells[at + 2]))
        elif clades and len(cells) > 1 and not cells[0].lower().startswith("total"):
            raise InputError(
                f"{source.name}, line {number}, is not a line of a Kraken report. Export it again."
            )
    return clades
