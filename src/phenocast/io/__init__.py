"""Files to cohorts. Each module loads on first use."""

from phenocast.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {"cohorts": ["read_cohort", "read_for_model"], "inspection": ["describe"], "inputs": ["checksum"]},
)
