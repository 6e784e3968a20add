import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_equal

import phenocast
from phenocast import InputError
from phenocast._util.archive import read_content, read_manifest, write_archive
from tests import examples
from tests.reference import make_format2

FORMAT_1 = Path(__file__).parents[1] / "reference" / "format1"
FURTHER = json.loads((FORMAT_1 / "further-predictions.json").read_text())


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.phenocast"
    phenocast.train(**examples.microbiome(), recipe="ridge", repeats=1).model.save(path)
    return path.read_bytes()


def edited(content, folder, change):
    (folder / "whole").write_bytes(content)
    with zipfile.ZipFile(folder / "whole") as whole, zipfile.ZipFile(folder / "edited", "w") as copy:
        for name in whole.namelist():
            member = whole.read(name)
            copy.writestr(name, change(member.decode()) if name == "manifest.json" else member)
    return folder / "edited"


@pytest.mark.parametrize("name", json.loads((FORMAT_1 / "predictions.json").read_text()))
def test_format_1_models_still_give_their_predictions(name):
    stored = json.loads((FORMAT_1 / "predictions.json").read_text())[name]
    scored = phenocast.load(FORMAT_1 / f"{name}.phenocast").predict(FORMAT_1 / stored["table"], explain=True)
    assert_allclose(scored["probability"], stored["probability"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", FURTHER)
def test_format_1_models_of_other_shapes_still_give_every_column(name):
    inputs = [FORMAT_1 / file for file in FURTHER[name]["inputs"]]
    scored = phenocast.load(FORMAT_1 / f"{name}.phenocast").predict(*inputs, explain=True)
    stored = pd.DataFrame(FURTHER[name]["scores"])
    pd.testing.assert_frame_equal(scored[stored.columns], stored, check_dtype=False, rtol=0, atol=1e-6)


def test_the_format_1_models_hold_the_rarer_forms():
    held = {
        form.kind for path in FORMAT_1.glob("*.phenocast") for form in phenocast.load(path).saved.form.walk()
    }
    assert {"tangent", "cluster-competence"} <= held


def test_a_format_1_run_folder_opens_and_its_config_runs(tmp_path):
    copy = shutil.copytree(FORMAT_1, tmp_path / "copy")
    run, inputs = copy / "run", [copy / f"simulated-run-{name}.csv" for name in ("table", "metadata")]
    held_out, scores = pd.read_csv(run / "predictions.csv"), phenocast.load(run).predict(*inputs)
    study = phenocast.train(config=run / "config.yaml", out=run, overwrite=True)
    assert_allclose(study.predictions["probability"], held_out["probability"], rtol=0, atol=1e-6)
    assert_allclose(study.model.predict(*inputs)["probability"], scores["probability"], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 99', "Upgrade phenocast"),
        ("phenocast-model", "other-model", "not a phenocast model"),
        ('"format": 2', '"format": 1', "damaged"),
        ('["control", "case"]', '["case", "control"]', "has been changed"),
        ('"threshold": 0.', '"threshold": 0.0', "has been changed"),
        ("Simulata1_sp1", "Simulata1_sp2", "has been changed"),
    ],
)
def test_newer_foreign_and_altered_files_are_refused(content, tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        phenocast.load(edited(content, tmp_path, lambda text: text.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"object": "form/linear"', '"object": "os.system"', "damaged"),
        ('"scale": "log"', '"scale": "clr"', "no longer gives the predictions"),
        ('"classes": ["control", "case"]', '"classes": ["case", "control"]', "classes were changed"),
    ],
)
def test_altered_format_1_files_are_refused_though_they_have_no_checksum(tmp_path, old, new, message):
    content = (FORMAT_1 / "ridge.phenocast").read_bytes()
    with pytest.raises(InputError, match=message):
        phenocast.load(edited(content, tmp_path, lambda text: text.replace(old, new)))


@pytest.mark.parametrize("name", ["ridge-covariates", "auto-clinical-three-classes"])
def test_a_format_1_model_can_be_saved_in_format_2(name, tmp_path):
    old, inputs = phenocast.load(FORMAT_1 / f"{name}.phenocast"), FURTHER[name]["inputs"]
    old.save(tmp_path / "new")
    before, after = (
        m.predict(*(FORMAT_1 / f for f in inputs)) for m in (old, phenocast.load(tmp_path / "new"))
    )
    pd.testing.assert_frame_equal(before, after)


def test_damage_anywhere_is_refused_or_harmless(content, tmp_path):
    path, table = tmp_path / "model.phenocast", examples.microbiome()["table"].iloc[:, :2]
    path.write_bytes(content)
    expected = phenocast.load(path).predict(table)["probability"]
    refused = 0
    for position in np.random.default_rng(0).integers(len(content), size=60):
        for damaged in (content[:position], content[:position] + b"\xff" * 4 + content[position + 4 :]):
            path.write_bytes(damaged)
            try:
                assert_equal(
                    phenocast.load(path).predict(table)["probability"].to_numpy(), expected.to_numpy()
                )
            except InputError:
                refused += 1
    assert refused > 80


def test_the_file_holds_no_ids(content, tmp_path):
    (tmp_path / "model").write_bytes(content)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        text = b"".join(map(archive.read, archive.namelist()))
    assert b"sim000" not in text
    assert b"simsubject" not in text


plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
numbers = arrays.arrays(arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_side=0))


@given(
    st.recursive(plain | numbers, lambda inner: st.tuples(inner, inner) | st.dictionaries(st.text(), inner))
)
def test_archives_round_trip(tmp_path_factory, value):
    path = tmp_path_factory.mktemp("archive") / "file"
    write_archive(path, {}, value, {})
    with zipfile.ZipFile(path) as archive:
        assert_equal(read_content(archive, read_manifest(archive)["content"], {}), value)


def test_opening_a_model_imports_neither_torch_nor_scikit_learn():
    code = f"import sys, phenocast; phenocast.load({str(FORMAT_1 / 'auto.phenocast')!r}); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "numpy" in imported.split() and {"torch", "sklearn"}.isdisjoint(imported.split())


@pytest.mark.parametrize("folder", sorted(make_format2.FOLDER.iterdir()), ids=lambda folder: folder.name)
def test_format_2_models_still_give_their_predictions(folder):
    stored = pd.read_csv(folder / "scores.csv").select_dtypes("float").dropna(axis=1)
    scored = make_format2.scores_of(folder, phenocast.load(folder))
    assert_allclose(scored[stored.columns], stored, rtol=1e-6, atol=1e-6)
