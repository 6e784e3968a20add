"""Classifiers that also work alone in scikit-learn. Each module loads on first use."""

from phenocast.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "boosted": ["BoostedClassifier"],
        "forest": ["ForestClassifier"],
        "forest_bins": ["Binned"],
        "convolution": ["ConvolutionalClassifier"],
        "logistic": ["LogisticClassifier"],
        "profile_ridge": ["ProfileRidge"],
        "short_linear": ["ShortLinearClassifier"],
        "subject_trees": ["SubjectTrees"],
        "network": ["NetworkClassifier"],
        "splines": ["SplineClassifier"],
        "svm": ["LinearSupportVectorClassifier", "SupportVectorClassifier"],
        "neighbours": ["NeighboursClassifier"],
    },
)
