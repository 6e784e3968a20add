"""`auto` for classes from measurements, such as metabolites or genes."""

from phenocast.models.profile_ridge import ProfileRidge
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Plan


def build(plan: Plan) -> Pipeline:
    return Pipeline([*plan.prepare([]), ProfileRidge(scales=(), random_state=plan.seed)])


def describe(plan: Plan) -> str:
    values = "values" if plan.schema.blocks[0].transform else "logarithms of the intensities"
    return (
        f"The {values} were median-imputed and standardised. The model is a ridge regression on each "
        "subject's mean row, whose penalty was set by marginal likelihood and eased for features associated "
        "with the outcome."
    )
