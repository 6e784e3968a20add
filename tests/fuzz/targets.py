"""Each parser that the project wrote, as a function of any bytes. Only an InputError may stop one."""

import json
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from phenocast._util import archive
from phenocast._util.errors import InputError
from phenocast.api.model import load
from phenocast.data.schema import Column
from phenocast.io import read_cohort
from phenocast.io.clinical.columns import ColumnReader
from phenocast.io.sheet import Sheet
from phenocast.io.tables import as_text, to_dates
from phenocast.records.cells import Batch, Calendar
from phenocast.records.task import BUILT_IN, load_task
from phenocast.records.vocabulary import Vocabulary

FORMAT_1 = Path(__file__).parents[1] / "reference" / "format1"
SCRATCH = tempfile.TemporaryDirectory()


@dataclass(frozen=True)
class Target:
    parse: Callable[[bytes], None]
    seeds: list[bytes]
    words: list[str]  # pieces of valid input, for the fuzzer to insert
    size: int = 300

    def run(self, data):
        with suppress(InputError):
            self.parse(data)


def column_of(data):
    """The first line is its name."""
    name, *cells = data.decode(errors="ignore").split("\n")
    return as_text(pd.Series(cells or [""], name=name, dtype="str"))


def dates(data):
    cells = column_of(data)
    with suppress(InputError):
        Calendar().days(Batch("labs.csv", {"date": pa.array(cells, pa.string())}), "date")
    found = to_dates(cells, expected=len(data) % 2)
    assert found is None or (len(found) == len(cells) and found.dropna().dt.year.between(1850, 2300).all())


def units(data):
    """A model must read the cells that it was trained on as training did."""
    cells = column_of(data)
    sheet = Sheet("t.csv", cells.to_frame(), (".", ",", None)[len(data) % 3])
    reader = ColumnReader(sheet)
    for name, values in reader.typed(cells.name).items():
        assert len(values) == len(cells)
        if values.dtype.kind == "f":
            assert not np.isinf(values).any()
            again = ColumnReader(sheet).for_model(Column(name, "number", **vars(reader.notations[name])))
            np.testing.assert_allclose(again, values, rtol=1e-9)


def profiles(data):
    (path := Path(SCRATCH.name, "profile.txt")).write_bytes(data)
    read_cohort(path)


def tasks(data):
    path = Path(SCRATCH.name, "task.yaml")
    path.write_bytes(data)
    Vocabulary(load_task(path))


MODELS = {"ridge": "abundance", "forest": "abundance", "auto-clinical": "clinical", "flare-lasso": "clinical"}
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    3,
    2**70,
    0.5,
    float("nan"),
    "",
    "x",
    [],
    [[]],
    [0],
    ["x"],
    {},
    {"mapping": {}},
]


@cache
def members_of(name, is_current):
    path = FORMAT_1 / f"{name}.phenocast"
    if is_current:
        model, path = load(path), Path(SCRATCH.name, f"{name}.phenocast")
        model.save(path)
    with zipfile.ZipFile(path) as whole:
        return {member: whole.read(member) for member in whole.namelist()}


@cache
def rows_for(kind):
    if kind == "clinical":
        return pd.read_csv(FORMAT_1 / "simulated-clinical.csv", nrows=3)
    return pd.read_csv(FORMAT_1 / "simulated-abundance.csv", index_col=0).iloc[:, :3]


