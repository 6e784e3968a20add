import pytest

from phenocast._util.errors import InputError
from phenocast.io import read_cohort


def read(clinic, labels, **options):
    return read_cohort(clinic.assign(outcome=(labels * 40)[:40]), target="outcome", **options)


@pytest.mark.parametrize("positive", [None, "yes"])
@pytest.mark.parametrize(
    "labels", [["Yes", "No", "Y", "N"], ["TRUE", "no", "1", "0"], ["ja", "nein", "J", "N"]]
)
def test_spellings_of_yes_and_no_are_two_classes(clinic, labels, positive):
    assert read(clinic, labels, positive=positive).y.tolist() == [1, 0] * 20


@pytest.mark.parametrize(
    ("labels", "unclear"),
    [
        (["yes", "no", "pending"], "pending"),
        (["oui", "non", "à revoir"], "à revoir"),
        (["relapse", "remission", "Lost to FU"], "Lost to FU"),
        (["krank", "gesund", "unklar"], "unklar"),
        (["case", "control", "cases"], "cases"),
        (["1", "0", "99"], "99"),
    ],
)
def test_an_unsettled_label_never_becomes_a_control_unasked(clinic, labels, unclear):
    with pytest.raises(InputError, match=f"also holds '{unclear}'.*--negative {labels[1]}"):
        read(clinic, labels, positive=labels[0])
    with pytest.raises(InputError, match="--positive"):
        read(clinic, [*labels[:2], "withdrawn"], negative=labels[1])
    assert len(read(clinic, labels, positive=labels[0], negative=labels[1])) == 27


@pytest.mark.parametrize(
    "labels", [["CRC", "adenoma", "normal"], ["stage III", "stage II", "stage I"], ["2", "1", "0"]]
)
def test_other_diagnoses_are_the_rest(clinic, labels):
    assert set(read(clinic, labels, positive=labels[0]).observed.spec.values[0]) == set(labels[1:])
