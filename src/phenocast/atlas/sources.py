"""A folder of studies, as `atlas build` takes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import name_key
from phenocast.atlas.clades import paths_of
from phenocast.atlas.diseases import CONTROLS, usual_name
from phenocast.data.blocks import Block
from phenocast.io.inputs import open_sheet, open_tables
from phenocast.io.lineages import GENUS, SPECIES
from phenocast.io.metadata import samples_of
from phenocast.io.options import Options
from phenocast.io.tables import as_text

CONTROL = "control"
_LAYOUT = (
    "Give a folder, or a folder of folders, each with a table named abundance.* and a sheet named samples.* "
    "whose 'disease' column says 'control' or a disease."
)


@dataclass(frozen=True, eq=False)
class Source:
    """One study's samples."""

    name: str
    people: str  # "" if the folder does not say whom it shares participants with
    assay: str
    credit: str
    block: Block
    paths: tuple[tuple[str, ...], ...]
    diseases: Array
    subjects: Array  # as integers


def read_sources(folder: Path, credits: Path | None = None) -> list[Source]:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. {_LAYOUT}")
    candidates = [folder, *sorted(path for path in folder.iterdir() if path.is_dir())]
    collections = [path for path in candidates if _file(path, "abundance")]
    if not collections:
        raise InputError(f"{folder} holds no studies. {_LAYOUT}")
    described = _rows_by(_file(folder, "studies"), "study")
    credited = _rows_by(credits, "collection")
    sources = [
        source
        for path in collections
        for source in _studies_in(path, described, credited.get(path.name, {}).get("credit", ""))
    ]
    names = pd.Index([source.name for source in sources])
    if names.has_duplicates:
        raise InputError(f"Two folders of {folder} hold {listed(names[names.duplicated()])}. Rename one.")
    return sources


def _file(folder: Path, stem: str) -> Path | None:
    found = sorted(path for path in folder.glob(f"{stem}.*") if path.is_file())
    if len(found) > 1:
        raise InputError(f"{folder} holds both {listed(path.name for path in found)}. Keep one.")
    return found[0] if found else None


def _texts(cells: pd.DataFrame, name: str, needed: str) -> pd.DataFrame:
    """The cells as text, under plain column names."""
    texts = pd.DataFrame(
        {name_key(column): as_text(cells[column]).fillna("").str.strip() for column in cells}
    )
    if needed not in texts:
        raise InputError(f"{name} has no column {needed!r}. It has {listed(cells.columns)}.")
    return texts


def _rows_by(path: Path | None, key: str) -> dict[str, dict[str, str]]:
    rows = [] if path is None else _texts(open_sheet(path)[0].cells, str(path), key).to_dict("records")
    return {row[key]: row for row in rows}


def _studies_in(folder: Path, described: dict[str, dict[str, str]], credit: str) -> Iterator[Source]:
    table, sheet = _file(folder, "abundance"), _file(folder, "samples")
    if table is None or sheet is None:
        raise InputError(f"{folder} has no samples.* sheet. {_LAYOUT}")
    samples = samples_of(open_tables(table), sheet, _file(folder, "taxonomy"), Options.of(kind="abundance"))
    block, texts = samples.abundance_by_row(), _texts(samples.sheet.cells, str(sheet), "disease")
    assert block is not None
    paths = paths_of(block)
    if block.kind != "composition" or not any(len(levels) > GENUS for levels in paths):
        raise InputError(
            f"{table} does not hold counts or proportions of genera or species. Where its features are ids, "
            "put their lineages beside it in taxonomy.tsv."
        )
    names = texts["study"].replace("", folder.name) if "study" in texts else np.full(len(texts), folder.name)
    subjects = texts.get("subject", pd.Series("", index=texts.index))
    subjects = pd.factorize(subjects.where(subjects != "", "\0" + texts.index.astype(str)))[0]
    diseases = np.array(
        [CONTROL if name_key(one) in CONTROLS else usual_name(one) for one in texts["disease"]]
    )
    has_species = np.array([len(levels) > SPECIES for levels in paths])
    for name in sorted(set(names)):
        rows = np.flatnonzero(np.asarray(names == name) & (block.totals > 0))
        facts, own = described.get(name, {}), block.take(rows)
        assay = facts.get("assay", "").lower() or ("shotgun" if own.values[:, has_species].nnz else "16s")
        yield Source(
            name,
            facts.get("people", ""),
            assay,
            facts.get("credit") or credit,
            own,
            paths,
            diseases[rows],
            subjects[rows],
        )
