"""A trained model meets new samples: whose features are whose, and how well the samples fit."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
