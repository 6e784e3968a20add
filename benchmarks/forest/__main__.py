"""The 500-tree forest's AUROC on each cohort's fixed folds, beside scikit-learn's and the published one."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import harness
from benchmarks.forest.tables import cohort
from phenocast.models import ForestClassifier

# Pasolli et al. 2016, PLOS Computational Biology 12(7): e1004977.
PUBLISHED = {
    "cirrhosis": 0.945,
    "colorectal": 0.873,
    "ibd": 0.890,
    "obesity": 0.655,
    "t2d": 0.744,
    "wt2d": 0.762,
}


def aurocs(data: Path, name: str) -> dict[str, float]:
    """The mean over test folds, drawing rows as scikit-learn does, and drawing subjects."""
    X, y, metadata = cohort(data, name)
    columns = ["study"] if "study" in metadata else ["fold_1", "fold_2", "fold_3"]
    tests = [
        (metadata[column] == value).to_numpy() for column in columns for value in metadata[column].unique()
    ]
    subjects = metadata["subject"].to_numpy() if "subject" in metadata else np.arange(len(y))

    def mean_auroc(by_subject: bool) -> float:
        scores = []
        for seed, test in enumerate(tests):
            if len(set(y[test])) == 2:
                forest = ForestClassifier(500, random_state=seed)
                forest.fit(X[~test], y[~test], groups=subjects[~test] if by_subject else None)
                scores.append(roc_auc_score(y[test], forest.predict_proba(X[test])[:, 1]))
        return round(float(np.mean(scores)), 4)

    by_row = mean_auroc(False)
    return {"by row": by_row, "by subject": mean_auroc(True) if len(set(subjects)) < len(y) else by_row}


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    store = harness.Store("forest", arguments.fresh)
    peer = pd.read_csv(arguments.data / "cohorts" / "peer-auroc.tsv", sep="\t", index_col=0)["forest"]
    names = [name for name in peer.index if (arguments.data / "cohorts" / name).is_dir()]
    table = pd.DataFrame({name: store.get(name, partial(aurocs, arguments.data, name)) for name in names}).T
    table["scikit-learn"] = peer
    table.loc["mean"] = table.mean()
    table["published"] = pd.Series(PUBLISHED).add_prefix("metaml-")
    print(table.round(4).to_string(na_rep=""))


if __name__ == "__main__":
    main()
