"""How every numba kernel is compiled."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` that releases the GIL and caches on disk wherever a cache can be written.

    Kernels that call each other must share a file, because numba's cache watches only that file.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # numba found no writable cache folder
            return numba.njit(**settings)(function)

    return compiled if function is None else compiled(function)


def in_threads(work: Callable[[Any], Any], tasks: Iterable[Any], n_threads: int) -> list[Any]:
    """Map work that spends its time in kernels over several threads, or over this one."""
    if n_threads == 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, tasks))


class _FirstCompilation(event.Listener):
    """Explains the pause. numba stays silent when it loads a kernel from its cache."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("phenocast"):
            self.announced = True
            logging.getLogger("phenocast").info("Compiling for this machine. This happens once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
