"""No shared output holds a person's identifier or own value, as text or as a number."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import phenocast
from phenocast.recipes import RECIPES, recipe_class
from tests import examples
from tests.people import identifiers

N = 60
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?")


def private_table(seed, outcome):
    """Patients whose every value is their own. No two columns share a range, or have round values."""
    rng = np.random.default_rng(seed)
    ill = rng.permutation(N) % 2

    def exact(values):
        return values.round(2) + rng.integers(1, 10, N) / 1000

    table = pd.DataFrame(
        {
            "age": exact(rng.normal(2000 + 60 * ill, 60)),
            "marker": exact(5000 + rng.lognormal(3 + ill, 1)),
            "level": np.where(rng.random(N) < 0.15, np.nan, exact(rng.normal(1200, 40, N))),
            "sex": rng.choice(["female", "male"], N),
            "race": rng.choice(["a", "b", "c"], N).astype(object),
            "seen": pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.choice(3000, N, replace=False), "D"),
            "diagnosis": exact(rng.normal(9000 + 80 * ill, 50)) if outcome == "continuous" else ill,
        }
    )
    table.loc[7, "race"] = "Quirinese"
    if outcome == "time":
        table["days"] = exact(20_000 + rng.exponential(3000 / (1 + 2 * ill)))
        table["diagnosis"] = (rng.random(N) < 0.75) * 1
    return table.join(identifiers(N, seed))


def secrets(table):
    texts, numbers = {"Quirinese"}, []
    for name, values in table.drop(columns=["sex", "race"]).items():
        if values.dtype.kind == "M":
            texts |= {*values.dt.strftime("%Y-%m-%d"), *values.dt.strftime("%d/%m/%Y")}
            numbers += list(1970 + (values - pd.Timestamp(0)).dt.days / 365.25)
        elif values.dtype.kind in "if" and values.nunique() > 2:
            numbers += list(values.dropna())
        elif name != "diagnosis":
            texts |= set(values)
    return texts, np.array([number for number in numbers if number % 0.25 or number > 1e6])


def shared_parts(folder):
    """Each file's or array's name, its text and its numbers."""
    paths = [*folder.glob("[!.]*.*"), *folder.glob("figures/*")]
    files = {path.name: path.read_bytes() for path in paths if path.name != "predictions.csv"}
    if model := files.pop("model.phenocast", None):
        with zipfile.ZipFile(io.BytesIO(model)) as archive:
            files |= {f"model: {name}": archive.read(name) for name in archive.namelist()}
    for name, data in files.items():
        if name.endswith(".npy"):
            array = np.load(io.BytesIO(data))
            yield name, "", array.ravel().astype(float) if array.dtype.kind in "iuf" else np.empty(0)
        else:
            text = data.decode(errors="ignore")
            ungrouped = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text) if name.endswith(".html") else text
            yield name, text, np.array(NUMBER.findall(ungrouped), dtype=float)


def exposed(folder, table, holds_rows=False):
    texts, numbers = secrets(table)
    numbers, found = np.sort(np.concatenate([numbers, numbers.astype(np.float32)])), {}
    for name, text, held in shared_parts(folder):
        nearest = numbers[np.searchsorted(numbers, held - 1e-7).clip(max=len(numbers) - 1)]
        own = [] if holds_rows and name.startswith("model") else held[np.abs(nearest - held) < 1e-7].tolist()
        if hits := [secret for secret in texts if secret in text] + own:
            found[name] = hits[:3]
    return found


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing is slow, and a figure shows nothing but the numbers that are saved beside it."""
    monkeypatch.setattr("phenocast.report.figures.draw", lambda exhibit: (b"<svg></svg>", 1))


def arguments(recipe, table):
    if "table" in recipe_class(recipe).kinds:
        return {"table": table}
    data = examples.gut(N, 1)
    metadata = table.assign(sample_id=data["metadata"]["sample_id"])
    borrowing = {"disease": "CRC", "covariates": "age,marker,level,race,seen"} if recipe == "portable" else {}
    return {"table": data["table"], "metadata": metadata, **borrowing}


@pytest.mark.parametrize(
    ("recipe", "outcome"),
    [
        (name, kind)
        for name in RECIPES
        for kind in recipe_class(name).outcomes
        if kind == "binary" or (kind != "multiclass" and not recipe_class(name).costly)
    ],
)
def test_no_recipe_shares_a_persons_values(recipe, outcome, tmp_path, undrawn):
    table = private_table(list(RECIPES).index(recipe), outcome)
    study = phenocast.train(
        **arguments(recipe, table),
        target="diagnosis",
        duration="days" if outcome == "time" else None,
        recipe=recipe,
        **{"effort": "quick", "folds": 2, "repeats": 1, "jobs": 1, "subgroups": "level", "out": tmp_path},
    )
    assert exposed(tmp_path, table, study.model.saved.holds_rows) == {}


def test_nor_does_a_validation_an_update_or_a_calculator(tmp_path, undrawn):
    first, second = private_table(0, "binary"), private_table(1, "binary")
    model = phenocast.train(first, target="diagnosis", recipe="regression", repeats=1, jobs=1).model
    phenocast.validate(model, second, out=tmp_path)
    phenocast.export(model, tmp_path / "calculator.html")
    phenocast.update(model, second, out=tmp_path / "model.phenocast")
    assert exposed(tmp_path, first) == exposed(tmp_path, second) == {}


def test_nor_do_associations(tmp_path, undrawn):
    table = private_table(2, "binary")
    phenocast.associate(
        **arguments("epheclass", table), target="diagnosis", covariates="age,race", out=tmp_path
    )
    assert exposed(tmp_path, table) == {}


def test_the_search_would_find_them(tmp_path):
    table = private_table(0, "binary")
    for name in ("marker", "a", "f", "l"):
        table[[name]][3:4].to_csv(tmp_path / f"{name}.csv")
    assert len(exposed(tmp_path, table)) == 4
