from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.analysis.inspection.growth import steady_growth, time_to
from tests.estates import GIB, NOW, Estate


def days_left(finding):
    return (finding.due.at - NOW) / timedelta(days=1)


POD = {"pod": "db-0", "container": "db"}
# Each is given the share in use, and returns series: a metric, its values and its labels.
FORMS = {
    "ratio": lambda used: [("disk_used_ratio", used, {})],
    "percent": lambda used: [("disk_used_percent", 100 * used, {"path": "/"})],
    "unitless": lambda used: [("disk_usage", 100 * used, {})],
    "free share": lambda used: [("disk_free_pct", 100 - 100 * used, {})],
    "used and total": lambda used: [("disk_used_bytes", used * GIB, {}), ("disk_total_bytes", GIB, {})],
    "persistent volume": lambda used: [("pv_used_ratio", used, {})],
    "directory": lambda used: [("data_dir_free_bytes", (1 - used) * GIB, {})],
    "cloudwatch free": lambda used: [("FreeStorageSpace", (1 - used) * GIB, {})],
    "cloudwatch share": lambda used: [("MemoryUtilization", 100 * used, {})],
    "cloudwatch balance": lambda used: [("BurstBalance", 100 - 100 * used, {})],
    "node exporter": lambda used: [
        ("node_filesystem_avail_bytes", (1 - used) * GIB, {"mountpoint": "/a"}),
        ("node_filesystem_free_bytes", (1.02 - used) * GIB, {"mountpoint": "/a"}),
        ("node_filesystem_size_bytes", GIB, {"mountpoint": "/a"}),
        ("node_filesystem_size_bytes", 9 * GIB, {"mountpoint": "/b"}),
    ],
    "inodes": lambda used: [("node_filesystem_files_free", (1 - used) * 1e6, {}), ("node_filesystem_files", 1e6, {})],
    "node memory": lambda used: [
        ("node_memory_MemAvailable_bytes", (1 - used) * GIB, {}),
        ("node_memory_MemFree_bytes", 1e6, {}),
        ("node_memory_MemTotal_bytes", GIB, {}),
    ],
    "kubelet": lambda used: [
        ("kubelet_volume_stats_used_bytes", used * GIB, {"persistentvolumeclaim": "data"}),
        ("kubelet_volume_stats_capacity_bytes", GIB, {"persistentvolumeclaim": "data"}),
    ],
    "two exporters": lambda used: [
        ("container_memory_working_set_bytes", used * GIB, {**POD, "instance": "10.0.0.1"}),
        ("kube_pod_container_resource_limits", GIB, {**POD, "instance": "10.0.0.2", "resource": "memory"}),
        ("kube_pod_container_resource_limits", 2, {**POD, "instance": "10.0.0.2", "resource": "cpu"}),
        ("kube_pod_container_resource_requests", GIB / 2, {**POD, "instance": "10.0.0.2", "resource": "memory"}),
    ],
    "descriptors": lambda used: [("process_open_fds", used * 1024, {}), ("process_max_fds", 1024, {})],
    "quota": lambda used: [
        ("kube_resourcequota", used * 100, {"resource": "pods", "type": "used"}),
        ("kube_resourcequota", 100, {"resource": "pods", "type": "hard"}),
    ],
    "own quota": lambda used: [("api_quota_used", used * 5000, {}), ("api_quota_limit", 5000, {})],
}


@pytest.mark.parametrize("form", FORMS)
def test_the_day_it_runs_out_is_forecast_however_the_capacity_is_written(estate, form):
    for metric, values, labels in FORMS[form](estate.ramp(0.45, 0.8) + estate.noise(0.001)):
        estate.add("db", metric, values, **labels)

    (finding,) = estate.found()

    assert days_left(finding) == pytest.approx(4, abs=0.15)
    assert finding.due.earliest < NOW + timedelta(days=4) < finding.due.latest
    assert (finding.component, finding.severity) == ("db", "warning")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scale", [1e-305, 1e-320])
def test_denormal_values_do_not_grow(estate, scale):
    estate.add("db", "disk_used_bytes", estate.ramp(0.45, 0.8) * scale)
    estate.add("db", "disk_total_bytes", GIB)
    assert not estate.found()


