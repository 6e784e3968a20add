"""Small files in each tool's layout. BIOM files come from the biom-format package."""

import shutil
import zipfile
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.io import read_cohort

R_FILES = Path(__file__).parent / "r"

METAPHLAN = """#mpa_vJan21_CHOCOPhlAnSGB_202103
#/usr/bin/metaphlan a.fastq.gz,b.fastq.gz --nproc 4
#SampleID\tMetaphlan_Analysis
#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species
UNCLASSIFIED\t-1\t10.0\t
k__Bacteria\t2\t90.0\t
k__Bacteria|p__Firmicutes\t2|1239\t90.00001\t
k__Bacteria|p__Firmicutes|g__Blautia\t2|1239|5\t90.0\t
k__Bacteria|p__Firmicutes|g__Blautia|s__Blautia_obeum\t2|1239|5|6\t60.5\tk__Bacteria|s__X,k__Bacteria|s__Y
k__Bacteria|p__Firmicutes|g__Blautia|s__Blautia_{0}\t2|1239|5|7\t29.5\t
k__Bacteria|p__Firmicutes|g__Blautia|s__Blautia_obeum|t__SGB1\t2|1239|5|6|\t60.5\t
"""
KRAKEN = """ 10.00\t10\t10\tU\t0\tunclassified
 90.00\t90\t0\tR\t1\troot
 90.00\t90\t0\tR1\t131567\t  cellular organisms
 90.00\t90\t5\tD\t2\t    Bacteria
 60.00\t60\t0\tF\t186803\t      Lachnospiraceae
 60.00\t60\t20\tG\t572511\t        Blautia
 40.00\t40\t10\tS\t40520\t          Blautia obeum
 30.00\t30\t30\tS1\t411459\t            Blautia obeum ATCC 29174
 25.00\t25\t0\tG\t270497\t      Catabacter
 25.00\t25\t25\tS\t270498\t        Catabacter hongkongensis
"""


def as_dict(cohort):
    block = cohort.abundance
    rows = (dict(zip(block.features, row, strict=True)) for row in block.values.toarray().tolist())
    return {
        sample: {name.split("|")[-1]: value for name, value in row.items() if value}
        for sample, row in zip(cohort.sample_ids, rows, strict=True)
    }


@pytest.fixture
def biom_table(counts, metadata):
    taxonomy = [{"taxonomy": lineage.split(";")} for lineage in counts.index]
    about = [{"label": label} for label in metadata["label"]]
    return biom.Table(counts.to_numpy(), [f"OTU_{i}" for i in range(12)], counts.columns, taxonomy, about)


@pytest.fixture
def hdf5(tmp_path, biom_table):
    with h5py.File(tmp_path / "hdf5", "w") as file:
        biom_table.to_hdf5(file, "test")
    return tmp_path / "hdf5"


def artifact(path, kind, name, content):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("uuid/metadata.yaml", f"uuid: x\ntype: {kind}\n")
        archive.writestr("uuid/provenance/action/metadata.tsv", "id\tx\n")
        archive.writestr(f"uuid/data/{name}", content)
    return path


def test_biom_in_json_hdf5_and_text(save, biom_table, hdf5, counts, metadata):
    text = save("text", biom_table.to_tsv("taxonomy", "taxonomy", "; ".join))
    for table, sheet in ((save("json", biom_table.to_json("test")), None), (hdf5, None), (text, metadata)):
        cohort = read_cohort(table, sheet, target="label")
        np.testing.assert_array_equal(cohort.abundance.values.toarray(), counts.T)
        assert cohort.abundance.lineages[0].endswith("Blautia;Blautia alba")
        assert cohort.y.tolist() == [1, 1, 0, 0] * 5


def test_qiime_artifacts(tmp_path, hdf5, counts):
    table = artifact(tmp_path / "t.qza", "FeatureTable[Frequency]", "feature-table.biom", hdf5.read_bytes())
    lines = "Feature ID\tTaxon\tConfidence\nOTU_0\td__Archaea; p__Euryarchaeota\t0.9\n"
    taxonomy = artifact(tmp_path / "x.qza", "FeatureData[Taxonomy]", "taxonomy.tsv", lines)
    block = read_cohort(table, taxonomy=taxonomy).abundance
    np.testing.assert_array_equal(block.totals, counts.sum())
    assert block.lineages[0] == "Archaea;Euryarchaeota"
    with pytest.raises(InputError, match=r"type Phylogeny\[Rooted\]"):
        read_cohort(artifact(tmp_path / "tree.qza", "Phylogeny[Rooted]", "tree.nwk", "(a,b);"))


