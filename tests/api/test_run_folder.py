import errno
import json
import subprocess
import sys

import pandas as pd
import pytest

import phenocast
from phenocast import InputError
from phenocast.api.run_folder import claim, files_in
from phenocast.simulate.microbiome import simulate_microbiome
from tests import examples

RUN = {"recipe": "ridge", "repeats": 1, "jobs": 1}


def write(*names):
    def fill(folder):
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text("ours")
        (folder / "summary.json").write_text(json.dumps({"files": [*names, "summary.json"]}))

    return fill


def test_overwriting_replaces_only_what_the_earlier_run_wrote(tmp_path):
    with claim(tmp_path) as folder:
        folder.publish(write("figures/old.svg", "model.phenocast"))
    for name in ("notes.txt", "figures/mine.svg"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="--overwrite"), claim(tmp_path):
        pass
    with claim(tmp_path, overwrite=True) as folder:
        folder.publish(write("figures/new.svg"))
    assert files_in(tmp_path) == ["figures/mine.svg", "figures/new.svg", "notes.txt", "summary.json"]


@pytest.mark.parametrize("name", ["config.yaml", "summary.json", "figures/roc.svg"])
def test_a_users_file_of_the_same_name_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="no phenocast run wrote"), claim(tmp_path, overwrite=True) as folder:
        folder.publish(write("config.yaml", "figures/roc.svg"))
    assert (files_in(tmp_path), (tmp_path / name).read_text()) == ([name], "mine")


def test_a_summary_cannot_claim_files_elsewhere(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "data.csv").write_text("mine")
    (tmp_path / "run/summary.json").write_text(json.dumps({"files": ["../data.csv", "summary.json"]}))
    with claim(tmp_path / "run", overwrite=True) as folder:
        folder.publish(write())
    assert (tmp_path / "data.csv").exists()


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claim(tmp_path), pytest.raises(InputError, match="Another run"), claim(tmp_path):
        pass


def test_bad_input_leaves_no_folder(tmp_path):
    with pytest.raises(InputError):
        phenocast.train(tmp_path / "absent.csv", target="x", out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_no_partial_output_and_keeps_the_folds(tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("phenocast.api.study.save_model", fail)
    with pytest.raises(OSError, match=f"Cannot write .*{tmp_path.name}: No space"):
        phenocast.train(**examples.clinical(samples_per_subject=1), **RUN, out=tmp_path)
    assert [name.rpartition(".")[2] for name in files_in(tmp_path) if "lock" not in name] == ["fold"] * 5


def test_a_killed_run_resumes_to_the_same_predictions(tmp_path):
    simulate_microbiome(40, 1, 30).save(tmp_path)
    options = {
        "table": f"{tmp_path}/table.tsv",
        "metadata": f"{tmp_path}/metadata.tsv",
        "target": "diagnosis",
    }
    options |= RUN
    dying = (
        f"import os, phenocast; phenocast.train(**{options}, out={str(tmp_path / 'run')!r}, "
        "progress=lambda stage, done, total: done == 3 and os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", dying], check=False).returncode == 9
    assert not (tmp_path / "run/summary.json").exists()

    stages = []
    resumed = phenocast.train(
        **options, out=tmp_path / "run", progress=lambda stage, *_: stages.append(stage)
    )
    plain = phenocast.train(**options)
    assert "resumed after 3 folds" in stages[0]
    pd.testing.assert_frame_equal(resumed.predictions, plain.predictions)
    pd.testing.assert_frame_equal(resumed.importance, plain.importance)
    assert not (tmp_path / "run/.phenocast-unfinished").exists()