def places(value):
    """Each container with each of its keys, of a list only the first few."""
    keys = (
        list(value)
        if isinstance(value, dict)
        else range(min(len(value), 4))
        if isinstance(value, list)
        else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def manifests(data):
    """The first byte chooses a model file. Each further four edit one value, and the checksum is renewed."""
    choice, *edits = data or b"\0"
    name, is_current = list(MODELS)[choice % len(MODELS)], choice >= 128
    members = members_of(name, is_current)
    manifest = json.loads(members[archive.MANIFEST])
    found = list(places(manifest))
    for high, low, action, other in zip(*[iter(edits)] * 4, strict=False):
        holder, key = found[(256 * high + low) % len(found)]
        donor, its_key = found[(other * 7 + action) % len(found)]
        with suppress(LookupError):
            if action < 32:
                del holder[key]
            else:
                value = ODD_VALUES[other % len(ODD_VALUES)] if action < 160 else donor[its_key]
                holder[key] = json.loads(json.dumps(value))
    text = json.dumps(manifest).encode()
    with zipfile.ZipFile(edited := BytesIO(), "w") as copy:
        for member, content in (members | {archive.MANIFEST: text}).items():
            copy.writestr(member, archive._checksum(copy, text) if member == archive.CHECKSUM else content)
    (path := Path(SCRATCH.name, "edited.phenocast")).write_bytes(edited.getvalue())
    model = load(path)
    repr(model)
    model.predict(rows_for(MODELS[name]))


def columns(*texts):
    return [text.replace("|", "\n").encode() for text in texts]


TARGETS = {
    "dates": Target(
        dates,
        columns(
            "seen|2024-01-31|2024-02-01T10:30:00.5+01:00|NA|9999-12-31",
            "DOB|25/03/55|1.2.1960|3-Feb-15|Feb 3rd, 2015 7:05 PM",
            "date|45322|45323.5",
            "date|20240131|20240201",
        ),
        ["\n", "/", "-", ".", ":", "T", "Z", "+01:00", "pm", "jan", "12", "31", "99", "2024", "date", "٣"],
    ),
    "units": Target(
        units,
        columns(
            "CRP|1.5|40 mg/L|<0.5|3 mg/dL|12 H|999|2|3|4|5|6|7|8|9|11",
            "Creatinine (mg/dL)|0,9|80 µmol/L|1,2 (repeat)",
            "height|5'10\"|170 cm|1.8 m|5 ft 4 in",
            "stay|3 days|2 weeks|1y 2m|38+2|1 day, 2:00:00|04:30",
            "BP|117/74|130 / 85 mmHg|-",
            "WBC|5.2 x10^9/L|7000 /uL|6 K/µL|1.2×10^3",
            "smoked|12 pack-years|3 pack-years|0 pack-years|$1,200|37 °C|45%",
        ),
        [
            "\n",
            " mg/L",
            " mmol/L",
            "kg",
            " lb",
            "°F",
            "%",
            "<",
            "e308",
            "10^",
            "⁹",
            "/",
            "(",
            ")",
            "999",
            " m",
        ],
    ),
    "profiles": Target(
        profiles,
        [
            b"#mpa_v31\n#clade_name\tNCBI_tax_id\trelative_abundance\nk__A\t2\t100\nk__A|s__B_c\t2|7\t100\n",
            b"10\t5\t5\tU\t0\tunclassified\n90\t45\t0\tR\t1\troot\n90\t45\t45\tS\t7\t  Blautia obeum\n",
            b"#OTU ID\tS1\tS2\ttaxonomy\nOtu1\t0\t3\tk__A; g__B\nOtu2\t7\t0\tk__A; g__C\n",
        ],
        ["\n", "\t", "|", "#", '"', "s__", "0", "-1", "1e999", "NA", "  "],
        size=1500,
    ),
    "tasks": Target(
        tasks,
        [
            *(path.read_bytes() for path in sorted(BUILT_IN.glob("*.yaml"))),
            b"horizon_days: 30\ncodes: {tb: {icd9: [010.1]}}\nevents: [{kind: diagnosis, codes: [tb]}]\n",
        ],
        [
            "\n",
            "  ",
            ": ",
            "- ",
            "[",
            "]",
            "{",
            "}",
            "&a ",
            "*a",
            "!!int ",
            "? ",
            "nan",
            "inf",
            "1e999",
            "-1",
        ],
        size=8000,
    ),
    "manifests": Target(
        manifests, [bytes([choice, 0, 40, 99, 3]) for choice in (0, 1, 2, 3, 128, 130)], ["\0"], 13
    ),
}
