"""Kraken's reports, which Bracken and Centrifuge also write: an indented tree with each clade's reads."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
from scipy import sparse

from phenocast._util.errors import InputError
from phenocast._util.keys import name_key
from phenocast.data.cohort import RANKS
from phenocast.io.counts import Counts, no_reads
from phenocast.io.formats.clades import own_reads
from phenocast.io.formats.profilers import features_in_rows, sample_name
from phenocast.io.tables import Source, Table, to_numbers
from phenocast.io.tables.delimited import open_delimited

# A report has no header, but it starts with its unclassified reads or with the root.
_TOP = re.compile(rb'[\t,;][" ]*[UR-]["\t,; ]+[01](\.0)?["\t,; ]+(root|unclassified)\b')
_HEADER = re.compile(
    rb"#Number of Samples: \d|\btot[_ ]lvl\b|\btax ?(reads|name)\b.*\btax ?(reads|name)\b", re.I
)
_LISTED = re.compile(r"#([^\t]+)\t([^\t]+)")
_CODE = re.compile(r"[A-Z]\d*|-")
_PREFIX = re.compile(r"([dpcofgs])__")
_LETTERS = {"superkingdom": "d", "domain": "d"} | {rank: rank[0] for rank in RANKS[1:]}
_LETTERS |= {letter.upper(): letter for letter in "dpcofgs"}
_DOMAINS = {"Bacteria", "Archaea", "Eukaryota", "Viruses"}  # newer databases give them no rank
_MPA_PATH = re.compile(r"[a-z]__[^|]*(\|[a-z]__[^|]*)*")


@dataclass(frozen=True)
class _Clade:
    reads: list[str]  # one cell for each sample
    rank: str
    label: str  # indented by its depth


def is_report(source: Source) -> bool:
    start = source.data[:1000].replace(b"\0", b"")
    return bool(_TOP.search(start) or _HEADER.search(start))


def read(source: Source) -> Counts:
    """One sample's report, or those that KrakenTools combined."""
    text = open_delimited(source)
    try:
        rows = list(csv.reader(text.data.decode().split("\n"), delimiter=text.separator))
    except csv.Error:
        raise InputError(f"{source.name} has a quotation mark that is never closed. Remove it.") from None
    header = next((i for i, row in enumerate(rows) if _has_name(row, "totall", "taxreads")), None)
    if header is None:
        samples, clades = [sample_name(source.name)], _clades(source.name, rows)
    else:
        samples, clades = _headed(source.name, rows, header)
    paths, cells = [], []
    for path, reads in _paths(clades):
        paths.append(path)
        cells += reads
    if not paths:
        return no_reads(source.name, "Kraken report", samples)
    if len(paths) > 4 and not any("|" in path for path in paths):
        raise InputError(
            f"{source.name} has lost the indentation that shows its tree. Use Kraken's own file."
        )
    values = to_numbers(pd.Series(cells, dtype="str"), None, source.name)[0].reshape(len(paths), -1)
    if (is_bad := ~(values >= 0).all(axis=1)).any():
        raise InputError(f"{source.name} gives no read count for {paths[is_bad.argmax()]!r}.")
    counts = own_reads(Counts(source.name, "Kraken report", sparse.csr_array(values.T), samples, paths))
    return counts.noting("Left out the reads that Kraken placed in no domain.")


def read_merged_mpa(table: Table) -> Counts | None:
    """What kreport2mpa writes with a header, and combine_mpa."""
    ids = next((name for name in table.names if name.lower() == "#classification"), None)
    if ids is None:
        return None
    counts = features_in_rows(table, "Kraken, mpa style", ids)
    return in_mpa_style(replace(counts, rows=list(map(sample_name, counts.rows))))


def in_mpa_style(counts: Counts) -> Counts:
    """Without nesting, if these are read counts of lineages that each follow their parent."""
    paths, cells = set(counts.columns), counts.values.data
    is_tree = all(_MPA_PATH.fullmatch(p) and ("|" not in p or p.rpartition("|")[0] in paths) for p in paths)
    if not is_tree or any(";" in path for path in paths) or (cells % 1 > 0).any() or (cells < 0).any():
        return counts
    return own_reads(replace(counts, format="Kraken, mpa style"))


