"""Pod logs, against a stand-in for the API server and its kubelets."""

from datetime import timedelta

import polars as pl
import pytest

import housecall
from housecall.core.errors import SourceError
from housecall.core.events import Release
from housecall.core.excerpts import EXCERPT, GAPS, Excerpt
from housecall.signals.live.kubernetes import log_reading, logs
from housecall.store import open_store
from tests.servers.stand_in import Said
from tests.signals.live.kubernetes.scripted import HOUR, LONG, MINUTE, status
from tests.stacks import configure

SECOND = timedelta(seconds=1)


def steady(cluster, name, line="served a request", every=10 * SECOND, first=2 * HOUR):
    (pod,) = cluster.app(name, age=2 * HOUR)
    cluster.log(pod, line, first, every=every)
    return pod


def log_requests(cluster):
    return [one.path.split("/")[-2].partition("-")[0] for one in cluster.asked if one.path.endswith("/log")]


def log_kinds(report):
    return {fact.kind for fact in report.facts if fact.kind.startswith("log.")}


def test_an_error_that_begins_at_the_onset_is_found_in_a_long_log(scripted):
    steady(scripted, "web")
    pod = steady(scripted, "cart", every=SECOND)
    scripted.log(pod, "ERROR price table is corrupt", 26 * MINUTE, 21 * MINUTE, every=2 * SECOND)  # before its tail
    report = housecall.diagnose(at=scripted.now - 25 * MINUTE, service="cart")
    assert "price table is corrupt" in report.causes[0].summary
    assert report.causes[0].evidence[0].query.startswith("kubectl logs cart-5d8f7c6b9-0 -c cart --since-time=")


@pytest.mark.parametrize("gap", ["too large", "rotated"])
def test_a_log_with_a_gap_shows_no_lines_as_new_or_gone(scripted, monkeypatch, gap, home, tmp_path):
    steady(scripted, "web")
    first = 12 * MINUTE if gap == "rotated" else 2 * HOUR
    steady(scripted, "cart", "ERROR coupon has expired", SECOND, first)
    if gap == "too large":
        monkeypatch.setattr(logs, "FIRST_BYTES", 60_000)
    report = housecall.diagnose(at=scripted.now - 10 * MINUTE)
    assert log_kinds(report) <= {"log.standing"}
    assert any(source.outcome == "partial" and gap in source.detail for source in report.sources)
    with open_store(home) as store:
        (tmp_path / "run.zip").write_bytes(store.runs.bundle(report.id))
    assert housecall.diagnose(tmp_path / "run.zip").facts == report.facts


def test_a_log_that_is_too_large_is_counted_around_its_onset_and_keeps_its_end(scripted, monkeypatch):
    monkeypatch.setattr(logs, "FIRST_BYTES", 60_000)  # twenty minutes' worth
    pod = steady(scripted, "cart", every=SECOND)
    scripted.log(pod, "the first sign", 30 * MINUTE, 30 * MINUTE)
    table = scripted.fetch("logs.lines").table
    counted = table.filter(pl.col(EXCERPT) != GAPS)
    span = Excerpt.parse(counted[EXCERPT].unique().item()).window
    assert span.start < scripted.now - 35 * MINUTE < scripted.now - 25 * MINUTE < span.end
    assert "the first sign" in counted["message"]
    assert counted.height == (span.end - span.start) // SECOND + 2
    assert table["time"].max() == scripted.now


def test_an_error_is_still_found_in_a_log_that_was_rotated_before_its_onset(scripted):
    pod = steady(scripted, "cart", every=SECOND, first=18 * MINUTE)
    scripted.log(pod, "ERROR price table is corrupt", 6 * MINUTE, every=2 * SECOND)
    report = housecall.diagnose(at=scripted.now - 5 * MINUTE, service="cart")
    assert "price table is corrupt" in report.causes[0].summary


