"""Several tables of the same samples, from reading to predicting."""

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

import phenocast
from phenocast import InputError, io
from phenocast.cli import main
from tests import examples

QUICK = {"effort": "quick", "folds": 3, "repeats": 1, "jobs": 1}


def omics(effect=0.0, seed=0, subjects=90):
    """Simulated taxa, and metabolites of which five follow the outcome."""
    data = examples.microbiome(subjects, 1, effect, seed)
    rng, ids = np.random.default_rng(seed), data["metadata"]["sample_id"]
    logs = rng.normal(size=(60, subjects)) + np.linspace(4, 14, 60)[:, None] + rng.normal(0, 0.5, subjects)
    logs[:5] += 1.5 * (data["metadata"]["diagnosis"] == "case").to_numpy()
    names = pd.Index([f"compound {number}" for number in range(60)], name="compound")
    return data, pd.DataFrame(np.exp(logs), names, ids.to_numpy())


@pytest.fixture(scope="module")
def study():
    data, metabolites = omics()
    return phenocast.train(**data, block={"metabolites": metabolites}, **QUICK)


def test_each_block_is_read_as_its_kind_and_joined_by_id():
    data, metabolites = omics()
    shuffled = metabolites.sample(frac=1, axis=1, random_state=0)
    clinic = data["metadata"][["sample_id", "age", "sex"]].sample(frac=1, random_state=1)
    block = {
        "raw": shuffled,
        "logged": (np.log(shuffled) - 9).T,
        "viruses": data["table"][:9],
        "clinic": clinic,
    }
    cohort = io.read_cohort(**data | {"metadata": data["metadata"].drop(columns=["age", "sex"])}, block=block)
    kinds = [(block.name, block.kind, bool(block.transform)) for block in cohort.blocks[1:]]
    assert kinds == [
        ("raw", "measurements", False),
        ("logged", "measurements", True),
        ("viruses", "composition", False),
    ]
    assert_allclose(cohort.blocks[1].values.toarray(), metabolites.T)
    assert_allclose(cohort.blocks[2].values.toarray(), np.log(metabolites.T) - 9)
    assert cohort.clinical["age"].tolist() == data["metadata"]["age"].tolist()
    assert cohort.column_blocks == {"age": "clinic", "sex": "clinic"}


def test_assays_with_ids_of_their_own_are_joined_through_the_metadata():
    data, metabolites = omics()
    own_ids = [f"vial-{number}" for number in np.random.default_rng(0).permutation(90)]
    data["metadata"]["vial"] = metabolites.columns = own_ids
    cohort = io.read_cohort(**data, block={"metabolites": metabolites.iloc[:, ::-1]})
    assert_allclose(cohort.blocks[1].values.toarray(), metabolites.T)


def test_the_report_says_which_block_carries_the_signal(study):
    scores, gains = study.summary["blocks"], study.summary["block_intervals"]
    assert scores["taxa"] < 0.7 and scores["metabolites"] > 0.85
    assert gains["metabolites"]["gain"]["low"] > 0 and gains["taxa"]["gain"]["low"] <= 0
    assert study.importance["feature"][0] in {f"compound {number}" for number in range(5)}


def test_a_wide_block_of_noise_does_not_drown_a_narrow_one(study):
    data, metabolites = omics()
    noise = pd.DataFrame(np.random.default_rng(5).normal(size=(2000, 90)), columns=metabolites.columns)
    block = {"metabolites": metabolites, "noise": noise.rename(index="gene{}".format)}
    assert (
        phenocast.train(**data, block=block, **QUICK).summary["best_corrected"]
        > study.summary["best_corrected"] - 0.03
    )


def test_a_prediction_depends_on_neither_units_nor_other_samples(study, tmp_path):
    data, metabolites = omics(seed=1)
    study.model.save(tmp_path / "model")
    scored = study.model.predict(data["table"], block={"metabolites": metabolites})
    one = {"Metabolites": metabolites.iloc[::-1, [7]] / 1000}
    alone = phenocast.load(tmp_path / "model").predict(
        data["table"].iloc[:, [7]] * 3, block=one, explain=True
    )
    assert_allclose(alone["probability"], scored["probability"].iloc[7], atol=1e-6)
    assert "compound" in alone["reasons"].iloc[0]


