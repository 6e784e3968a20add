import numpy as np
import pytest
from scipy import sparse

from phenocast._util.errors import InputError
from phenocast.io import read_cohort
from phenocast.io.scales import scale_of


def shares(counts):
    return counts / counts.sum(axis=1, keepdims=True)


def centred(logs):
    return logs - logs.mean(axis=1, keepdims=True)


RAW = {
    "counts": lambda counts: counts,
    "proportions": lambda counts: shares(counts)[:, 5:],
    "percentages": lambda counts: 100 * shares(counts)[:, ::2],
    "other": lambda counts: counts * 1.37,
}
TRANSFORMED = {
    "base-10 logarithms of counts": lambda counts: np.log10(counts + 1),
    "base-2 logarithms of counts": lambda counts: np.log2(counts + 1),
    "natural logarithms of counts": np.log1p,
    "square roots of counts": np.sqrt,
    "square roots of shares": lambda counts: np.sqrt(shares(counts)),
    "arcsine square roots of shares": lambda counts: np.arcsin(np.sqrt(shares(counts))),
    "base-2 logarithms of shares": lambda counts: np.log2(1e6 * shares(counts) + 1),
    "centred log-ratios": lambda counts: centred(np.log(counts + 0.5)),
    "logarithms or standardised values": lambda counts: np.log10(shares(counts) + 1e-5),
    "logarithms": lambda counts: np.log2(1 + 3000 * counts / np.quantile(counts, 0.9, axis=1, keepdims=True)),
    "presence and absence": lambda counts: 1.0 * (counts > 0),
}


@pytest.fixture(params=[(30, 20), (30, 300), (1, 300)], ids=str)
def reads(request):
    random = np.random.default_rng(3)
    means = random.lognormal(3, 1.5, request.param[1]) * random.lognormal(0, 1.2, request.param)
    return random.poisson(means) * (random.random(request.param) < 0.7)


@pytest.mark.parametrize("units", RAW)
def test_raw_tables_keep_their_units(reads, units):
    assert scale_of(sparse.csr_array(RAW[units](reads).round(5), dtype=float)) == (units, "")


@pytest.mark.parametrize("name", TRANSFORMED)
def test_transformed_tables_are_named(reads, name):
    assert scale_of(sparse.csr_array(TRANSFORMED[name](reads).round(4))) == ("other", name)


def test_logarithms_are_no_composition(counts):
    logged = np.log10(counts + 1)
    block = read_cohort(logged).abundance
    assert (block.kind, block.units) == ("measurements", "other")
    np.testing.assert_allclose(block.values.toarray().T, logged)
    with pytest.raises(InputError, match="cannot be summed"):
        read_cohort(logged, rank="genus")
