import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.io.matching.names import UNKNOWN, matches
from phenocast.io.taxa.own_map import TaxonMap
from phenocast.io.taxa.resolver import placed, resolve

OLD_PATH = "k__Bacteria|p__Bacteroidetes|c__Bacteroidia|o__Bacteroidales|f__Bacteroidaceae|g__Bacteroides"
SAME = [
    (
        "Phocaeicola dorei",
        "Bacteroides_dorei",
        "bacteroides dorei",
        "s__Bacteroides_dorei",
        f"{OLD_PATH}|s__Bacteroides_dorei",
        f"{OLD_PATH}|s__Bacteroides_dorei".replace("|", "."),
        "k__Bacteria; p__Bacteroidetes; c__; o__; f__Bacteroidaceae; g__Bacteroides; s__dorei",
        "Bacteria;Bacteroidota;Bacteroidia;Bacteroidales;Bacteroidaceae;Phocaeicola;Phocaeicola dorei",
    ),
    ("Mediterraneibacter gnavus", "[Ruminococcus] gnavus", "g__Ruminococcus_B;s__Ruminococcus_B gnavus"),
    ("Clostridioides difficile", "Clostridium_difficile", "Peptoclostridium difficile"),
    ("Limosilactobacillus reuteri", "s__Lactobacillus_reuteri"),
    ("Anaerostipes hadrus", "s__Lachnospiraceae_bacterium_5_1_63FAA", "Eubacterium hadrum"),
    ("Gemella", "s__Gemella_unclassified", "g__Gemella|s__Gemella_unclassified", "unclassified Gemella"),
    ("p__Bacillota", "Firmicutes", "Bacteria;Firmicutes;uncultured", "D_0__Bacteria;D_1__Firmicutes"),
    ("f__Ruminococcaceae", "f__Oscillospiraceae;g__", "Ruminococcaceae_unclassified"),
    ("g__Escherichia", "Escherichia-Shigella", "Escherichia/Shigella"),
    ("s__GGB9999_SGB99999", "s__Blautia_SGB99999"),
    ("PWY-5100", "PWY-5100: pyruvate fermentation", "PWY.5100"),
    ("1.1.1.1|g__Bacteroides.s__Bacteroides_dorei", "1.1.1.1: ADH|g__Phocaeicola.s__Phocaeicola_dorei"),
]


@pytest.mark.parametrize("spellings", SAME, ids=lambda names: names[0])
def test_spellings_and_former_names_share_a_key(spellings):
    assert len({resolve(name).key for name in spellings}) == 1


def test_different_things_keep_different_keys():
    names = [names[0] for names in SAME] + [
        *("3.1.11.2", "3.1.1.12", "31.1.1.2", "PC(16:1)", "PC(1:61)", "IL-1", "il1", "OTU_11", "OTU1_1"),
        *(
            "(+)-limonene",
            "(-)-limonene",
            "g__Ruminococcus",
            "g__[Ruminococcus]",
            "g__Blautia",
            "g__Blautia_A",
        ),
        *(
            "Dorea longicatena",
            "Dorea longicatena [ref_mOTU_v2_4203]",
            "Dorea longicatena [ref_mOTU_v2_4204]",
        ),
    ]
    assert len({resolve(name).key for name in names}) == len(names)


@pytest.mark.parametrize(
    ("name", "genus"),
    [
        ("s__Prevotella_copri", "Segatella"),
        ("Eubacterium hallii", "Anaerobutyricum"),
        ("g__[Eubacterium]_hallii_group", "Anaerobutyricum"),
        ("g__Prevotella_9", "Segatella"),
        ("g__Clostridium_sensu_stricto_1", "Clostridium"),
        ("g__Blautia_A", "Blautia"),
        ("s__Prevotella copri_B", "Segatella"),
        ("Clostridium bolteae [ref_mOTU_v2_0886]", "Enterocloster"),
        ("Bacteroides dorei/vulgatus [ref_mOTU_v2_0898]", "Phocaeicola"),
        ("unknown Dialister [meta_mOTU_v2_5867]", "Dialister"),
        ("s__Oscillibacter_sp_57_20", "Oscillibacter"),
        ("s__Blautia_inventa", "Blautia"),
    ],
)
def test_a_name_finds_its_current_genus(name, genus):
    assert resolve(name).levels[5] == genus


