"""The names that programs rely on, and the page that describes them."""

import subprocess
import sys

from tests import make_reference

NAMES = {
    "": "train validate load inspect InputError Study Model",
    ".io": "read_cohort",
    ".records": "build_visits",
    ".explain": "attribute",
    ".base": "Step",
    ".pipeline": "Pipeline",
    ".recipes": "RECIPES",
    ".recipes.base": "Recipe Plan",
    ".models": "ForestClassifier BoostedClassifier SplineClassifier ProfileRidge SubjectTrees "
    "ShortLinearClassifier Binned",
    ".steps": "Closure TaxonFilter Presence CLR Standardise CladeSums ChainedImputer OutcomeRates SMOTE "
    "CutMix VAE ImportanceVAE PrincipalComponents PrincipalGeodesics DimensionSearch FeatureImage "
    "ConsensusSelector CorrelationFilter RecursiveElimination",
    ".ensembles": "AbundanceClassifier Blend FoldAverage FeatureSweep DESP DESClustering KNORAE KNORAU",
    ".search": "Search Integer forest_evaluator sensitivity",
}


def test_each_name_is_an_attribute_after_a_bare_import_and_can_be_imported():
    pairs = [(f"phenocast{module}", name) for module, names in NAMES.items() for name in names.split()]
    # A fresh process, since importing a submodule anywhere sets the attribute.
    lines = ["import phenocast", *(f"{module}.{name}" for module, name in pairs)]
    lines += [f"from {module} import {name}" for module, name in pairs]
    result = subprocess.run([sys.executable, "-c", "\n".join(lines)], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_reference_is_current():
    page = make_reference.PAGE.read_text(encoding="utf-8")
    assert page == make_reference.reference(), "Run: python -m tests.make_reference"
