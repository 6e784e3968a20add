"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba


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
