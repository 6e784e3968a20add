"""The packaged table of prokaryotes' names, which tools/build_synonyms.py makes."""

import gzip
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from phenocast._util.keys import name_key

PATH = Path(__file__).with_name("names.json.gz")


def plain_key(name: str) -> str:
    return name_key(name).removeprefix("candidatus")


def entry_key(rank: int, name: str) -> str:
    """What the spellings of one name at one rank share."""
    return f"{rank}{plain_key(name)}"


@dataclass(frozen=True, eq=False)
class NameTable:
    """Current taxa as a tree, with the names that lead to them, by `entry_key`.

    A species is left out if its name is current and begins with its genus, as most do.
    """

    release: str
    taxa: list[str]
    ranks: list[int]
    parents: list[int]
    names: dict[str, int]  # past and present names of the taxon itself
    holders: dict[str, int]  # GTDB's groups and MetaPhlAn's genome bins, to the taxon that holds them
    former_genera: dict[str, str]  # of species that moved

    def levels(self, taxon: int) -> list[str]:
        """The taxon's current lineage in rank order, with "" at ranks that it skips."""
        levels = [""] * (self.ranks[taxon] + 1)
        while taxon >= 0:
            levels[self.ranks[taxon]] = self.taxa[taxon]
            taxon = self.parents[taxon]
        return levels


@cache
def name_table() -> NameTable:
    return NameTable(**json.loads(gzip.decompress(PATH.read_bytes())))
