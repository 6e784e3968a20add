"""Against pROC, R's glm and dcurves (see make_references.py), and pROC's own published values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from phenocast.stats.benefit import net_benefit, treating_all
from phenocast.stats.delong import delong_paired, delong_unpaired, delong_variance
from phenocast.stats.sample_size import riley_minimum
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import bootstrap
from phenocast.stats.venkatraman import venkatraman_paired, venkatraman_unpaired

REFERENCE = json.loads(Path(__file__).with_name("references.json").read_text())
Y, A, B, TIED = (np.array(REFERENCE[name]) for name in ("y", "a", "b", "tied"))


def test_delong_matches_proc():
    assert delong_variance(Scored.of(Y, TIED)) == approx(REFERENCE["variance"])
    assert delong_paired(Scored.of(Y, A), Scored.of(Y, TIED)) == approx(REFERENCE["delong_paired"])
    unpaired = delong_unpaired(Scored.of(Y[:60], A[:60]), Scored.of(Y[60:], TIED[60:]))
    assert unpaired == approx(REFERENCE["delong_unpaired"])


def test_delong_matches_the_values_in_procs_tests(shared_data):
    table = pd.read_csv(shared_data / "clinical" / "asah.csv")
    wfns, s100b = (Scored.of(table["outcome"] == "Poor", table[name]) for name in ("wfns", "s100b"))
    assert delong_paired(wfns, s100b) == approx((2.20898359144091, 0.0271757822291882))
    assert delong_unpaired(wfns, s100b) == approx((1.43490640926908, 0.152825378808796))


def test_venkatraman_matches_proc():
    second = np.arange(100) >= 50
    results = {
        "venkatraman_paired": venkatraman_paired(Y, A, B),
        "venkatraman_unpaired": venkatraman_unpaired(Y, np.where(second, B, A), second),
    }
    for name, test in results.items():
        assert test.statistic == approx(REFERENCE[name][0])
        assert test.p == approx(REFERENCE[name][1], abs=0.015)  # both are Monte Carlo estimates


def test_calibration_line_matches_glm():
    metrics = bootstrap(Scored.of(Y, A), 0, 0)
    assert [metrics["calibration_slope"][0], metrics["calibration_intercept"][0]] == approx(
        REFERENCE["calibration"]
    )


def test_net_benefit_matches_dcurves():
    scored, thresholds = Scored.of(Y, A), np.array([0.1, 0.3, 0.5, 0.7])
    model, treat_all = np.array(net_benefit(scored, thresholds, 2))[:, 0], treating_all(scored, thresholds)
    assert model == approx(REFERENCE["net_benefit_a"])
    assert treat_all == approx(REFERENCE["net_benefit_all"])


@pytest.mark.parametrize(("prevalence", "expected"), [(0.174, 662), (0.25, 623)])
def test_riley_matches_pmsampsize(prevalence, expected):
    assert riley_minimum(24, prevalence, r_squared=0.288) == expected
