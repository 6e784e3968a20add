"""The default: phenocast's best model for the kind of data."""

from importlib import import_module
from types import ModuleType
from typing import Any

from phenocast.recipes.base import Plan, Recipe


class Auto(Recipe):
    name = "auto"
    summary = "phenocast's own best model for the kind of data."
    outcomes = ("binary", "multiclass")

    def build(self, plan: Plan) -> Any:
        return _design(plan).build(plan)

    def describe(self, plan: Plan) -> str:
        return _design(plan).describe(plan)


def _design(plan: Plan) -> ModuleType:
    return import_module(f"phenocast.recipes.auto.{plan.schema.kind}")
