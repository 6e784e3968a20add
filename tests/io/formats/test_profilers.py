"""Profiles in each tool's layout, built from one small community."""

import random

import pytest

from phenocast._util.errors import InputError
from phenocast.io import read_cohort
from phenocast.io.formats import read_file
from phenocast.io.tables import Source

GTDB = "d__Bacteria;p__Bacillota;c__Clostridia;o__Lachnospirales;f__Lachnospiraceae;g__Dorea;s__Dorea alba"
TREE = [
    ("R", "root", 0),
    ("R1", "Bacteria", 1),
    ("P", "Bacillota", 2),
    ("G", "Dorea", 3),
    ("S", "Dorea alba", 4),
]
READS = {"a": [99, 95, 70, 40, 31], "b": [60, 60, 60, 22, 0]}
OWN = {
    "a": {"d__Bacteria": 25, "p__Bacillota": 30, "g__Dorea": 9, "s__Dorea alba": 31},
    "b": {"p__Bacillota": 38, "g__Dorea": 22},
}
MOTUS_4 = "#tool_version=4.1.0\tdatabase_version=4.1\tmin_mgcs=3\tcount_mode=X\tvalue_type=counts\n"
SYLPH = (
    "#SampleID\treads/a.fastq.gz\tTaxonomies_used:['GTDB_r220']\n"
    "clade_name\trelative_abundance\tsequence_abundance\tANI (if strain-level)\tCoverage (if strain-level)\n"
    "d__Bacteria\t100.0\t91.5\tNA\tNA\nd__Bacteria|s__Dorea alba\t100.0\t91.5\tNA\tNA\n"
    "d__Bacteria|s__Dorea alba|t__GCA_1.1\t100.0\t91.5\t98.1\t3.2\n"
)
BRACKEN = "name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\tfraction\n"


def report(sample, prefixed=False):
    def name(code, label):
        return f"{'d' if code == 'R1' else code.lower()}__{label}" if prefixed and code != "R" else label

    lines = zip(TREE, READS[sample], strict=True)
    return "".join(
        f"1.00\t{reads}\t0\t{code}\t{depth + 1}\t{'  ' * depth}{name(code, label)}\n"
        for (code, label, depth), reads in lines
    )


def combined(listed, columns):
    above = "".join(f"#{name}\t{file}\n" for name, file in listed)
    header = "".join(f"{name}_all\t{name}_lvl\t" for name in columns)
    lines = "".join(
        f"1.0\t{a + b}\t0\t{a}\t0\t{b}\t0\t{code}\t{depth + 1}\t{'  ' * depth}{label}\n"
        for (code, label, depth), a, b in zip(TREE, *READS.values(), strict=True)
    )
    return f"#Number of Samples: 2\n{above}#perc\ttot_all\ttot_lvl\t{header}lvl_type\ttaxid\tname\n{lines}"


def mpa(*samples):
    levels = ["d__Bacteria", "p__Bacillota", "g__Dorea", "s__Dorea alba"]
    return "".join(
        "\t".join(["|".join(levels[: i + 1]), *(str(READS[sample][i + 1]) for sample in samples)]) + "\n"
        for i in range(4)
    )


def held(table):
    cohort = read_cohort(table)
    block = cohort.abundance
    return {
        sample: {name.split("|")[-1]: value for name, value in zip(block.features, row, strict=True) if value}
        for sample, row in zip(cohort.sample_ids, block.values.toarray().tolist(), strict=True)
    }


