"""One taxon is one taxon in training, at a rank, and in new tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import phenocast
from phenocast import InputError, io
from phenocast.cli import main

OLD_AND_NEW = {
    "Clostridium_bolteae": "Enterocloster bolteae",
    "Bacteroides_dorei": "Phocaeicola dorei",
    "Bacteroides_ovatus": "Bacteroides ovatus",
    "Eubacterium_hallii": "Anaerobutyricum hallii",
    "Prevotella_copri": "Segatella copri",
    "Ruminococcus_obeum": "Blautia obeum",
    "Blautia_wexlerae": "Blautia wexlerae",
    "Gemella_unclassified": "g__Gemella|s__Gemella_unclassified",
}
QUICK = {"target": "dx", "effort": "quick", "folds": 2, "repeats": 1, "jobs": 1}


def cohort(seed=0, names=tuple(f"s__{name}" for name in OLD_AND_NEW)):
    """The first feature is a rare marker."""
    rng, ill = np.random.default_rng(seed), np.arange(60) % 2
    values = rng.lognormal(6, 0.5, (len(names), 60))
    values[0] *= 0.01 * ((ill == 1) | (rng.uniform(size=60) < 0.1))
    ids = [f"s{seed}x{number}" for number in range(60)]
    metadata = pd.DataFrame({"sample_id": ids, "dx": np.where(ill, "case", "control")})
    return pd.DataFrame(values.round(), list(names), ids), metadata


@pytest.fixture(scope="module")
def model():
    return phenocast.train(*cohort(), **QUICK).model


def test_current_names_change_no_probability(model):
    table = cohort(1)[0]
    scored, matches = model.predict_and_match(table.set_axis(list(OLD_AND_NEW.values())))
    assert_allclose(scored["probability"], model.predict(table)["probability"], atol=1e-9)
    assert matches.iloc[0][["feature", "match"]].tolist() == ["Enterocloster bolteae", "renamed"]


def test_a_lost_marker_is_reported_until_the_map_names_it(model, tmp_path, capsys):
    table = cohort(1)[0]
    table.rename({"s__Clostridium_bolteae": "s__Novella_futura"}).to_csv(tmp_path / "new.csv")
    model.save(tmp_path / "m.phenocast")
    (tmp_path / "map.csv").write_text("Enterocloster bolteae,Novella futura\n")

    def predict(*options):
        with pytest.raises(SystemExit, match="0"):
            main(["predict", *map(str, (tmp_path / "m.phenocast", tmp_path / "new.csv", *options))])
        return [pd.read_csv(options[-1].with_suffix(end)) for end in (".csv", ".matches.csv")]

    scored, matches = predict("--out", tmp_path / "lost.csv")
    assert scored["flag"].str.contains("missing features").all()
    assert "of the model's importance" in capsys.readouterr().err
    assert matches.iloc[0][["model_feature", "match"]].tolist() == ["s__Clostridium_bolteae", "missing"]
    scored, matches = predict("--taxon-map", tmp_path / "map.csv", "--out", tmp_path / "found.csv")
    assert_allclose(scored["probability"], model.predict(table)["probability"], atol=1e-5)
    assert matches["match"][0] == "taxon map"


def test_one_sample_that_lacks_a_marker_is_not_flagged(model):
    assert "missing" not in model.predict(cohort(1)[0].iloc[1:, [0]])["flag"].item()


def test_validate_writes_the_match_table_and_the_finding(model, tmp_path):
    table, metadata = cohort(2)
    study = phenocast.validate(model, table.iloc[1:], metadata, out=tmp_path)
    assert "missing-features" in [finding.code for finding in study.findings]
    assert pd.read_csv(tmp_path / "matches.csv")["match"][0] == "missing"


def test_spellings_in_one_table_are_added_up():
    table, metadata = cohort()
    joined = pd.concat([table.iloc[:, :30], table.iloc[:, 30:].set_axis(list(OLD_AND_NEW.values()))]).fillna(
        0
    )
    block = io.read_cohort(joined, metadata, target="dx").abundance
    assert block.features == tuple(table.index)
    assert_allclose(block.values.toarray(), table.T)


def test_a_rank_sums_under_current_names_for_either_spelling():
    table, metadata = cohort()
    model = phenocast.train(table, metadata, rank="genus", **QUICK).model
    genera = [name.rpartition("__")[2] for name in model.saved.schema.features]
    assert genera == [
        "Enterocloster",
        "Phocaeicola",
        "Bacteroides",
        "Anaerobutyricum",
        "Segatella",
        "Blautia",
        "Gemella",
    ]
    new = cohort(1)[0]
    current = model.predict(new.set_axis(list(OLD_AND_NEW.values())))
    assert_allclose(current["probability"], model.predict(new)["probability"], atol=1e-9)


def test_a_model_of_species_reads_genera_with_a_flag(model):
    table, metadata = cohort(1)
    genera = table.groupby(
        [f"g__{name.removeprefix('g__').split()[0].split('|')[0]}" for name in OLD_AND_NEW.values()]
    ).sum()
    scored = model.predict(genera)
    assert scored["flag"].str.contains("genera only").all()
    assert np.mean(scored["prediction"].to_numpy() == metadata["dx"]) > 0.85


def test_an_motu_of_several_species_goes_to_those_that_the_model_has(model):
    table = cohort(1)[0]
    units = table.rename({"s__Clostridium_bolteae": "Clostridium bolteae/clostridioforme [ref_mOTU_v2_0979]"})
    scored = model.predict(units)
    assert_allclose(scored["probability"], model.predict(table)["probability"], atol=1e-9)
    assert not scored["flag"].str.contains("genera|missing").any()


def test_the_map_of_training_is_kept_in_the_model():
    table, metadata = cohort()
    pairs = pd.DataFrame({"before": ["Bacteroides ovatus"], "after": ["Blautia wexlerae"]})
    model = phenocast.train(table, metadata, taxon_map=pairs, recipe="forest", **QUICK).model
    assert len(model.saved.schema.features) == len(table) - 1
    assert "unknown" not in set(model.predict_and_match(table)[1]["match"])


@pytest.mark.parametrize(
    ("names", "rank", "problem"),
    [
        (
            [f"k__Bacteria;f__Lachnospiraceae;g__{name}" for name in ("Blautia", "Dorea")],
            "species",
            "stop at genus",
        ),
        (["Blautia_obeum", "Blautia_wexlerae"], "genus", "one feature"),
    ],
)
def test_a_rank_that_leaves_nothing_to_model_is_refused(names, rank, problem):
    with pytest.raises(InputError, match=problem):
        io.read_cohort(*cohort(names=names), target="dx", rank=rank, kind="abundance")


def test_a_taxonomy_of_bare_species_names_gives_genera():
    table, metadata = cohort(names=[f"ASV{number}" for number in range(4)])
    taxonomy = pd.DataFrame(
        {"id": table.index, "taxonomy": ["Dorea prima", "Dorea altera", "Blautia una", "Blautia duo"]}
    )
    block = io.read_cohort(table, metadata, taxonomy=taxonomy, target="dx", rank="genus").abundance
    assert [lineage.split(";")[5] for lineage in block.lineages] == ["Dorea", "Blautia"]


def test_enzyme_numbers_match_exactly():
    names = ["3.1.1.12", "1.1.1.1", "2.2.1.2", "4.2.1.3"]
    table, metadata = cohort(names=names)
    model = phenocast.train(table / 7, metadata, recipe="forest", **QUICK).model
    _, matches = model.predict_and_match(cohort(1, ["3.1.11.2", *names[1:]])[0] / 7)
    assert matches.set_index("feature")["match"]["3.1.11.2"] == "unknown"
