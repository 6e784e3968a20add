"""Running pure tasks on threads, processes or Dask, with the same results on each."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from phenocast._util.errors import InputError, require_extra

Work = Callable[[Any, Any], Any]


def usable_cores() -> int:
    """The cores that CPU affinity, container limits and SLURM leave to this process."""
    cores = joblib.cpu_count()
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(cores, int(granted)) if granted.isdigit() else cores


@dataclass(frozen=True)
class Runner:
    """Where tasks run, who hears of their progress, and where finished folds are kept."""

    jobs: int | None = None  # None or -1: every usable core
    scheduler: str | None = None
    progress: Callable[[str, int, int], None] | None = None  # (stage, done, total)
    checkpoints: Path | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < -1:
            raise InputError(
                f"--jobs cannot be {self.jobs}. Give a number of cores, or leave it out for all."
            )

    @property
    def workers(self) -> int:
        return usable_cores() if self.jobs in (None, -1) else self.jobs or 1

    def map(
        self, work: Work, shared: Any, tasks: Sequence[Any], stage: str = "", processes: bool = False
    ) -> Iterator[tuple[int, Any]]:
        """Yield (position, `work(shared, task)`) as each task ends.

        Threads start at once and suit work that releases the GIL. Ask for `processes` for work that does not.
        """
        if not tasks:
            return
        if self.scheduler:
            results = _on_dask(work, shared, tasks, self.scheduler)
        elif processes and min(self.workers, len(tasks)) > 1:
            results = _on_processes(work, shared, tasks, min(self.workers, len(tasks)))
        else:
            results = _on_threads(work, shared, tasks, self.workers)
        report = self.progress or (lambda stage, done, total: None)
        report(stage, 0, len(tasks))
        for done, result in enumerate(results, start=1):
            yield result
            report(stage, done, len(tasks))


def _on_threads(work: Work, shared: Any, tasks: Sequence[Any], workers: int) -> Iterator[tuple[int, Any]]:
    with threadpool_limits(1):
        if workers == 1:
            yield from enumerate(work(shared, task) for task in tasks)
            return
        # OpenMP's limit belongs to a thread, so each new thread sets its own.
        pool = ThreadPoolExecutor(workers, initializer=threadpool_limits, initargs=(1,))
        try:
            positions = {pool.submit(work, shared, task): position for position, task in enumerate(tasks)}
            for future in as_completed(positions):
                yield positions.pop(future), future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _in_worker(work: Work, shared: Any, position: int, task: Any) -> tuple[int, Any]:
    threadpool_limits(1)  # never restored, as other tasks may be running in this process
    return position, work(shared, task)


def _on_processes(work: Work, shared: Any, tasks: Sequence[Any], workers: int) -> Iterator[tuple[int, Any]]:
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        # No memory maps: they are read-only, and they would put patient data in a shared folder.
        pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        yield from pool(joblib.delayed(_in_worker)(work, shared, *task) for task in enumerate(tasks))


def _on_dask(work: Work, shared: Any, tasks: Sequence[Any], address: str) -> Iterator[tuple[int, Any]]:
    require_extra("distributed", "cluster", "--scheduler")
    import cloudpickle
    import distributed

    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Start one with 'dask scheduler'."
        ) from error
    with client:
        # A task's result reaches each worker once and, unlike scattered data, is rebuilt if workers are lost.
        sent = client.submit(cloudpickle.loads, cloudpickle.dumps(shared), pure=False)
        futures = [client.submit(_in_worker, work, sent, *task, pure=False) for task in enumerate(tasks)]
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()
