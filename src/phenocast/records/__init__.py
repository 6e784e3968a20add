"""Patient records to a visit table."""

from phenocast.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__, {"build": ["Visits", "build_visits"], "task": ["Task", "load_task"]}
)
