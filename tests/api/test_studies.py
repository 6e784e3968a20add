from inspect import signature

import numpy as np
import pytest
import yaml

import phenocast
from phenocast import InputError, io
from phenocast.api.options import InputOptions, TrainOptions
from phenocast.cli import studies as cli
from tests import examples

RUN = {"target": "diagnosis", "recipe": "ridge", "repeats": 1, "jobs": 1}


@pytest.fixture
def table():
    return examples.clinical(60, 1)["table"]


def test_a_config_keeps_yes_and_no_as_labels(tmp_path):
    config = tmp_path / "options.yaml"
    config.write_text("table: t.csv\ntarget: ill\npositive: yes\nwhere: {smoker: [no]}\nversions: 3")
    options = TrainOptions.configured(config)
    assert (options.positive, options.where) == (("yes",), {"smoker": ("no",)})
    with pytest.raises(InputError, match="COLUMN=VALUE"):
        TrainOptions.configured(config, where=3)


def test_the_commands_take_exactly_the_options_of_the_models():
    running = {"out", "overwrite", "config", "jobs", "scheduler", "model"}
    train, validate = (set(signature(command).parameters) - running for command in (cli.train, cli.validate))
    assert train == set(TrainOptions.model_fields) - {"simulated"}
    assert validate == set(InputOptions.model_fields) - {"simulated", "fold_columns"}


def test_read_cohort_splits_lists_at_commas_as_train_does(table):
    cohort = io.read_cohort(table, target="race", positive="a, b")
    assert cohort.y.sum() == table["race"].isin(["a", "b"]).sum()


def test_the_config_describes_the_input_as_it_was_read(table, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    table.to_csv(path := tmp_path / "table.csv", index=False)
    checksum = io.checksum(path)
    phenocast.train("~/table.csv", **RUN, out="~/run", progress=lambda *_: path.unlink(missing_ok=True))
    config = yaml.safe_load((tmp_path / "run/config.yaml").read_text())
    assert (config["table"], config["checksums"]["table"]) == (str(path.resolve()), checksum)
    assert phenocast.load("~/run").saved.recipe == "ridge"


def test_options_without_effect_are_pointed_out(table, caplog):
    phenocast.train(table, **{**RUN, "target": "race"}, threshold=0.2, holdout=0.3, folds=10)
    assert "--threshold has no effect" in caplog.text and "--folds has no effect" in caplog.text
    with pytest.raises(InputError, match="--jobs"):
        phenocast.train(table, **{**RUN, "jobs": -2})


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_folds_too_small_for_inner_scores_still_get_a_threshold(table):
    study = phenocast.train(table.groupby("diagnosis").head(2), **RUN, folds=2)
    assert study.summary["recipes"]["ridge"]["sensitivity"]["estimate"] > 0


def test_leaving_out_one_subject_at_a_time_gives_the_audit_folds_of_its_own():
    study = phenocast.train(
        examples.clinical(12)["table"], **{**RUN, "repeats": None}, fold_columns="patient_id"
    )
    assert study.summary["by_subject"]["estimate"] is not None


def test_ids_that_the_user_insists_on_are_flagged_and_kept_out_of_the_report(tmp_path):
    visits = examples.clinical()["table"].rename(columns={"patient_id": "who"})
    study = phenocast.train(visits, **RUN, subject="none", covariates="who", out=tmp_path)
    assert "identifying-predictor" in [finding.code for finding in study.findings]
    shared = [tmp_path / "report.html", tmp_path / "summary.json", *tmp_path.glob("figures/*")]
    assert [path.name for path in shared if b"patient0" in path.read_bytes()] == []


def test_subjects_are_not_named_when_they_are_ignored():
    study = phenocast.train(**{**examples.microbiome(6, 12), **RUN}, subject="none")
    assert "simsubject" not in str(study.summary) + "".join(one.table.to_csv() for one in study.exhibits)


def test_validate_says_how_labels_met_the_models(table, caplog):
    caplog.set_level("INFO", "phenocast")
    model = phenocast.train(examples.clinical(30, seed=1)["table"], **RUN).model
    with pytest.raises(InputError, match="phenocast predict"):
        phenocast.validate(model, table.assign(diagnosis="case"))
    relabelled = table.assign(diagnosis=table["diagnosis"].mask(np.arange(60) < 5, "Crohn"))
    assert phenocast.validate(model, relabelled).summary["cohort"]["samples"] == 55
    assert "knows no class 'Crohn'" in caplog.text
    phenocast.validate(model, table.replace({"case": "ill"}), positive="ill")
    assert "'ill' stands for the model's positive class, 'case'" in caplog.text


def test_validate_wants_all_of_three_classes(table):
    model = phenocast.train(examples.clinical(30, seed=1)["table"], **{**RUN, "target": "race"}).model
    assert phenocast.validate(model, table.assign(race=table["race"].str.upper())).summary["best"] == "ridge"
    with pytest.raises(InputError, match="needs every class"):
        phenocast.validate(model, table, where="race=a,b")