PROFILES = {
    "combined, numbered": (combined([("S1", "k/a.kreport"), ("S2", "k/b.kreport")], "12"), OWN),
    "combined, named": (combined([("a", "1.txt"), ("b", "2.txt")], "ab"), OWN),
    "combined, with serial names that are other samples'": (
        combined([("S1", "S10.kreport"), ("S2", "S1.kreport")], ["S1", "S2"]),
        {"S10": OWN["a"], "S1": OWN["b"]},
    ),
    "report": (report("a"), {"a": OWN["a"]}),
    "report with GTDB's names": (report("a", prefixed=True), {"a": OWN["a"]}),
    "KrakenUniq": (
        "%\treads\ttaxReads\tkmers\tdup\tcov\ttaxID\trank\ttaxName\n9\t9\t0\t1\t1\tNA\t1\tno rank\troot\n"
        "9\t9\t2\t1\t1\tNA\t2\tsuperkingdom\t  Bacteria\n7\t7\t7\t1\t1\tNA\t3\tgenus\t    Dorea\n",
        {"a": {"d__Bacteria": 2, "g__Dorea": 7}},
    ),
    "mpa style": (mpa("a"), {"a": OWN["a"]}),
    "merged mpa style": ("#Classification\ta.kreport\tb.kreport\n" + mpa("a", "b"), OWN),
    "no header": ("ASV1\t17\nASV2\t0\nASV3\t4\n", {"a": {"ASV1": 17, "ASV3": 4}}),
    "MetaPhlAn as GTDB": (
        "#mpa_vJan25_CHOCOPhlAnSGB_202503\tr220\n#clade_name\trelative_abundance\nUNCLASSIFIED\t2.5\n"
        "d__Bacteria\t97.5\nd__Bacteria;s__Dorea alba\t97.5\n",
        {"a": {"d__Bacteria;s__Dorea alba": 97.5}},
    ),
    "MetaPhlAn 2 with a failed sample": (
        "ID\ta\tb\n#SampleID\tMetaphlan2_Analysis\tMetaphlan2_Analysis\n"
        "k__Bacteria\t100.0\t0.0\nk__Bacteria|s__Dorea_alba\t100.0\t0.0\nunclassified\t0.0\t100.0\n",
        {"a": {"s__Dorea_alba": 100}, "b": {}},
    ),
    "sylph-tax": (SYLPH, {"a": {"s__Dorea alba": 100}}),
    "sylph": (
        "Sample_file\tGenome_file\tTaxonomic_abundance\tSequence_abundance\tContig_name\n"
        "r/a.fq.gz\tdb/G1.fna\t60.5\t50\tx\nr/a.fq.gz\tdb/G2.fna\t39.5\t50\ty\nr/b.fq.gz\tdb/G2.fna\t100\t9\ty\n",
        {"a": {"G1.fna": 60.5, "G2.fna": 39.5}, "b": {"G2.fna": 100}},
    ),
    "mOTUs 3 with ids": (
        "# git tag version 3.1.0 | gene database: nr3.1.0\n#mOTU\tconsensus_taxonomy\ta\n"
        "ext_mOTU_v31_1\tDorea species incertae sedis\t3\next_mOTU_v31_2\tDorea species incertae sedis\t8\n",
        {"a": {"ext_mOTU_v31_1": 3, "ext_mOTU_v31_2": 8}},
    ),
    "mOTUs 4": (f"{MOTUS_4}mOTU\tTaxonomy\ts\nmOTUv4.0_000007\t{GTDB}\t12\n", {"s": {"mOTUv4.0_000007": 12}}),
    "HUMAnN 4": (
        "# Reaction HUMAnN v4.0.0.alpha.1\ts\nUNGROUPED\t9.5\nRXN-7\t2.5\nRXN-7|s__Dorea_alba.t__SGB1\t2.5\n",
        {"s": {"RXN-7": 2.5}},
    ),
    "HUMAnN by species": (
        "# Pathway\ts_Abundance\nUNINTEGRATED|unclassified\t900.5\nPWY-7: x|g__Dorea.s__Dorea_alba\t2.5\n",
        {"s": {"g__Dorea.s__Dorea_alba": 2.5}},
    ),
    "mothur phylotypes": ("label\tGroup\tnumPhylos\tPhylo1\tPhylo2\n1\ts\t2\t6\t0\n", {"s": {"Phylo1": 6}}),
    "mothur summary": (
        "taxlevel\trankID\ttaxon\tdaughterlevels\ttotal\ts\n0\t0\tRoot\t1\t9\t9\n1\t0.1\tBacteria\t2\t9\t9\n"
        "2\t0.1.1\tBacillota\t0\t5\t5\n2\t0.1.2\tBacteroidota\t0\t4\t4\n",
        {"s": {"Bacillota": 5, "Bacteroidota": 4}},
    ),
}


@pytest.mark.parametrize("layout", PROFILES)
@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_each_read_is_counted_once_under_its_own_sample(save, layout, saved):
    content, expected = PROFILES[layout]
    assert held(save("a.txt", saved(content))) == expected


@pytest.mark.parametrize(
    ("layout", "database", "lineage"),
    [
        ("MetaPhlAn as GTDB", "mpa_vJan25_CHOCOPhlAnSGB_202503 as GTDB r220", "Bacteria;;;;;;Dorea alba"),
        ("sylph-tax", "GTDB_r220", "Bacteria;;;;;;Dorea alba"),
        ("mOTUs 4", "4.1", "Bacteria;Bacillota;Clostridia;Lachnospirales;Lachnospiraceae;Dorea;Dorea alba"),
        ("report with GTDB's names", "", "Bacteria;Bacillota;;;;Dorea;Dorea alba"),
    ],
)
def test_databases_and_lineages(save, layout, database, lineage):
    block = read_cohort(save("a.txt", PROFILES[layout][0])).abundance
    assert (block.database, block.lineages[-1]) == (database, lineage)


@pytest.mark.parametrize(
    ("full", "empty"),
    [
        (BRACKEN + "Dorea alba\t7\tS\t1\t2\t3\t1.0\n", BRACKEN),
        (report("a"), "100.00\t12\t12\tU\t0\tunclassified\n"),
        (SYLPH, SYLPH.partition("d__")[0]),
        (PROFILES["MetaPhlAn as GTDB"][0], "#mpa_vJan25\tr220\n#clade_name\trelative_abundance\n"),
        (PROFILES["mOTUs 4"][0].replace("\ts\n", "\ta\n"), f"{MOTUS_4}mOTU\tTaxonomy\tb\n"),
    ],
)
def test_a_failed_sample_in_a_folder_is_empty(save, full, empty):
    save("run/b.fastq.gz.sylphmpa", empty)
    found = held(save("run/a.txt", full).parent)
    assert found["a"]
    assert found["b"] == {}


def test_pathway_coverage_is_no_abundance(save):
    with pytest.raises(InputError, match="pathabundance"):
        read_cohort(save("a.tsv", "# Pathway\ta_Coverage\nPWY-7: x\t0.9\n"))


def test_a_damaged_profile_is_read_or_refused():
    draw = random.Random(0)
    pieces = ["", "\t", "\n", "#", '"', "-1", "|", "NA", " ", "1e999", "_all"]
    refused = 0
    for content, _ in [*PROFILES.values()] * 12:
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(content) + 1)
            content = content[:at] + draw.choice(pieces) + content[at + draw.choice([0, 1, 5, 40]) :]
        try:
            read_file(Source("a.txt", content.encode()))
        except InputError:
            refused += 1
    assert 0 < refused < 6 * len(PROFILES)


def test_a_file_of_comments_alone_has_no_rows(save):
    with pytest.raises(InputError, match="no rows"):
        read_cohort(save("a.txt", "#a\tb\tc\n#a\tb\tc\td\n"))
