"""The tables in a folder of records, read batch by batch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from phenocast._util.errors import InputError, listed
from phenocast._util.files import private_folder
from phenocast._util.keys import name_key
from phenocast.io.tables.batches import read_batches
from phenocast.io.tables.source import Allowance, extract, is_clutter
from phenocast.records.cells import Batch

_FILE_NAME = re.compile(r"(\d\w?_)?(?P<table>.+?)([-_.]\d+)*\.(?P<kind>(csv|tsv|txt)(\.gz)?|parquet|pq|xlsx)")


class Folder:
    """Each table is a file, numbered files, or a subfolder of files, named after it in any letter case."""

    def __init__(self, path: Path, name: str, allowance: Allowance | None = None) -> None:
        self.path, self.name, self._allowance = path, name, allowance
        self.files_read: set[Path] = set()
        self._files: dict[str, list[Path]] = defaultdict(list)
        for entry in _entries(path):
            if entry.is_dir():
                inside = (file for file in sorted(entry.rglob("*")) if not is_clutter(file))
                self._files[entry.name.lower()] += [f for f in inside if _FILE_NAME.fullmatch(f.name.lower())]
            elif match := _FILE_NAME.fullmatch(entry.name.lower()):
                self._files[match["table"]].append(entry)

    def __contains__(self, table: str) -> bool:
        return bool(self._files.get(table))

    def batches(self, table: str, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Batch]:
        """The named columns of a table; nothing if it is absent. "a|b" requires one of a and b."""
        files = self._files.get(table, [])
        kinds = {_FILE_NAME.sub(r"\g<kind>", file.name.lower()): file.name for file in files}
        if len(kinds) > 1:
            raise InputError(
                f"{self.name} holds {table} twice, as {listed(kinds.values())}. Keep one of them."
            )
        for file in files:
            yield from self._read(file, required, optional)

    def _read(self, file: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Batch]:
        where = str(Path(self.name, file.relative_to(self.path)))
        self.files_read.add(file.resolve())
        choose = partial(_positions, where, required, optional)
        for columns, decimal in read_batches(file, where, choose, self._allowance):
            yield Batch(where, columns, decimal)


@contextmanager
def open_folder(records: str | Path) -> Iterator[Folder]:
    """A folder or zip archive of records, or a folder that holds nothing but one of those."""
    path, name, allowance = Path(records).expanduser(), str(records), None
    if not path.exists():
        raise InputError(f"There is no folder {records}. Check the path.")
    with private_folder() as private:
        for depth in range(4):
            if path.suffix.lower() == ".zip" and path.is_file():
                archive, path = path, Path(private, str(depth))
                allowance = extract(archive, name, path, allowance)
            if not path.is_dir():
                raise InputError(f"{records} is a single file. Give the folder that holds all the tables.")
            inside = _entries(path)
            if len(inside) != 1 or inside[0].name == "data" or _FILE_NAME.fullmatch(inside[0].name.lower()):
                break
            path, name = inside[0], str(Path(name, inside[0].name))
        yield Folder(path, name, allowance)


def _entries(path: Path) -> list[Path]:
    return sorted(entry for entry in path.glob("*") if not is_clutter(Path(entry.name)))


def _positions(
    where: str, required: Sequence[str], optional: Sequence[str], names: list[str]
) -> dict[str, int]:
    """Where each wanted column stands. Case, spaces and punctuation in a name do not matter."""
    keys = list(map(name_key, names))
    for choices in required:
        if not any(name_key(name) in keys for name in choices.split("|")):
            raise InputError(
                f"{where} has no column {' or '.join(map(repr, choices.split('|')))}; it has "
                f"{listed(names)}. Rename or add the column."
            )
    wanted = [name for choices in (*required, *optional) for name in choices.split("|")]
    if twice := [name for name in wanted if keys.count(name_key(name)) > 1]:
        raise InputError(f"{where} has two columns called {twice[0]!r}. Rename or remove one.")
    return {name: keys.index(name_key(name)) for name in wanted if name_key(name) in keys}
