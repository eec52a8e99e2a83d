import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.inspection import detection, simulation
from housecall.analysis.inspection.season import departures, same_hour
from tests.estates import NOW, Estate


def test_a_level_that_is_usual_by_day_is_an_anomaly_by_night(estate):
    traffic = np.roll(estate.wave(100, depth=0.7), 24)
    estate.add("web", "requests_per_second", np.where(estate.days > -0.08, 100, traffic))

    (finding,) = estate.found()

    assert "rose to 100" in finding.summary
    assert "this time of day" in finding.summary


def test_a_nightly_job_is_no_news(estate):
    assert estate.add("db", "cpu_percent", np.where((estate.days + 0.02) % 1 < 0.03, 90, estate.wave(10))).found() == ()


@pytest.mark.parametrize(("busy_today", "found"), [(False, 0), (True, 1)])
def test_a_weekend_is_compared_with_weekends(tmp_path, busy_today, found):
    estate = Estate(tmp_path, days=15, step=1800)
    weekend = (estate.days + 0.4) % 7 < 2
    weekend &= ~((estate.days > -0.5) & busy_today)

    assert len(estate.add("web", "requests_per_second", estate.wave(100) * np.where(weekend, 0.4, 1)).found()) == found


def test_latency_that_falls_is_good_and_availability_that_falls_is_not(estate):
    late = estate.days > -0.08
    estate.add("a", "latency_ms", estate.wave(100) * np.where(late, 0.2, 1))
    estate.add("b", "cache_success_ratio", np.where(late, 0.992, 0.9995 + estate.noise(0.0001)))

    assert [(one.component, "fell" in one.summary) for one in estate.found()] == [("b", True)]


def test_a_raw_counter_is_judged_by_its_rate_and_a_reset_is_nothing(estate):
    steady = estate.counter(estate.wave(50))
    estate.add("a", "jobs_total", np.where(estate.days > -0.03, steady - steady[-4], steady))
    estate.add("b", "jobs_total", estate.counter(estate.wave(50) * np.where(estate.days > -0.08, 4, 1)))

    (finding,) = estate.found()

    assert finding.evidence[0].query == 'rate(jobs_total{service="b"})'


def test_one_shift_across_a_fleet_is_one_finding(estate):
    for number in range(12):
        estate.add(f"s{number}", "requests_per_second", estate.wave(100) * np.where(estate.days > -0.08, 0.1, 1))

    (finding,) = estate.found()

    assert (finding.component, len(finding.affected)) == ("fleet", 12)


def test_a_healthy_fleet_of_a_thousand_series_is_quiet():
    fleet = simulation.healthy_fleet(3, 100)

    seen = detection.look(fleet, fleet["time"].max())

    assert seen.topics["anomaly"] == seen.topics["disk"] == seen.topics["budget"] == 100
    assert detection.opened(seen) == []


def test_rows_after_the_moment_of_capture_are_not_seen(tmp_path):
    estate = Estate(tmp_path, now=NOW.replace(hour=15))
    estate.add("web", "requests_per_second", estate.wave(100) * np.where(estate.days > -0.1, 9, 1)).write()
    assert len(estate.found()) == 1

    (tmp_path / "bundle.json").write_text(f'{{"version": 1, "captured_at": "{NOW.isoformat()}"}}')

    assert estate.found() == ()


@given(arrays(float, (1, 120), elements=st.sampled_from([0.0, 1.0, 2.5, 7.0, 9.0, np.nan])))
def test_an_hour_is_expected_to_be_the_median_of_the_other_days(figures):
    for hour in np.flatnonzero(np.isfinite(figures[0]))[::7]:
        others = np.delete(figures[0, hour % 24 :: 24], hour // 24)
        expected = np.nanmedian(others) if np.isfinite(others).sum() >= 2 else np.nan
        assert same_hour(figures)[0, hour] == pytest.approx(expected, nan_ok=True)


@given(st.integers(0, 2**32), st.sampled_from([2.0**-20, 2.0**30]))
def test_surprise_does_not_depend_on_the_unit(seed, unit):
    values = np.random.default_rng(seed).lognormal(size=(4, 200))
    values[0, -1] *= 50

    plain, scaled = (departures(each, 3600, np.ones(4, bool)).surprise for each in (values, values * unit))

    assert scaled == pytest.approx(plain)
