"""Which of an atlas's studies may share people with a cohort. In doubt, a study is left out."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, suggestion
from phenocast._util.keys import name_key
from phenocast.atlas.content import Atlas, Study
from phenocast.atlas.fingerprints import SAME_PEOPLE, likeness
from phenocast.data.cohort import Cohort

_FEWEST_PEOPLE = 16  # in a batch that is compared by itself
_MOST_BATCHES, _MOST_PEOPLE, _MOST_LABELS = 30, 5000, 200
_ACCESSION = re.compile(r"PRJ[A-Z]{2}\d+", re.I)
_AUTHOR_AND_YEAR = re.compile(r"([A-Z][A-Za-z-]*?[a-z])[A-Z]{0,3}_(\d{4})")


def overlapping(
    atlas: Atlas, cohort: Cohort, named: Sequence[str] = (), hints: Iterable[str] = ()
) -> dict[str, str]:
    """The studies to leave out, each with its reason. `hints` are further texts that may name a study."""
    reasons = dict.fromkeys(_alike(atlas, cohort), "its taxa vary together as this cohort's do")
    labels = [*hints, *_labels(cohort)]
    accessions = {found.casefold() for label in labels for found in _ACCESSION.findall(label)}
    texts = "\0".join(name_key(_ACCESSION.sub("", label)) for label in labels)
    for study in atlas.studies:
        if any(key in accessions or (len(key) > 5 and key in texts) for key in _keys(study)):
            reasons[study.name] = "this cohort's files name it"
    return with_their_people(
        atlas, reasons | dict.fromkeys(studies_named(atlas, named), "--leave-out names it")
    )


def studies_named(atlas: Atlas, names: Sequence[str]) -> list[str]:
    found = []
    for name in names:
        if not (studies := [study.name for study in atlas.studies if name_key(name) in _keys(study)]):
            advice = suggestion(name, [study.name for study in atlas.studies])
            raise InputError(
                f"--leave-out names {name!r}, which is not in the atlas. {advice} "
                "'phenocast atlas list --studies' shows them all."
            )
        found += studies
    return found


def with_their_people(atlas: Atlas, reasons: dict[str, str]) -> dict[str, str]:
    """Also the studies that may share participants with these."""
    causes = {study.people: study.name for study in atlas.studies if study.name in reasons}
    return {
        study.name: reasons.get(study.name, f"it may share people with {causes[study.people]}")
        for study in atlas.studies
        if study.people in causes
    }


def _keys(study: Study) -> set[str]:
    """Its names, with and without the author's initials."""
    names = {study.name, study.people}
    short = ("".join(found.groups()) for name in names if (found := _AUTHOR_AND_YEAR.match(name)))
    return set(map(name_key, (*names, *short)))


def _labels(cohort: Cohort) -> list[str]:
    """Sample ids, and the values of columns that could be a study's name or accession."""
    few = (cohort.metadata[name].dropna().unique() for name in cohort.metadata)
    values = [str(value) for column in few if len(column) <= _MOST_LABELS for value in column]
    return [*values, *cohort.sample_ids[:: len(cohort) // _MOST_LABELS + 1]]


def _alike(atlas: Atlas, cohort: Cohort) -> list[str]:
    """Compare the whole cohort and each of its batches, since a study is faint among several."""
    shares, subjects = atlas.clades.in_block(cohort.blocks[0]), cohort.groups
    parts: list[Array] = [np.arange(len(cohort))]
    if cohort.batches is not None:
        batches = sorted(pd.Series(subjects).groupby(cohort.batches).indices.values(), key=len, reverse=True)
        parts += [rows for rows in batches[:_MOST_BATCHES] if len(set(subjects[rows])) >= _FEWEST_PEOPLE]
    theirs = np.array([study.fingerprint for study in atlas.studies])
    scores = []
    for rows in parts:
        people = pd.DataFrame(shares[rows]).groupby(subjects[rows]).mean().to_numpy()
        scores.append(likeness(atlas.landmarks.fingerprint(people[:_MOST_PEOPLE]), theirs))
    alike = np.max(scores, axis=0) >= SAME_PEOPLE
    return [study.name for study, is_alike in zip(atlas.studies, alike, strict=True) if is_alike]
