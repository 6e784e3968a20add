"""Saying what a file holds."""

from collections.abc import Sequence
from pathlib import Path

from phenocast import io
from phenocast.api.model import load
from phenocast.io.model_file import is_model_file


def inspect(
    file: str | Path, *, sheet: str | Sequence[str] = (), missing: str | Sequence[object] = ()
) -> str:
    """How a table is understood, or what a model file holds."""
    path = Path(file).expanduser()
    if is_model_file(path) or (path / "model.phenocast").exists():
        return repr(load(path))
    return "\n".join(io.describe(path, sheet=sheet, missing=missing))
