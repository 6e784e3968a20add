"""`associate` on a simulated study in which a few taxa are known to change."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import phenocast
from phenocast.cli import main

N = 240
TAXA = [f"k__Bacteria;g__Genus{i};s__Genus{i}_<b>alba" for i in range(40)]
RISING, FALLING, WITH_DRUG, UNEVEN = TAXA[10:14]


@pytest.fixture(scope="module")
def study():
    random = np.random.default_rng(5)
    case, site = np.arange(N) % 2, np.arange(N) // 80
    severity = case + random.normal(0, 0.4, N)
    drug = random.random(N) < 0.15 + 0.7 * case
    amounts = random.lognormal(np.linspace(2, -4, 40), 1, (N, 40))
    amounts[:, 10:14] *= 2.0 ** np.c_[2 * severity, -2 * severity, 3 * drug, 4 * case * (site == 0)]
    reads = random.multinomial(random.integers(2000, 20000, N), amounts / amounts.sum(axis=1, keepdims=True))
    times, censored = random.exponential(np.exp(-1.5 * severity)), random.exponential(2, N)
    ids = [f"tube{i}x" for i in range(N)]
    metadata = {
        "sample_id": ids,
        "label": np.where(case, "case", "control"),
        "stage": np.where(case, np.where(severity > 1, "late", "early"), "healthy"),
        "severity": severity,
        "drug": np.where(drug, "yes", "no"),
        "origin": np.array(["north", "south", "west"])[site],
        "died": 1 * (times < censored),
        "years": np.minimum(times, censored),
    }
    return pd.DataFrame(reads, ids, TAXA), pd.DataFrame(metadata)


def associate(table, metadata, **options):
    return phenocast.associate(table, metadata, **{"target": "label", "batch": "none"} | options)


def by_feature(found):
    return found.table.set_index("feature")


def test_the_command_writes_a_table_figures_and_a_page_without_ids(study, tmp_path, capsys):
    table, metadata = study
    table.T.to_csv(tmp_path / "t.csv")
    metadata.rename(columns={"origin": "study"}).to_csv(tmp_path / "m.csv", index=False)
    files = [str(tmp_path / "t.csv"), "--metadata", str(tmp_path / "m.csv"), "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="0"):
        main(["associate", *files, "--target", "label", "--covariates", "drug"])
    assert "features differ between case and control" in capsys.readouterr().out
    found = pd.read_csv(tmp_path / "out" / "associations.csv")
    assert list(found)[:10] == [
        *("feature", "lineage", "effect", "low", "high", "p", "q"),
        *("prevalence_control", "prevalence_case", "auroc"),
    ]
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["studies"] == ["north", "south", "west"]
    drawn = {"association-plot", "volcano", "adjustment", "forest-plot", "features-heat-map"}
    assert {f"figures/{name}.svg" for name in drawn} <= set(summary["files"])
    for name in set(summary["files"]) - {"config.yaml"}:
        assert "tube1" not in (tmp_path / "out" / name).read_text()
    assert "<b>alba" not in (tmp_path / "out" / "report.html").read_text()
    again = phenocast.associate(config=tmp_path / "out" / "config.yaml").table
    np.testing.assert_allclose(again["p"], found["p"])


def test_effects_prevalence_and_auroc(study):
    table, metadata = study
    found, is_case = by_feature(associate(*study)), (metadata["label"] == "case").to_numpy()
    assert found.loc[RISING, "low"] < 2 < found.loc[RISING, "high"]
    assert found.loc[FALLING, "low"] < -2 < found.loc[FALLING, "high"]
    assert set(found.index[found["q"] < 0.01]) == {RISING, FALLING, WITH_DRUG, UNEVEN}
    shares = table.div(table.sum(axis=1), axis=0)[found.index]
    np.testing.assert_allclose(found["auroc"], [roc_auc_score(is_case, shares[name]) for name in shares])
    np.testing.assert_allclose(found["prevalence_case"], (shares[is_case] > 0).mean())


def test_the_order_of_samples_and_features_does_not_matter(study):
    table, metadata = study
    found, turned = by_feature(associate(*study)), by_feature(associate(table.iloc[::-1, ::-1], metadata))
    np.testing.assert_allclose(turned["p"][found.index], found["p"], rtol=1e-6)


def test_a_finding_that_a_drug_explains_vanishes(study):
    found = by_feature(associate(*study, covariates=["drug"]))
    assert found.loc[[WITH_DRUG, RISING], "vanishes_with"].tolist() == ["drug", ""]


def test_an_effect_of_one_study_is_heterogeneous_and_no_finding(study):
    table, metadata = study
    found = by_feature(associate(table, metadata.rename(columns={"origin": "study"}), batch="study"))
    assert found.loc[UNEVEN, "i2"] > 0.9 > 0.7 > found.loc[RISING, "i2"]
    assert found.loc[UNEVEN, "q"] > 0.05 > found.loc[RISING, "q"]


@pytest.mark.parametrize(
    "options", [{"target": "severity"}, {"target": "stage"}, {"target": "died", "duration": "years"}], ids=str
)
def test_every_kind_of_outcome(study, options):
    found = associate(*study, **options)
    rising, falling = (found.table[found.table["feature"] == name] for name in (RISING, FALLING))
    assert (rising["low"] > 0).all() & (rising["auroc"] > 0.6).all() & (rising["q"] < 0.01).all()
    assert (falling["high"] < 0).all() & (falling["auroc"] < 0.4).all()
    contrasts = rising.get("contrast", [""])
    assert set(contrasts) == ({"early vs healthy", "late vs healthy"} if "stage" in str(options) else {""})


def test_transformed_values_and_clinical_columns_are_tested_as_they_are(study):
    table, metadata = study
    logs, is_case = np.log10(table + 1), (metadata["label"] == "case").to_numpy()
    found = by_feature(associate(logs, metadata))
    np.testing.assert_allclose(found["effect"], (logs[is_case].mean() - logs[~is_case].mean())[found.index])
    clinic = by_feature(associate(metadata[["label", "severity", "drug"]], None))
    on_drug = metadata["drug"] == "yes"
    assert clinic.loc["drug=yes", "effect"] == pytest.approx(
        on_drug[is_case].mean() - on_drug[~is_case].mean()
    )


def test_repeated_samples_are_drawn_over_time_in_groups_of_subjects(study):
    table, metadata = study
    visits = metadata.assign(subject=[f"p{i % 40}" for i in range(N)], week=4 * (np.arange(N) // 40))
    exhibits = {exhibit.name: exhibit.table for exhibit in associate(table, visits).exhibits}
    assert set(exhibits["over-time"]["week since the first sample"]) == {0, 4, 8, 12, 16, 20}
    assert set(exhibits["over-time"]["Subjects"]) == {20}
    assert exhibits["features-heat-map"].groupby("Group")["Column"].nunique().tolist() == [4, 4]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"covariates": ["stage"]}, "follows from 'stage' alone"),
        ({"covariates": ["dose"]}, "Leave 'dose' out of --covariates"),
        ({"target": "died", "duration": "years", "method": "maaslin2"}, "no model of a time"),
    ],
)
def test_refusals_name_their_cause(study, options, cause):
    table, metadata = study
    with pytest.raises(phenocast.InputError, match=cause):
        associate(table, metadata.assign(dose=metadata["years"][:50]), **options)


@pytest.mark.parametrize(("name", "covariates"), [("baxter", "age,sex"), ("hmp2-stool", "age,antibiotics")])
def test_maaslin2s_own_results(shared_data, name, covariates):
    folder = shared_data / "cohorts" / name
    options = {"covariates": covariates, "method": "maaslin2"}
    ours = associate(folder / "table.tsv.gz", folder / "metadata.tsv", **options).table
    theirs = pd.read_csv(shared_data / "studies" / "peers" / f"maaslin2-{name}.tsv", sep="\t", index_col=0)
    theirs = theirs[theirs["metadata"] == "label"].loc[ours["feature"].str.replace(" ", ".")]
    np.testing.assert_allclose(ours[["effect", "p"]], theirs[["coef", "pval"]], rtol=1e-4, atol=1e-5)
