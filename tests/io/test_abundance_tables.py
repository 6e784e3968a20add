import csv
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from phenocast._util.errors import InputError
from phenocast.data.cohort import RANKS
from phenocast.io import cells, checksum, describe, read_cohort
from phenocast.io.lineages import normalised
from phenocast.io.matrix import read_counts
from phenocast.io.tables import Source, read_table


def frame_of(cohort):
    block = cohort.abundance
    return pd.DataFrame(block.values.toarray().T, list(block.features), list(cohort.sample_ids))


def assert_holds(cohort, expected):
    pd.testing.assert_frame_equal(frame_of(cohort), expected, check_dtype=False, check_like=True)


WRITERS = {
    "features in rows": lambda table: table.to_csv(sep="\t"),
    "samples in rows": lambda table: table.T.to_csv(),
    "short header": lambda table: table.T.to_csv(sep="\t", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "decimal commas": lambda table: table.astype(float).to_csv(sep=";", decimal=","),
    "ids last": lambda table: table.T.assign(sample_id=table.columns).to_csv(index=False),
    "row numbers first": lambda table: table.rename_axis("taxon").reset_index().to_csv(),
    "blank lines": lambda table: "# Constructed from biom file\n" + table.to_csv().replace("\n", "\n\n"),
    "totals": lambda table: pd.concat([table, table.sum().to_frame("Total").T]).assign(Total=1).to_csv(),
    "a comment among the rows": lambda table: table.to_csv().replace("\nk__", "\n# checked\nk__"),
    "blanks for zeros": lambda table: table.replace(0, np.nan).to_csv(),
}


@pytest.fixture(params=["general", "fast"])
def either_parser(request, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr(cells, "_text_blocks", Mock(side_effect=cells._Irregular))


@pytest.mark.parametrize("way", WRITERS)
def test_each_layout_gives_the_same_cohort(save, counts, metadata, way, either_parser):
    shuffled = save("metadata.csv", metadata.iloc[::-1, ::-1].to_csv(index=False))
    cohort = read_cohort(save("table", WRITERS[way](counts)), shuffled, target="label")
    assert_holds(cohort, counts)
    assert cohort.abundance.units == "counts"
    assert cohort.y.tolist() == (metadata["label"] == "case").tolist()
    assert cohort.subjects.tolist() == metadata["subject"].tolist()
    assert cohort.clinical.shape == (20, 0)


def test_frames_parquet_and_workbooks_are_read_alike(tmp_path, counts, metadata):
    counts.T.to_parquet(tmp_path / "t.parquet")
    counts.to_excel(tmp_path / "t.xlsx")
    for table in (counts, counts.T, tmp_path / "t.parquet", tmp_path / "t.xlsx"):
        assert_holds(read_cohort(table, metadata.set_index("sample_id"), target="label"), counts)


@given(
    values=arrays(
        float,
        st.tuples(st.integers(1, 6), st.integers(2, 9)),
        elements=st.just(0.0) | st.floats(0, 1e6) | st.floats(0, 1).map(lambda value: round(value, 7)),
    ),
    style=st.sampled_from([None, "%g", "%.8f", "%.3e"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.sampled_from([1, 7, 1000]),
)
def test_the_fast_path_reads_the_very_numbers_that_python_does(values, style, quoting, block):
    table = pd.DataFrame(values, [f"taxon, no. {i}" for i in range(len(values))]).add_prefix("S")
    text = table.to_csv(index_label="feature_id", float_format=style, quoting=quoting)
    found = read_table(Source("t.csv", text.encode()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "_BLOCK_BYTES", block)
        read = read_counts(found)
    expected = [[float(cell) for cell in row[1:]] for row in csv.reader(text.splitlines()[1:])]
    np.testing.assert_array_equal(read.values.toarray(), expected)
    assert read.rows == list(table.index)
    assert "grid" not in vars(found), "the general parser was needed"


@pytest.mark.parametrize(("scale", "units"), [(1, "proportions"), (100, "percentages"), (1e6, "other")])
def test_units_are_recognised(counts, scale, units):
    assert read_cohort(counts / counts.sum() * scale).abundance.units == units


def test_numbered_samples_and_numbered_features_are_told_apart(save, counts, metadata):
    counts.index, counts.columns = range(12), range(20)
    metadata["sample_id"] = range(20)
    for table in (counts, counts.T):
        cohort = read_cohort(save("t.csv", table.to_csv()), metadata, target="label")
        np.testing.assert_array_equal(frame_of(cohort), counts)


def test_a_table_may_hold_its_own_outcome(counts, metadata):
    table = counts.T.assign(crohn=(metadata["label"] == "case").to_numpy(int), age=metadata["age"].to_numpy())
    cohort = read_cohort(table, target="crohn", covariates=["age"])
    assert_holds(cohort, counts)
    assert list(cohort.clinical) == ["age"]


def test_ids_match_through_suffixes_case_and_the_names_that_r_makes(counts, metadata):
    counts.columns = ["X007", "X2538.1000100", *(f"s.{i}_profile" for i in range(18))]
    cohort = read_cohort(counts, metadata, target="label")
    assert cohort.subjects.tolist() == metadata["subject"].tolist()


def test_ids_that_differ_in_their_zeros_do_not_match(counts, metadata):
    metadata.loc[:1, "sample_id"] = ["7", "2538.10001"]
    cohort = read_cohort(counts, metadata, target="label")
    assert cohort.flow == (("in the table", 20), ("with metadata", 18))


def test_row_numbers_that_rival_the_ids_are_not_guessed(counts, metadata):
    counts.columns = range(1, 21)
    sheet = metadata.drop(columns="sample_id").assign(tube=range(20, 0, -1)).set_axis(range(1, 21))
    with pytest.raises(InputError, match="both hold the table's sample ids"):
        read_cohort(counts, sheet, target="label")
    assert read_cohort(counts, sheet, target="label", id="tube").subjects[0] == "P9"


def test_repeated_metadata_ids_matter_only_where_used_columns_disagree(counts, metadata):
    again = metadata.iloc[:3].assign(age=0, label=[None, "Case", "control"])
    strangers = metadata.iloc[1:3].assign(sample_id="not sequenced")
    sheet = pd.concat([again, metadata, strangers], ignore_index=True)
    assert read_cohort(counts, sheet, target="label").y.tolist() == [1, 1, 0, 0] * 5
    with pytest.raises(InputError, match=r"'007' more than once.*'age'"):
        read_cohort(counts, sheet, target="label", covariates=["age"])


def test_empty_samples_are_left_out_of_training_with_a_count(counts, metadata):
    counts["007"] = 0
    cohort = read_cohort(counts, metadata, target="label")
    assert cohort.flow[-1] == ("with any abundance", 19)
    assert not any("007" in note for note in cohort.notes)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.add_prefix("other"), "No sample id of .* --id"),
        (lambda table: table - 1, "cannot be negative"),
        (lambda table: table.set_axis(["007", *table.columns[:-1]], axis=1), "more than once: '007'"),
        (
            lambda table: table.astype(str).mask(np.arange(240).reshape(12, 20) == 105, "many"),
            "'many' in row '.*Roseburia_nigra', column 'S-3'",
        ),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(save, counts, metadata, spoil, cause, either_parser):
    with pytest.raises(InputError, match=cause):
        read_cohort(save("t.csv", spoil(counts).to_csv()), metadata, target="label")


def test_counts_with_points_between_thousands_are_not_taken_for_fractions(save, either_parser):
    with pytest.raises(InputError, match="decimals or thousands"):
        read_cohort(save("t.csv", "feature_id;A;B\nOtu1;1.802;950\nOtu2;0;12.040\n"))


def test_a_table_without_its_metadata_asks_for_it(counts):
    with pytest.raises(InputError, match="--metadata"):
        read_cohort(counts, target="label")


@pytest.mark.parametrize(
    "spelling",
    [
        "k__Bacteria; p__Firmicutes; c__; o__; f__Lachnospiraceae; g__Blautia; s__obeum",
        "d__Bacteria|p__Firmicutes|f__Lachnospiraceae|g__Blautia|s__Blautia_obeum|t__SGB1",
        "D_0__Bacteria;D_1__Firmicutes;D_2__uncultured;D_3__;D_4__Lachnospiraceae;D_5__Blautia;D_6__obeum",
        "Bacteria(100);Firmicutes(99);Firmicutes_unclassified(99);NA;Lachnospiraceae(9);Blautia(9);obeum(9);",
        "k__Bacteria.p__Firmicutes.c__.o__.f__Lachnospiraceae.g__Blautia.s__obeum",
    ],
)
def test_lineages_are_normalised(spelling):
    assert normalised(spelling) == "Bacteria;Firmicutes;;;Lachnospiraceae;Blautia;Blautia obeum"


def test_taxonomy_layouts_agree_and_rank_sums_their_features(save, counts, lineages):
    ids = [f"Otu{i}" for i in range(12)]
    ranks = pd.DataFrame([lineage.split(";") for lineage in lineages], ids).iloc[:, ::-1]
    ranks.columns = ["Species", "Genus", "Family", "Order", "Class", "Phylum", "Kingdom"]
    layouts = [
        pd.DataFrame({"Taxon": lineages, "Feature ID": ids, "Confidence": 0.9}),
        ranks,
        save("t.taxonomy", "".join(f"{i}\t{lineage};\n" for i, lineage in zip(ids, lineages, strict=True))),
    ]
    for taxonomy in layouts:
        cohort = read_cohort(counts.set_axis(ids), taxonomy=taxonomy, rank="genus")
        np.testing.assert_array_equal(frame_of(cohort), counts.to_numpy().reshape(6, 2, 20).sum(axis=1))
        assert cohort.abundance.lineages[0].endswith("Lachnospiraceae;Blautia")
    assert "taxonomy" in describe(layouts[2])[0]
    with pytest.raises(InputError, match="--rank needs lineages"):
        read_cohort(counts.set_axis(ids), rank="genus")
    with pytest.raises(InputError, match="lists none of the table's features"):
        read_cohort(counts, taxonomy=ranks)


def test_a_table_of_every_rank_is_counted_once(counts):
    levels = [counts.groupby(lambda name, n=n: ";".join(name.split(";")[:n])).sum() for n in range(1, 8)]
    assert_holds(read_cohort(pd.concat(levels)), counts)


def test_a_genus_row_that_holds_only_its_unassigned_reads_is_kept(counts):
    genera = (counts.iloc[::2] // 10).rename(lambda name: name.rpartition(";")[0])
    table = pd.concat([counts, genera])
    assert_holds(read_cohort(table), table)


def test_checksums_follow_content(save, counts):
    assert checksum(save("a", "abc")).startswith("ba7816bf8f01cfea")
    assert checksum(counts) == checksum(counts.copy()) != checksum(counts + 1)
    folder = save("folder/a", "abc").parent
    before = checksum(folder)
    save("folder/b", "")
    assert checksum(folder) != before


def test_a_sample_with_only_blanks_is_named(save, counts):
    cohort = read_cohort(save("t.csv", counts.assign(**{"S-3": np.nan}).to_csv()))
    assert "Skipped 1 column with no number: 'S-3'." in cohort.notes


def melted(counts, feature="OTU", sample="Sample", amount="Abundance"):
    return counts.reset_index(names=feature).melt(feature, var_name=sample, value_name=amount)


@pytest.mark.parametrize(
    "names", [("OTU", "Sample", "Abundance"), ("taxon", "variable", "value"), ("bug", "tube", "x")]
)
def test_a_long_table_is_pivoted_and_absent_pairs_are_zeros(save, counts, metadata, names):
    long = melted(counts, *names)
    long = long[long[names[2]] > 0].sample(frac=1, random_state=0).iloc[:, ::-1]
    assert_holds(read_cohort(save("t.csv", long.to_csv()), metadata, target="label"), counts)


def test_a_long_table_may_describe_its_samples_and_taxa(counts, metadata, lineages):
    ids = [f"x{i}" for i in range(12)]
    ranks = pd.DataFrame([lineage.split(";") for lineage in lineages], ids, list(RANKS))
    long = melted(counts.set_axis(ids)).join(metadata.set_index("sample_id"), "Sample").join(ranks, "OTU")
    cohort = read_cohort(long, target="label")
    assert_holds(cohort, counts.set_axis(ids))
    assert cohort.subjects.tolist() == metadata["subject"].tolist()
    assert cohort.abundance.lineages[0].endswith("Blautia;Blautia alba")


def test_a_long_table_with_a_pair_twice_is_refused(counts):
    long = melted(counts.set_axis([f"Otu{i}" for i in range(12)]))
    with pytest.raises(InputError, match="'Otu0' more than once for sample '007'"):
        read_cohort(pd.concat([long, long[:1]], ignore_index=True))


@pytest.mark.parametrize("ids", [[f"AB{i}.1.1400" for i in range(12)], range(501, 513), None])
def test_rank_columns_mark_rows_as_features_whatever_their_ids(save, counts, metadata, lineages, ids):
    ranks = pd.DataFrame([lineage.split(";") for lineage in lineages], counts.index, list(RANKS))
    table = pd.concat([ranks, counts], axis=1).set_axis(ids or range(12))
    cohort = read_cohort(save("t.csv", table.to_csv(index=ids is not None)), metadata, target="label")
    np.testing.assert_array_equal(frame_of(cohort), counts)
    assert cohort.abundance.lineages == tuple(map(normalised, lineages))


@pytest.mark.parametrize("n_taxa", [2, 12])
def test_the_metadata_of_a_bar_plot_are_no_taxa(save, counts, n_taxa):
    about = dict.fromkeys(["depth", "mother_age", "bacteria_load", "days", "ph", "stool"], np.arange(20) + 3)
    table = counts[:n_taxa].T.assign(**about).to_csv(index_label="index")
    cohort = read_cohort(save("level-7.csv", table))
    assert_holds(cohort, counts[:n_taxa])
    assert list(cohort.metadata) == list(about)


def test_genera_beside_a_few_prefixed_names_are_all_taxa(counts):
    names = ["Blautia", "Dorea", "Bacteroides", "Prevotella", "f__Aaceae", "f__Baceae", "o__Cales"]
    assert_holds(read_cohort(counts[:7].set_axis(names).T, kind="abundance"), counts[:7].set_axis(names))


def test_a_table_without_a_taxon_column_keeps_its_first_sample(save, counts, metadata):
    cohort = read_cohort(save("t.csv", counts.to_csv(index=False)), metadata, target="label")
    np.testing.assert_array_equal(frame_of(cohort), counts)


def test_a_table_without_a_header_is_refused(save, counts):
    for table in (counts, counts.T[2:], counts.iloc[:2, :1].set_axis(["Dorea", "Blautia"])):
        with pytest.raises(InputError, match="Add a header"):
            read_cohort(save("t.csv", table.to_csv(header=False)), kind="abundance")


def test_ids_that_do_not_match_are_shown_from_the_likeliest_column(counts):
    metadata = pd.DataFrame({"label": ["case", "control"] * 10, "tube": [f"T{i}" for i in range(20)]})
    with pytest.raises(InputError, match="column 'tube' has 'T0'"):
        read_cohort(counts, metadata, target="label")
