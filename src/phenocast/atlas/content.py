"""What an atlas holds, and its file. It has statistics of each study, and no sample's row."""

import zipfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from phenocast._util.archive import DAMAGE, is_unchanged, read_content, read_manifest, write_archive
from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast.atlas.clades import Clades
from phenocast.atlas.fingerprints import Landmarks
from phenocast.io.matching.composition import CompositionProfile

PACKAGED = Path(__file__).with_name("gut.atlas")
_HEADER = {"type": "phenocast-atlas", "format": 1}
_MOST_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class Study:
    """One table of profiles. Studies that may share participants have the same `people`."""

    name: str
    people: str
    assay: str  # "16s" or "shotgun"
    credit: str
    n_people: int
    fingerprint: Array
    family_shares: dict[str, float]  # the mean share of each common family


@dataclass(frozen=True)
class Kept:
    """How a model made without a contrast's people scores them."""

    auroc: float
    case_mean: float
    control_mean: float
    spread: float  # within the classes


@dataclass(frozen=True, eq=False)
class Contrast:
    """One study's cases of one disease against its controls. Arrays have an entry for each clade.

    Effects are on the scale of `Clades.levels`. A clade that fewer than three people carry has zeros.
    """

    study: Study
    disease: str
    n_cases: int
    n_controls: int
    effect: Array
    error: Array
    mean: Array
    spread: Array
    prevalence: Array  # in per cent: a row for the controls, then one for the cases
    axes: Array  # the two main directions in which its people differ
    kept: dict[str, Kept]  # by the finest rank of the atlas's model
    alone: float | None = None  # the mean AUROC here of the models of single other studies

    @property
    def size(self) -> float:
        """The inverse variance of a difference between the classes' means, in standard deviations."""
        return self.n_cases * self.n_controls / (self.n_cases + self.n_controls)


@dataclass(frozen=True, eq=False)
class Atlas:
    clades: Clades
    landmarks: Landmarks
    studies: tuple[Study, ...]
    contrasts: tuple[Contrast, ...]
    profiles: dict[str, CompositionProfile]  # of all samples, by the finest rank

    @cached_property
    def diseases(self) -> tuple[str, ...]:
        return tuple(sorted({contrast.disease for contrast in self.contrasts}))

    def of(self, disease: str) -> list[Contrast]:
        return [contrast for contrast in self.contrasts if contrast.disease == disease]

    def save(self, path: Path) -> None:
        contrasts = [vars(one) | {"study": self.studies.index(one.study)} for one in self.contrasts]
        # One array for each statistic compresses better, and opens faster, than one for each contrast.
        stacked = {name: np.stack([one.pop(name) for one in contrasts]) for name in _STACKED}
        parts = {name: getattr(self, name) for name in ("clades", "landmarks", "studies", "profiles")}
        write_archive(path, _HEADER, {**parts, "contrasts": contrasts, "stacked": stacked}, _TYPES)


_STACKED = ("effect", "error", "mean", "spread", "prevalence", "axes")
_TYPES = {cls.__name__: cls for cls in (Clades, Landmarks, Study, Kept, CompositionProfile)}


def open_atlas(path: str | Path | None = None) -> Atlas:
    """The atlas in a file, or else the packaged one."""
    return _packaged() if path is None else _read(Path(path).expanduser())


@cache
def _packaged() -> Atlas:
    return _read(PACKAGED)


def _read(path: Path) -> Atlas:
    if not path.is_file():
        raise InputError(f"There is no atlas at {path}. 'phenocast atlas build' writes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise ValueError("it expands past 1 GiB")
            manifest = read_manifest(archive)
            if {key: manifest[key] for key in _HEADER} != _HEADER or not is_unchanged(archive):
                raise ValueError("its header or checksum is wrong")
            parts = read_content(archive, manifest["content"], _TYPES)
        stacked = parts.pop("stacked")
        contrasts = tuple(
            Contrast(
                **one
                | {name: stacked[name][i] for name in _STACKED}
                | {"study": parts["studies"][one["study"]]}
            )
            for i, one in enumerate(parts.pop("contrasts"))
        )
        return Atlas(**parts, contrasts=contrasts)
    except DAMAGE as error:
        raise InputError(
            f"{path} is damaged or is not an atlas ({error}). Make it again with 'phenocast atlas build'."
        ) from error