def test_a_cut_tail_is_not_counted_and_a_whole_one_is(scripted):
    steady(scripted, "web", every=5 * MINUTE)
    steady(scripted, "cart", every=SECOND)
    table = scripted.fetch("logs.tail", lines=100).table
    assert set(table.group_by("service", EXCERPT).len().rows()) == {("web", None, 25), ("cart", GAPS, 100)}


def test_one_run_of_a_container_is_not_counted_without_the_other(scripted):
    pod = steady(scripted, "cart", first=5 * MINUTE)
    before = {"terminated": {"startedAt": scripted.ago(2 * HOUR), "finishedAt": scripted.ago(5 * MINUTE)}}
    now = {"running": {"startedAt": scripted.ago(5 * MINUTE)}}
    pod["status"]["containerStatuses"][0].update(state=now, lastState=before, restartCount=1)
    scripted.log(pod, "served a request", 2 * HOUR, 5 * MINUTE, previous=True)
    both = scripted.fetch("logs.lines").table
    assert (set(both["run"]), EXCERPT in both.columns) == ({None, "previous"}, False)
    assert set(scripted.fetch("logs.lines", settings={"max_logs": 1}).table[EXCERPT]) == {GAPS}


def test_a_kubelets_times_are_read_in_any_zone(scripted):
    scripted.app("cart")
    lines = "2030-01-01T12:00:00.123456789Z one\n2030-01-01T17:30:01.000000000+05:30 two\n"
    scripted.intercept = lambda asked: asked.path.endswith("/log") and Said(lines)
    times = scripted.fetch("logs.tail").table["time"].dt.to_string("%T")
    assert times.to_list() == ["12:00:00", "12:00:01"]


def test_long_lines_do_not_cost_a_tail_its_last_line(scripted, monkeypatch):
    monkeypatch.setattr(log_reading, "TAIL_BYTES", 5000)
    pod = steady(scripted, "cart", "x" * 400)
    scripted.log(pod, "zebra: the last line", timedelta(0))
    messages = scripted.fetch("logs.tail").table["message"].to_list()
    assert messages[-1] == "zebra: the last line"
    assert set(messages[:-1]) == {"x" * 400}


def test_troubled_pods_and_leads_come_first_and_the_rest_is_said_to_be_unread(scripted):
    pods = {name: scripted.app(name, replicas=3) for name in ("aaa", "bbb", "lead", "zzz")}
    scripted.crash(pods["zzz"][2], restarts=3)
    scripted.log(pods["zzz"][2], "dying", MINUTE, MINUTE, previous=True)
    answer = scripted.fetch("logs.tail", settings={"max_logs": 3}, leads=("lead",))
    assert sorted(log_requests(scripted)) == ["aaa", "lead", "zzz"]
    assert answer.table.select("service", "instance", "run").rows() == [("zzz", "zzz-5d8f7c6b9-2", "previous")]
    assert answer.outcome == "partial"
    assert "5 of 12 logs were not read (bbb, lead)" in answer.detail


def test_sidecars_and_failing_init_containers_are_read(scripted):
    (pod,) = scripted.app("cart")
    running = {"running": {"startedAt": scripted.ago(LONG)}}
    pod["spec"]["containers"] = [{"name": "istio-proxy"}, {"name": "server"}]
    pod["status"]["containerStatuses"] = [{"name": name, "state": running} for name in ("istio-proxy", "server")]
    ended = {"fetch": 0, "migrate": 1}
    pod["status"]["initContainerStatuses"] = [
        {"name": name, "state": {"terminated": {"exitCode": code}}} for name, code in ended.items()
    ]
    for name in ("istio-proxy", "server", *ended):
        scripted.log(pod, f"from {name}", MINUTE, MINUTE, container=name)
    rows = scripted.fetch("logs.tail").table.select("container", "message").rows()
    assert set(rows) == {(None, "from server"), ("istio-proxy", "from istio-proxy"), ("migrate", "from migrate")}


