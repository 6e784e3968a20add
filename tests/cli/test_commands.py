import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from phenocast.cli import main

TRAIN = "train sim/table.tsv --metadata sim/metadata.tsv --target diagnosis"


def status(command):
    with pytest.raises(SystemExit) as exit:
        main(command.split())
    return exit.value.code


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert status("simulate microbiome --subjects 50 --taxa 40 --effect 1.5 --out sim") == 0
        assert status(f"{TRAIN} --positive control --recipe auto,ridge --repeats 2 --out run") == 0
    return folder


@pytest.fixture(autouse=True)
def in_folder(trained, monkeypatch):
    monkeypatch.chdir(trained)


def test_the_run_folder_is_as_documented(trained):
    run = trained / "run"
    summary, predictions = (
        json.loads((run / "summary.json").read_text()),
        pd.read_csv(run / "predictions.csv"),
    )
    by_fold = predictions.query("recipe == 'ridge'").groupby(["repeat", "fold"])
    mean_auroc = np.mean([roc_auc_score(fold["truth"], fold["probability"]) for _, fold in by_fold])

    assert list(predictions) == ["recipe", "repeat", "fold", "sample_id", "subject", "truth", "probability"]
    assert (predictions.groupby(["repeat", "subject"])["fold"].nunique() == 1).all()
    assert summary["recipes"]["ridge"]["auroc"]["estimate"] == pytest.approx(mean_auroc)
    assert {"samples": 100, "subjects": 50, "features": 40, "positives": 50}.items() <= summary[
        "cohort"
    ].items()
    assert summary["best_corrected"] <= summary["recipes"][summary["best"]]["auroc"]["estimate"]
    assert "repeated-subjects" in [finding["code"] for finding in summary["findings"]]
    assert all((run / name).is_file() for name in summary["files"])
    assert list(pd.read_csv(run / "importance.csv"))[:3] == ["recipe", "feature", "size"]
    page = (run / "report.html").read_text()
    assert not any(private in page for private in ("sim000", "simsubject", str(trained)))


def test_the_config_repeats_the_run(trained):
    assert status("train --config run/config.yaml --out again") == 0
    assert (trained / "again/predictions.csv").read_text() == (trained / "run/predictions.csv").read_text()


def test_predict_writes_the_format_that_the_name_asks_for():
    for name in ("scores.tsv", "scores.parquet"):
        assert status(f"predict run sim/table.tsv --out {name}") == 0
    assert np.allclose(
        pd.read_table("scores.tsv")["probability"], pd.read_parquet("scores.parquet")["probability"]
    )


def test_predict_carries_subjects_and_shifts_prevalence():
    assert (
        status("predict run/model.phenocast sim/table.tsv --metadata sim/metadata.tsv --out plain.csv") == 0
    )
    assert status("predict run sim/table.tsv --prevalence 0.1 --out rare.csv") == 0
    plain, rare = pd.read_csv("plain.csv"), pd.read_csv("rare.csv")
    odds = [scored["probability"] / (1 - scored["probability"]) for scored in (plain, rare)]
    assert list(plain)[:4] == ["sample_id", "subject", "probability", "prediction"]
    assert np.allclose(odds[0], 9 * odds[1])
    assert plain["prediction"].equals(rare["prediction"])


def test_validate_keeps_the_models_positive_class(trained):
    assert status(f"{TRAIN} --positive control --repeats 1 --where sex=female --out women") == 0
    assert (
        status("validate women sim/table.tsv --metadata sim/metadata.tsv --where sex=male --out external")
        == 0
    )
    summary = json.loads((trained / "external/summary.json").read_text())
    assert summary["recipes"][summary["best"]]["auroc"]["estimate"] > 0.7
    assert not (trained / "external/model.phenocast").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("inspect run/model.phenocast", "Holds no training rows"),
        ("inspect sim/table.tsv", "40"),
        ("recipes", "trees: number of trees"),
    ],
)
def test_descriptions(command, expected, capsys):
    assert status(command) == 0
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("train absent.tsv --target x --out no", "absent.tsv"),
        ("train sim/table.tsv --metadata sim/metadata.tsv --out no", "--target is required"),
        (f"{TRAIN}e --out no", "Did you mean 'diagnosis'"),
        (f"{TRAIN} --where diagnosis=case --out no", "case"),
        (f"{TRAIN} --folds 30 --out no", "--folds 25"),
        (f"{TRAIN} --holdout 30 --out no", "--holdout"),
        (f"{TRAIN} --effort fast --out no", "'quick'"),
        (f"{TRAIN} --threshold best --out no", "youden"),
        (f"{TRAIN} --out run", "--overwrite"),
        ("train sim/table.tsv --metadata sim/truth.tsv --target log_fold_change --out no", "truth.tsv"),
        ("predict sim/table.tsv sim/table.tsv --out no", "not a phenocast model"),
        ("predict run sim/table.tsv --out sim/table.tsv", "one of the inputs"),
        ("predict run sim/table.tsv --out run/predictions.csv", "part of a finished run"),
        ("predict run sim/table.tsv --out no.xlsx", "--out no.csv"),
        ("validate run sim/table.tsv --metadata sim/metadata.tsv --out run --overwrite", "holds a model"),
        (f"{TRAIN} --holdout 0.01 --out no", "--holdout nearer"),
    ],
)
def test_mistakes_exit_with_status_2_and_the_fix(command, fix, capsys, trained):
    assert status(command) == 2
    assert fix in capsys.readouterr().err
    assert not (trained / "no").exists()


def test_help_loads_no_heavy_library():
    script = "import sys, phenocast.cli; sys.exit(bool({'numpy', 'pandas', 'rich'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_shell_completes_options(monkeypatch, capsys):
    monkeypatch.setenv("_PHENOCAST_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "phenocast train --meta")
    monkeypatch.setenv("COMP_CWORD", "2")
    status("train")
    assert capsys.readouterr().out.split() == ["--metadata"]
