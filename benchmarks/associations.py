"""`associate` on real cohorts: shuffled labels, spiked effects, MaAsLin 2's own results, and memory."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import phenocast
from benchmarks import harness
from phenocast.data.cohort import Cohort
from phenocast.explain.associations import LEVEL, Question
from phenocast.io import read_cohort
from phenocast.stats.association import q_values
from phenocast.stats.association.levels import Levels

COHORTS = ("hmp2-stool", "hmp2-biopsy", "baxter", "crc-wirbel", "metaml-ibd", "morgan-cd")
SPIKES = ("bloom", "multiplied", "either way", "colonised")
SHUFFLES, SPIKED_RUNS = 300, 40
MAASLIN2_COVARIATES = {"baxter": ["age", "sex"], "hmp2-stool": ["age", "antibiotics"]}


def files(data: Path, name: str) -> tuple[Path, Path]:
    return data / "cohorts" / name / "table.tsv.gz", data / "cohorts" / name / "metadata.tsv"


def findings(cohort: Cohort) -> list[np.ndarray]:
    """Which features have q under 0.05: by default, and under MaAsLin 2's model."""
    block = cohort.blocks[0]
    features = np.flatnonzero(Levels.of(block).carriers()[0] > 0.1 * len(cohort))
    questions = Question(cohort), Question(cohort, as_maaslin2=True)
    return [
        q_values(one.test(block, one.contrasts[0], features, one.adjusters).p) < LEVEL for one in questions
    ]


def shuffled(cohort: Cohort, random: np.random.Generator) -> Cohort:
    return replace(cohort, outcome=cohort.observed.permuted(cohort.groups, random))


def null(cohort: Cohort) -> list[float]:
    random = np.random.default_rng(1)
    runs = [[found.any() for found in findings(shuffled(cohort, random))] for _ in range(SHUFFLES)]
    return np.mean(runs, axis=0).round(4).tolist()


def spiked(cohort: Cohort, kind: str, random: np.random.Generator) -> tuple[Cohort, np.ndarray]:
    """Change a tenth of the taxa that are in over a fifth of the samples.

    A bloom is fourfold in cases, with reads drawn again to the same depth; "either way" is that in cases or
    in controls; "multiplied" does not draw again. "Colonised" doubles a taxon on one side, and gives it to
    four in ten of the subjects there who lack it.
    """
    block = cohort.blocks[0]
    before = np.nan_to_num(block.values.toarray())
    values, totals, groups = before.copy(), before.sum(axis=1), cohort.groups
    common = np.flatnonzero((before > 0).mean(axis=0) > 0.2)
    changed = random.choice(common, len(common) // 10, replace=False)
    for taxon in changed:
        side = cohort.y == (1 if kind in ("bloom", "multiplied") else random.integers(2))
        if kind == "colonised":
            gains = side & (before[:, taxon] == 0) & (random.random(groups.max() + 1) < 0.4)[groups]
            shares = (before[:, taxon] / totals)[before[:, taxon] > 0]
            gained = random.choice(shares, gains.sum()) * totals[gains]
            values[gains, taxon] = np.ceil(gained) if block.units == "counts" else gained
        values[side, taxon] *= 2 if kind == "colonised" else 4
    if block.units == "counts" and kind in ("bloom", "either way"):
        values = random.multinomial(totals.astype(int), values / values.sum(axis=1, keepdims=True))
    block = replace(block, values=sparse.csr_array(values, dtype=float))
    return replace(cohort, blocks=(block,)), np.isin(np.arange(len(block.features)), changed)


def recovery(cohort: Cohort, kind: str) -> dict[str, list[float]]:
    random, rates, powers = np.random.default_rng(2), [], []
    for _ in range(SPIKED_RUNS):
        changed, is_changed = spiked(shuffled(cohort, random), kind, random)
        found = findings(changed)
        rates.append([(one & ~is_changed).sum() / max(one.sum(), 1) for one in found])
        powers.append([one[is_changed].mean() for one in found])
    return {
        "fdr": np.mean(rates, axis=0).round(4).tolist(),
        "power": np.mean(powers, axis=0).round(4).tolist(),
    }


def agreement(data: Path, name: str) -> dict[str, float]:
    ours = phenocast.associate(
        *files(data, name), target="label", covariates=MAASLIN2_COVARIATES[name], method="maaslin2"
    ).table
    theirs = pd.read_csv(data / "studies" / "peers" / f"maaslin2-{name}.tsv", sep="\t")
    theirs = (
        theirs[theirs["metadata"] == "label"].set_index("feature").loc[ours["feature"].str.replace(" ", ".")]
    )
    return {
        "features": len(ours),
        "effect": float(np.abs(ours["effect"].to_numpy() - theirs["coef"].to_numpy()).max()),
        "p_ratio": float(np.abs(ours["p"].to_numpy() / theirs["pval"].to_numpy() - 1).max()),
    }


def large(n_samples: int = 10_000, n_features: int = 20_000) -> dict[str, float]:
    """The whole command on simulated counts, 15% of them above zero, so that every feature is tested."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        table, metadata, ids = (
            Path(folder, "t.tsv"),
            Path(folder, "m.csv"),
            [f"S{i}" for i in range(n_samples)],
        )
        words = np.array([str(count) for count in range(1000)], dtype=object)
        with table.open("w") as file:
            file.write("\t".join(["feature_id", *ids]) + "\n")
            for feature in range(n_features):
                reads = np.minimum(random.geometric(0.03, n_samples), 999) * (random.random(n_samples) < 0.15)
                file.write("\t".join([f"ASV{feature}", *words[reads]]) + "\n")
        about = {
            "sample_id": ids,
            "label": random.integers(0, 2, n_samples),
            "age": random.normal(50, 9, n_samples),
        }
        pd.DataFrame(about).to_csv(metadata, index=False)
        options = (
            "--metadata",
            metadata,
            "--target",
            "label",
            "--covariates",
            "age",
            "--out",
            Path(folder, "out"),
        )
        seconds, mebibytes = harness.command_cost("associate", table, *options)
    return {"cpu_seconds": seconds, "mebibytes": mebibytes}


def main() -> None:
    parser = harness.parser(__doc__)
    parts = ("agreement", "null", "spikes", "large")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    store, data = harness.Store("associations", arguments.fresh), arguments.data

    def show(key: str, measure) -> None:
        if key.split()[0] in arguments.parts:
            print(key, store.get(key, measure), flush=True)

    print("Pairs are phenocast's default and MaAsLin 2's model.")
    for name in MAASLIN2_COVARIATES:
        show(f"agreement {name}", lambda name=name: agreement(data, name))
    for name in COHORTS:
        cohort = read_cohort(*files(data, name), target="label")
        show(f"null {name}", lambda cohort=cohort: null(cohort))
        for kind in SPIKES:
            show(f"spikes {name} {kind}", lambda cohort=cohort, kind=kind: recovery(cohort, kind))
    show("large", large)


if __name__ == "__main__":
    main()