def test_namesakes_logs_are_not_mixed(scripted):
    scripted.log(scripted.app("cart")[0], "one", MINUTE, MINUTE)
    (other,) = scripted.app("cart", namespace="staging")
    other["metadata"]["name"] = "cart-5d8f7c6b9-x"
    scripted.log(other, "two", MINUTE, MINUTE)
    rows = scripted.fetch("logs.tail").table.select("service", "message").rows()
    assert rows == [("cart-5d8f7c6b9-0", "one"), ("cart-5d8f7c6b9-x", "two")]


def test_a_node_that_is_down_is_not_waited_for(scripted):
    steady(scripted, "web")
    steady(scripted, "cart")["spec"]["nodeName"] = "n2"
    scripted.get("Node", "n2")["status"]["conditions"] = [scripted.condition("Ready", "Unknown", MINUTE)]
    assert "(cart): their nodes do not answer" in scripted.fetch("logs.tail").detail
    assert log_requests(scripted) == ["web"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (status(403), "may not get pods/log"),
        (status(500), "cannot reach their kubelets"),
        (Said("unable to retrieve container logs for containerd://1f"), "no longer has them"),
    ],
)
def test_logs_that_cannot_be_read_are_not_empty_ones(scripted, answer, said):
    steady(scripted, "cart")
    scripted.intercept = lambda asked: asked.path.endswith("/log") and answer
    with pytest.raises(SourceError, match=said):
        scripted.fetch("logs.tail")


def test_pod_logs_can_be_turned_off(scripted, home):
    steady(scripted, "cart")
    configure(home, cluster=scripted.entry | {"max_logs": 0})
    assert housecall.diagnose().verdict == "no_fault"
    assert log_requests(scripted) == []


@pytest.mark.parametrize("survivor", [False, True])
def test_the_usual_errors_of_a_pod_that_replaced_another_are_not_new(scripted, survivor):
    steady(scripted, "web")
    *_, pod = pods = scripted.app("cart", replicas=1 + survivor)
    pod["metadata"]["creationTimestamp"] = scripted.ago(10 * MINUTE)
    pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = scripted.ago(10 * MINUTE)
    for one in pods:
        for line in ("served a request", "ERROR coupon has expired"):
            scripted.log(one, line, 10 * MINUTE if one is pod else 2 * HOUR, every=2 * SECOND)
    report = housecall.diagnose(at=scripted.now - 10 * MINUTE)
    assert log_kinds(report) == {"log.standing"}  # neither new nor surging, and not passed over
    assert report.verdict != "cause_found"


def test_a_new_workloads_lines_and_those_of_a_release_are_counted(scripted):
    scripted.log(scripted.app("web", age=10 * MINUTE)[0], "served a request", 10 * MINUTE)
    (pod,) = scripted.app("cart")
    pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = scripted.ago(10 * MINUTE)
    scripted.log(pod, "served a request", 10 * MINUTE)
    table = scripted.fetch("logs.lines").table
    assert set(table.select("service", EXCERPT).rows()) == {("web", None), ("cart", GAPS)}
    release = Release(service="cart", started_at=scripted.now - 10 * MINUTE)
    assert EXCERPT not in scripted.fetch("logs.lines", release=release).table


def test_many_like_pods_are_called_well_on_a_sample_but_an_unread_workload_is_not(scripted, home):
    for name in ("cart", "web"):
        for pod in scripted.app(name, replicas=3, age=2 * HOUR):
            scripted.log(pod, "served a request", 2 * HOUR)
    configure(home, cluster=scripted.entry | {"max_logs": 2})
    report = housecall.diagnose(namespace="shop")
    assert report.verdict == "no_fault"
    assert any("4 of 6 logs were not read" in source.detail for source in report.sources)
    assert housecall.diagnose(namespace="shop", service="cart").verdict == "inconclusive"
    configure(home, cluster=scripted.entry | {"max_logs": 1})
    report = housecall.diagnose(namespace="shop")
    assert report.verdict == "inconclusive"
    assert any("(web): the limit is 1. Raise `max_logs`" in source.detail for source in report.sources)
