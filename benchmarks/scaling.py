"""Time and peak memory of whole `train` and `predict` commands, as rows or features grow tenfold."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks import harness
from phenocast.recipes import RECIPES
from phenocast.records import build_visits
from phenocast.simulate.microbiome import simulate_microbiome
from phenocast.simulate.records import simulate_records

ABUNDANCE = {"200 x 300": (200, 300), "rows x 10": (2000, 300), "features x 10": (200, 3000)}
PATIENTS = {"1,000 patients": 1000, "rows x 10": 10_000}


def measure(recipe: str, size: str) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if recipe.startswith("flare"):
            simulate_records(folder / "records", PATIENTS[size], 7)
            build_visits(folder / "records", out=(table := folder / "visits.parquet"))
            inputs = ["--target", "outcome"]
        else:
            subjects, taxa = ABUNDANCE[size]
            simulate_microbiome(subjects, 1, taxa, seed=7).save(folder)
            table, inputs = (
                folder / "table.tsv",
                ["--metadata", folder / "metadata.tsv", "--target", "diagnosis"],
            )
        budget = ["--recipe", recipe, "--effort", "quick", "--repeats", 1, "--jobs", 1]
        return {
            "train": harness.command_cost("train", table, *inputs, *budget, "--out", folder / "run"),
            "predict": harness.command_cost("predict", folder / "run", table, "--out", folder / "scores.csv"),
        }


def main() -> None:
    store = harness.Store("scaling", harness.parser(__doc__).parse_args().fresh)
    for recipe in (name for name in RECIPES if name != "portable"):  # simulated taxa are not in the atlas
        sizes = PATIENTS if recipe.startswith("flare") else ABUNDANCE
        results = [store.get(f"{recipe}: {size}", partial(measure, recipe, size)) for size in sizes]
        cells = (
            "{} s, {} MB".format(*result["train"]) + f" ({result['predict'][0]} s)" for result in results
        )
        print(f"| `{recipe}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
