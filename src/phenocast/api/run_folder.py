"""The folder that a run writes to: one writer at a time, whole outputs, and no harm to other files."""

import json
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from phenocast._util.errors import InputError, listed
from phenocast._util.files import replacing, writing
from phenocast._util.signals import uninterrupted, unwinding_on_termination
from phenocast._util.wording import counted

log = logging.getLogger("phenocast")
SUMMARY = "summary.json"  # moved in last, so it marks a finished run
_OUTPUTS = (
    SUMMARY,
    "report.html",
    "predictions.csv",
    "importance.csv",
    "matches.csv",
    "associations.csv",
    "config.yaml",
    "model.phenocast",
    "merge-log.csv",
)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def work(self) -> Path:
        """Where an unfinished run keeps its folds and drafts."""
        return self.path / ".phenocast-unfinished"

    def publish(self, write: Callable[[Path], None]) -> None:
        """Let `write` fill a draft folder, then put its files in place of the earlier run's."""
        draft = self.work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        with writing(f"the run's files to {self.path}"):
            draft.mkdir()
            write(draft)
        new, old = files_in(draft), self.own_files()
        self.require_free(new)
        with replacing(self.work / SUMMARY) as ledger:  # so that a run killed from here on can resume
            ledger.write_text(json.dumps({"files": sorted({*old, *new})}))
        with uninterrupted():
            (self.path / SUMMARY).unlink(missing_ok=True)
            for name in sorted(new, key=lambda name: name == SUMMARY):
                with writing(self.path / name):
                    (self.path / name).parent.mkdir(exist_ok=True)
                    (draft / name).replace(self.path / name)
            for name in old.difference(new):
                (self.path / name).unlink(missing_ok=True)

    def require_free(self, names: list[str] | tuple[str, ...]) -> None:
        own = self.own_files()
        if foreign := [name for name in names if name not in own and (self.path / name).exists()]:
            raise InputError(
                f"{self.path} holds {listed(foreign)}, which no phenocast run wrote and which this run would "
                "replace. Move them, or choose another --out."
            )

    def own_files(self) -> set[str]:
        """The files here that an earlier run says it wrote."""
        claimed: set[str] = set()
        for ledger in (self.path / SUMMARY, self.work / SUMMARY):
            with suppress(OSError, ValueError, LookupError, TypeError):
                claimed.update(json.loads(ledger.read_bytes())["files"])
        figures = {f"figures/{figure.name}" for figure in self.path.glob("figures/*")}
        return claimed & {*_OUTPUTS, *figures}


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@contextmanager
def claim(out: str | Path, overwrite: bool = False) -> Iterator[RunFolder]:
    """Hold a folder for one run. Finished folds stay behind unless the block succeeds."""
    folder = RunFolder(Path(out).expanduser())
    existed = folder.path.exists()
    if existed and not folder.path.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    with writing(f"to {out}"):
        folder.work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.work / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None
    finished = False
    try:
        folder.require_free(_OUTPUTS)
        if (folder.path / SUMMARY).exists() and not overwrite:
            raise InputError(
                f"{out} holds a finished run. Choose another --out, or replace it with --overwrite."
            )
        with unwinding_on_termination(), writing(f"to {out}", streaming=True):
            yield folder
        finished = True
    except KeyboardInterrupt, SystemExit:
        kept = counted(len(list(folder.work.glob("*.fold"))), "finished fold")
        log.warning(f"Interrupted, with {kept} kept. The same command resumes the run.")
        raise
    finally:
        shutil.rmtree(folder.work / "draft", ignore_errors=True)
        lock.release()
        if finished or not (any(folder.work.glob("*.fold")) or (folder.work / SUMMARY).exists()):
            shutil.rmtree(folder.work, ignore_errors=True)
        if not existed and not any(folder.path.iterdir()):
            folder.path.rmdir()
