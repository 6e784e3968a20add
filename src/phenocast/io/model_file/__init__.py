"""The model file: a zip of a JSON manifest and plain arrays, checked on probe rows when it is opened."""

import pkgutil
import zipfile
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from phenocast import forms
from phenocast._util.archive import DAMAGE, MANIFEST, is_unchanged, read_content, read_manifest, write_archive
from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError
from phenocast.data.blocks import Block
from phenocast.data.findings import Finding
from phenocast.data.outcome import OutcomeSpec
from phenocast.data.schema import Column, Schema
from phenocast.forms.base import Form
from phenocast.io.matching import Profile
from phenocast.io.matching.columns import ColumnProfile
from phenocast.io.matching.overlap import Marks
from phenocast.io.matching.profile import BLOCK_PROFILES
from phenocast.io.model_file.soundness import check_soundness
from phenocast.io.model_file.upgrade import upgraded
from phenocast.io.tables.source import Allowance, check_zip

FORMAT = 2
_MAGIC = "phenocast-model"
_MOST_BYTES = 8 << 30
_MOST_MANIFEST_BYTES = 1 << 30
_PROBES = 4
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class SavedModel:
    """All that a model file holds. Field names are part of the format."""

    recipe: str
    settings: dict[str, Any]
    form: Form  # the schema's matrix to calibrated predictions
    schema: Schema
    profile: Profile  # what the training samples were like
    background: Matrix  # one row of typical values, for explanations
    target: str
    outcome: OutcomeSpec
    class_shares: Array  # in training
    threshold: float | None
    summary: dict[str, Any]  # cohort sizes and held-out metrics
    findings: tuple[Finding, ...]
    versions: dict[str, str]
    updates: tuple[dict[str, Any], ...] = ()  # what has been done to adapt the model to other sites

    @property
    def holds_rows(self) -> bool:
        return any(form.holds_rows for form in self.form.walk())


def save_model(model: SavedModel, path: Path) -> None:
    probes = _probe_rows(model)
    content = {"model": model, "probes": probes, "expected": model.form.apply(probes)}
    write_archive(path, {"type": _MAGIC, "format": FORMAT}, content, _types())


def load_model(path: Path) -> SavedModel:
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. 'phenocast train' writes OUT/model.phenocast.")
    try:
        with zipfile.ZipFile(path) as archive:
            check_zip(archive, str(path), Allowance(str(path), path.stat().st_size, _MOST_BYTES))
            content = read_content(archive, _checked_manifest(archive, path)["content"], _types())
        model = content["model"]
        check_soundness(model)
        with np.errstate(all="ignore"):
            scored = model.form.apply(content["probes"])
        agrees = np.allclose(scored, content["expected"], rtol=1e-9, atol=_TOLERANCE)
    except InputError:
        raise
    except (*DAMAGE, AttributeError, ArithmeticError) as error:
        raise InputError(
            f"{path} is damaged or is not a phenocast model file ({error}). Copy it again, or train again."
        ) from error
    if not agrees:
        raise InputError(f"{path} no longer gives the predictions that it was saved with. Copy it again.")
    return model


def is_model_file(path: Path) -> bool:
    if path.suffix == ".phenocast":
        return True
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()


def _checked_manifest(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    if archive.getinfo(MANIFEST).file_size > _MOST_MANIFEST_BYTES:
        raise InputError(f"{path} has a manifest of over {_MOST_MANIFEST_BYTES >> 30} GiB, the limit.")
    manifest = read_manifest(archive)
    if manifest.get("type") != _MAGIC:
        raise InputError(
            f"{path} is not a phenocast model file. 'phenocast train' writes OUT/model.phenocast."
        )
    if manifest["format"] > FORMAT:
        raise InputError(
            f"{path} has model format {manifest['format']}, and this phenocast reads up to {FORMAT}. "
            "Upgrade phenocast."
        )
    if manifest["format"] > 1 and not is_unchanged(archive):
        raise InputError(f"{path} has been changed since it was saved, or is damaged. Copy it again.")
    return upgraded(manifest)


def _types() -> dict[str, type]:
    """Every class that a model file may name."""
    types: dict[str, type] = {
        "model": SavedModel,
        "schema": Schema,
        "column": Column,
        "block": Block,
        "outcome": OutcomeSpec,
        "profile": Profile,
        "profile/marks": Marks,
        "profile/columns": ColumnProfile,
        **{f"profile/{kind}": cls for kind, cls in BLOCK_PROFILES.items()},
        "finding": Finding,
    }
    for module in pkgutil.iter_modules(forms.__path__, f"{forms.__name__}."):
        if module.name.endswith(".networks"):  # it holds no form, and imports torch
            continue
        for cls in vars(import_module(module.name)).values():
            if isinstance(cls, type) and issubclass(cls, Form) and hasattr(cls, "kind"):
                types[f"form/{cls.kind}"] = cls
    return types


def _probe_rows(model: SavedModel) -> Matrix:
    """Synthetic rows scattered around the typical one."""
    rng = np.random.default_rng(0)
    schema = model.schema
    typical = np.nan_to_num(dense(model.background).reshape(1, -1))
    rows = typical * rng.lognormal(0, 0.5, (_PROBES, typical.shape[1]))
    start = schema.clinical.start
    rows[:, :start] *= rng.uniform(size=(_PROBES, start)) < 0.7
    for position in schema.categorical:
        rows[:, start + position] = rng.integers(-1, len(schema.columns[position].levels), _PROBES)
    return sparse.csr_array(rows) if schema.blocks else rows
