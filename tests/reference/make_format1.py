"""Wrote format1/: models and a run folder on simulated data, with their predictions.

These files stand for what users have stored, so they are never rewritten. The script runs only at a
release that writes format 1: python -m tests.reference.make_format1
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import phenocast
from phenocast.recipes import RECIPES
from tests import examples

FOLDER = Path(__file__).with_name("format1")
QUICK = {"effort": "quick", "folds": 2, "repeats": 1}


def one_model_a_recipe():
    index = FOLDER / "predictions.json"
    if index.exists():
        return
    examples.microbiome(seed=0)["table"].iloc[:, :4].to_csv(FOLDER / "simulated-abundance.csv")
    examples.clinical(seed=1)["table"].head(4).to_csv(FOLDER / "simulated-clinical.csv", index=False)
    stored = {}
    for name in (*RECIPES, "auto-clinical"):
        data = examples.clinical() if name == "auto-clinical" else examples.example_for(name)
        model = phenocast.train(**data, recipe=name.removesuffix("-clinical"), **QUICK).model
        model.save(FOLDER / f"{name}.phenocast")
        table = f"simulated-{model.saved.schema.kind}.csv"
        stored[name] = {"table": table, "probability": model.predict(FOLDER / table)["probability"].tolist()}
    index.write_text(json.dumps(stored, indent=1) + "\n")


def in_three_classes(frame, subject):
    is_third = pd.factorize(frame[subject])[0] % 3 == 0
    return frame.assign(diagnosis=np.where(is_third, "other", frame["diagnosis"]))


def further_models():
    """Shapes and forms that no recipe's defaults reach. Every column of `predict` is kept."""
    index = FOLDER / "further-predictions.json"
    if index.exists():
        return
    taxa, clinic = examples.microbiome(), examples.clinical()
    taxa["metadata"].head(4).to_csv(FOLDER / "simulated-metadata.csv", index=False)
    runs = {
        "auto-covariates": taxa | {"covariates": ["age", "sex"]},
        "ridge-covariates": taxa | {"covariates": ["age", "sex"], "recipe": "ridge", "rank": "genus"},
        "auto-three-classes": taxa | {"metadata": in_three_classes(taxa["metadata"], "subject")},
        "auto-clinical-three-classes": clinic | {"table": in_three_classes(clinic["table"], "patient_id")},
        "deepinsight-tangent": taxa | {"recipe": "deepinsight", "settings": {"values": "tangent"}},
        "epheclass-clusters": taxa | {"recipe": "epheclass", "settings": {"ensemble": "des-clustering"}},
    }
    stored = {}
    for name, arguments in runs.items():
        model = phenocast.train(**arguments, **QUICK).model
        model.save(FOLDER / f"{name}.phenocast")
        inputs = [f"simulated-{model.saved.schema.kind}.csv"]
        inputs += ["simulated-metadata.csv"] * ("covariates" in arguments)
        scores = model.predict(*(FOLDER / file for file in inputs))
        stored[name] = {"inputs": inputs, "scores": scores.to_dict("list")}
    index.write_text(json.dumps(stored, indent=1) + "\n")


def run_folder():
    """A finished run beside its data. Its config.yaml names them by relative paths, so that it can move."""
    out = FOLDER / "run"
    if out.exists():
        return
    data = examples.microbiome(subjects=30)
    inputs = {"table": "simulated-run-table.csv", "metadata": "simulated-run-metadata.csv"}
    data["table"].to_csv(FOLDER / inputs["table"])
    data["metadata"].to_csv(FOLDER / inputs["metadata"], index=False)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        phenocast.train(
            *(FOLDER / file for file in inputs.values()),
            target="diagnosis",
            covariates=["age"],
            recipe="ridge",
            simulated=True,
            out=Path(scratch, "run"),
            **QUICK,
        )
        Path(scratch, "run").rename(out)
    config = yaml.safe_load((out / "config.yaml").read_text())
    config |= {name: f"../{file}" for name, file in inputs.items()}
    (out / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


if __name__ == "__main__":
    one_model_a_recipe()
    further_models()
    run_folder()
