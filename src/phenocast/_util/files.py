"""Writing files so that they appear whole or not at all, and never take the place of a user's own."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from phenocast._util.errors import InputError
from phenocast._util.signals import uninterrupted, unwinding_on_termination

RECEIPTS = ".phenocast-receipts"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class WriteError(OSError):
    """An OSError whose message names what could not be written, and why."""

    def __str__(self) -> str:
        return f"Cannot write {self.filename}: {self.strerror}."


@contextmanager
def writing(name: object, streaming: bool = False) -> Iterator[None]:
    """Blame `name` for an OSError. A `streaming` block also reads, so only a lack of room is blamed."""
    try:
        yield
    except OSError as error:
        if isinstance(error, WriteError) or (streaming and error.errno not in _NO_ROOM):
            raise
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise WriteError(error.errno, cause, str(name)) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path beside `path`, which takes its place if the block succeeds."""
    with _draft(path) as draft:
        yield draft
        _put_in_place(draft, path)


@contextmanager
def outputs(paths: Sequence[Path], command: str, overwrite: bool = False) -> Iterator[list[Path]]:
    """Yield a draft for each of a command's files, and put them all in place if the block succeeds.

    A receipt beside each file lets the same command replace it later, for as long as it is unchanged.
    """
    with ExitStack() as stack:
        drafts = [stack.enter_context(_draft(path)) for path in paths]
        with writing(", ".join(map(str, paths)), streaming=True):
            yield drafts
        made = {path: draft for path, draft in zip(paths, drafts, strict=True) if draft != path}
        receipts = {path: _receipt(draft, command) for path, draft in made.items()}
        changed = [path for path in made if not path.exists() or _receipt(path, command) != receipts[path]]
        require_replaceable(changed, command, overwrite)
        with uninterrupted():
            for path, draft in made.items():
                _put_in_place(draft, path)
                with suppress(OSError):  # without a receipt, a rerun merely asks for --overwrite
                    _receipt_path(path).parent.mkdir(exist_ok=True)
                    _receipt_path(path).write_bytes(receipts[path])


def require_replaceable(paths: Iterable[Path], command: str, overwrite: bool = False) -> None:
    """Refuse files that `outputs` would not replace. Slow commands ask before they start."""
    for path in paths:
        if overwrite or not path.is_file() or not path.stat().st_size:
            continue
        kept = _receipt_path(path)
        if not kept.is_file() or kept.read_bytes() != _receipt(path, command):
            raise InputError(
                f"{path} already holds other data: '{command}' did not write it, or it has changed since. "
                "Choose another --out, or replace it with --overwrite."
            )


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder for patient data, which is removed however the block ends."""
    with (
        unwinding_on_termination(),
        writing(f"to the temporary folder {gettempdir()} (set TMPDIR to use another)", streaming=True),
        TemporaryDirectory(prefix="phenocast-") as folder,
    ):
        yield Path(folder)


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not path.is_file():  # a pipe or a device must be written to, never replaced
        yield path
        return
    real = path.resolve()
    draft = real.with_name(f".{os.getpid()}.{real.name}")
    with unwinding_on_termination():
        try:
            with writing(path):
                real.parent.mkdir(parents=True, exist_ok=True)
                draft.touch()
            yield draft
        finally:
            with suppress(OSError):
                draft.unlink()


def _put_in_place(draft: Path, path: Path) -> None:
    if draft != path:
        with writing(path):
            with suppress(OSError):  # a file that was private stays so
                shutil.copymode(path, draft)
            draft.replace(path.resolve())


def _receipt(path: Path, command: str) -> bytes:
    with path.open("rb") as file:
        return f"{command} {hashlib.file_digest(file, 'sha256').hexdigest()}\n".encode()


def _receipt_path(path: Path) -> Path:
    real = path.resolve()
    return real.parent / RECEIPTS / real.name