def _paths(clades: Iterator[_Clade]) -> Iterator[tuple[str, list[str]]]:
    """The lineage and the reads of every clade of a main rank."""
    path: list[tuple[int, str]] = []
    for clade in clades:
        name = re.sub("[|;]", " ", clade.label).strip()
        depth = len(clade.label) - len(clade.label.lstrip())
        while path and path[-1][0] >= depth:
            path.pop()
        letter = "d" if name in _DOMAINS and not path else _LETTERS.get(clade.rank)
        if prefix := _PREFIX.match(name):  # GTDB's names, whose databases often have the codes wrong
            letter, name = prefix[1], name[3:]
        if letter:
            path.append((depth, f"{letter}__{name}"))
            yield "|".join(level for _, level in path), clade.reads


def _clades(name: str, rows: list[list[str]]) -> Iterator[_Clade]:
    """Some reports have two more columns, for minimisers."""
    has_begun = False
    for number, row in enumerate(rows, start=1):
        cells = [cell for cell in row if cell.strip()]
        at = next((i for i in (3, 5) if len(cells) > i + 2 and _CODE.fullmatch(cells[i].strip())), None)
        if at is not None:
            has_begun = True
            yield _Clade([cells[1].strip()], cells[at].strip(), cells[at + 2])
        elif _is_data(cells) and (has_begun or len(cells) > 6):
            raise _stray_line(name, number)


def _headed(name: str, rows: list[list[str]], header: int) -> tuple[list[str], Iterator[_Clade]]:
    """The samples and clades of combined reports, or of KrakenUniq's."""
    names, keys = [cell.strip() for cell in rows[header]], list(map(name_key, rows[header]))
    reads = [
        i for i, cell in enumerate(names) if cell.lower().endswith(("_all", " all")) and keys[i] != "totall"
    ]
    samples = _combined_samples([names[i][:-4] for i in reads], rows[:header])
    if not reads:
        reads, samples = (
            [i for i, key in enumerate(keys) if key in ("totall", "reads")][:1],
            [sample_name(name)],
        )
    ranks = [i for i, key in enumerate(keys) if key in ("lvltype", "rank")]
    labels = [i for i, key in enumerate(keys) if key in ("name", "taxname")]
    if not (reads and ranks and labels):
        raise InputError(f"{name} lacks the reads, ranks or names of a Kraken report. Export it again.")

    def clades() -> Iterator[_Clade]:
        last = max(*reads, *ranks, *labels)
        for number, row in enumerate(rows[header + 1 :], start=header + 2):
            if len(row) > last and row[labels[0]].strip():
                yield _Clade([row[i].strip() for i in reads], row[ranks[0]].strip(), row[labels[0]])
            elif _is_data([cell for cell in row if cell.strip()]):
                raise _stray_line(name, number)

    return samples, clades()


def _combined_samples(columns: list[str], above: list[list[str]]) -> list[str]:
    """Columns are numbered or named. The lines above the header give each one's name and file.

    Unless told otherwise, KrakenTools names the samples S1, S2 and so on, whatever their files are called.
    """
    lines = filter(None, (_LISTED.match("\t".join(row)) for row in above))
    listed = {line[1].strip(): sample_name(line[2].strip()) for line in lines}
    numbers = {str(i + 1): name for i, name in enumerate(listed)}
    are_numbered = set(columns) == set(numbers) and not set(columns) <= set(listed)
    given = [numbers[column] for column in columns] if are_numbered else columns
    if sorted(given) != sorted(listed):
        return columns
    files = [listed[name] for name in given]
    are_serial = list(listed) == [f"S{number}" for number in numbers] and len(set(files)) == len(files)
    return files if are_serial and (are_numbered or not set(files).isdisjoint(given)) else given


def _has_name(row: list[str], *keys: str) -> bool:
    return any(name_key(cell) in keys for cell in row if cell.strip()[:1] in ("t", "T"))


def _is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and not cells[0].lower().startswith(("total", "#"))


def _stray_line(name: str, number: int) -> InputError:
    return InputError(f"{name}, line {number}, is not a line of a Kraken report. Export it again.")
