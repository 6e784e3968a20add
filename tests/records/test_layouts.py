"""The same patients give the same table, however they are stored and wherever the work runs."""

import gzip
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.io.tables import batches
from phenocast.records import build, build_visits, store
from tests.records.people import frames, random_people, save_flat, save_meds, save_omop

# The layouts differ in how long they follow someone with no stated last contact.
PEOPLE = {id: replace(p, last_contact=p.last_contact or 900) for id, p in random_people(7, 80).items()}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    records = save_flat(PEOPLE, tmp_path_factory.mktemp("plain"))
    return records, build_visits(records, jobs=1)


def assert_same(records, plain, **options):
    result = build_visits(records, **options)
    assert len(result.table) > 40
    pd.testing.assert_frame_equal(result.table, plain[1].table, check_exact=True)
    pd.testing.assert_frame_equal(*(one.attrition.drop(columns="stage") for one in (result, plain[1])))


@pytest.mark.parametrize(
    "save",
    [
        lambda people, path: save_flat(people, path, "parquet"),
        save_omop,
        lambda people, path: save_omop(people, path, "parquet"),
        save_meds,
    ],
    ids=["flat parquet", "omop csv", "omop parquet", "meds"],
)
def test_every_layout_gives_the_same_table(tmp_path, plain, save):
    assert_same(save(PEOPLE, tmp_path), plain)


def test_a_task_can_rewrite_meds_codes(tmp_path, plain):
    records = save_meds(PEOPLE, tmp_path)
    for file in records.glob("data/*/*.parquet"):
        rows = pd.read_parquet(file)
        rows.assign(code=rows["code"].str.replace("ENCOUNTER//", "KONTAKT:")).to_parquet(file)
    assert_same(records, plain, settings={"meds_codes": {"KONTAKT:(.*)": r"ENCOUNTER//\1"}})


SAVED_AS = {
    "European": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "encoding": "cp1252"},
    "American": {
        "date_format": "%m/%d/%Y %H:%M",
        "lineterminator": "\r\n",
        "encoding": "utf-8-sig",
        "quoting": 1,
    },
    "Unicode text": {"sep": "\t", "encoding": "utf-16", "date_format": "%d-%b-%Y", "na_rep": "NA"},
    "zoned": {"date_format": "%Y-%m-%dT23:30:00-05:00"},
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("style", SAVED_AS)
def test_files_as_people_save_them(tmp_path, plain, monkeypatch, style, streamed):
    if streamed:
        for name, size in (("HEAD_BYTES", 3000), ("_LAYOUT_BYTES", 1500), ("_BLOCK_BYTES", 9000)):
            monkeypatch.setattr(batches, name, size)
    for name, frame in frames(PEOPLE).items():
        frame = frame.astype(dict.fromkeys(frame.filter(like="date"), "datetime64[s]"))
        frame = frame.assign(note=["two\nlines, µ"] * len(frame)).sample(frac=1, random_state=0)
        frame.columns = frame.columns.str.replace("_", " ").str.title()
        frame.to_csv(tmp_path / f"{name.title()}.CSV", index=False, **SAVED_AS[style])
    assert_same(tmp_path, plain)


def test_shards_gzip_and_zip(tmp_path, plain):
    records = shutil.copytree(plain[0], tmp_path / "outer" / "records")
    header, *lines = (records / "labs.csv").read_bytes().splitlines(keepends=True)
    (records / "labs.csv").unlink()
    for part in range(2):
        (records / f"labs_{part}.csv.gz").write_bytes(gzip.compress(b"".join([header, *lines[part::2]])))
    assert_same(shutil.make_archive(tmp_path / "export", "zip", tmp_path / "outer"), plain)


def test_parts_and_threads_change_nothing(plain, monkeypatch):
    monkeypatch.setattr(build, "WEIGHT_AT_ONCE", 2500)
    assert_same(plain[0], plain, jobs=2)


def test_events_that_wait_on_disk_change_nothing(plain, monkeypatch):
    monkeypatch.setattr(store, "BYTES_IN_MEMORY", 5000)
    monkeypatch.setattr(build, "WEIGHT_AT_ONCE", 2500)
    assert_same(plain[0], plain, jobs=1)


def test_a_dask_cluster_gives_the_same_table(plain, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(build, "WEIGHT_AT_ONCE", 1500 * build.CLUSTER_PARTS)
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", protocol="tcp://", **options) as cluster:
        assert_same(plain[0], plain, scheduler=cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 3


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_written_tables_hold_the_same_values(tmp_path, plain, monkeypatch, suffix):
    monkeypatch.setattr(build, "WEIGHT_AT_ONCE", 3000)
    path = build_visits(plain[0], out=tmp_path / f"visits.{suffix}", jobs=1).path
    written = pd.read_csv(path) if suffix == "csv" else pd.read_parquet(path)
    written = written.astype({"patient_id": "str", "date": "datetime64[ms]"})
    pd.testing.assert_frame_equal(written, plain[1].table, check_dtype=False, check_exact=True)


def test_a_folder_of_something_else_is_refused(tmp_path):
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="holds no records"):
        build_visits(tmp_path)


@pytest.mark.parametrize(
    ("name", "layout", "patients", "encounters"),
    [
        ("flat-nafld", "flat", 17_549, 80_810),
        ("omop-mimic-demo", "OMOP", 100, 852),
        ("omop-synthea", "OMOP", 28, 1791),
        ("meds-mimic-demo", "MEDS", 20, 57),
    ],
)
def test_real_records(shared_data, name, layout, patients, encounters):
    settings = {"cohort": {}, "horizon_days": 1}
    result = build_visits(shared_data / "records" / name, settings=settings, jobs=1)
    assert (result.layout, result.rows_read["patients"], result.rows_read["encounters"]) == (
        layout,
        patients,
        encounters,
    )
    assert "encounters" not in set(result.unusable["table"])
    assert set(result.table["sex"]) == {"female", "male"}
    if name in ("omop-synthea", "meds-mimic-demo"):
        assert 3.5 < result.table["potassium"].median() < 5
