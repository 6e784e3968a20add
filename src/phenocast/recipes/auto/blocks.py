"""`auto` for several blocks: each block's own default model, added up by the evidence for it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from phenocast.ensembles.block_blend import BlockBlend
from phenocast.recipes.base import Plan


def build(plan: Plan, build_one: Callable[[Plan], Any]) -> BlockBlend:
    members = {name: (plan.schema.span(name), build_one(alone)) for name, alone in _plans(plan).items()}
    return BlockBlend(members, random_state=plan.seed)


def describe(plan: Plan, describe_one: Callable[[Plan], str]) -> str:
    parts = (f"For {name}: {describe_one(alone)}" for name, alone in _plans(plan).items())
    return (
        "Each block had its own model, fitted on the training samples that had the block. Their scores "
        "were added with non-negative weights, set by how each correlated with the outcome on held-out "
        f"training subjects and shrunk to nothing without evidence. {' '.join(parts)}"
    )


def _plans(plan: Plan) -> dict[str, Plan]:
    return {name: replace(plan, schema=plan.schema.only(name)) for name in plan.schema.kinds}
