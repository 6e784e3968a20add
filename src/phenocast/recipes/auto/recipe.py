"""The default: phenocast's best model for the kind of data."""

from importlib import import_module
from types import ModuleType
from typing import Any

from phenocast.recipes.auto import blocks
from phenocast.recipes.base import EVERY_OUTCOME, Plan, Recipe

_DESIGNS = {
    "composition": "abundance",
    "measurements": "measurements",
    "table": "clinical",
    "records": "records",
}


class Auto(Recipe):
    name = "auto"
    summary = "phenocast's own best model for the kind of data."
    outcomes = EVERY_OUTCOME

    def build(self, plan: Plan) -> Any:
        return blocks.build(plan, self.build) if _is_by_block(plan) else _design(plan).build(plan)

    def describe(self, plan: Plan) -> str:
        return blocks.describe(plan, self.describe) if _is_by_block(plan) else _design(plan).describe(plan)


def _is_by_block(plan: Plan) -> bool:
    """Only the design for classes from abundances takes covariates itself."""
    kinds = list(plan.schema.kinds.values())
    return (
        plan.schema.has_named_blocks
        or kinds in (["measurements", "table"], ["records", "table"])
        or (_is_numeric(plan) and len(kinds) > 1)
    )


def _design(plan: Plan) -> ModuleType:
    kind = next(iter(plan.schema.kinds.values()), "table")
    return import_module(
        f"phenocast.recipes.auto.{'numeric' if _is_numeric(plan) and kind != 'records' else _DESIGNS[kind]}"
    )


def _is_numeric(plan: Plan) -> bool:
    return plan.by_outcome(False, True, True)
