"""Attributions in terms of the user's own features. Each module loads on first use."""

from phenocast.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "attribution": ["Attribution", "attribute"],
        "exhibits": ["explanation_exhibits"],
        "features": ["feature_labels", "typical_row"],
        "folds": ["FoldExplanation", "explain_fold"],
        "importance": ["importance_table"],
        "samples": ["reasons"],
    },
)
