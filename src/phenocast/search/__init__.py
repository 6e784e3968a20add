"""Hyperparameter search: spaces and optimisers behind one estimator."""

from phenocast.search.estimator import Search
from phenocast.search.forest import forest_evaluator
from phenocast.search.optimisers import OPTIMISERS, Method, minimise
from phenocast.search.sensitivities import sensitivity
from phenocast.search.space import Categorical, Dimension, Integer, Real, Space

__all__ = [
    "OPTIMISERS",
    "Categorical",
    "Dimension",
    "Integer",
    "Method",
    "Real",
    "Search",
    "Space",
    "forest_evaluator",
    "minimise",
    "sensitivity",
]
