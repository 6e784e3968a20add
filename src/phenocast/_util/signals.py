"""Stopping cleanly when a scheduler, `timeout` or a closed terminal ends the process."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Let a termination signal unwind the block as Ctrl-C does, unless the program handles it itself."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        if not received:  # a second signal must not cut the clean-up short
            received.append(number)
            raise SystemExit(128 + number)

    try:
        with _handled([number for number in _ENDINGS if signal.getsignal(number) == signal.SIG_DFL], unwind):
            yield
    finally:
        if received:  # DuckDB and Arrow turn the exit into errors of their own
            raise SystemExit(128 + received[0])


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and termination until a short block has ended."""
    received: list[int] = []
    try:
        with _handled([signal.SIGINT, *_ENDINGS], lambda number, frame: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    may_handle = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handler) for n in numbers if may_handle and signal.getsignal(n) is not None}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
