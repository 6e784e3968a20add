"""What a command that writes one file must never write over, even with --overwrite."""

from collections.abc import Iterable
from pathlib import Path

from phenocast._util.errors import InputError
from phenocast.api.run_folder import RunFolder


def check_out_file(out: Path, inputs: Iterable[object], flag: str = "--out", models: bool = False) -> None:
    """`inputs` may hold anything, and its paths count. With `models`, a model file may be replaced."""
    if not out.exists():
        return
    paths = (Path(each).expanduser() for each in inputs if isinstance(each, str | Path))
    is_input = any(path.exists() and out.samefile(path) for path in paths)
    if out.is_dir() or is_input or (out.suffix == ".phenocast" and not models):
        raise InputError(f"{flag} {out} is a folder, a model or one of the inputs. Name another file.")
    if out.name in RunFolder(out.parent).own_files():
        raise InputError(f"{flag} {out} is part of a finished run. Name another file.")
