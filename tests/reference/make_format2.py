"""Writes format2/: a model of each shape that format 1 could not hold, on simulated data, with its scores.

These files stand for what users have stored, so existing ones are never rewritten. To add a shape, run:
python -m tests.reference.make_format2
"""

from pathlib import Path

import phenocast
from phenocast.io.model_file import save_model
from tests import examples
from tests.io.test_blocks import omics

FOLDER = Path(__file__).with_name("format2")


def shapes():
    data, metabolites = omics(subjects=50)
    return {
        "clinical-classes": examples.clinical() | {"recipe": "regression"},
        "clinical-continuous": examples.clinical(outcome="continuous"),
        "clinical-time": examples.clinical(outcome="time"),
        "taxa-continuous": examples.microbiome(outcome="continuous"),
        "taxa-time": examples.microbiome(outcome="time") | {"recipe": "ridge"},
        "taxa-metabolites": data | {"block": {"metabolites": metabolites}},
    }


def scores_of(folder, model):
    block = {path.stem.removeprefix("block-"): path for path in folder.glob("block-*.csv")}
    return model.predict(folder / "table.csv", block=block)


if __name__ == "__main__":
    for name, arguments in shapes().items():
        if (folder := FOLDER / name).exists():
            continue
        model = phenocast.train(**arguments, effort="quick", folds=2, repeats=1, jobs=1).model
        folder.mkdir(parents=True)
        if "metadata" in arguments:
            blocks = {f"block-{key}": block for key, block in arguments.get("block", {}).items()}
            for stem, table in {"table": arguments["table"], **blocks}.items():
                table.iloc[:, :4].to_csv(folder / f"{stem}.csv")
        else:
            arguments["table"].head(4).to_csv(folder / "table.csv", index=False)
        save_model(model.saved, folder / "model.phenocast")
        scores_of(folder, model).to_csv(folder / "scores.csv", index=False)
