"""Recipes by name. Each is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from phenocast._util.errors import InputError, suggestion

if TYPE_CHECKING:
    from phenocast.recipes.base import Recipe

RECIPES = {
    "auto": "auto.recipe.Auto",
    "portable": "portable.recipe.Portable",
    "forest": "baselines.Forest",
    "lasso": "baselines.Lasso",
    "ridge": "baselines.Ridge",
    "signature": "signature.recipe.Signature",
    "regression": "regression.recipe.Regression",
    "cdorpf": "cdorpf.recipe.Cdorpf",
    "bayes-boost": "bayes_boost.recipe.BayesBoost",
    "epheclass": "epheclass.recipe.Epheclass",
    "deepinsight": "deepinsight.recipe.DeepInsight",
    "flare-forest": "flare.recipe.FlareForest",
    "flare-lasso": "flare.recipe.FlareLasso",
    "flare-demographic": "flare.recipe.FlareDemographic",
}


def recipe_class(name: str) -> type[Recipe]:
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. {suggestion(name, RECIPES)}")
    module, class_name = RECIPES[name].rsplit(".", 1)
    return getattr(import_module(f"{__name__}.{module}"), class_name)
