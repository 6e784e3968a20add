"""Several studies in one run."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from phenocast import InputError, io
from phenocast.cli import main
from tests import examples

OLD = ["Bacteroides vulgatus", "Eubacterium rectale", "Prevotella copri", "Bacteroides uniformis"]
NEW = ["Phocaeicola vulgatus", "Agathobacter rectalis", "Segatella copri", "Bacteroides uniformis"]


def study(seed, subjects=30):
    """Every simulated study has the same taxa, sample ids and subject ids, and other people."""
    data = examples.microbiome(subjects, 1, seed=seed)
    return data["table"].sort_index(), data["metadata"]


def read(*studies, **options):
    tables, sheets = map(list, zip(*studies, strict=True))
    return io.read_cohort(tables, sheets, **{"target": "diagnosis"} | options)


def test_spellings_and_units_are_harmonised():
    counts = np.random.default_rng(0).integers(1, 999, (3, 4, 30))
    (_, metadata) = study(0)
    spellings = [
        OLD,
        [f"s__{name.replace(' ', '_')}" for name in NEW],
        [name.replace(" ", ".") for name in OLD],
    ]
    tables = [
        pd.DataFrame(own, names, metadata["sample_id"]) for own, names in zip(counts, spellings, strict=True)
    ]
    tables[1] = (100 * tables[1] / tables[1].sum())[::-1]
    cohort = read(*((table, metadata) for table in tables))
    assert (cohort.abundance.features, cohort.abundance.units) == (tuple(OLD), "proportions")
    assert_allclose(
        cohort.abundance.values.toarray(), np.hstack(counts / counts.sum(axis=1, keepdims=True)).T
    )
    assert set(cohort.merge_log["action"]) == {"kept", "renamed"}


def test_clashing_ids_are_qualified_and_each_study_keeps_its_own_outcomes():
    (first, a), (second, b) = study(0), study(1)
    cohort = read(
        (first, a), (second, b.rename(columns={"subject": "patient_id", "diagnosis": "Diagnosis"})[::-1])
    )
    assert len(set(cohort.sample_ids)) == len(set(cohort.subjects)) == 60
    assert cohort.sample_ids[30] == "study 2:sim00001"
    assert cohort.y.tolist() == pd.concat([a, b])["diagnosis"].eq("case").tolist()
    assert cohort.batches.tolist() == ["study 1"] * 30 + ["study 2"] * 30


def test_studies_go_to_the_finest_rank_that_all_share():
    (species, a), (other, b) = study(0), study(1)
    genera = other.groupby(other.index.str.rpartition(";").get_level_values(0)).sum()
    block = read((species, a), (genera, b)).abundance
    assert (block.rank, len(block.features)) == ("genus", len(genera))
    assert_allclose(block.totals, pd.concat([species.sum(), other.sum()]))


def test_a_common_taxon_that_a_table_does_not_list_is_not_measured_and_a_rare_one_is_zero():
    (first, a), (second, b) = study(0), study(1)
    common, rare = first.index[first.gt(0).sum(axis=1).argmax()], first.index[first.sum(axis=1).argmin()]
    first.loc[rare] = [5] + [0] * 29
    cohort = read((first, a), (second.drop(index=[common, rare]), b))
    values = pd.DataFrame(cohort.abundance.values.toarray()[30:], columns=cohort.abundance.features)
    assert values[common].isna().all() and values[rare].eq(0).all()
    assert cohort.merge_log.query("action == 'not measured'")["merged_as"].tolist() == [common]


def test_people_who_appear_twice_are_one_subject_whatever_their_ids():
    (first, a), (second, b) = study(0), study(1)
    again = np.random.default_rng(0).poisson(first.iloc[:, 5:9] * 0.5)  # sequenced a second time
    second.iloc[:, 20:24] = again
    subjects = read((first, a), (second, b)).subjects
    assert subjects[5:9].tolist() == subjects[50:54].tolist()
    assert len(set(subjects)) == 56


def test_a_long_id_in_two_studies_is_one_person():
    (first, a), (second, b) = study(0), study(1)
    a["subject"], b["subject"] = (np.random.default_rng(s).integers(10**8, 10**9, 30) for s in (0, 1))
    b.loc[3, "subject"] = a.loc[7, "subject"]
    subjects = read((first, a), (second, b)).subjects
    assert (subjects[7], len(set(subjects))) == (subjects[33], 59)


def test_metadata_files_are_paired_by_their_ids_or_shared():
    (first, a), (second, b) = study(0), study(1)
    second, b = second.add_prefix("b"), b.assign(sample_id="b" + b["sample_id"], subject="b" + b["subject"])
    expected = read((first, a), (second, b)).y.tolist()
    assert read((first, b), (second, a)).y.tolist() == expected
    shared = pd.concat([b.assign(cohort="south"), a.assign(cohort="north")], ignore_index=True)
    cohort = io.read_cohort([first, second], shared, target="diagnosis")
    assert (cohort.y.tolist(), cohort.batches[[0, 59]].tolist()) == (expected, ["north", "south"])


def test_clinical_studies_are_stacked_by_column_name():
    first, second = (examples.clinical(30, 1, seed=seed)["table"] for seed in (0, 1))
    cohort = io.read_cohort([first, second.rename(columns=str.upper).iloc[:, ::-1]], target="diagnosis")
    assert_allclose(cohort.clinical["crp"], pd.concat([first, second])["crp"])
    assert (set(cohort.clinical), len(set(cohort.subjects))) == ({"age", "sex", "race", "crp", "albumin"}, 60)


def test_what_cannot_be_merged_is_refused():
    (first, a), (second, b) = study(0), study(1)
    numbered = [table[:n].set_axis([f"OTU{i}" for i in range(n)]) for table, n in ((first, 40), (second, 35))]
    for tables, sheets, message in [
        (numbered, [a, b], "--taxonomy"),
        ([first, np.log1p(second)], [a, b], "untransformed"),
        ([first, second], a, "--block"),
        ([first, second], [a, b.drop(columns="diagnosis")], "no column 'diagnosis'"),
    ]:
        with pytest.raises(InputError, match=message):
            io.read_cohort(tables, sheets, target="diagnosis")


def test_the_command_writes_a_merge_log_and_repeats_from_its_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("north", "south")):
        table, metadata = study(seed)
        table.to_csv(f"{name}.tsv", sep="\t")
        metadata.to_csv(f"{name}.csv", index=False)
    inputs = "north.tsv south.tsv --metadata north.csv --metadata south.csv --target diagnosis"
    for options in (f"{inputs} --recipe ridge --repeats 1 --out run", "--config run/config.yaml --out again"):
        with pytest.raises(SystemExit, match="0"):
            main(f"train {options} --jobs 1".split())
    assert set(pd.read_csv("run/merge-log.csv")["study"]) == {"north", "south"}
    assert (tmp_path / "run/predictions.csv").read_text() == (tmp_path / "again/predictions.csv").read_text()
