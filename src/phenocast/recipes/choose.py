"""From the names and settings that a user gives to recipes that are ready to run."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Literal, get_origin

from pydantic import ValidationError

from phenocast._util.errors import InputError, listed, suggestion
from phenocast.data.blocks import TABLE_NAMES
from phenocast.data.outcome import KIND_NAMES
from phenocast.recipes import RECIPES, recipe_class
from phenocast.recipes.base import Effort, Plan, Recipe


def choose_recipes(
    names: Sequence[str], settings: Mapping[str, Any] | None = None, effort: Effort = "standard"
) -> dict[str, Recipe]:
    """Recipes by label.

    A name may carry its own settings (`bayes-boost:learner=lightgbm`). A key of `settings` reaches every
    recipe that has it, or one recipe as `LABEL.KEY`. Several values of a choice give one recipe each.
    """
    settings = dict(settings or {})
    recipes = {}
    accepted: list[str] = []
    for label in dict.fromkeys(names):
        name, *pairs = label.split(":")
        cls = recipe_class(name)
        keys = {f"{prefix}{key}": key for prefix in ("", f"{name}.", f"{label}.") for key in cls.model_fields}
        accepted += keys
        values = {key: settings[given] for given, key in keys.items() if given in settings}
        values |= parse_settings(pairs)
        choices = _several_choices(cls, values)
        for picked in product(*choices.values()):
            variant = dict(zip(choices, picked, strict=True))
            suffix = "".join(f":{key}={value}" for key, value in variant.items())
            recipes[label + suffix] = _validated(cls, {**cls.budgets.get(effort, {}), **values, **variant})
    for key in settings:
        if key not in accepted:
            plain = [name for name in accepted if "." not in name]
            advice = suggestion(key, plain) if plain else "Run 'phenocast recipes' to list the settings."
            raise InputError(f"{key!r} is not a setting of {listed(names)}. {advice}")
    return recipes


def parse_settings(pairs: Sequence[str]) -> dict[str, str]:
    """KEY=VALUE texts as a mapping."""
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"The setting {pair!r} has no value. Write it as KEY=VALUE.")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs)}


def check_recipe(recipe: Recipe, plan: Plan) -> list[str]:
    """Refuse a recipe that cannot serve this cohort, and return its warnings."""
    if (first := next(iter(plan.schema.kinds.values()))) not in recipe.kinds:
        if first == "records":
            raise InputError(
                f"Recipe {recipe.name!r} cannot take so large a table of 'predictors: all'. Use 'auto', or "
                "list the predictors in the task."
            )
        raise InputError(
            f"Recipe {recipe.name!r} is for {recipe.reads()} tables, and this one was read as "
            f"{TABLE_NAMES[first]}. Choose another --recipe, or correct the reading with --kind."
        )
    if len(plan.schema.blocks) > 1 and "measurements" not in recipe.kinds:
        raise InputError(
            f"Recipe {recipe.name!r} takes one abundance table. Leave out --block, or use 'auto'."
        )
    if (kind := plan.outcome.kind) not in recipe.outcomes:
        able = ", ".join(name for name in RECIPES if kind in recipe_class(name).outcomes)
        classes = f" ({listed(plan.outcome.classes)}: form two with --positive and --negative)"
        raise InputError(
            f"Recipe {recipe.name!r} is for {recipe.predicts()}, not for {KIND_NAMES[kind]}"
            f"{classes if plan.outcome.classes else ''}. Use one of {able}."
        )
    return recipe.check(plan)


def _several_choices(cls: type[Recipe], values: Mapping[str, Any]) -> dict[str, list[str]]:
    choices = {}
    for key, value in values.items():
        options = value.split(",") if isinstance(value, str) else value
        is_choice = key in cls.model_fields and get_origin(cls.model_fields[key].annotation) is Literal
        if is_choice and isinstance(options, list | tuple) and len(options) > 1:
            choices[key] = [str(option).strip() for option in options]
    return choices


def _validated(cls: type[Recipe], values: Mapping[str, Any]) -> Recipe:
    try:
        return cls(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0]) if problem["loc"] else "its settings"
        if problem["type"] == "extra_forbidden":
            advice = suggestion(key, cls.model_fields) if cls.model_fields else "It has none."
            raise InputError(f"{key!r} is not a setting of {cls.name!r}. {advice}") from None
        raise InputError(
            f"Recipe {cls.name!r} cannot take {key}={problem['input']!r}: {problem['msg']}."
        ) from None
