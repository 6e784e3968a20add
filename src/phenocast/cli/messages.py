"""Progress and warnings, on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _StandardError(logging.Handler):
    """Notes as they come. Warnings wait for the end, where they are read."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warnings.append(f"Warning: {record.getMessage()}")
        else:
            # Looked up each time, because a progress bar swaps the stream to keep lines above itself.
            print(record.getMessage(), file=sys.stderr)


@contextmanager
def show_log() -> Iterator[None]:
    log, handler = logging.getLogger("phenocast"), _StandardError()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        sys.stdout.flush()  # in a log that holds both streams, the result would otherwise come last
        sys.stderr.writelines(f"{warning}\n" for warning in dict.fromkeys(handler.warnings))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    """A bar per stage in a terminal. A log file gets none."""
    if not sys.stderr.isatty():
        yield None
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
