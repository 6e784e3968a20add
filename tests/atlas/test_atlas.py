"""An atlas built from simulated studies, and the packaged one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import phenocast
from phenocast import InputError, atlas, io
from phenocast.atlas import answers
from phenocast.atlas.content import PACKAGED, open_atlas
from phenocast.atlas.diseases import disease_named
from phenocast.atlas.habitat import mismatch
from phenocast.atlas.overlap import overlapping
from phenocast.cli import main
from tests import examples

MARKERS = ("Bacteroides uniformis", "Dorea longicatena", "Alistipes putredinis", "Roseburia hominis")


def study(seed, effect=1.5, subjects=80):
    return examples.gut(subjects, 1, effect, seed, MARKERS)


def write(folder, data, disease):
    folder.mkdir(parents=True)
    data["table"].to_csv(folder / "abundance.tsv", sep="\t", index_label="taxon")
    diseases = data["metadata"]["diagnosis"].replace({"case": disease, "control": "Healthy"})
    data["metadata"].assign(disease=diseases).to_csv(folder / "samples.csv", index=False)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """Three studies of a disease with markers, and two of one without."""
    folder = tmp_path_factory.mktemp("studies")
    for seed in range(5):
        write(folder / f"site{seed}", study(seed, 1.5 * (seed < 3)), "Gut ache" if seed < 3 else "nothing")
    return atlas.build(folder, folder / "own.atlas")


def cohort_of(data):
    return io.read_cohort(**data)


def test_effects_are_those_of_a_t_test_on_each_studys_levels(own):
    opened, cohort = open_atlas(own), cohort_of(study(0))
    (contrast,) = (one for one in opened.contrasts if one.study.name == "site0")
    clade = opened.clades.names.index(MARKERS[0])
    levels = opened.clades.levels(opened.clades.in_block(cohort.abundance))[:, clade]
    expected = stats.ttest_ind(levels[cohort.y == 1], levels[cohort.y == 0]).statistic
    assert contrast.effect[clade] / contrast.error[clade] == pytest.approx(expected, rel=0.02)
    assert (contrast.disease, contrast.n_cases, contrast.n_controls) == ("gut-ache", 40, 40)


def test_an_atlas_holds_no_id_and_no_array_with_a_row_for_each_person(own):
    opened = open_atlas(own)
    arrays = [
        value for one in opened.contrasts for value in vars(one).values() if isinstance(value, np.ndarray)
    ]
    assert all(
        array.shape[-1] == len(opened.clades) and array.size <= 2 * len(opened.clades) for array in arrays
    )
    assert "sample0" not in repr(opened.studies)


def test_list_and_show_find_what_was_planted(own):
    listed = atlas.list(atlas=own).set_index("disease")
    assert "species" in listed.at["gut-ache", "models"]
    assert not listed.at["nothing", "models"]
    shown = atlas.show("s__Dorea_longicatena", atlas=own).iloc[0]
    assert (shown["disease"], shown["higher"]) == ("gut-ache", 3)
    assert shown["low"] > 0
    assert len(atlas.show("Dorea longicatena", "gut ache", own)) == 3


def test_a_ready_model_scores_a_new_study_as_well_as_it_says(own, tmp_path):
    model = phenocast.load(atlas.model("gut-ache", tmp_path / "m.phenocast", rank="species", atlas=own))
    new = study(9, subjects=300)
    scored, ill = model.predict(new["table"]), new["metadata"]["diagnosis"] == "case"
    promised = model.saved.summary["auroc"]
    assert 0.6 < promised["low"] < roc_auc_score(ill, scored["probability"]) < promised["high"] + 0.03
    assert abs(scored["probability"].mean() - 0.5) < 0.08
    alone = model.predict(new["table"].iloc[:, [3]].loc[lambda table: table.iloc[:, 0] > 0] * 50)
    assert alone["probability"].item() == pytest.approx(scored["probability"][3], abs=1e-6)


def test_a_model_of_species_refuses_genera(own, tmp_path):
    model = phenocast.load(atlas.model("gut-ache", tmp_path / "m.phenocast", rank="species", atlas=own))
    table = study(9)["table"]
    with pytest.raises(InputError, match="--rank genus"):
        model.predict(table.groupby("g__" + table.index.str.split().str[0].str.strip("[]")).sum())


def test_a_disease_that_does_not_transfer_gets_no_model(own, tmp_path):
    with pytest.raises(InputError, match="do not predict each other"):
        atlas.model("nothing", tmp_path / "m.phenocast", atlas=own)
    with pytest.raises(InputError, match="two independent studies"):
        atlas.model("gut-ache", tmp_path / "m.phenocast", leave_out="site0,site1", atlas=own)
    assert not list(tmp_path.iterdir())


def test_the_same_people_are_found_under_other_ids_names_and_noise(own):
    data, rng = study(1), np.random.default_rng(0)
    table = (
        data["table"]
        * rng.lognormal(0, 0.4, data["table"].shape)
        * rng.lognormal(0, 1, (len(data["table"]), 1))
    )
    table.index = "s__" + table.index.str.replace("Phocaeicola", "Bacteroides").str.replace(" ", "_")
    most = data | {"table": table.iloc[:, 20:]}
    assert list(overlapping(open_atlas(own), cohort_of(most))) == ["site1"]
    assert not overlapping(open_atlas(own), cohort_of(study(7)))


def test_a_study_is_left_out_with_its_people_when_it_is_named():
    data = study(0)
    data["metadata"]["bioproject"] = "PRJEB6070_2"
    left_out = overlapping(open_atlas(), cohort_of(data), ["yachida 2019"], ["PRJEB77745.tsv"])
    assert {"PRJEB6070", "ZellerG_2014", "Zeller_2014", "YachidaS_2019", "PRJDB4176"} <= set(left_out)
    assert "PRJEB7774" not in left_out
    with pytest.raises(InputError, match="Did you mean 'Baxter_2016'"):
        overlapping(open_atlas(), cohort_of(data), ["Baxter_2061"])


def test_extending_adds_to_the_packaged_studies(tmp_path):
    write(tmp_path / "mine", examples.gut(40, 1), "CRC")
    extended = open_atlas(atlas.build(tmp_path / "mine", tmp_path / "more.atlas", extend=True))
    *earlier, added = extended.of("colorectal-cancer")
    assert len(earlier) == len(open_atlas().of("colorectal-cancer"))
    assert added.study.name == "mine"
    assert added.kept["species"].auroc > 0.6


def test_bad_folders_and_files_are_refused_and_nothing_is_lost(tmp_path):
    with pytest.raises(InputError, match="holds no studies"):
        atlas.build(tmp_path, tmp_path / "a.atlas")
    write(tmp_path / "few", study(0, subjects=10), "ache")
    with pytest.raises(InputError, match="nothing to compare"):
        atlas.build(tmp_path, tmp_path / "a.atlas")
    mine = tmp_path / "few" / "samples.csv"
    before = mine.read_bytes()
    for refused in (lambda: atlas.build(tmp_path, mine), lambda: atlas.model("crc", mine)):
        with pytest.raises(InputError, match="already holds other data"):
            refused()
    with pytest.raises(InputError, match="not an atlas"):
        atlas.list(atlas=mine)
    assert mine.read_bytes() == before


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("CRC", "colorectal-cancer"),
        ("Crohn’s disease", "crohns"),
        ("Parkinson Disease", "parkinsons"),
        ("type 2 diabetes mellitus", "type-2-diabetes"),
        ("C. difficile infection", "c-difficile"),
        ("irritable bowel syndrome", "ibs"),
        ("ME/CFS", "me-cfs"),
    ],
)
def test_usual_spellings_of_a_disease_are_understood(typed, name):
    assert disease_named(typed, open_atlas().diseases) == name


@pytest.mark.parametrize(
    ("genera", "reason"),
    [
        ("Streptococcus Neisseria Rothia Haemophilus Actinomyces Veillonella", "far more"),
        ("Lactobacillus Gardnerella Fannyhessea", "far more"),
        ("Cutibacterium Staphylococcus Corynebacterium", "far more"),
        ("Muribaculum Duncaniella Blautia Bacteroides Alistipes Oscillibacter", "rodent"),
        ("PWY-5100 PWY-6609", "known family"),
    ],
)
def test_other_habitats_are_told_from_the_human_gut(genera, reason):
    data, names = study(0), genera.split()
    assert not mismatch(open_atlas(), cohort_of(data).abundance)
    counts = np.random.default_rng(0).integers(50, 150, (len(names), 80))
    other = cohort_of(
        data | {"table": pd.DataFrame(counts, names, data["table"].columns), "kind": "abundance"}
    )
    assert reason in mismatch(open_atlas(), other.abundance)


def test_the_packaged_atlas_is_small_credited_and_browsable(capsys):
    assert PACKAGED.stat().st_size < 3_000_000
    assert all(study.credit for study in open_atlas().studies)
    with pytest.raises(SystemExit, match="0"):
        main(["atlas", "show", "Parvimonas_micra"])
    assert capsys.readouterr().out.splitlines()[1].split()[0] == "colorectal-cancer"
    with pytest.raises(InputError, match="It has 'Blautia'"):
        atlas.show("Blautia inventa")


def test_the_reports_figures_are_the_benchmarks():
    stored = json.loads((Path(__file__).parents[2] / "benchmarks/results/transfer.json").read_text())

    def mean(prefix):
        return round(np.mean([value for key, value in stored.items() if key.startswith(prefix) and value]), 2)

    quoted = answers.WITHIN, answers.ELSEWHERE, answers.PORTABLE
    assert (mean("within/auto/"), mean("transfer/auto/"), mean("transfer/portable/")) == quoted
