"""`auto` for a block of measurements, such as metabolites or genes."""

from typing import Any

from phenocast.recipes.base import Plan
from phenocast.recipes.baselines import Ridge


def build(plan: Plan) -> Any:
    return Ridge().build(plan)


def describe(plan: Plan) -> str:
    return "A ridge regression was fitted on the standardised values."
