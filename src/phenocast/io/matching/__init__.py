"""A trained model meets new samples: whose features are whose, and how well the samples fit."""

from phenocast.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {"profile": ["Profile", "training_profile"], "fit": ["Matched", "match"], "shift": ["drift"]},
)
