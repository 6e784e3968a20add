"""The software that a run's results depend on."""

import hashlib
import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_LIBRARIES = """phenocast numpy scipy pandas scikit-learn numba
xgboost xgboost-cpu lightgbm optuna torch"""


@cache
def versions() -> dict[str, str]:
    """Installed versions by name, with a digest of phenocast's source to tell unreleased commits apart."""
    found = {"python": platform.python_version()}
    for name in _LIBRARIES.split():
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return {**found, "phenocast-source": hashlib.sha256(source).hexdigest()[:16]}
