"""Finished folds on disk, named by everything that they depend on, so that none is ever stale."""

import hashlib
import zipfile
from pathlib import Path

import joblib
from scipy import sparse

from phenocast import explain
from phenocast._util.archive import DAMAGE, read_content, read_manifest, write_archive
from phenocast._util.versions import versions
from phenocast.evaluation.task import Data, FoldResult, Task


class Checkpoints:
    def __init__(self, folder: Path, data: Data) -> None:
        self.folder = folder
        cells = (data.X.data, data.X.indices, data.X.indptr) if sparse.issparse(data.X) else data.X
        self.inputs = joblib.hash((cells, data.outcome, data.rows, repr(data.schema), repr(versions())))
        self.types: dict[str, type] = {"result": FoldResult, "explanation": explain.FoldExplanation}

    def load(self, task: Task) -> FoldResult | None:
        try:
            with zipfile.ZipFile(self._path(task)) as archive:
                return read_content(archive, read_manifest(archive)["content"], self.types)
        except (FileNotFoundError, *DAMAGE):
            return None

    def save(self, task: Task, result: FoldResult) -> None:
        write_archive(self._path(task), {}, result, self.types)

    def _path(self, task: Task) -> Path:
        rows = task.fold and joblib.hash((task.fold.train, task.fold.test))
        key = repr((self.inputs, task.label, task.recipe, task.protocol, task.seed, task.share, rows))
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.fold"
