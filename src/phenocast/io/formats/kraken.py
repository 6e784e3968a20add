"""Kraken's reports, which Bracken also writes: an indented tree with each clade's reads."""

import re

import numpy as np

from phenocast.errors import InputError
from phenocast.io.counts import Counts, one_sample
from phenocast.io.formats.profilers import sample_name
from phenocast.text import Source
from phenocast.text.delimited import decode

_LINE = re.compile(
    r" *[\d.]+\t(?P<reads>\d+)(\t\d+){1,3}\t(?P<rank>[A-Z]\d*|-)\t\d+\t(?P<indent> *)(?P<name>.+)"
)
_MAIN_RANKS = "DPCOFGS"
_DOMAINS = {"Bacteria", "Archaea", "Eukaryota", "Viruses"}  # newer databases give them no rank


def is_report(source: Source) -> bool:
    start = source.data[:400].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe\r\n")
    return _LINE.match(start.decode("latin-1")) is not None


def read(source: Source) -> Counts:
    """Every clade of a main rank under its lineage. The nesting is removed later, as for any table."""
    clades: dict[str, float] = {}
    path: list[tuple[int, str]] = []
    for number, line in enumerate(decode(source).decode().split("\n"), start=1):
        if not line.strip():
            continue
        if (row := _LINE.fullmatch(line.rstrip())) is None:
            raise InputError(
                f"{source.name}, line {number}, is not a line of a Kraken report. Export it again."
            )
        depth, name = len(row["indent"]), row["name"].replace("|", " ").replace(";", " ")
        while path and path[-1][0] >= depth:
            path.pop()
        rank = "D" if name in _DOMAINS and not path else row["rank"]
        if len(rank) == 1 and rank in _MAIN_RANKS:
            path.append((depth, f"{rank.lower()}__{name}"))
            lineage = "|".join(level for _, level in path)
            clades[lineage] = clades.get(lineage, 0) + int(row["reads"])
    values = np.array(list(clades.values()) or [0])
    counts = one_sample(
        source.name, "Kraken report", sample_name(source.name), list(clades) or ["d__Bacteria"], values
    )
    return counts.noting("Left out the reads that Kraken placed in no domain.")
