"""Modified against original DeepInsight and the forest, on each cohort's first fixed split."""

from functools import partial
from pathlib import Path

from benchmarks import harness
from phenocast import io
from phenocast._util.parallel import Runner
from phenocast.evaluation import column_folds, evaluate
from phenocast.evaluation.assessment import assess
from phenocast.recipes.choose import choose_recipes

# None of these took part in choosing the standard design.
COHORTS = ("papa", "metaml-ibd", "metaml-t2d", "morgan-cd", "kostic")
LABELS = ("deepinsight", "deepinsight:constant=0", "forest")


def compare(folder: Path) -> dict:
    inputs = folder / "table.tsv.gz", folder / "metadata.tsv"
    cohort = io.read_cohort(*inputs, target="label", fold_columns=["fold_1"])
    evaluation = evaluate(cohort, choose_recipes(LABELS), column_folds(cohort, ["fold_1"]), runner=Runner(1))
    modified, original, forest = assess(evaluation).performances.values()
    intervals = {
        "modified": modified.auroc,
        "original": original.auroc,
        "forest": forest.auroc,
        "modified - original": modified.gain_over(original),
        "modified - forest": modified.gain_over(forest),
    }
    return {name: [round(value, 4) for value in interval] for name, interval in intervals.items()}


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    store = harness.Store("deepinsight", arguments.fresh)
    for name in COHORTS:
        result = store.get(name, partial(compare, arguments.data / "cohorts" / name))
        print(
            f"| {name} |",
            " | ".join("{:.3f} ({:.2f} to {:.2f})".format(*one) for one in result.values()),
            "|",
        )


if __name__ == "__main__":
    main()
