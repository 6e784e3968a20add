"""Transformers and samplers that also work alone in scikit-learn. Each module loads on first use."""

from phenocast.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "balance": ["SMOTE", "Undersample"],
        "impute": ["ChainedImputer"],
        "reduce": ["VAE", "ImportanceVAE", "PrincipalComponents"],
        "reduce_search": ["DimensionSearch"],
        "basic": ["MedianImputer", "OneHot", "Standardise"],
        "composition": ["CLR", "Closure", "Log", "Presence", "Root", "TaxonFilter"],
        "image": ["FeatureImage"],
        "sphere": ["PrincipalGeodesics"],
        "eliminate": ["ConsensusSelector", "elimination_order"],
        "taxonomy": ["CladeSums", "Taxonomy"],
        "cutmix": ["CutMix"],
        "keep": ["DropIncomplete", "KeepColumns"],
        "select": ["CorrelationFilter", "RecursiveElimination"],
        "encode": ["OutcomeRates"],
    },
)