@pytest.mark.parametrize("metric", ["disk_used_ratio", "memory_used_ratio"])
@pytest.mark.parametrize(
    "shape",
    [
        lambda estate: estate.saw(0.3, 0.85, days=1),
        lambda estate: estate.saw(0.3, 0.85, days=3),
        lambda estate: estate.saw(0.3, 0.85, days=6),
        lambda estate: estate.saw(0.2, 0.85, days=0.07),
        lambda estate: np.where(estate.days > -2.5, 0.8, 0.4),
        lambda estate: 0.8 - 0.6 * np.exp(-(estate.days + 7)),
        lambda estate: np.roll(estate.wave(0.6, noise=0.002), -16),
        lambda estate: estate.ramp(0.3, 0.32),
    ],
    ids=["daily rotation", "every third day", "weekly", "collection", "step", "warm-up", "daily wave", "years away"],
)
def test_what_only_looks_like_growth_is_left_alone(estate, metric, shape):
    assert estate.add("db", metric, shape(estate) + estate.noise(0.001)).found() == ()


def test_a_rotation_that_has_stopped_is_noticed(estate):
    used = np.where(estate.days < -2, estate.saw(0.3, 0.5, days=1, phase=0), 0.3 + 0.2 * (estate.days + 2))

    (finding,) = estate.add("db", "disk_used_ratio", used).found()

    assert days_left(finding) == pytest.approx(1.5, abs=0.1)


def test_a_recent_faster_pace_takes_over_from_the_weeks(estate):
    used = estate.ramp(0.4, 0.47) + np.maximum(estate.days + 0.25, 0)

    (finding,) = estate.add("db", "disk_used_ratio", used).found()

    assert (days_left(finding), finding.severity) == (pytest.approx(0.28, abs=0.03), "critical")


def test_a_leak_under_a_sawtooth_is_found_with_no_limit_known(estate):
    heap = (estate.ramp(1, 2) + estate.saw(0, 0.5, days=0.07)) * GIB
    estate.add("cart", "jvm_heap_used_bytes", heap).add("cart", "go_goroutines", estate.ramp(100, 900).round())

    (finding,) = estate.found()

    assert (finding.kind, finding.due) == ("risk.leak", None)
    assert "threads" in finding.also[0]


def test_a_leak_that_ends_in_a_kill_each_time_is_no_sawtooth(estate):
    estate.add("cart", "memory_usage_ratio", estate.saw(0.2, 1, days=2, phase=0.7))

    assert days_left(*estate.found()) == pytest.approx(0.6, abs=0.05)


def test_short_coarse_or_broken_histories_still_forecast(tmp_path):
    short, daily = Estate(tmp_path / "a", days=1 / 12, step=30), Estate(tmp_path / "b", days=20, step=86400)
    broken = Estate(tmp_path / "c")
    gaps = (broken.random.random(len(broken.days)) < 0.3) | (np.abs(broken.days + 3.5) < 0.8)
    gaps[-1] = False

    assert days_left(*short.add("db", "disk_used_ratio", short.ramp(0.6, 0.8)).found()) == pytest.approx(1 / 12, 0.05)
    assert days_left(*daily.add("db", "disk_used_ratio", daily.ramp(0.4, 0.8)).found()) == pytest.approx(10, 0.05)
    broken.add("db", "disk_used_ratio", np.where(gaps, np.nan, broken.ramp(0.45, 0.8)))
    assert days_left(*broken.found()) == pytest.approx(4, 0.1)


def test_the_order_of_rows_does_not_matter(estate):
    estate.add("db", "disk_used_ratio", estate.ramp(0.45, 0.8)).add("db", "writes_total", estate.counter(5))
    ordered = estate.found()

    estate.tables = [table.sample(fraction=1, shuffle=True, seed=1) for table in reversed(estate.tables)]

    assert estate.found() == ordered != ()


def test_minutes_of_growth_are_not_stretched_over_days(tmp_path):
    estate = Estate(tmp_path, days=1 / 24, step=30)

    assert estate.add("db", "disk_used_ratio", estate.ramp(0.5, 0.51)).found() == ()


