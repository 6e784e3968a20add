"""Simulated communities, whose true changes are known."""

import numpy as np
import pytest
from scipy import sparse

from phenocast.data.blocks import Block
from phenocast.stats.association import Design, effects, q_values

N, TAXA = 300, 60
Y = np.arange(N) % 2


def community(random):
    return random.lognormal(np.linspace(3, -3, TAXA), 1.2, (N, TAXA))


def analysed(amounts, random, depths=3000, groups=None, y=Y):
    reads = random.multinomial(depths, amounts / amounts.sum(axis=1, keepdims=True))
    block = Block(sparse.csr_array(reads, dtype=float), ("",) * TAXA, (), "counts")
    return effects(block, Design(y, np.arange(N) if groups is None else groups))


def test_a_bloom_does_not_make_the_other_taxa_fall():
    random = np.random.default_rng(0)
    amounts = community(random)
    amounts[Y == 1, :4] *= 8
    found = analysed(amounts, random, 100_000)
    np.testing.assert_allclose(found.effect[:4], 3, atol=0.6)
    assert abs(np.median(found.effect[4:])) < 0.15
    assert (q_values(found.p)[:4] < 1e-6).all()
    assert (q_values(found.p)[4:] < 0.05).sum() <= 2


def test_presence_and_abundance_are_told_apart():
    random = np.random.default_rng(1)
    amounts = community(random)
    amounts[:, 5] *= random.random(N) < np.where(Y, 0.8, 0.3)
    amounts[:, 6] *= (random.random(N) < 0.4) * np.where(Y, 6, 1)
    found = analysed(amounts, random, 50_000)
    assert found.presence.p[5] < 1e-8 < 0.01 < found.abundance.p[5]
    assert found.abundance.p[6] < 1e-8 < 0.01 < found.presence.p[6]
    assert found.presence.effect[5] == pytest.approx(0.5, abs=0.15)


def test_deeper_sequencing_of_cases_is_no_finding():
    random = np.random.default_rng(2)
    depths = random.lognormal(7 + 1.2 * Y, 0.7).astype(int)
    assert (q_values(analysed(community(random), random, depths).p) < 0.05).sum() <= 1


def test_repeats_of_a_subject_are_not_more_subjects():
    random = np.random.default_rng(3)
    groups = np.arange(N) // 10
    amounts = community(random)[groups] * random.lognormal(0, 0.3, (N, TAXA))
    assert (analysed(amounts, random, y=groups % 2).p < 0.05).mean() > 0.3
    assert (analysed(amounts, random, groups=groups, y=groups % 2).p < 0.05).mean() < 0.12
