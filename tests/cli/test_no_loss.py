import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import phenocast
from phenocast import InputError
from tests import examples
from tests.cli.test_commands import status

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
WRITERS = {
    "simulate records --patients 30 --out out": "out/patients.csv",
    "simulate microbiome --subjects 6 --taxa 5 --out out": "out/metadata.tsv",
    "visits records --jobs 1 --out out/v.csv": "out/v.csv",
    "visits records --jobs 1 --out out/w.csv": "out/w.csv.attrition.csv",
    "predict model.phenocast new.csv --out out/p.csv": "out/p.csv",
}


@pytest.fixture(scope="module")
def model():
    return phenocast.train(**examples.clinical(), recipe="ridge", repeats=1, jobs=1).model


@pytest.fixture(autouse=True)
def in_folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model.phenocast")
    examples.clinical(seed=1)["table"].to_csv("new.csv", index=False)
    assert status("simulate records --patients 40 --out records") == 0
    Path("out").mkdir()


@pytest.mark.parametrize(("command", "name"), WRITERS.items())
def test_only_a_commands_own_unchanged_file_is_replaced(command, name, capsys):
    path = Path(name)
    path.write_text("mine")
    assert status(command) == 2
    assert f"{path} already holds other data" in capsys.readouterr().err
    assert (list(Path("out").iterdir()), path.read_text()) == ([path], "mine")

    assert status(f"{command} --overwrite") == 0
    assert status(command + " --seed 1" * command.startswith("simulate")) == 0
    path.write_text(annotated := path.read_text() + "my note\n")
    assert (status(command), path.read_text()) == (2, annotated)


def test_another_commands_file_is_not_replaced():
    assert status("predict model.phenocast new.csv --out out/p.csv") == 0
    assert status("visits records --jobs 1 --out out/p.csv") == 2
    assert status("predict model.phenocast new.csv --out new.csv --overwrite") == 2


def test_a_model_is_not_saved_over_a_users_file(model):
    with pytest.raises(InputError, match="overwrite"):
        model.save("new.csv")


def run(code, **environment):
    command = [sys.executable, "-c", f"import os, signal, phenocast\n{code}"]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


@posix
def test_termination_removes_unpacked_records_and_drafts(tmp_path):
    (tmp_path / "temporary").mkdir()
    ended = run(
        "import shutil, phenocast.records.build as build\n"
        "def terminate(*_):\n"
        "    print(sum(len(f) for *_, f in os.walk('temporary')), len(os.listdir('out')), flush=True)\n"
        "    signal.raise_signal(signal.SIGTERM)\n"
        "build.read_layout = terminate\n"
        "build.build_visits(shutil.make_archive('zipped', 'zip', 'records'), out='out/v.csv')",
        TMPDIR=str(tmp_path / "temporary"),
    )
    assert ended.returncode == 128 + signal.SIGTERM
    assert min(map(int, ended.stdout.split())) > 0
    assert os.listdir("temporary") == os.listdir("out") == []  # noqa: PTH208


def test_an_interrupted_run_says_that_it_resumes(caplog):
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        phenocast.train(**examples.clinical(), recipe="ridge", jobs=1, out="run", progress=interrupt)
    assert "2 finished folds kept. The same command resumes" in caplog.text


@posix
def test_a_failed_write_names_the_file_and_keeps_the_old_one():
    Path("out/p.csv").write_text("old")
    ended = run(
        "import resource, phenocast.cli\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "phenocast.cli.main('predict model.phenocast new.csv --out out/p.csv --overwrite'.split())"
    )
    assert ended.returncode == 2
    assert ended.stderr.endswith("Error: Cannot write out/p.csv: File too large.\n")
    assert [path.read_text() for path in Path("out").iterdir()] == ["old"]
