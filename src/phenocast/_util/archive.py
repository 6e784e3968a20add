"""Dataclasses of arrays as a zip of one JSON manifest and plain arrays. Reading one runs no code."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from phenocast._util.files import replacing

MANIFEST, CHECKSUM = "manifest.json", "checksum"
# What reading a damaged or foreign archive can raise.
DAMAGE = (zipfile.BadZipFile, zipfile.zlib.error, LookupError, ValueError, TypeError, EOFError, RuntimeError)  # type: ignore[attr-defined]


def write_archive(path: Path, header: dict[str, Any], content: Any, types: Mapping[str, type]) -> None:
    """Write `content`, whose dataclasses must be among `types`, whole or not at all."""
    names = {cls: name for name, cls in types.items()}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:

        def entry(suffix: str) -> zipfile.ZipInfo:
            return _entry(f"arrays/{len(archive.filelist)}.{suffix}")

        def encode(value: Any) -> Any:
            if is_dataclass(value):
                parts = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
                return {"object": names[type(value)], "fields": parts}
            if isinstance(value, np.ndarray):
                with archive.open(info := entry("npy"), "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)
                return {"array": info.filename}
            if isinstance(value, bytes):
                archive.writestr(info := entry("bin"), value)
                return {"bytes": info.filename}
            if sparse.issparse(value):
                rows = sparse.csr_array(value)
                return {"sparse": encode((rows.data, rows.indices, rows.indptr)), "shape": list(rows.shape)}
            if isinstance(value, Mapping):
                return {"mapping": {key: encode(item) for key, item in value.items()}}
            if isinstance(value, tuple | list):
                return [encode(item) for item in value]
            return value.item() if isinstance(value, np.generic) else value

        manifest = json.dumps({**header, "content": encode(content)}).encode()
        archive.writestr(_entry(MANIFEST), manifest)
        archive.writestr(_entry(CHECKSUM), _checksum(archive, manifest))


def is_unchanged(archive: zipfile.ZipFile) -> bool:
    return read_member(archive, CHECKSUM) == _checksum(archive, read_member(archive, MANIFEST))


def _checksum(archive: zipfile.ZipFile, manifest: bytes) -> bytes:
    """Of the manifest, and of the arrays through their CRCs, which reading them verifies."""
    members = [info for info in archive.infolist() if info.filename.startswith("arrays/") and info.file_size]
    arrays = sorted((info.filename, info.CRC) for info in members)
    return hashlib.sha256(manifest + repr(arrays).encode()).hexdigest().encode()


def _entry(name: str) -> zipfile.ZipInfo:
    """An undated member, so that equal contents give equal files."""
    info = zipfile.ZipInfo(name)
    info.compress_type = zipfile.ZIP_DEFLATED
    return info


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """`ZipFile.read` would unpack a gigabyte before it found that a member is larger than it says."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    return dict(json.loads(read_member(archive, MANIFEST)))


def read_content(archive: zipfile.ZipFile, value: Any, types: Mapping[str, type]) -> Any:
    """Rebuild a manifest's `content`. Lists come back as tuples."""

    def decode(value: Any) -> Any:
        match value:
            case {"object": name, "fields": {**parts}}:
                return types[name](**{str(key): decode(part) for key, part in parts.items()})
            case {"array": name}:
                with archive.open(name) as member:
                    return np.lib.format.read_array(member, allow_pickle=False)
            case {"bytes": name}:
                return read_member(archive, name)
            case {"sparse": arrays, "shape": shape}:
                matrix = sparse.csr_array(decode(arrays), shape=tuple(shape))
                matrix.check_format()
                return matrix
            case {"mapping": {**items}}:
                return {key: decode(item) for key, item in items.items()}
            case list():
                return tuple(decode(item) for item in value)
        return value

    return decode(value)
