"""A model that needs no training data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from phenocast._util.errors import InputError
from phenocast._util.versions import versions
from phenocast.atlas.clades import LEVELS, RANKS_OF_MODELS, Clades
from phenocast.atlas.consensus import Transfer, independent
from phenocast.atlas.content import Atlas, Contrast
from phenocast.atlas.loan import Loan
from phenocast.atlas.sources import CONTROL
from phenocast.data.blocks import NESTED, Block
from phenocast.data.findings import Finding
from phenocast.data.outcome import OutcomeSpec
from phenocast.data.schema import Schema
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear, Link
from phenocast.io.lineages import prefixed
from phenocast.io.matching import training_profile
from phenocast.io.model_file import SavedModel

_PROBABILITIES = (
    "This model was made from public studies and fitted to none of your samples. Its probabilities assume "
    "that half of the samples are cases, and each laboratory shifts them. 'phenocast update' corrects both."
)


def nested_block(clades: Clades, rank: str) -> Block:
    """The clades as features, each of which stands for what it holds beyond the clades below it."""
    lineages = tuple(one for one in clades.lineages if one.count(";") <= RANKS_OF_MODELS[rank])
    no_rows = sparse.csr_array((0, len(lineages)))
    return Block(no_rows, tuple(map(prefixed, lineages)), lineages, "proportions", naming=NESTED)


def ready_model(atlas: Atlas, disease: str, rank: str, left_out: dict[str, str]) -> SavedModel:
    """Refuses a disease whose studies do not predict each other."""
    loan = Loan.of(atlas, disease, left_out, RANKS_OF_MODELS[rank])
    transfer = _checked(atlas, loan, rank)
    block, profile, prior = nested_block(atlas.clades, rank), atlas.profiles[rank], loan.prior
    schema = Schema((block,))
    typical = sparse.csr_array(np.append(profile.mean_share, 0)[None])
    paths = [*(tuple(lineage.split(";")) for lineage in block.lineages), ()]
    to_shares = atlas.clades.shares(atlas.clades.members(paths), typical)
    slope, middle = _calibration([one for one in loan.of_disease if rank in one.kept], rank)
    weights = slope * prior.weights()[:, None]
    score = Linear(weights, -prior.mean @ weights - slope * middle, prior.mean)

    spread = np.mean([one.spread for one in loan.of_disease], axis=0, dtype=np.float64)
    credit = to_shares.sources(block.width)
    assert credit is not None
    profile = replace(profile, importance=((np.abs(weights[:, 0]) * spread) @ credit)[:-1])
    studies = independent(loan.of_disease)
    counts = {CONTROL: sum(one.n_controls for one in studies), disease: sum(one.n_cases for one in studies)}
    n_people = sum(counts.values())
    return SavedModel(
        recipe="atlas",
        settings={"disease": disease, "rank": rank},
        form=chain(to_shares, LEVELS, score, Link()),
        schema=schema,
        profile=replace(training_profile(schema, typical), n_samples=n_people, blocks={block.name: profile}),
        background=typical,
        target="disease",
        outcome=OutcomeSpec("binary", (CONTROL, disease), ((CONTROL,), (disease,))),
        class_shares=np.array([0.5, 0.5]),
        threshold=0.5,
        summary={
            "cohort": {"samples": n_people, "subjects": n_people, "classes": counts},
            "auroc": {"estimate": transfer.auroc, "low": transfer.low, "high": transfer.high},
            "atlas": loan.summary,
        },
        findings=(Finding("atlas-model", _PROBABILITIES, "note"),),
        versions=versions(),
    )


def _checked(atlas: Atlas, loan: Loan, rank: str) -> Transfer:
    transfer = Transfer.of(loan.of_disease, rank)
    if transfer and transfer.holds:
        return transfer
    able = [name for name in atlas.diseases if (one := Transfer.of(atlas.of(name), rank)) and one.holds]
    problem = (
        f"its {transfer.n_studies} studies do not predict each other well enough: the AUROC in a study left "
        f"out is {transfer.auroc:.2f} ({transfer.low:.2f} to {transfer.high:.2f}), and "
        f"{transfer.alone:.2f} from a single other study"
        if transfer
        else f"it takes two independent studies that reach the rank of {rank} to show that one transfers"
    )
    raise InputError(
        f"The atlas gives no model of {loan.disease}, because {problem}. Train on your own samples with "
        f"--disease {loan.disease}." + f" It has models of {', '.join(able)}." * bool(able)
    )


def _calibration(contrasts: Sequence[Contrast], rank: str) -> tuple[float, float]:
    """The slope and midpoint of the log-odds, for a laboratory whose shift of the score is not known."""
    studies = independent(contrasts)
    weights = [min(one.size, 25) for one in studies]
    kept = [one.kept[rank] for one in studies]
    middles = np.array([(one.case_mean + one.control_mean) / 2 for one in kept])
    middle = float(np.average(middles, weights=weights))
    gap = np.average([one.case_mean - one.control_mean for one in kept], weights=weights)
    variance = np.average(np.square([one.spread for one in kept]) + (middles - middle) ** 2, weights=weights)
    return float(gap / variance), middle
