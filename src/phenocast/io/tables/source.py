"""The bytes of a file, unpacked within limits."""

import bz2
import gzip
import lzma
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

from phenocast._util.errors import InputError, suggestion

MAX_BYTES = 4 << 30
MAX_EXPANSION = 500  # sparse count tables shrink 30 to 100 times
FREE_EXPANSION = 64 << 20  # below this size, any ratio is harmless
MAX_NESTING = 3
MAX_FILES = 100_000
MAX_CELLS = 500_000_000  # values held in memory; the zeros of a sparse table do not count

_COMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True)
class Source:
    """One file's content, and the name by which messages refer to it."""

    name: str
    data: bytes
    depth: int = 0  # how many archives it came out of

    @property
    def is_zip(self) -> bool:
        return self.data.startswith(b"PK\x03\x04")

    def listing(self) -> list[str]:
        """The files in a zip archive, without those that operating systems add."""
        with self._archive() as archive:
            paths = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        return sorted(path for path in paths if not is_clutter(PurePosixPath(path)))

    def members(self, paths: list[str]) -> Iterator[Source]:
        with self._archive() as archive:
            for path in paths:
                yield _unpacked(self._inner(f"{self.name}/{path}", archive.read(path)))

    def _inner(self, name: str, data: bytes) -> Source:
        if self.depth >= MAX_NESTING:
            raise InputError(f"{self.name} nests archives more than {MAX_NESTING} deep. Unpack it first.")
        return Source(name, data, self.depth + 1)

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        with reading(self.name, "zip archive"), zipfile.ZipFile(BytesIO(self.data)) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_FILES or sum(entry.file_size for entry in entries) > self._room:
                raise self._too_large()
            yield archive

    @property
    def _room(self) -> int:
        return min(MAX_BYTES, max(FREE_EXPANSION, MAX_EXPANSION * len(self.data)))

    def _too_large(self) -> InputError:
        return InputError(
            f"{self.name} unpacks to more than {self._room >> 20:,} MiB or {MAX_FILES:,} files, the limit "
            "for an archive of its size. If it is a real table, unpack it yourself or save it as BIOM."
        )


def open_source(path: str | os.PathLike[str]) -> Source:
    """Read a file, undoing gzip, bzip2 or xz, and a zip archive that holds a single file."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB. Save it as BIOM or Parquet."
            )
        return _unpacked(Source(str(path), file.read_bytes()))
    except FileNotFoundError:
        beside = sorted(other.name for other in file.parent.glob("*") if not other.name.startswith("."))
        advice = suggestion(file.name, beside, otherwise="Check the path.")
        raise InputError(f"There is no file {path}. {advice}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give the path of a file.") from None


def is_clutter(path: PurePosixPath | Path) -> bool:
    return path.name.startswith((".", "~$")) or "__MACOSX" in path.parts or path.name == "Thumbs.db"


def check_cells(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{name} holds {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Remove stray cells, rare features or unused columns."
        )


@contextmanager
def reading(name: str, what: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into a message."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        cause = str(error).strip().split("\n")[0][:200] or type(error).__name__
        raise InputError(
            f"{name} is not a readable {what} ({cause}). It may be damaged: copy or export it again."
        ) from error


def _unpacked(source: Source) -> Source:
    for magic, decompress in _COMPRESSORS.items():
        if source.data.startswith(magic):
            with reading(source.name, "compressed file"), decompress(BytesIO(source.data)) as stream:
                parts, size = [], 0
                while part := stream.read(1 << 20):
                    parts.append(part)
                    size += len(part)
                    if size > source._room:
                        raise source._too_large()
            return _unpacked(source._inner(source.name, b"".join(parts)))
    if source.is_zip and len(paths := source.listing()) == 1:
        (only,) = source.members(paths)
        return only
    return source
