import hashlib

import numpy as np
import pandas as pd
import pytest

from phenocast._util.arrays import dense
from phenocast._util.errors import InputError
from phenocast.data.schema import Schema
from phenocast.forms.composition import Close
from phenocast.io import read_cohort, read_for_model
from phenocast.io.matching import drift, match, training_profile
from phenocast.io.matching.scales import Range, shift_of


class Trained:
    """What a model file keeps of its training data."""

    def __init__(self, table, metadata=None, **options):
        cohort = read_cohort(table, metadata, **options)
        self.schema = Schema.of(cohort)
        self.X = self.schema.matrix(cohort)
        self.profile = training_profile(self.schema, self.X)

    def meet(self, *tables, **options):
        return match(self.schema, self.profile, read_for_model(self.schema, tables, **options))

    def sees_the_same_in(self, *tables, **options):
        np.testing.assert_array_equal(closed(self.meet(*tables, **options).X), closed(self.X))


def closed(X):
    return dense(Close().apply(X))


def codes(matched):
    return {finding.code for finding in matched.findings}


def test_units_order_and_orientation_change_nothing(counts):
    model = Trained(counts)
    for table in (counts / counts.sum() * 100, counts.iloc[::-1], counts.T):
        model.sees_the_same_in(table)
    matched = model.meet(counts)
    assert (matched.fit == 1).all()
    assert not any(matched.flags)


def test_samples_may_come_one_to_a_file_that_lists_only_what_they_have(save, counts):
    files = [save(f"{i}.csv", counts.loc[counts[name] > 0, [name]].to_csv()) for i, name in enumerate(counts)]
    model = Trained(counts)
    model.sees_the_same_in(*files)
    for alone in (files[3], counts.iloc[:, [3]].T, counts.iloc[:, [3]].set_axis(["sample"], axis=1)):
        np.testing.assert_array_equal(closed(model.meet(alone).X), closed(model.X)[[3]])


@pytest.mark.parametrize(
    "respell",
    [
        lambda name: name.replace(";", "|").replace("k__", "d__"),
        lambda name: name.replace("Firmicutes", "Bacillota").replace("Bacteroidetes", "Bacteroidota"),
        lambda name: name.rpartition("s__")[2].replace("_", " "),
        lambda name: name.rpartition(";")[2].replace("Dorea", "[Dorea]"),
        lambda name: name.rpartition("s__")[0].replace(";", "; ") + "s__" + name.rpartition("_")[2],
        lambda name: name.replace(";", "."),
    ],
)
def test_taxa_match_in_other_spellings(counts, respell):
    Trained(counts).sees_the_same_in(counts.rename(respell))
    Trained(counts.rename(respell)).sees_the_same_in(counts)


def test_renamed_phyla_match_in_a_model_of_phyla(counts):
    renamed = counts.rename(lambda name: name.replace("Firmicutes", "Bacillota"))
    Trained(counts, rank="phylum").sees_the_same_in(renamed)


def test_sequences_match_their_hashes(counts):
    sequences = ["ACGT" * 10 + "A" * i for i in range(12)]
    hashes = [hashlib.md5(sequence.encode()).hexdigest() for sequence in sequences]
    Trained(counts.set_axis(sequences)).sees_the_same_in(counts.set_axis(hashes))


def test_otus_count_towards_the_genera_of_a_model(counts, lineages):
    genera = counts.groupby(lambda name: name.split(";")[5][3:], sort=False).sum()
    ids = [f"ASV{i}" for i in range(12)]
    taxonomy = pd.DataFrame({"Feature ID": ids, "Taxon": lineages})
    for model in (Trained(genera, kind="abundance"), Trained(counts, rank="genus")):
        model.sees_the_same_in(counts.set_axis(ids), taxonomy=taxonomy)
    with pytest.raises(InputError, match="--taxonomy"):
        model.meet(counts.set_axis(ids))


def test_numbers_from_another_clustering_are_not_trusted(counts, lineages):
    table = counts.set_axis([f"Otu{i}" for i in range(12)])
    model = Trained(table.assign(taxonomy=lineages))
    model.sees_the_same_in(table.assign(taxonomy=lineages))
    with pytest.raises(InputError, match="lineages disagree"):
        model.meet(table.assign(taxonomy=lineages[::-1]))
    assert "unchecked-ids" in codes(model.meet(table.iloc[1:]))


def test_unknown_taxa_count_in_the_total_and_lower_the_fit(counts):
    extra = pd.DataFrame(0, ["k__Bacteria;g__Novus;s__Novus_novus"], counts.columns)
    extra["007"] = 3 * counts["007"].sum()
    matched = Trained(counts).meet(pd.concat([counts, extra]))
    assert closed(matched.X)[0, -1] == 0.75
    np.testing.assert_allclose(matched.fit, [0.25] + [1] * 19, atol=1e-6)
    assert "unknown taxa" in matched.flags[0]
    assert not any(matched.flags[1:])


def test_odd_samples_are_kept_and_flagged(counts):
    model = Trained(counts)
    counts.iloc[:, 0] = 0
    counts.iloc[:, 1] //= 50
    counts.iloc[:, 2] = [5000] + [0] * 11
    matched = model.meet(counts)
    assert matched.flags[:4].tolist() == ["empty", "shallow", "unlike training", ""]
    assert not any("007" in finding.message for finding in matched.findings)