def test_predict_refuses_a_table_without_a_whole_block_and_flags_a_sample_without_it(study):
    data, metabolites = omics(seed=1)
    for block, message in [
        ({}, "--block metabolites=FILE"),
        ({"proteins": metabolites}, "no block 'proteins'"),
        ({"metabolites": metabolites[:20]}, "20 of the model's 60"),
        ({"metabolites": np.log(metabolites) - 9}, "negative values"),
        ({"metabolites": metabolites.add_prefix("other")}, "No sample id"),
    ]:
        with pytest.raises(InputError, match=message):
            study.model.predict(data["table"], block=block)
    scored = study.model.predict(data["table"], block={"metabolites": metabolites.iloc[:, 10:]})
    assert scored["flag"].str.contains("no metabolites").tolist() == [True] * 10 + [False] * 80
    assert scored["probability"][:10].between(0.2, 0.8).all()


@pytest.mark.parametrize("recipe", ["auto", "forest", "ridge", "signature"])
def test_training_uses_samples_that_lack_a_block(recipe):
    data, metabolites = omics(effect=2.0)
    data["table"] = data["table"].iloc[:, 20:]
    study = phenocast.train(**data, block={"metabolites": metabolites.iloc[:, :70]}, recipe=recipe, **QUICK)
    assert study.summary["cohort"]["samples"] == len(study.predictions) == 90
    assert study.summary["best_corrected"] > 0.8


@pytest.mark.parametrize("outcome", [{"target": "level"}, {"target": "died", "duration": "days"}])
def test_blocks_serve_every_kind_of_outcome(outcome):
    data, metabolites = omics()
    rng, signal = np.random.default_rng(0), np.log(metabolites[:5]).mean() - np.log(metabolites).mean()
    signal = (signal - signal.mean()).to_numpy()
    data["metadata"] = data["metadata"][["sample_id"]].assign(
        level=signal + rng.normal(0, 0.3, 90),
        days=rng.exponential(np.exp(-2 * signal)),
        died=rng.random(90) < 0.8,
    )
    study = phenocast.train(**data | outcome, block={"metabolites": metabolites.iloc[:, 5:]}, **QUICK)
    assert study.summary["blocks"]["metabolites"] > study.summary["blocks"]["taxa"] + 0.1
    first, second = (
        study.model.predict(data["table"], block={"metabolites": metabolites * k}) for k in (1, 1000)
    )
    assert_allclose(first.select_dtypes("number"), second.select_dtypes("number"), atol=1e-6)


def test_a_clinical_table_takes_taxa_as_a_block_and_the_run_repeats_from_its_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, _ = omics(effect=2.0)
    data["metadata"].to_csv("clinic.csv", index=False)
    data["table"].to_csv("taxa.tsv", sep="\t")
    options = "--target diagnosis --rank genus --effort quick --repeats 1 --jobs 1"
    for command in (
        f"train clinic.csv --block stool=taxa.tsv {options} --out run",
        "train --config run/config.yaml --jobs 1 --out again",
        "predict run clinic.csv --block stool=taxa.tsv --out scores.csv",
    ):
        with pytest.raises(SystemExit, match="0"):
            main(command.split())
    assert (tmp_path / "run/predictions.csv").read_text() == (tmp_path / "again/predictions.csv").read_text()
    assert set(yaml.safe_load((tmp_path / "run/config.yaml").read_text())["checksums"]["block"]) == {"stool"}
    assert (pd.read_csv("scores.csv")["prediction"] == data["metadata"]["diagnosis"]).mean() > 0.8


@pytest.mark.parametrize("scale", [np.round, np.log, lambda values: values / 7])
@pytest.mark.parametrize("as_shares", [False, True])
def test_one_table_that_mixes_taxa_and_metabolites_is_refused(scale, as_shares):
    data, metabolites = omics()
    taxa = data["table"] / data["table"].sum() if as_shares else data["table"]
    with pytest.raises(InputError, match="--block"):
        io.read_cohort(**data | {"table": pd.concat([taxa, scale(metabolites)])})


def test_taxa_with_odd_names_are_no_mixture():
    data, _ = omics()
    odd = data["table"].rename(index=dict(zip(data["table"].index[::4], "ABCDEFGHIJ", strict=True)))
    for table in (odd, odd / odd.sum()):
        assert io.read_cohort(**data | {"table": table}).abundance.kind == "composition"
