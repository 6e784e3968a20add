"""Recipes by name. Each is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from phenocast.errors import InputError, suggestion

if TYPE_CHECKING:
    from phenocast.recipes.base import Recipe

RECIPES = {
    "auto": "auto.Auto",
    "forest": "baselines.Forest",
    "lasso": "baselines.Lasso",
    "ridge": "baselines.Ridge",
    "signature": "signature.Signature",
    "cdorpf": "cdorpf.Cdorpf",
    "bayes-boost": "bayes_boost.BayesBoost",
    "epheclass": "epheclass.Epheclass",
    "deepinsight": "deepinsight.DeepInsight",
    "flare-forest": "flare.FlareForest",
    "flare-lasso": "flare.FlareLasso",
    "flare-demographic": "flare.FlareDemographic",
}


def recipe_class(name: str) -> type[Recipe]:
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. {suggestion(name, RECIPES)}")
    module, class_name = RECIPES[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), class_name)
