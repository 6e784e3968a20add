"""Small simulated cohorts that several test files share."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from phenocast.atlas.content import open_atlas
from phenocast.recipes import recipe_class
from phenocast.simulate.microbiome import simulate_microbiome
from phenocast.simulate.survival import follow_up

TARGETS = {
    "classes": {"target": "diagnosis"},
    "continuous": {"target": "score"},
    "time": {"target": "status", "duration": "followup_months"},
}
# Raised in colorectal cancer.
GUT_MARKERS = (
    "Parvimonas micra",
    "Peptostreptococcus stomatis",
    "Gemella morbillorum",
    "Fusobacterium nucleatum",
    "Hungatella hathewayi",
    "Enterocloster bolteae",
    "Solobacterium moorei",
)


def microbiome(subjects=40, samples_per_subject=2, effect=2.0, seed=0, outcome="classes"):
    """Arguments for `train` or `read_cohort`."""
    data = simulate_microbiome(
        subjects, samples_per_subject, taxa=40, effect=effect, seed=seed, outcome=outcome
    )
    return {"table": data.table, "metadata": data.metadata, **TARGETS[outcome]}


def clinical(subjects=40, samples_per_subject=2, effect=2.0, seed=0, outcome="classes"):
    """Visits in which each patient's values barely change, with gaps and categories."""
    rng = np.random.default_rng(seed)
    ill = rng.permutation(subjects) % 2
    patients = pd.DataFrame(
        {
            "patient_id": [f"patient{number:03d}" for number in range(subjects)],
            "age": rng.normal(55 + 5 * effect * ill, 10),
            "sex": rng.choice(["female", "male"], subjects),
            "race": rng.choice(["a", "b", "c"], subjects),
            "crp": rng.lognormal(effect * ill),
            "albumin": rng.normal(40, 4, subjects),
            "diagnosis": np.where(ill, "case", "control"),
        }
    )
    if outcome != "classes":
        columns = {"score": 20 + 6 * ill + rng.normal(0, 2, subjects)}
        if outcome == "time":
            columns = follow_up(np.exp(3.0 * ill - 1)[None], ("event",), rng)
        patients = patients.drop(columns="diagnosis").assign(**columns)
    visits = patients.loc[patients.index.repeat(samples_per_subject)].reset_index(drop=True)
    visits[["age", "crp", "albumin"]] *= rng.lognormal(0, 0.01, (len(visits), 3))
    visits.loc[::7, "albumin"] = np.nan
    visits.insert(0, "sample_id", [f"visit{number:03d}" for number in range(len(visits))])
    return {"table": visits, **TARGETS[outcome]}


def gut(subjects=40, samples_per_subject=2, effect=2.0, seed=0, markers=GUT_MARKERS):
    """Species with the usual prevalence and abundance of the human gut. Cases have more of the markers."""
    atlas, rng = open_atlas(), np.random.default_rng(seed)
    profile, names = atlas.profiles["species"], np.array(atlas.clades.names)
    is_marker = np.isin(names, markers)
    kept = (atlas.clades.ranks == 6) & (profile.prevalence > 0.3) | is_marker
    ill = np.repeat(rng.permutation(subjects) % 2, samples_per_subject)
    own = np.repeat(rng.normal(size=(subjects, kept.sum())), samples_per_subject, axis=0)
    own += 0.6 * effect * np.outer(ill, is_marker[kept]) + rng.normal(0, 0.2, own.shape)
    usual = np.exp(own) * (profile.mean_share / profile.prevalence.clip(0.01))[kept]
    shares = usual * (own > norm.isf(profile.prevalence[kept].clip(0.1)))
    ids = [f"sample{number:03d}" for number in range(len(ill))]
    metadata = {
        "sample_id": ids,
        "subject": [f"person{number // samples_per_subject:03d}" for number in range(len(ill))],
        "diagnosis": np.where(ill, "case", "control"),
    }
    table = pd.DataFrame(100 * shares.T / shares.sum(axis=1), names[kept], ids)
    return {"table": table, "metadata": pd.DataFrame(metadata), "target": "diagnosis"}


def example_for(recipe, **sizes):
    """A cohort of the kind that the recipe is meant for."""
    if recipe == "portable":
        return gut(**sizes)
    is_clinical = recipe.startswith(("flare", "bayes")) or "composition" not in recipe_class(recipe).kinds
    return clinical(**sizes) if is_clinical else microbiome(**sizes)
