"""The visit table and flare-forest on simulated records of the flare study's size, on one thread."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.forest import peers
from benchmarks.forest.tables import Table
from benchmarks.harness import Comparison
from benchmarks.records import in_pandas, paper_size
from phenocast.explain import attribute
from phenocast.forms.compose import chain
from phenocast.records import build_visits
from phenocast.simulate.records import simulate_records
from phenocast.steps.balance import Undersample

STUDY_TREES = 8  # of 500, grown by scikit-learn
SHAP_ROWS, SHAP_TREES = 20, 3


def our_seconds(records: Path, file_format: str) -> float:
    with TemporaryDirectory() as fresh:
        began = time.perf_counter()
        build_visits(records, out=Path(fresh, f"visits.{file_format}"), jobs=1)
        return time.perf_counter() - began


def pandas_seconds(records: Path, out: Path) -> float:
    """CSV is written for a quarter of the rows."""
    began = time.perf_counter()
    table = in_pandas.visit_table(records)
    built = time.perf_counter()
    if out.suffix == ".parquet":
        table.to_parquet(out, index=False)
        return time.perf_counter() - began
    table.iloc[: len(table) // 4].to_csv(out, index=False)
    return built - began + 4 * (time.perf_counter() - built)


def comparisons(data: Path) -> Iterator[Comparison]:
    with TemporaryDirectory() as scratch:
        small = simulate_records(Path(scratch, "small"), 300)
        build_visits(small, out=Path(scratch, "small.csv"), jobs=1)
        paper_size.Training(small).ours(10)
        for file_format, name in (("csv", "CSV"), ("parquet", "Parquet")):
            records, out = paper_size.records(file_format), Path(scratch, f"visits.{file_format}")
            yield Comparison(
                f"Visit table, {paper_size.PATIENTS:,} simulated patients, {name} to {name}",
                partial(our_seconds, records, file_format),
                {"pandas": partial(pandas_seconds, records, out)},
                target=5,
                note="pandas's writing extrapolated from a quarter of the rows" * (file_format == "csv"),
            )

    training, fitted = paper_size.Training(records), []
    yield Comparison(
        "flare-forest, 70% of those patients",
        lambda: fitted.append(training.ours(500)),
        {"scikit-learn and imbalanced-learn": partial(training.study_seconds, STUDY_TREES)},
        target=4,
        note=f"the peer extrapolated from {STUDY_TREES} of 500 trees; ours also scores out of bag",
    )

    *steps, balanced = (fitted[-1] if fitted else training.ours(500)).steps_
    X = chain(*(step.export() for step in steps)).apply(training.X)
    sample = Undersample(random_state=0).resample(X[training.train], training.y[training.train])
    split = Table(sample.X, sample.y, X[~training.train][:SHAP_ROWS])
    trees = balanced.estimator_.export()
    attribute(trees, split.X_test[:1], None)
    yield Comparison(
        f"TreeSHAP of that forest, {SHAP_ROWS} rows",
        partial(attribute, trees, split.X_test, None),
        {"shap": lambda: peers.peer_seconds("shap", split, SHAP_TREES) * 500 / SHAP_TREES}
        if peers.PYTHON
        else {},
        target=3,
        note=f"shap extrapolated from {SHAP_TREES} trees" if peers.PYTHON else "",
    )
