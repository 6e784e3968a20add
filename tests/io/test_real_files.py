"""Real files against their own tool, a converted copy, or a plain reading with pandas."""

import zipfile

import biom
import numpy as np
import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.data.schema import Schema
from phenocast.io import describe, read_cohort, read_for_model
from phenocast.io.matching import match, training_profile


@pytest.fixture
def formats(shared_data):
    return shared_data / "formats"


def assert_holds(path, expected):
    """`expected` has features in rows."""
    cohort = read_cohort(path)
    assert list(cohort.sample_ids) == list(map(str, expected.columns))
    assert list(cohort.abundance.features) == list(map(str, expected.index))
    np.testing.assert_allclose(cohort.abundance.values.toarray().T, expected, rtol=1e-12)


def test_biom_and_qiime_tables_agree_with_the_biom_package(formats, tmp_path):
    for path in [*formats.glob("biom*/*.biom"), *formats.glob("qiime2/**/*table.qza")]:
        inner = path
        if path.suffix == ".qza":
            with zipfile.ZipFile(path) as archive:
                inner = archive.extract(next(n for n in archive.namelist() if n.endswith(".biom")), tmp_path)
        assert_holds(path, biom.load_table(str(inner)).to_dataframe(dense=True))


@pytest.mark.parametrize(
    ("name", "samples_in_rows"),
    [("dada2/dada2_seqtab.rds", True), ("phyloseq/MUClite.rds", True), ("phyloseq/kostic_crc.rda", False)],
)
def test_r_files_agree_with_their_converted_copies(formats, name, samples_in_rows):
    converted = (formats / name).with_suffix(".converted_table.tsv.gz")
    expected = pd.read_csv(converted, sep="\t", index_col=0)
    for path in (formats / name, converted):
        assert_holds(path, expected.T if samples_in_rows else expected)


def without_strata(table):
    return table[~table.index.str.contains(r"\||^UNMAPPED|^UNINTEGRATED")]


def species(table):
    return table[table.index.str.contains(r"\|s__[^|]*$")]


def from_shared(table):
    return table.set_index("Group").drop(columns="numOtus").dropna(axis=1).T


@pytest.mark.parametrize(
    ("pattern", "skipped", "tidy"),
    [
        ("biom_tsv/*", 1, lambda table: table.iloc[:, :-1]),
        ("hmp2/taxonomic_profiles.tsv", 0, lambda table: table.iloc[:, :-1]),
        ("cr-line-ends/taxatable.txt", 0, lambda table: table),
        ("r-header/HMP2_taxonomy.tsv", 0, lambda table: table.T),
        ("dada2/seqtab_nochim.csv", 0, lambda table: table.T),
        ("*/*.shared", 0, from_shared),
        ("mothur/*.shared.gz", 0, lambda table: from_shared(table.loc["0.03"])),
        ("metaphlan/*_merged/*", 1, lambda table: species(table).filter(like="SRS")),
        ("humann/example*", 0, without_strata),
        ("humann/demo*", 0, lambda table: without_strata(table).set_axis(["demo"], axis=1)),
        ("motus/*", 2, lambda table: table.iloc[:, 1:]),
        ("bracken/combined*", 0, lambda table: table.filter(like="_num").rename(columns=lambda n: n[:11])),
        ("bracken/sample*", 0, lambda table: table[["new_est_reads"]].set_axis(["sample"], axis=1)),
    ],
)
def test_text_tables_agree_with_pandas(formats, pattern, skipped, tidy):
    paths = list(formats.glob(pattern))
    assert paths
    for path in paths:
        separator = "," if path.suffix == ".csv" else "\t"
        table = pd.read_csv(path, sep=separator, skiprows=skipped, index_col=0)
        assert_holds(path, tidy(table))


def test_nested_profiles_add_up_to_their_top_rank(formats):
    for path in formats.glob("metaphlan/single/*"):
        expected = species(pd.read_csv(path, sep="\t", comment="#", header=None, index_col=0))
        block = read_cohort(path).abundance
        assert dict(zip(block.features, block.values.toarray()[0], strict=True)) == expected[2].to_dict()
    for path in formats.glob("kraken2/*report*"):
        report = pd.read_csv(path, sep="\t", header=None)
        assert read_cohort(path).abundance.totals == report.loc[report[3] == "D", 1].sum()
    path = formats / "kraken2/example_kraken2_merge.txt"
    domains = pd.read_csv(path, sep="\t", index_col=0).loc[["d__Archaea", "d__Bacteria"]]
    np.testing.assert_array_equal(read_cohort(path).abundance.totals, domains.sum())


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("qiime2/taxonomy.qza", "770 features"),
        ("mothur/mothur_example.taxonomy", "100 features"),
        ("mothur/mothur_example.cons.taxonomy", "100 features"),
        ("dada2/tax_table.csv", "4,598 features"),
        ("qiime2/sample-metadata.tsv", "34 rows and 9 columns"),
        ("dada2/dada2_samdata.txt", "20 rows and 5 columns"),
        ("cr-line-ends/task.txt", "28 rows and 2 columns"),
    ],
)
def test_taxonomies_and_metadata_are_described(formats, name, size):
    assert size in describe(formats / name)[0]


@pytest.mark.parametrize(
    ("table", "metadata", "target", "samples", "subjects"),
    [
        ("hmp2/taxonomic_profiles.tsv", "hmp2/hmp2_metadata.tsv.gz", "diagnosis", 178, 81),
        ("baxter/*.shared", "baxter/metadata.tsv", "dx", 490, 490),
        ("r-header/HMP2_taxonomy.tsv", "r-header/HMP2_metadata.tsv", "diagnosis", 1527, 120),
        ("../cohorts/gevers/table.tsv.gz", "../cohorts/gevers/metadata.tsv", "label", 1359, 987),
    ],
)
def test_raw_studies_need_no_preparation(formats, table, metadata, target, samples, subjects):
    cohort = read_cohort(next(formats.glob(table)), formats / metadata, target=target)
    assert (len(cohort), len(set(cohort.subjects))) == (samples, subjects)


def test_a_gut_model_takes_another_gut_study_and_refuses_an_oral_one(shared_data):
    folder = shared_data / "cohorts" / "crc-wirbel"
    cohort = read_cohort(folder / "table.tsv.gz", folder / "metadata.tsv", target="label")
    held_out = cohort.batches == "FR-CRC"
    schema = Schema.of(cohort)
    profile = training_profile(schema, schema.matrix(cohort.take(np.flatnonzero(~held_out))))
    assert match(schema, profile, cohort.take(np.flatnonzero(held_out))).fit.min() > 0.9
    oral = read_for_model(schema, shared_data / "cohorts" / "periodontitis" / "table.tsv.gz")
    with pytest.raises(InputError, match="does not fit"):
        match(schema, profile, oral)
