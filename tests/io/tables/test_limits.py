"""Whatever is unpacked or parsed stops at the same limits, and soon."""

import bz2
import gzip
import zipfile

import pytest

import phenocast
from phenocast import InputError
from phenocast._util.yaml_files import load_yaml
from phenocast.cli import main
from phenocast.io.tables import batches, delimited, open_source, source
from phenocast.records import build_visits
from tests.records.people import enrolled, save_flat

MIB = 1 << 20
ZEROS = gzip.compress(b"0" * MIB)


@pytest.fixture
def unpacked(monkeypatch):
    """The allowance's running totals, under a limit that is quick to reach."""
    monkeypatch.setattr(source, "FREE_EXPANSION", 2 * MIB)
    totals, spend = [0], source.Allowance.spend

    def spy(allowance, *arguments):
        spend(allowance, *arguments)
        totals.append(allowance.total)

    monkeypatch.setattr(source.Allowance, "spend", spy)
    return totals


def zipped(path, method=zipfile.ZIP_DEFLATED, **files):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "content", [ZEROS * 4000, gzip.compress(ZEROS * 4000), bz2.compress(ZEROS * 40)], ids=len
)
def test_a_bomb_is_stopped_at_its_start(tmp_path, unpacked, content):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match="unpacks to more than"):
        open_source(tmp_path / "t")
    assert max(unpacked) < 140 * MIB  # a decompressor reads 128 KiB ahead


def test_files_in_an_archive_share_its_allowance(tmp_path, unpacked):
    path = zipped(tmp_path / "profiles.zip", **{f"{i}.gz": ZEROS for i in range(20)})
    with pytest.raises(InputError, match=r"profiles.zip unpacks to more than"):
        phenocast.inspect(path)


@pytest.fixture
def records(tmp_path):
    return save_flat({"1": enrolled()}, tmp_path / "records")


def test_records_have_the_same_limits(tmp_path, records, unpacked, monkeypatch):
    files = {file.name: file.read_bytes() for file in records.iterdir()}
    with pytest.raises(InputError, match="unpacks to more than"):
        build_visits(zipped(tmp_path / "records.zip", **files, notes=bytes(40 * MIB)))
    (records / "labs.csv").unlink()
    start = b"patient_id,date,test,value,unit\n" + b"1,2015-01-01,K,4,mmol/L\n" * 1000
    (records / "labs.csv.gz").write_bytes(gzip.compress(start) + ZEROS * 40)
    with pytest.raises(InputError, match=r"labs.csv.gz unpacks to more than"):
        build_visits(records)
    (records / "labs.csv.gz").unlink()
    (records / "labs.csv").write_bytes(start + b"0" * 3 * MIB)
    monkeypatch.setattr(batches, "_BLOCK_BYTES", MIB)
    monkeypatch.setattr(delimited, "_LONGEST_ROW", MIB)
    with pytest.raises(InputError, match="has a line of over 1 MiB"):
        build_visits(records)


def test_a_model_file_has_the_same_limits(tmp_path, unpacked):
    path = zipped(tmp_path / "model.phenocast", **{"manifest.json": b" " * 40 * MIB})
    with pytest.raises(InputError, match="unpacks to more than"):
        phenocast.load(path)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12))


@pytest.mark.parametrize(
    "text", ["a: " + "[" * 5000 + "]" * 5000, LAUGHS, "a: &a [*a]", "#" * 2 * MIB], ids=len
)
@pytest.mark.parametrize("command", [["train", "--config"], ["visits", ".", "--task"]], ids=len)
def test_yaml_past_a_limit_is_one_line(tmp_path, capsys, command, text):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main([*command, str(tmp_path / "a.yaml"), "--out", str(tmp_path / "out.csv")])
    (line,) = capsys.readouterr().err.splitlines()
    assert "a.yaml" in line and ("limit" in line or "nesting depth" in line)


def test_ordinary_aliases_work():
    assert load_yaml("a: &codes [010, x]\nb: *codes", "Task") == {"a": ["010", "x"], "b": ["010", "x"]}


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(phenocast, "inspect", lambda *_, **__: bytearray(1 << 60))
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", "t.csv"])
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: Out of memory")
