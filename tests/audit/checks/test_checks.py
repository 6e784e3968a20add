import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from phenocast.audit.checks import merge_duplicates, run_checks
from phenocast.io import read_cohort
from tests.examples import clinical, microbiome


def messages(cohort, code, severity=None):
    return [f.message for f in run_checks(cohort) if f.code == code and severity in (None, f.severity)]


def real(shared_data, name, **options):
    folder = shared_data / "cohorts" / name
    return read_cohort(folder / "table.tsv.gz", folder / "metadata.tsv", target="label", **options)


@pytest.fixture
def taxa():
    return microbiome(subjects=80, samples_per_subject=1, effect=0.5)


@pytest.fixture
def patients():
    return clinical(subjects=500, samples_per_subject=1, effect=0.7)


def test_sound_cohorts_raise_nothing(taxa, patients):
    assert run_checks(read_cohort(**taxa)) == []
    assert run_checks(read_cohort(**patients)) == []


def test_a_rescaled_copy_of_a_profile_joins_its_subject(taxa):
    taxa["table"].iloc[:, 1] = 3 * taxa["table"].iloc[:, 0]
    cohort, (finding,) = merge_duplicates(read_cohort(**taxa))
    assert cohort.subjects[0] == cohort.subjects[1] and len(set(cohort.subjects)) == 79
    assert finding.code == "duplicate-samples" and "sim0" not in finding.message


def test_copied_records_are_duplicates_but_chance_ties_are_not(patients):
    table = patients["table"]
    table.iloc[1, 2:] = table.iloc[2, 2:]
    assert len(set(merge_duplicates(read_cohort(**patients))[0].subjects)) == 499
    narrow = table[["sex", "race", "diagnosis"]].assign(age=table["age"].round())
    assert merge_duplicates(read_cohort(narrow, target="diagnosis"))[1] == []


@pytest.mark.parametrize(
    "leak",
    [
        lambda ill, noise: ill + 0.01 * noise,
        lambda ill, noise: np.where(ill, noise, np.nan),
        lambda ill, noise: np.where(ill, 5 * np.sign(noise), 0) + noise,
        lambda ill, noise: np.where(ill, np.where(noise > 0, "drug a", "drug b"), "untreated"),
    ],
    ids=["number", "missing", "u-shape", "category"],
)
def test_a_predictor_that_gives_the_outcome_away_is_a_leak(patients, leak):
    table = patients["table"]
    table["ward note"] = leak(
        (table["diagnosis"] == "case").to_numpy(), np.random.default_rng(1).normal(size=500)
    )
    (message,) = messages(read_cohort(**patients), "suspicious-predictor", "leak")
    assert "--exclude 'ward note'" in message


def test_a_taxon_found_only_in_cases_is_a_leak(taxa):
    taxa["table"].iloc[3] = np.where(taxa["metadata"]["diagnosis"] == "case", 50, 0)
    (message,) = messages(read_cohort(**taxa), "suspicious-predictor", "leak")
    assert "AUROC of 1.00" in message


def test_a_plate_that_tracks_the_outcome_warns_and_a_restated_outcome_only_informs(taxa):
    ill = taxa["metadata"]["diagnosis"] == "case"
    taxa["metadata"]["plate"] = np.where(ill ^ (np.arange(80) % 8 == 0), "north", "south")
    taxa["metadata"]["subtype"] = np.where(ill, "CD", "none")
    cohort = read_cohort(**taxa)
    (warning,) = messages(cohort, "batch-confounded", "warning")
    assert "'plate'" in warning and "(north)" in warning
    assert "'subtype'" in messages(cohort, "column-tracks-outcome", "note")[0]


def test_cages_that_fix_the_outcome_are_found_and_mixed_ones_are_not(taxa):
    order = taxa["metadata"]["diagnosis"].argsort(kind="stable").argsort()
    taxa["metadata"]["cage"], taxa["metadata"]["rack"] = order // 4, order % 20
    (message,) = messages(read_cohort(**taxa), "outcome-fixed-by-group")
    assert "20 groups" in message and "--subject cage" in message


def test_shallow_samples_and_uneven_depth(taxa):
    ill = (taxa["metadata"]["diagnosis"] == "case").to_numpy()
    taxa["table"] //= np.where(ill, 100, 1)
    cohort = read_cohort(**taxa)
    assert messages(cohort, "low-depth")[0].startswith("40 of 80 samples")
    assert "AUROC of 1.00" in messages(cohort, "depth-confounded")[0]


def test_few_events_are_counted_in_subjects():
    cohort = read_cohort(**microbiome(subjects=16, samples_per_subject=10))
    assert "only 8 subjects" in messages(cohort, "small-sample")[0]


def test_sample_type_is_flagged_in_gevers(shared_data):
    assert any("'sample_type'" in text for text in messages(real(shared_data, "gevers"), "batch-confounded"))


def test_later_columns_are_flagged_in_support2(shared_data):
    cohort = read_cohort(shared_data / "clinical" / "support2.csv", target="hospdead", outcome="classes")
    leaks = " ".join(messages(cohort, "suspicious-predictor", "leak"))
    assert "--exclude sfdm2" in leaks and "d.time" not in cohort.clinical


def test_strong_honest_signals_are_no_leak(shared_data):
    tumours = read_cohort(load_breast_cancer(as_frame=True).frame, target="target")
    screening = real(shared_data, "baxter", covariates=["fit_result"])
    for cohort in (real(shared_data, "metaml-cirrhosis"), tumours, screening):
        assert [finding for finding in run_checks(cohort) if finding.severity == "leak"] == []
