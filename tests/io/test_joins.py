"""Each sample gets its own outcome, or the join is refused."""

import numpy as np
import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.io import read_cohort

N = 48


@pytest.fixture
def study():
    """Samples in rows. The first taxon gives the outcome away, so a wrong join shows."""
    rng = np.random.default_rng(3)
    ill = rng.permutation(N) % 2
    table = pd.DataFrame(rng.poisson(4, (N, 12)) * 50, columns=[f"Otu{j:03}" for j in range(12)])
    return table.assign(Otu000=5 + 8000 * ill), pd.DataFrame({"ill": ill})


def assert_joined_rightly(cohort, n=N):
    marker = (
        cohort.abundance.values[:, [0]].toarray().ravel() if cohort.abundance else cohort.clinical["Otu000"]
    )
    assert len(cohort) == n
    assert ((marker > 100) == cohort.y).all()


def as_files(save, table, metadata, row_names=True):
    numbered = table.set_axis(range(1, N + 1)).T.rename_axis("taxon")
    rows = metadata.set_axis(range(1, len(metadata) + 1))
    return save("table.csv", numbered.to_csv()), save("metadata.csv", rows.to_csv(index=row_names))


@pytest.mark.parametrize("name", ["sample_id", "Proben-Nr", "id_muestra", "tube"])
def test_ids_that_lost_their_zeros_beat_row_numbers(save, study, name):
    table, metadata = study
    metadata[name] = [f"{i:03}" for i in range(1, N + 1)]
    assert_joined_rightly(read_cohort(*as_files(save, table, metadata.sort_values("ill")), target="ill"))


@pytest.mark.parametrize("row_names", [True, False])
@pytest.mark.parametrize("other", ["age", "rank", "n", "sample_no"])
def test_a_column_that_merely_holds_the_same_numbers_is_no_id(save, study, other, row_names):
    table, metadata = study
    metadata = metadata.assign(sample_id=[f"S{i}" for i in range(1, N + 1)]).sort_values("ill")
    metadata[other] = np.arange(1, N + 1)[:: -1 if other in ("age", "rank") else 1]
    with pytest.raises(InputError, match="--id"):
        read_cohort(*as_files(save, table, metadata, row_names), target="ill")


def test_row_numbers_are_ids_only_if_the_user_says_so(save, study):
    files = as_files(save, *study)
    with pytest.raises(InputError, match=r"--id '\(column 1\)'"):
        read_cohort(*files, target="ill")
    assert_joined_rightly(read_cohort(*files, target="ill", id="(column 1)"))


def test_a_clinical_table_is_joined_on_the_ids_that_both_files_have(save, study):
    table, metadata = study
    people = np.random.default_rng(0).permutation(N) + 1
    table = table.assign(age=50, patient=people, visit_id=np.arange(1, N + 1)).set_axis(range(1, N + 1))
    files = save("t.csv", table.to_csv()), save("m.csv", metadata.assign(patient=people).to_csv(index=False))
    assert_joined_rightly(read_cohort(*files, target="ill", kind="clinical"))


@pytest.mark.parametrize("kind", ["abundance", "clinical"])
@pytest.mark.parametrize(
    "change", [lambda t: t, lambda t: t[t.index % 7 != 2], lambda t: t.sample(frac=1, random_state=0)]
)
def test_two_frames_are_joined_on_their_indexes(study, change, kind):
    table, metadata = study
    metadata["sample_no"] = np.arange(1, N + 1)
    assert_joined_rightly(read_cohort(change(table), metadata, target="ill", kind=kind), len(change(table)))
    assert_joined_rightly(read_cohort(table, change(metadata), target="ill", kind=kind), len(change(table)))


def test_a_turned_frame_and_a_frame_with_its_own_ids_keep_their_rows(study):
    table, metadata = study
    assert_joined_rightly(read_cohort(table.T, metadata[::-1], target="ill"))
    table.insert(0, "patient_id", [f"P{i}" for i in range(N)])
    assert_joined_rightly(read_cohort(table, metadata[::-1], target="ill", kind="clinical"))


def test_frames_that_cannot_be_paired_are_refused(study):
    table, metadata = study
    with pytest.raises(InputError, match="indexed by position"):
        read_cohort(table[5:].reset_index(drop=True), metadata, target="ill")
    with pytest.raises(InputError, match="No sample id"):
        read_cohort(
            table.assign(sample_id=[f"a{i}" for i in range(N)]),
            metadata.assign(sample_id=[f"b{i}" for i in range(N)]),
            target="ill",
        )
    metadata["sample_id"] = np.arange(N)[::-1]
    with pytest.raises(InputError, match="both hold"):
        read_cohort(table, metadata, target="ill")
    assert_joined_rightly(read_cohort(table, metadata, target="ill", id="(index)"))
