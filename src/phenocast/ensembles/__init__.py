"""Blends, dynamic ensembles and calibration, usable alone. Each module loads on first use."""

from phenocast.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "abundance": ["AbundanceClassifier"],
        "blend": ["Blend"],
        "undersampled": ["UndersampledClassifier"],
        "fold_average": ["FoldAverage"],
        "dynamic": ["DESClustering", "DESP", "KNORAE", "KNORAU"],
        "dynamic_sweep": ["Candidate", "FeatureSweep"],
    },
)
