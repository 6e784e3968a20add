"""Models of MetaPhlAn 2 or 3 profiles, applied to other profilers' tables and to current names."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import phenocast
from benchmarks import harness
from benchmarks.accuracy import studies
from phenocast.stats.metrics import auroc

QUICK = {"target": "label", "folds": 2, "repeats": 1, "jobs": 1}
CRC = "colorectal-cancer"
# The training study, the test table and their disease. None of them share people.
PAIRS = {
    "MetaPhlAn 3 to 4": ("Wallen_2022", "UFPF_Krueger", "parkinsons"),
    "MetaPhlAn 2 to 4": ("PRJNA400072", "UFPF_Krueger", "crohns"),
    "MetaPhlAn 3 to mOTUs": ("YachidaS_2019", "crc-wirbel", CRC),
    "MetaPhlAn 2 to mOTUs": ("PRJNA447983", "crc-wirbel", CRC),
    "MetaPhlAn 2 to GTDB": ("PRJNA400072", "JACOBS_IBD_FAMILIES_2016", "crohns"),
    "MetaPhlAn 3 to GTDB": ("YachidaS_2019", "SINHA_CRC_2016", CRC),
}
WAYS = {"auto": {}, "auto --rank genus": {"rank": "genus"}, "portable": {"recipe": "portable"}}


def study(data: Path, name: str, disease: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Features x samples, and the labels."""
    if name == "crc-wirbel":
        folder = data / "cohorts" / name
        table = pd.read_csv(folder / "table.tsv.gz", sep="\t", index_col=0)
        return table, pd.read_csv(folder / "metadata.tsv", sep="\t")[["sample_id", "label"]]
    table, samples = studies.collection(data, studies.index(data).at[name, "collection"])
    samples = samples[(samples["study"] == name) & samples["disease"].isin([disease, "control"])]
    labels = np.where(samples["disease"] == disease, "case", "control")
    table = table.loc[samples.index]
    return table.loc[:, table.any()].T, pd.DataFrame({"sample_id": samples.index, "label": labels})


def across(data: Path, pair: str, way: str) -> float:
    source, target, disease = PAIRS[pair]
    options = WAYS[way]
    if way == "portable":
        wirbel = ["ZellerG_2014", "FengQ_2015", "YuJ_2015", "VogtmannE_2016", "WirbelJ_2018"]
        options = options | {"disease": disease, "leave_out": wirbel if target == "crc-wirbel" else [target]}
    model = phenocast.train(*study(data, source, disease), subject="none", **QUICK, **options).model
    table, labels = study(data, target, disease)
    scores = model.predict(table).set_index("sample_id").loc[labels["sample_id"], "probability"]
    return round(auroc((labels["label"] == "case").to_numpy(int), scores.to_numpy()), 4)


def respelled(data: Path, name: str, disease: str) -> dict:
    """The largest change in a probability when an independent list renames the species."""
    pairs = pd.read_csv(data / "studies" / "synonyms.tsv.gz", sep="\t")
    pairs = pairs[pairs["source"].str.match("NCBI|LPSN") & (pairs["rank"] == "species")]
    current = dict(zip(pairs["name"], pairs["accepted_name"], strict=True))
    table, labels = study(data, name, disease)
    model = phenocast.train(table, labels, subject="none", **QUICK).model
    species = table.index.str.replace(".*s__", "", regex=True).str.replace("_", " ")
    renamed = table.groupby([current.get(one, one) for one in species], sort=False).sum()
    change = model.predict(renamed)["probability"] - model.predict(table)["probability"]
    return {"renamed": int(species.isin(current).sum()), "largest change": round(change.abs().max(), 4)}


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    data, store = arguments.data, harness.Store("profilers", arguments.fresh)
    for name, disease in (("ZellerG_2014", CRC), ("QinN_2014", "cirrhosis"), ("Wallen_2022", "parkinsons")):
        print(name, store.get(f"respelled/{name}", partial(respelled, data, name, disease)))
    aurocs = {
        way: {pair: store.get(f"{pair}/{way}", partial(across, data, pair, way)) for pair in PAIRS}
        for way in WAYS
    }
    print(pd.DataFrame(aurocs).to_string())


if __name__ == "__main__":
    main()
