"""Files that R wrote (see ../r/make.R), BIOM as R writes it, and QIIME 2's metadata."""

import json
from pathlib import Path

import numpy as np
import pytest

from phenocast.io import read_cohort

R_FILES = Path(__file__).parents[1] / "r"
COUNTS = [[5, 1], [0, 7], [2, 3]]


@pytest.mark.parametrize("name", ["experiment.rds", "ranged.rds"])
def test_an_experiment_brings_its_raw_assay_samples_and_ranks(name):
    cohort = read_cohort(R_FILES / name, target="diagnosis", covariates=["age"])
    np.testing.assert_array_equal(cohort.abundance.values.toarray(), COUNTS)
    assert cohort.sample_ids.tolist() == ["007", "S2", "S3"]
    assert cohort.abundance.features == ("ASV1", "ASV2")
    assert cohort.abundance.lineages == ("Bacteria;Firmicutes", "Bacteria")
    assert cohort.y.tolist() == [1, 0, 1]
    assert cohort.metadata["site"].tolist() == ["a", "a", "b"]
    np.testing.assert_array_equal(cohort.clinical["age"], [30, np.nan, 52])


@pytest.mark.parametrize("name", ["sparse.rds", "triplets.rds"])
def test_sparse_matrices(name):
    cohort = read_cohort(R_FILES / name, R_FILES / "samples.rds", target="diagnosis")
    np.testing.assert_array_equal(cohort.abundance.values.toarray(), COUNTS)


def test_the_types_of_a_data_frame():
    cohort = read_cohort(R_FILES / "types.rds")
    assert cohort.metadata["(column 1)"].tolist() == ["3", "1", "20"]
    assert cohort.subjects.tolist() == ["9007199254740993", "9007199254740995", "7"]
    np.testing.assert_array_equal(cohort.clinical["reads"], [3e9, np.nan, -5])
    assert cohort.clinical["sex"][0] == "Männlich"
    assert cohort.clinical["clinic"].dtype == "category"


@pytest.mark.parametrize(
    "taxonomy",
    [["Bacteria", "Bacillota"], {"Kingdom": ["Bacteria"], "Phylum": ["Bacillota"]}, "Bacteria; Bacillota"],
)
def test_biom_as_r_writes_it(save, taxonomy):
    document = {
        "id": {},
        "matrix_type": ["dense"],
        "rows": [{"id": ["x"], "metadata": taxonomy}, {"id": ["y"], "metadata": {}}],
        "columns": [{"id": name, "metadata": ["gut", "1"]} for name in "abc"],
        "data": np.transpose(COUNTS).tolist(),
    }
    block = read_cohort(save("t.biom", json.dumps(document))).abundance
    np.testing.assert_array_equal(block.values.toarray(), COUNTS)
    assert (block.features, block.lineages) == (("x", "y"), ("Bacteria;Bacillota", ""))


def test_qiime_metadata_has_comments_and_declares_its_types(save):
    lines = ["# made\tin\tMay", "sample-id\tward\tage", "#q2:types\tcategorical\tnumeric", "a\t1\t40"]
    cohort = read_cohort(save("m.tsv", "\n".join([*lines, "#b\t2\t51", "c\t30\t62", "d\t1\t33"])))
    assert cohort.sample_ids.tolist() == ["a", "c", "d"]
    assert cohort.clinical.dtypes.astype(str).to_dict() == {"ward": "category", "age": "float64"}


@pytest.mark.parametrize(("header", "ids"), [("id", ["#1", "2", "3"]), ("sample-id", ["#1", "#2", "#3"])])
def test_ids_written_with_a_hash_are_no_comments(save, header, ids):
    rows = "".join(f"{name}\t{30 + 7 * i}\tf\n" for i, name in enumerate(ids))
    assert read_cohort(save("m.tsv", f"{header}\tage\tsex\n{rows}")).sample_ids.tolist() == ids