def test_damaged_binary_files_get_a_message(save, hdf5, biom_table):
    for content in (
        hdf5.read_bytes(),
        biom_table.to_json("test").encode(),
        (R_FILES / "seqtab.rds").read_bytes(),
    ):
        with pytest.raises(InputError, match="may be damaged"):
            read_cohort(save("cut", content[: len(content) // 2]))


def test_mothur_reads_one_clustering_with_its_design(save):
    shared = save(
        "x.shared",
        "label\tGroup\tnumOtus\tOtu1\tOtu2\tOtu3\n"
        "unique\tA\t3\t1\t2\t3\nunique\tB\t3\t4\t0\t6\n0.03\tA\t2\t3\t3\n0.03\tB\t2\t4\t6\n",
    )
    cohort = read_cohort(shared, save("x.design", "group\tdx\nB\tcancer\nA\tnormal\n"), target="dx")
    assert as_dict(cohort) == {"A": {"Otu1": 3, "Otu2": 3}, "B": {"Otu1": 4, "Otu2": 6}}
    assert cohort.y.tolist() == [0, 1]


def test_metaphlan_profiles_in_a_folder_or_a_zip(save, tmp_path):
    save("profiles/A_profile.txt", METAPHLAN.format("luti"))
    save("profiles/B.txt", METAPHLAN.format("faecis").replace("\t\n", "\n"))
    save("profiles/run.log", "started\nfinished\n")
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "profiles")
    for table in (tmp_path / "profiles", archive):
        cohort = read_cohort(table)
        assert as_dict(cohort) == {
            "A": {"s__Blautia_obeum": 60.5, "s__Blautia_luti": 29.5},
            "B": {"s__Blautia_obeum": 60.5, "s__Blautia_faecis": 29.5},
        }
        assert cohort.abundance.database == "mpa_vJan21_CHOCOPhlAnSGB_202103"
        assert cohort.abundance.units == "percentages"
    save("profiles/C.report", KRAKEN)
    with pytest.raises(InputError, match="mixes formats"):
        read_cohort(tmp_path / "profiles")


@pytest.mark.parametrize("report", [KRAKEN, "Run 4\r\n" + KRAKEN.replace("\t", ";").replace("\n", "\r\n")])
def test_a_kraken_report_counts_each_read_once(save, report):
    cohort = read_cohort(save("A.kraken2.report.txt", report))
    assert as_dict(cohort) == {
        "A": {"d__Bacteria": 5, "g__Blautia": 20, "s__Blautia obeum": 40, "s__Catabacter hongkongensis": 25}
    }
    assert cohort.abundance.lineages[-1] == "Bacteria;;;;;Catabacter;Catabacter hongkongensis"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "#mpa_v30_CHOCOPhlAn_201901\nclade_name\tNCBI_tax_id\tA\tB\nk__Bacteria\t2\t100.0\t100.0\n"
            "k__Bacteria|s__X_y\t2|3\t100.0\t40.5\nk__Bacteria|s__X_z\t2|4\t0\t59.5\n",
            {"A": {"s__X_y": 100}, "B": {"s__X_y": 40.5, "s__X_z": 59.5}},
        ),
        (
            "name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\t"
            "fraction_total_reads\nBlautia obeum\t40520\tS\t20\t2\t22\t1.0\n",
            {"A": {"Blautia obeum": 22}},
        ),
        (
            "name\ttaxonomy_id\ttaxonomy_lvl\tA.bracken_num\tA.bracken_frac\tB.bracken_num\tB.bracken_frac\n"
            "Blautia obeum\t40520\tS\t22\t1.0\t7\t1.0\n",
            {"A": {"Blautia obeum": 22}, "B": {"Blautia obeum": 7}},
        ),
        (
            "# git tag version 3.0.3 | gene database: nr3.0.3\n# call: motus profile\n"
            "#consensus_taxonomy\tNCBI_tax_id\tM\nBlautia obeum [mOTU_1]\t40520\t5\nunassigned\tNA\t2\n",
            {"M": {"Blautia obeum [mOTU_1]": 5, "unassigned": 2}},
        ),
        (
            "# Pathway\tH_Abundance\nUNMAPPED\t80.5\nPWY-1: &beta;-oxidation\t9.5\n"
            "PWY-1: &beta;-oxidation|g__Blautia.s__Blautia_obeum\t6\n"
            "PWY-1: &beta;-oxidation|unclassified\t2\n",
            {"H": {"PWY-1: &beta;-oxidation": 9.5}},
        ),
    ],
    ids=["merged MetaPhlAn", "Bracken", "combined Bracken", "mOTUs", "HUMAnN"],
)
def test_profiler_tables(save, content, expected):
    assert as_dict(read_cohort(save("A.txt", content))) == expected


@pytest.mark.parametrize("name", ["phyloseq.rds", "phyloseq.rda"])
def test_phyloseq_brings_its_sample_data_and_taxonomy(name):
    cohort = read_cohort(R_FILES / name, target="diagnosis", covariates=["age", "seen"])
    assert as_dict(cohort) == {"007": {"ASV1": 5, "ASV2": 1}, "S2": {"ASV2": 7}, "S3": {"ASV1": 2, "ASV2": 3}}
    assert cohort.y.tolist() == [1, 0, 1]
    assert cohort.abundance.lineages == ("Bacteria;Firmicutes", "Bacteria")
    np.testing.assert_array_equal(cohort.clinical["age"], [30, np.nan, 52])
    assert cohort.clinical["seen"][0] == pd.Timestamp("2024-01-31")


def test_a_dada2_matrix_with_a_data_frame_as_metadata():
    cohort = read_cohort(R_FILES / "seqtab.rds", R_FILES / "samples.rds", target="diagnosis")
    np.testing.assert_array_equal(cohort.abundance.values.toarray(), [[5, 1], [0, 7], [2, 3]])
    assert cohort.y.tolist() == [1, 0, 1]