def test_a_virus_is_not_placed_with_its_host():
    assert "Bacteria" not in resolve("Streptococcus_phage_Sfi21").levels
    assert resolve("k__Eukaryota|g__Bacillus|s__Bacillus_rossius").levels[0] == "Eukaryota"


def test_an_otu_keeps_its_id_and_takes_its_lineage():
    taxon = placed("Otu0007", "Bacteria;Firmicutes;Clostridia;Clostridiales;Ruminococcaceae;Faecalibacterium")
    assert (taxon.key, taxon.levels[1], taxon.levels[4]) == ("Otu0007", "Bacillota", "Oscillospiraceae")


def found(features, known, **options):
    def lineages(names):
        return [";".join(resolve(name).given) for name in names]

    result = matches(features, lineages(features), known, lineages(known), **options)
    return [None if place == UNKNOWN else known[place] for place in result.places], result.reasons


def test_species_go_to_the_genus_that_the_model_knows_them_by():
    species = ["s__Bacteroides_vulgatus", "s__Phocaeicola_dorei", "s__Bacteroides_fragilis"]
    assert found(species, ["g__Bacteroides", "g__Phocaeicola"])[0] == [
        "g__Phocaeicola",
        "g__Phocaeicola",
        "g__Bacteroides",
    ]
    assert found(species, ["g__Bacteroides", "g__Blautia"])[0] == ["g__Bacteroides"] * 3


def test_units_of_another_profiler_count_towards_their_species():
    units = ["Clostridium bolteae [ref_mOTU_v2_0886]", "s__Enterocloster bolteae_A", "s__Dorea_inventa"]
    places, reasons = found(units, ["s__Clostridium_bolteae", "s__Dorea_longicatena"])
    assert places == ["s__Clostridium_bolteae", "s__Clostridium_bolteae", None]
    assert reasons == ["part of it", "part of it", "unknown"]


def test_namesakes_are_told_apart_by_their_families():
    known = ["f__Lachnospiraceae;g__Clostridium", "f__Clostridiaceae;g__Clostridium"]
    assert found(["f__Clostridiaceae|g__Clostridium"], known)[0] == [known[1]]


def test_the_users_map_works_in_both_directions_and_through_chains():
    own_map = TaxonMap.of([("Dorea prima", "Novella secunda"), ("Novella secunda", "Novella tertia")])
    assert found(["Novella_tertia"], ["s__Dorea_prima"], own_map=own_map) == (
        ["s__Dorea_prima"],
        ["taxon map"],
    )
    assert found(["s__Dorea_prima"], ["Novella tertia"], own_map=own_map)[0] == ["Novella tertia"]


@pytest.mark.parametrize(
    ("pairs", "problem"),
    [([("a", "b"), ("a", "c")], "to both"), ([("a", "b"), ("b", "a")], "back to"), ([("a", "")], "empty")],
)
def test_a_map_that_contradicts_itself_is_refused(pairs, problem):
    with pytest.raises(InputError, match=problem):
        TaxonMap.of(pairs)


def test_ncbis_renamings_agree_with_an_independent_list(shared_data):
    pairs = pd.read_csv(shared_data / "studies" / "synonyms.tsv.gz", sep="\t")
    pairs = pairs[pairs["source"].isin(["NCBI-2013", "NCBI-2021"])].iloc[::5]
    agree = [
        resolve(f"{rank[0]}__{old}").key == resolve(f"{rank[0]}__{new}").key
        for old, new, rank in zip(pairs["name"], pairs["accepted_name"], pairs["rank"], strict=True)
    ]
    assert sum(agree) > 0.97 * len(agree)