def test_a_table_that_does_not_fit_is_refused(counts):
    model = Trained(counts)
    with pytest.raises(InputError, match="0% of a typical sample's abundance"):
        model.meet(counts.rename(lambda name: name + "x"))
    with pytest.raises(InputError, match="composition unlike any"):
        model.meet(counts.iloc[:1] + 1)


def test_a_changed_database_is_reported(save, counts):
    def profiled(database):
        return save(database, f"#{database}\n" + counts.to_csv(sep="\t", index_label="clade_name"))

    model = Trained(profiled("mpa_v30_CHOCOPhlAn_201901"))
    assert codes(model.meet(profiled("mpa_v30_CHOCOPhlAn_201901"))) == set()
    assert codes(model.meet(profiled("mpa_vOct22_CHOCOPhlAnSGB_202212"))) == {"changed-database"}


@pytest.mark.parametrize(
    "choice", [{"exclude": ["Blautia_alba"]}, {"features": ["s__Dorea_alba", "Dorea_nigra"]}]
)
def test_taxa_chosen_in_training_are_chosen_again(counts, choice):
    model = Trained(counts, **choice)
    assert counts.index[0] not in model.schema.features
    model.sees_the_same_in(counts)


def test_an_outcome_inside_the_table_is_not_taken_for_a_taxon(counts):
    table = (counts / counts.sum()).rename(lambda name: name.rpartition("s__")[2]).T.assign(crohn=[0, 1] * 10)
    Trained(table, target="crohn").sees_the_same_in(table)


def test_covariates_come_from_the_metadata_and_no_sample_is_dropped(counts, metadata):
    model = Trained(counts, metadata, target="label", covariates=["age"])
    matched = model.meet(counts, metadata=metadata[1:])
    np.testing.assert_array_equal(dense(matched.X)[:, -1], [np.nan, *metadata["age"][1:]])
    assert matched.flags[0] == "missing value"
    with pytest.raises(InputError, match=r"lacks: 'age'.*--metadata"):
        model.meet(counts)


def test_clinical_columns_match_by_name_and_levels_by_spelling(save, clinic):
    model = Trained(clinic.assign(grade=[1, 2] * 20), target="outcome", categorical=["grade"])
    new = clinic.assign(grade=[1.0, 2.0] * 20, sex=clinic["sex"].str.upper(), extra=1).iloc[:, ::-1]
    new = new.rename(columns=str.title)
    np.testing.assert_array_equal(
        model.meet(new[:15], save("rest.csv", new[15:].to_csv(index=False))).X, model.X
    )
    np.testing.assert_array_equal(model.meet(save("one.csv", new[:1].to_csv(index=False))).X, model.X[:1])


def test_odd_clinical_rows_are_flagged(clinic):
    model = Trained(clinic, target="outcome")
    clinic.loc[0, "sex"], clinic.loc[1, "age"], clinic.loc[2, "crp"] = "diverse", 640, np.nan
    matched = model.meet(clinic)
    assert matched.flags[:4].tolist() == ["unseen category", "out of range", "missing value", ""]
    np.testing.assert_allclose(matched.fit[:4], [2 / 3, 2 / 3, 2 / 3, 1], atol=1e-4)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.drop(columns="crp"), "lacks: 'crp'"),
        (lambda table: table.assign(age=table["age"] * 365), "Convert it to the unit"),
        (lambda table: table.assign(sex=table["sex"].str[:4] + "x"), "trained on 'female', 'male'"),
        (lambda table: table.assign(crp="high"), "trained on numbers"),
        (lambda table: table.assign(crp=None, age=None), "does not fit"),
    ],
)
def test_a_clinical_table_that_does_not_fit_is_refused(clinic, spoil, cause):
    with pytest.raises(InputError, match=cause):
        Trained(clinic, target="outcome").meet(spoil(clinic))


def test_drift_measures_what_moved(counts, clinic):
    model = Trained(clinic, target="outcome")
    older = model.meet(clinic.assign(age=clinic["age"] + 10))
    (shifts,) = drift(model.schema, model.profile, older)
    assert shifts.table[shifts.y][0] == "age"
    np.testing.assert_allclose(shifts.table[shifts.x], [10 / clinic["age"].std(ddof=0), 0, 0], atol=1e-9)

    model = Trained(counts)
    _, change = drift(model.schema, model.profile, model.meet(counts.iloc[1:]))
    assert change.table[change.y][0] == counts.index[0]
    assert change.table[change.x][0] == pytest.approx(-100 * (counts / counts.sum()).iloc[0].mean())


def test_a_clinical_table_is_not_read_as_a_models_abundances(counts, metadata, clinic):
    schema = Schema.of(read_cohort(counts, metadata, target="label"))
    with pytest.raises(InputError, match="is a clinical table or metadata"):
        read_for_model(schema, clinic)


def test_a_site_that_also_records_negative_values_is_not_taken_for_another_unit():
    values = np.random.default_rng(0).normal(0.12, 0.9, 2000)
    assert not shift_of(values, Range(low=0.0, median=0.8, high=4.0, spread=1.1)).plain
