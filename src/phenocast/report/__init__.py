"""Figures and HTML from a finished study. Each module loads on first use."""

from phenocast.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "content": ["ReportContent"],
        "conclusion": ["Verdict", "verdict"],
        "page": ["notebook_summary", "write_report"],
    },
)
