"""Large tables of `predictors: all` stay sparse from the file to the model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import phenocast
from benchmarks.records import coded
from phenocast._util.errors import InputError
from phenocast.io import read_cohort, visit_tables
from phenocast.records import build, build_visits


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coded")
    risk = coded.simulate(folder / "records", 1200, 60)
    build_visits(folder / "records", coded.TASK, out=folder / "visits.csv", jobs=1)
    build_visits(folder / "records", coded.TASK, out=folder / "visits.parquet", jobs=1)
    return folder, risk


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    for name, value in {"DENSE_CELLS": 1000, "_CLINICAL_CELLS": 20_000, "_CELLS_AT_ONCE": 400_000}.items():
        monkeypatch.setattr(visit_tables, name, value)


def held(cohort):
    (block,) = cohort.blocks
    return pd.DataFrame(block.values.toarray(), columns=block.features)


@pytest.mark.parametrize("source", ["visits.csv", "visits.parquet", "a DataFrame"])
def test_the_block_and_the_columns_hold_the_tables_values(made, monkeypatch, source):
    folder, table = made[0], pd.read_parquet(made[0] / "visits.parquet")
    given = folder / source
    if source == "a DataFrame":
        monkeypatch.setattr(build, "WIDE_BYTES_AT_ONCE", 2_000_000)
        given = build_visits(folder / "records", coded.TASK, jobs=1).table
        assert isinstance(given["dx_site_9_count"].dtype, pd.SparseDtype)
    cohort = read_cohort(given, target="outcome", exclude=["dx_site_3_count"])
    summaries, labs = held(cohort), cohort.clinical.filter(like="lab_")
    assert (cohort.kind, labs.shape[1]) == ("clinical", 5) and summaries.shape[1] > 400
    assert "dx_site_3_count" not in summaries
    np.testing.assert_allclose(summaries, table[summaries.columns].fillna(0), atol=2e-5)
    np.testing.assert_allclose(labs, table[labs.columns], atol=2e-5)


def test_the_least_telling_summaries_go_first(made, monkeypatch):
    monkeypatch.setattr(visit_tables, "MOST_VALUES", 300_000)
    cohort = read_cohort(made[0] / "visits.parquet", target="outcome")
    assert cohort.blocks[0].values.nnz <= 300_000
    assert "dx_site_9_recency" in held(cohort) and "lab_test0_min_30d" not in held(cohort)
    assert any("To bound memory" in note for note in cohort.notes)


def test_from_the_table_to_new_patients(made, tmp_path):
    folder, risk = made
    options = {"target": "outcome", "effort": "quick", "folds": 2, "repeats": 1, "jobs": 1}
    study = phenocast.train(folder / "visits.parquet", recipe=["auto", "flare-lasso"], **options)
    study.save(tmp_path / "run")
    best = roc_auc_score(pd.read_parquet(folder / "visits.parquet")["outcome"], risk)
    assert 0.55 < study.summary["recipes"]["auto"]["auroc"]["estimate"] < best + 0.01

    model = phenocast.load(tmp_path / "run" / "model.phenocast")
    coded.simulate(tmp_path / "new", 8, 30, seed=1)
    task = folder / "visits.parquet.task.yaml"
    new = build_visits(tmp_path / "new", task, latest=True, out=tmp_path / "new.csv").path
    pd.read_csv(new).to_csv(tmp_path / "resaved.csv", sep=";", decimal=",", index=False)
    risks = [
        model.predict(table)["probability"] for table in (new, tmp_path / "resaved.csv", pd.read_csv(new))
    ]
    np.testing.assert_allclose(risks[1:], [risks[0]] * 2, atol=1e-6)
    with pytest.raises(InputError, match=r"\.task\.yaml"):
        model.predict(build_visits(tmp_path / "new", coded.TASK, latest=True).table)
