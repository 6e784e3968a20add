"""From studies' samples to an atlas of their statistics."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast.atlas.clades import RANKS_OF_MODELS, Clades, keys_of
from phenocast.atlas.content import Atlas, Contrast, Kept, Study
from phenocast.atlas.fingerprints import SAME_PEOPLE, Landmarks, likeness
from phenocast.atlas.habitat import family_shares
from phenocast.atlas.prior import Prior, scale_of
from phenocast.atlas.ready_model import nested_block
from phenocast.atlas.sources import CONTROL, Source
from phenocast.forms.composition import Close
from phenocast.io.counts import sum_columns
from phenocast.io.lineages import GENUS, SPECIES
from phenocast.io.matching.composition import CompositionProfile
from phenocast.stats.association.design import Design
from phenocast.stats.association.effects import FEWEST_CARRIERS
from phenocast.stats.metrics import auroc

FEWEST_PEOPLE = 8  # in each class of a contrast
_COMMON = 0.1  # a clade is described if this share of samples have it
_COMMON_IN = 4  # in this many studies, or in half of them
_NEARLY_ALL = 0.9
_LANDMARKS = {GENUS: 70, SPECIES: 50}


def build_atlas(sources: Sequence[Source], base: Atlas | None = None) -> Atlas:
    """An atlas of these studies. With `base`, they are added to its studies and described by its clades."""
    sources = [source for source in sources if len(np.unique(source.subjects)) >= 2 * FEWEST_PEOPLE]
    if not any(_diseases(source) for source in sources):
        raise InputError(
            f"No study has {FEWEST_PEOPLE} people with one disease and {FEWEST_PEOPLE} whose disease is "
            f"'{CONTROL}', so there is nothing to compare."
        )
    earlier = base.studies if base else ()
    if taken := {study.name for study in earlier} & {source.name for source in sources}:
        raise InputError(f"The atlas already holds {listed(sorted(taken))}. Rename them or take them out.")
    clades = base.clades if base else _common_clades(sources)
    shares = [clades.in_block(source.block) for source in sources]
    people = [_means(one, source.subjects) for one, source in zip(shares, sources, strict=True)]
    landmarks = base.landmarks if base else Landmarks.of(_landmarks(clades, people), people)

    studies, made = list(earlier), list[tuple[Contrast, Array, Array]]()
    for source, rows, means in zip(sources, shares, people, strict=True):
        fingerprint = landmarks.fingerprint(means)
        group = source.people or _people_of(fingerprint, studies) or source.name
        families = family_shares(source.block, source.paths)
        study = Study(source.name, group, source.assay, source.credit, len(means), fingerprint, families)
        studies.append(study)
        made += _contrasts(study, source, rows, clades)
    everyone = [*(base.contrasts if base else ()), *(contrast for contrast, *_ in made)]
    judged = [_judged(contrast, rows, y, everyone, clades) for contrast, rows, y in made]
    profiles = base.profiles if base else {rank: _profile(sources, clades, rank) for rank in RANKS_OF_MODELS}
    return Atlas(clades, landmarks, tuple(studies), (*everyone[: -len(made)], *judged), profiles)


def _means(values: Array, groups: Array) -> Array:
    return pd.DataFrame(values).groupby(groups).mean().to_numpy()


def _diseases(source: Source) -> list[str]:
    people = Counter(
        disease for disease, _ in set(zip(source.diseases.tolist(), source.subjects, strict=True))
    )
    enough = sorted(disease for disease, count in people.items() if count >= FEWEST_PEOPLE and disease)
    return [disease for disease in enough if disease != CONTROL] if CONTROL in enough else []


def _common_clades(sources: Sequence[Source]) -> Clades:
    spellings: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for source in sources:
        for levels in {source.paths[feature] for feature in np.unique(source.block.values.indices)}:
            for key in keys_of(levels):
                spellings[key][";".join(levels[: key[0] + 1])] += 1
    lineages = sorted(max(sorted(counts), key=counts.__getitem__) for counts in spellings.values())
    every = Clades(tuple(lineages), np.ones(len(lineages), dtype=bool))
    common, mass = np.zeros(len(every)), np.zeros(len(every))
    for source in sources:
        shares = every.in_block(source.block)
        common += (shares > 0).mean(axis=0) > _COMMON
        mass += shares.mean(axis=0)
    is_kept = common >= min(_COMMON_IN, len(sources) / 2)
    largest_part = np.zeros(len(every))
    for clade in np.flatnonzero(is_kept & (every.ranks < SPECIES)):
        for holder in every.holding(lineages[clade].split(";"))[:-1]:
            largest_part[holder] = max(largest_part[holder], mass[clade])
    return Clades(tuple(np.array(lineages)[is_kept].tolist()), (largest_part < _NEARLY_ALL * mass)[is_kept])


def _landmarks(clades: Clades, studies: Sequence[Array]) -> Array:
    """The genera and species that most studies see, without the species that are most of their genus."""
    seen = np.array([np.minimum((shares > 0).mean(axis=0), 0.6) for shares in studies]).sum(axis=0)
    with_species = [shares.mean(axis=0) for shares in studies if shares[:, clades.ranks == SPECIES].any()]
    mass = np.sum(with_species, axis=0)
    for species in np.flatnonzero(clades.ranks == SPECIES):
        genus = clades.holding(clades.lineages[species].split(";")[: GENUS + 1])[-1:]
        seen[species] *= not genus or mass[species] < mass[genus[0]] / 2
    order = np.argsort(-seen, kind="stable")[: np.count_nonzero(seen)]
    return np.concatenate([order[clades.ranks[order] == rank][:most] for rank, most in _LANDMARKS.items()])


def _people_of(fingerprint: Array, studies: Sequence[Study]) -> str:
    alike = likeness(fingerprint, np.array([study.fingerprint for study in studies])) if studies else [0.0]
    return studies[int(np.argmax(alike))].people if max(alike) >= SAME_PEOPLE else ""


def _contrasts(
    study: Study, source: Source, shares: Array, clades: Clades
) -> Iterator[tuple[Contrast, Array, Array]]:
    """Each disease's statistics, with the mean shares and the label of each of its people."""
    for disease in _diseases(source):
        rows = np.flatnonzero(np.isin(source.diseases, [disease, CONTROL]))
        is_case, subjects = (source.diseases[rows] == disease).astype(np.intp), source.subjects[rows]
        people = _means(shares[rows], 2 * subjects + is_case)
        y = np.unique(2 * subjects + is_case) % 2
        is_seen = (people > 0).sum(axis=0) >= FEWEST_CARRIERS
        levels = clades.levels(people) * is_seen
        found = Design(y, np.unique(2 * subjects + is_case) // 2).test(levels.T, is_guarded=False)
        centred, spread = levels - levels.mean(axis=0), levels.std(axis=0)
        mixes, sizes, _ = np.linalg.svd(centred * scale_of(spread, clades), full_matrices=False)
        axes = mixes[:, :2].T @ centred / np.linalg.norm(sizes)
        axes *= np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
        prevalence = np.array([(people[y == k] > 0).mean(axis=0) * is_seen for k in (0, 1)])
        contrast = Contrast(
            study,
            disease,
            int(y.sum()),
            int((1 - y).sum()),
            effect=_coarse(found.effect * is_seen),
            error=_coarse(found.se * is_seen),
            mean=_coarse(levels.mean(axis=0)),
            spread=_coarse(spread),
            prevalence=np.round(100 * prevalence).astype(np.uint8),
            axes=_coarse(axes),
            kept={},
        )
        yield contrast, people, y


def _coarse(values: Array) -> Array:
    """To seven bits, which is far within sampling error and keeps the file small."""
    fraction, exponent = np.frexp(np.nan_to_num(values))
    return np.ldexp(np.round(fraction * 128) / 128, exponent).astype(np.float16)


def _judged(
    contrast: Contrast, shares: Array, y: Array, everyone: list[Contrast], clades: Clades
) -> Contrast:
    """With the scores that its people get from models made without them."""
    others = [other for other in everyone if other.study.people != contrast.study.people]
    same = [other for other in others if other.disease == contrast.disease]
    if not others:
        return contrast
    reach = SPECIES if shares[:, clades.ranks == SPECIES].any() else GENUS
    kept = {}
    for rank, finest in RANKS_OF_MODELS.items():
        if finest <= reach:
            prior = Prior.of(clades, others, contrast.disease, finest)
            scores = (clades.levels(shares, finest) - prior.mean) @ prior.weights()
            means = np.array([scores[y == 0].mean(), scores[y == 1].mean()])
            figures = (auroc(y, scores), means[1], means[0], np.std(scores - means[y]))
            kept[rank] = Kept(*(round(float(figure), 4) for figure in figures))
    levels = clades.levels(shares)
    singles = [levels @ Prior.of(clades, [other], other.disease, reach).weights() for other in same]
    alone = round(float(np.mean([auroc(y, scores) for scores in singles])), 4) if same else None
    return replace(contrast, kept=kept, alone=alone)


def _profile(sources: Sequence[Source], clades: Clades, rank: str) -> CompositionProfile:
    """What samples are like, as a model that needs no training data reads them."""
    block, finest = nested_block(clades, rank), RANKS_OF_MODELS[rank]
    column = np.cumsum(clades.ranks <= finest) - 1
    parts: list[sparse.csr_array] = []
    for source in sources:
        holders = [clades.holding(levels[: finest + 1]) for levels in source.paths]
        places = np.array([column[held[-1]] if held else len(block.features) for held in holders])
        if finest == GENUS or source.assay == "shotgun" or not parts:
            parts.append(
                sum_columns(sparse.csr_array(Close().apply(source.block.values)), places, block.width)
            )
    return CompositionProfile.of(block, sparse.vstack(parts, format="csr"))