def test_only_real_disks_and_real_limits_can_be_full(estate):
    for mountpoint, fstype in (("/snap/core", "squashfs"), ("/", "ext4")):
        estate.add("node/a", "node_filesystem_avail_bytes", 0, mountpoint=mountpoint, fstype=fstype)
        estate.add("node/a", "node_filesystem_size_bytes", GIB, mountpoint=mountpoint, fstype=fstype)
    estate.add("cart", "container_memory_working_set_bytes", GIB).add("cart", "container_spec_memory_limit_bytes", 0)
    estate.add("cart", "disk_io_utilization", 0.99).add("cart", "cpu_utilization_percent", 99)

    assert [(one.subject, one.severity) for one in estate.found()] == [("disk /", "critical")]


def test_an_enlarged_disk_is_no_longer_about_to_fill(estate):
    size = np.where(estate.days > -0.1, 500, 100) * GIB
    estate.add("db", "node_filesystem_size_bytes", size)

    assert estate.add("db", "node_filesystem_avail_bytes", size - estate.ramp(60, 95) * GIB).found() == ()


@given(st.integers(0, 2**32), st.floats(0.001, 1), st.floats(0, 0.05), st.floats(-1, 50))
def test_an_interval_holds_its_own_estimate(seed, rise, noise, room):
    values = np.linspace(0, rise, 168) + np.random.default_rng(seed).normal(0, noise * rise, (1, 168))
    growth = steady_growth(values, 3600).fastest

    earliest, likely, latest = time_to(growth, 0, room)

    assert 0 <= earliest <= likely <= (np.inf if latest is None else latest)


def test_a_busy_morning_does_not_hide_what_the_week_does(estate):
    morning = np.maximum(estate.days + 0.25, 0)
    estate.add("db", "disk_used_ratio", estate.ramp(0.45, 0.73) + 0.04 * morning)
    estate.add("api", "rss_mb", estate.ramp(400, 900) + 200 * morning)
    estate.add("search", "latency_ms", estate.ramp(200, 400) + 100 * morning)

    found = {one.kind: one for one in estate.found()}

    assert found.keys() == {"risk.disk", "risk.leak", "risk.latency"}
    assert days_left(found["risk.disk"]) == pytest.approx(6.4, abs=0.3)
    assert "MB in 7 days" in found["risk.leak"].summary


def test_a_disk_of_unknown_size_is_told_of_only_if_it_grows_fast_and_never_called_safe(estate):
    estate.add("fast", "disk_used_bytes", estate.ramp(100, 400) * GIB).add("slow", "disk_used_bytes", GIB)
    estate.add("sized", "disk_used_bytes", estate.ramp(1, 4) * GIB).add("sized", "disk_used_pct", estate.ramp(1, 4))

    report = estate.inspect(save=False)

    assert [(one.component, one.check, one.due) for one in report.findings] == [("fast", "disk-growing", None)]
    assert "no size for disks of fast, slow," in report.warnings[0]


def test_hours_of_growth_that_keep_pace_with_traffic_are_no_leak(tmp_path):
    estate = Estate(tmp_path, days=1 / 12, step=60)
    for service, requests in (("busier", estate.ramp(400, 800)), ("leaky", 400)):
        estate.add(service, "db_connections", estate.ramp(40, 80)).add(service, "qps", requests)

    assert [one.component for one in estate.found()] == ["leaky"]


def test_a_forecast_names_its_units_its_guesses_and_an_interval_of_some_width(tmp_path):
    estate = Estate(tmp_path, days=1 / 12, step=60)
    estate.add("a", "disk_free_gb", estate.ramp(30, 18)).add("b", "disk_usage", 99)

    found = {one.component: one for one in estate.found()}

    assert "in about 3 h (2.8 h to 3.4 h): 18 GB free, filling by 6 GB an hour" in found["a"].summary
    assert "read as a share of 100" in found["b"].evidence[0].detail


@pytest.mark.parametrize(("days", "period"), [(1.5, "36 h"), (10, "10 days")])
def test_most_of_a_history_counts_whatever_its_length(tmp_path, days, period):
    estate = Estate(tmp_path, days=days)

    (finding,) = estate.add("api", "rss_bytes", estate.ramp(300, 650)).found()

    assert finding.summary.endswith(f"in {period}.")
