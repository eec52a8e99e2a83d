"""Simulations of the tests' promises."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.agents.gate_verdict import decide
from housecall.analysis.releases import sequential
from housecall.analysis.releases.histograms import quantile
from housecall.analysis.releases.noise import estimate, noise_of
from housecall.analysis.releases.study import study_release
from housecall.core.events import Release
from housecall.core.tables import METRICS, Signals
from housecall.skills.pool import built_in
from tests.rollouts import START, at

RUNS, RISK = 200, 0.05


def wandering(rng, correlation, length):
    values = rng.normal(size=length + 50)
    for place in range(1, len(values)):
        values[place] += correlation * values[place - 1]
    return values[50:]


def ever_significant(correlation, shift, bar, wary=True):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(RUNS):
        usual, values = noise_of(wandering(rng, correlation, 40)), wandering(rng, correlation, 60) + shift
        looks = (estimate(values[:seen], usual, wary=wary) for seen in range(3, 61, 2))
        hits += any(found.mean > bar(found) * found.error for found in looks)
    return hits / RUNS


def always_valid(found):
    return sequential.radius(found.information, found.freedom, RISK)


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_looking_again_and_again_keeps_the_risk(correlation):
    assert ever_significant(correlation, 0, always_valid) <= RISK


def test_which_a_test_for_one_look_does_not():
    assert ever_significant(0, 0, lambda found: sequential.one_look(found.freedom, RISK), wary=False) > 2 * RISK


def test_a_level_that_barely_moves_is_bounded_however_correlated():
    drift = np.linspace(0, 0.01, 40)
    assert estimate(drift[:7], noise_of(drift)).reach(0.2) < 0.02


def test_a_real_shift_is_found():
    assert ever_significant(0, 0.7, always_valid) > 0.9


def test_counts_at_the_tolerated_rate_are_seldom_too_many():
    counts = np.random.default_rng(0).poisson(0.05, (RUNS, 60)).cumsum(axis=1)
    ever = [any(sequential.too_many(count, 0.05 * look, RISK) for look, count in enumerate(run, 1)) for run in counts]
    assert np.mean(ever) <= RISK
    assert sequential.too_many(12, 1, RISK)


@given(st.floats(0, 1), st.floats(1, 1e9), st.floats(0.1, 50))
def test_the_highest_share_is_above_the_one_seen_and_falls_with_traffic(share, trials, errors):
    bound = sequential.highest_share(share, trials, errors)
    assert share - 1e-9 <= sequential.highest_share(share, 2 * trials, errors) <= bound + 1e-9 <= 1 + 2e-9


def test_quantiles_are_those_of_promql():
    below = np.array([[50.0, 0, 0], [90, 0, 0], [100, 0, 10]])
    found = quantile(np.array([0.1, 0.5, math.inf]), below, 0.7)
    assert found == pytest.approx([0.3, math.nan, 0.5], nan_ok=True)


NAMES = ["latency_ms", "errors", "error_ratio", "requests_total", "memory_bytes", "restarts", "up", "duration_bucket"]
VALUES = st.sampled_from([0.0, 1.0, -1.0, 0.5, 1e-300, 1e99, 3.0])
SERIES = st.tuples(
    st.sampled_from(["cart", "cart", "web"]),
    st.sampled_from(NAMES),
    st.sampled_from(["v1", "v2", None]),
    st.sampled_from(["cart", "db", None, None]),
    st.sampled_from(["1", "+Inf", None]),
    st.integers(-8, 8),
    st.lists(VALUES, min_size=1, max_size=16),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.lists(SERIES, min_size=1, max_size=12), st.booleans())
def test_any_metrics_give_a_verdict_with_a_reason(series, named):
    rows = [
        (at(60 * (first + place)), service, metric, value, *labels)
        for service, metric, *labels, first, values in series
        for place, value in enumerate(values)
    ]
    table = pl.DataFrame(rows, {**METRICS, "version": pl.String, "callee": pl.String, "le": pl.String}, orient="row")
    release = Release(service="cart", canary="v2" if named else None, started_at=START)
    study = study_release(Signals(metrics=table), release, built_in().skills["release"].gate, table["time"].max())
    decision = decide(study, ())
    assert decision.reasons
    assert decision.verdict != "pass" or any(each.required and each.samples >= 3 for each in study.comparisons)
