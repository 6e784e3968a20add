"""Writes format1/: a model of each recipe on simulated data, with its predictions.

These files stand for what users have stored, so existing ones are never rewritten.
To add a recipe, run: python -m tests.reference.make_format1
"""

import json
from pathlib import Path

import phenocast
from phenocast.recipes import RECIPES
from tests import examples

FOLDER = Path(__file__).with_name("format1")
FOLDER.mkdir(exist_ok=True)
index = FOLDER / "predictions.json"
stored = json.loads(index.read_text()) if index.exists() else {}
if not stored:
    examples.microbiome(seed=0)["table"].iloc[:, :4].to_csv(FOLDER / "simulated-abundance.csv")
    examples.clinical(seed=1)["table"].head(4).to_csv(FOLDER / "simulated-clinical.csv", index=False)
for name in [name for name in (*RECIPES, "auto-clinical") if name not in stored]:
    data = examples.clinical() if name == "auto-clinical" else examples.example_for(name)
    model = phenocast.train(
        **data, recipe=name.removesuffix("-clinical"), effort="quick", folds=2, repeats=1
    ).model
    model.save(FOLDER / f"{name}.phenocast")
    table = f"simulated-{model.saved.schema.kind}.csv"
    stored[name] = {"table": table, "probability": model.predict(FOLDER / table)["probability"].tolist()}
index.write_text(json.dumps(stored, indent=1) + "\n")
