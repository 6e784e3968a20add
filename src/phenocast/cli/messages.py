"""Progress and warnings, on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, because a progress bar swaps the stream to keep lines above itself.
        print(prefix + record.getMessage(), file=sys.stderr)


@contextmanager
def show_log() -> Iterator[None]:
    log, handler = logging.getLogger("phenocast"), _StandardError()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar per stage in a terminal. In a log file, a line for each fifth of a stage."""
    if not sys.stderr.isatty():
        yield _log_progress
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        stages: dict[str, TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(escape(stage))
            bars.update(stages[stage], completed=done, total=total)

        yield update


def _log_progress(stage: str, done: int, total: int) -> None:
    if done == 0 or 5 * done // total > 5 * (done - 1) // total:
        print(f"{stage}: {done} of {total} fits", file=sys.stderr)
