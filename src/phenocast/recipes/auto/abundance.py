"""The default model for abundance tables: a ridge with a learned prior, blended with extra trees."""

from phenocast.ensembles.abundance import AbundanceClassifier
from phenocast.ensembles.blend import Blend
from phenocast.ensembles.fold_average import FoldAverage
from phenocast.models.splines import SplineClassifier
from phenocast.models.subject_trees import SubjectTrees
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Plan
from phenocast.steps.keep import KeepColumns
from phenocast.steps.taxonomy import CladeSums, Taxonomy

_TREES = {"quick": 100, "standard": 300, "paper": 1000}


def build(plan: Plan) -> AbundanceClassifier | Blend:
    schema = plan.schema
    together = AbundanceClassifier(
        taxa=CladeSums(Taxonomy.of(schema.lineages[: schema.clinical.start])),
        trees=SubjectTrees(_TREES[plan.effort]),
        n_covariates=len(schema.columns),
        categorical=schema.categorical,
        random_state=plan.seed,
    )
    if not schema.columns:
        return together
    # Among hundreds of taxa a covariate gets one slope. With curves of its own, it loses nothing by them.
    covariates = KeepColumns(tuple(range(len(schema.names))[schema.clinical]))
    curves = FoldAverage(SplineClassifier(schema.categorical), n_folds=3, random_state=plan.seed)
    return Blend([together, Pipeline([covariates, curves])], evenness=2.0, random_state=plan.seed)


def describe(plan: Plan) -> str:
    taxa = CladeSums()
    covariates = (
        " Covariates entered both, median-imputed and logged where skewed. The result was blended with "
        "penalised splines of the covariates alone, by held-out log loss."
    ) * bool(plan.schema.columns)
    return (
        "Proportions were summed over each clade that no single member dominated, and taxa present "
        f"in at least {taxa.min_prevalence:.0%} of training samples were kept (at most "
        f"{taxa.max_features:,}). The model blends a ridge regression on each subject's mean profile, "
        "whose penalty was set by marginal "
        f"likelihood and eased for taxa associated with the outcome, with {_TREES[plan.effort]:,} extremely "
        f"randomised trees grown on a bootstrap of subjects.{covariates}"
    )
