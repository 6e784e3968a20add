"""The bytes of a file. Whatever is unpacked, from any kind of input, is unpacked here and within limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import unicodedata
import zipfile
from collections.abc import Buffer, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from phenocast._util.errors import InputError, suggestion

MAX_BYTES = 4 << 30  # of a file that is read whole
MAX_EXPANSION = 500  # sparse count tables shrink 30 to 100 times
FREE_EXPANSION = 64 << 20  # below this size, any ratio is harmless
MAX_NESTING = 3
MAX_FILES = 100_000
MAX_CELLS = 500_000_000  # values held in memory; the zeros of a sparse table do not count

_COMPRESSORS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9]1AY": bz2.open, rb"\xfd7zXZ": lzma.open}


@dataclass
class Allowance:
    """What one file of `size` bytes may unpack to. The archives nested in it draw on the same allowance."""

    name: str
    size: int
    most: float = field(default_factory=lambda: MAX_BYTES)
    spent: dict[str, int] = field(default_factory=dict)  # by file, so that a second reading costs nothing
    total: int = 0

    def spend(self, name: str, size: int, share: float = 1) -> None:
        """`size` bytes came from this share of a file. Going by that rate stops a bomb at its start."""
        self.total += max(0, size - self.spent.get(name, 0))
        self.spent[name] = max(size, self.spent.get(name, 0))
        room = min(self.most, max(FREE_EXPANSION, MAX_EXPANSION * self.size))
        if self.total > room or (size > FREE_EXPANSION and size > share * room):
            raise InputError(
                f"{self.name} unpacks to more than {int(room) >> 20:,} MiB, the limit for an archive of its "
                "size. If it is sound, unpack it yourself."
            )


@dataclass(frozen=True)
class Source:
    """One file's content, and the name by which messages refer to it."""

    name: str
    data: bytes
    depth: int = 0  # how many zip archives it came out of
    allowance: Allowance | None = field(default=None, compare=False)
    sheets: tuple[str, ...] = ()  # those to read, if it is a workbook that has any of them

    @property
    def is_zip(self) -> bool:
        return self.data.startswith(b"PK\x03\x04")

    def archive(self) -> AbstractContextManager[zipfile.ZipFile]:
        return open_zip(io.BytesIO(self.data), self.name, self._allowance())

    def listing(self) -> list[str]:
        """The files in a zip archive, without those that operating systems add."""
        with self.archive() as archive:
            paths = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        return sorted(path for path in paths if not is_clutter(PurePosixPath(path)))

    def members(self, paths: list[str]) -> Iterator[Source]:
        allowance = self._allowance()
        with open_zip(io.BytesIO(self.data), self.name, allowance) as archive:
            for path in paths:
                with archive.open(path) as member:
                    size = archive.getinfo(path).file_size
                    yield _read(
                        member,
                        size,
                        f"{self.name}/{_as_meant(archive.getinfo(path))}",
                        allowance,
                        self.depth + 1,
                    )

    def _allowance(self) -> Allowance:
        return self.allowance or Allowance(self.name, len(self.data))


def open_source(
    path: str | os.PathLike[str], name: str | None = None, allowance: Allowance | None = None
) -> Source:
    """Read a file, undoing gzip, bzip2 or xz, and a zip archive that holds a single file."""
    file, name = Path(path).expanduser(), name or str(path)
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{name} is larger than the limit of {MAX_BYTES >> 30} GiB. Save it as BIOM or Parquet."
            )
        data = file.read_bytes()
    except FileNotFoundError:
        beside = sorted(other.name for other in file.parent.glob("*") if not other.name.startswith("."))
        advice = suggestion(file.name, beside, otherwise="Check the path.")
        raise InputError(f"There is no file {name}. {advice}") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}. Give the path of a file.") from None
    return _read(io.BytesIO(data), len(data), name, allowance or Allowance(name, len(data)), 0)


@contextmanager
def open_stream(file: Path, name: str, allowance: Allowance | None = None) -> Iterator[IO[bytes]]:
    """The same, piece by piece and so of any size, and without opening a zip archive."""
    size = file.stat().st_size
    allowance = allowance or Allowance(name, size, float("inf"))
    with file.open("rb") as packed, _unpacking(packed, size, name, allowance, 0) as stream:
        yield stream


@contextmanager
def open_zip(file: Path | IO[bytes], name: str, allowance: Allowance) -> Iterator[zipfile.ZipFile]:
    with reading(name, "zip archive"), zipfile.ZipFile(file) as archive:
        check_zip(archive, name, allowance)
        yield archive


def check_zip(archive: zipfile.ZipFile, name: str, allowance: Allowance) -> None:
    """By the declared sizes, to which zipfile holds each file."""
    entries = archive.infolist()
    if len(entries) > MAX_FILES:
        raise InputError(f"{name} holds more than {MAX_FILES:,} files, the limit. Unpack it yourself.")
    allowance.spend(f"{name}/", sum(entry.file_size for entry in entries))


def extract(file: Path, name: str, target: Path, allowance: Allowance | None = None) -> Allowance:
    """Unpack a zip archive into a new folder. Returns the allowance for what is packed inside it."""
    allowance = allowance or Allowance(name, file.stat().st_size, float("inf"))
    with open_zip(file, name, allowance) as archive:
        if allowance.spent[f"{name}/"] > shutil.disk_usage(target.parent).free / 2:
            raise InputError(f"{name} needs more room than the temporary folder has. Unpack it yourself.")
        archive.extractall(target)
    return allowance


def _as_meant(entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without the flag that says so."""
    try:
        return entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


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


class _Metered(io.RawIOBase):
    """A decompressing stream that draws on an allowance as it is read."""

    def __init__(self, stream: Any, packed: IO[bytes], size: int, name: str, allowance: Allowance) -> None:
        self._stream, self._packed, self._size, self._name = stream, packed, size, name
        self._allowance, self._count = allowance, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        count = int(self._stream.readinto(memoryview(buffer)[: 1 << 20]))
        self._count += count
        self._allowance.spend(self._name, self._count, self._packed.tell() / self._size)
        return count


@contextmanager
def _unpacking(
    packed: IO[bytes], size: int, name: str, allowance: Allowance, depth: int
) -> Iterator[IO[bytes]]:
    stream: Any = packed
    start = packed.read(8)
    packed.seek(0)
    with ExitStack() as stack:
        while depth <= MAX_NESTING:
            unpack = next((opener for magic, opener in _COMPRESSORS.items() if re.match(magic, start)), None)
            if unpack is None:
                yield stream
                return
            stack.enter_context(reading(name, "compressed file"))
            unpacked = stack.enter_context(unpack(stream))
            stream = io.BufferedReader(_Metered(unpacked, packed, size, f"{name}:{depth}", allowance))
            start, depth = stream.peek(8), depth + 1
    raise InputError(f"{name} nests archives more than {MAX_NESTING} deep. Unpack it first.")


def _read(packed: IO[bytes], size: int, name: str, allowance: Allowance, depth: int) -> Source:
    with _unpacking(packed, size, name, allowance, depth) as stream:
        data = stream.read(size if stream is packed else -1)  # a zip archive may understate a size
    source = Source(unicodedata.normalize("NFC", name), data, depth, allowance)
    if source.is_zip and len(paths := source.listing()) == 1:
        (source,) = source.members(paths)
    return source
