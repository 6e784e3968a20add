"""Whole studies on data that needs no download."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from phenocast._util.errors import InputError, suggestion
from phenocast._util.files import outputs
from phenocast.api.study import Study
from phenocast.api.training import train


def demo(
    kind: Literal["microbiome", "clinical", "survival", "records"] = "microbiome",
    out: str | Path = "phenocast-demo",
    **run: Any,
) -> Study:
    """Write example data to `out`/data, and train on it into `out`. `run` goes to `train`."""
    if kind not in _DEMOS:
        raise InputError(f"There is no demo {kind!r}. {suggestion(kind, _DEMOS)}")
    return train(**_DEMOS[kind](Path(out, "data").expanduser(), run.get("overwrite", False)), out=out, **run)


def _microbiome(folder: Path, overwrite: bool) -> dict[str, Any]:
    from phenocast.simulate.microbiome import simulate_microbiome

    simulate_microbiome().save(folder, overwrite)
    return {
        "table": folder / "table.tsv",
        "metadata": folder / "metadata.tsv",
        "target": "diagnosis",
        "subgroups": ["sex"],
        "recipe": ["auto", "forest"],
        "simulated": True,
    }


def _clinical(folder: Path, overwrite: bool) -> dict[str, Any]:
    """The Wisconsin breast cancer data (Wolberg, Street and Mangasarian), as scikit-learn ships it."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    path = folder / "wisconsin-breast-cancer.csv"
    with outputs([path], "demo", overwrite) as (draft,):
        data.data.assign(diagnosis=data.target_names[data.target]).to_csv(draft, index=False)
    return {"table": path, "target": "diagnosis", "positive": ["malignant"]}


def _survival(folder: Path, overwrite: bool) -> dict[str, Any]:
    from phenocast.simulate.survival import HORIZON, simulate_survival

    simulate_survival().save(folder, overwrite)
    return {
        "table": folder / "patients.csv",
        "target": "status",
        "positive": ["relapse"],
        "competing": ["death"],
        "duration": "followup_months",
        "horizon": [HORIZON, 24],
        "subgroups": ["sex"],
        "simulated": True,
    }


def _records(folder: Path, overwrite: bool) -> dict[str, Any]:
    from phenocast.records import build_visits
    from phenocast.simulate.records import simulate_records

    visits = folder / "simulated-visits.parquet"
    simulate_records(folder / "simulated-records", 1500, 0, overwrite=overwrite)
    build_visits(folder / "simulated-records", "ibd-flare", out=visits, overwrite=overwrite)
    return {
        "table": visits,
        "target": "outcome",
        "subgroups": ["info_subtype"],
        "recipe": ["flare-forest", "flare-lasso", "flare-demographic"],
        "simulated": True,
    }


_DEMOS: dict[str, Callable[[Path, bool], dict[str, Any]]] = {
    "microbiome": _microbiome,
    "clinical": _clinical,
    "survival": _survival,
    "records": _records,
}
