"""The life of a finding, from one inspection to the next."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from housecall.agents.inspection import ledger
from housecall.api import inspecting
from housecall.api.running import silent, start
from housecall.core.errors import HousecallError
from housecall.core.events import Event
from housecall.signals.bundle import read_bundle
from housecall.skills.pool import built_in
from tests.estates import NOW, Estate


@pytest.fixture
def at(tmp_path):
    """A fresh bundle that ends so many hours after NOW."""
    numbers = itertools.count()
    return lambda hours, days=0.2: Estate(tmp_path / f"b{next(numbers)}", days, now=NOW + timedelta(hours=hours))


@pytest.fixture
def disk(at):
    return lambda hours, used, **options: at(hours).add("db", "disk_used_ratio", used).inspect(**options)


def marks(report):
    return ["new" if one.new else "worse" if one.worse else "" if one.checked else "old" for one in report.findings]


def look(folder):
    return start(
        inspecting.observe(Event(scene="inspect"), read_bundle(folder), built_in(), scope="s", progress=silent)
    ).result()


def test_five_hundred_inspections_of_a_full_disk_give_one_finding(at):
    def full(hours):
        estate = at(hours, days=1).add("db", "disk_used_ratio", 0.99 + at(0, days=1).noise(0.0005))
        estate.log("db", "checkpoint done", np.arange(0, 24, 0.5))
        return look(estate.log("db", "disk full at {time}", np.arange(0, 24, 0.5), "error").write())

    looks, known, announced = [full(hours) for hours in range(5)], {}, []
    for seen in (each for each in looks for _ in range(100)):
        changes = ledger.reconcile(known, seen, NOW, live=True)
        announced += [one for one in changes.current if one.new or one.worse]
        assert (len(changes.current), changes.closed) == (1, [])

    assert len(announced) == len(known) == 1


def test_a_finding_is_new_once_then_worse_once_then_closes_and_may_come_back(disk):
    history = [0.91, 0.92, 0.91, 0.98, 0.96, 0.98, 0.96, 0.88]
    reports = [disk(hour, used) for hour, used in enumerate(history)]

    assert [marks(report) for report in reports] == [["new"], [""], [""], ["worse"], [""], [""], [""], [""]]
    assert len({report.findings[0].id for report in reports}) == 1
    assert reports[-1].findings[0].first_seen == NOW
    healed = disk(10, 0.5)
    assert (healed.verdict, [one.status for one in healed.closed]) == ("clear", ["closed"])
    assert disk(11, 0.5).closed == ()
    assert [marks(disk(hour, used)) for hour, used in ((12, 0.92), (13, 0.5), (14, 0.92))] == [["new"], [], [""]]


def test_what_hovers_under_the_bar_never_opens(disk):
    assert disk(0, 0.875).verdict == "clear"


def test_a_dismissed_finding_returns_only_when_materially_worse(disk):
    (finding,) = disk(0, 0.91).findings
    inspecting.dismiss(finding.id[:5])

    quiet = disk(1, 0.93)
    assert (quiet.findings, [one.status for one in quiet.muted]) == ((), ["dismissed"])
    assert disk(2, 0.5).closed == ()
    assert disk(3, 0.92).findings == ()
    assert marks(disk(4, 0.99)) == ["worse"]


def test_a_dismissal_does_not_hide_what_joins_the_finding_later(at):
    def targets(hours, dead):
        estate = at(hours)
        for number in range(10):
            estate.add(f"s{number}", "up", number >= dead)
        return estate.inspect()

    (crowd,) = targets(0, 5).findings
    inspecting.dismiss(crowd.id)

    assert (crowd.component, marks(targets(1, 5)), marks(targets(2, 6))) == ("fleet", [], ["worse"])


def test_a_snooze_ends_by_the_clock_or_when_reopened(disk, at):
    (finding,) = disk(0, 0.91).findings
    inspecting.snooze(finding.id, length=timedelta(days=7))
    assert disk(1, 0.91).findings == ()
    assert [one.status for _, one in inspecting.findings(everything=True)] == ["snoozed"]
    inspecting.reopen(finding.id)
    assert marks(disk(2, 0.91)) == [""]

    seen, known = look(at(0).add("db", "disk_used_ratio", 0.91).write()), {}
    ledger.reconcile(known, seen, NOW, live=True)
    known = {name: ledger.mute(one, NOW + timedelta(days=1)) for name, one in known.items()}
    states = [
        ledger.reconcile(known, seen, NOW + timedelta(hours=hours), live=True).current[0] for hours in (23, 25, 26)
    ]
    assert [(one.status, one.new) for one in states] == [("snoozed", False), ("open", True), ("open", False)]


def test_nothing_closes_without_the_data_that_would_show_it(disk, at):
    (finding,) = disk(0, 0.95).findings
    unrelated = at(1).add("other", "disk_used_ratio", 0.1).inspect()
    narrower = at(1).add("db", "disk_used_ratio", 0.1).add("web", "up", 1).inspect(service="web")
    older, elsewhere = disk(-24, 0.1), disk(1, 0.1, scope="staging")
    for report in (unrelated, narrower, older, elsewhere):
        assert (report.findings, report.closed) == ((), ())

    stale = at(1).add("db", "up", 1)
    lacking = [at(1).add("db", "up", 1), stale.add("db", "disk_used_ratio", np.where(stale.days < -0.1, 0.1, np.nan))]
    damaged = at(1).log("db", "ready", np.arange(0, 2, 0.1))
    (damaged.write() / "metrics.csv").write_text("not a table")
    for estate in (*lacking, damaged):
        assert marks(estate.inspect()) == ["old"]
    assert [one.id for _, one in inspecting.findings()] == [finding.id]


def test_metrics_that_ended_hours_ago_close_nothing_and_clear_nothing(disk, at):
    disk(0, 0.95)
    behind = at(1).add("db", "disk_used_ratio", 0.1).log("db", "ready", [-5, -4.9])

    assert marks(behind.inspect()) == ["old"]
    assert behind.inspect(save=False).verdict == "incomplete"


def test_a_partly_read_table_closes_only_what_its_own_series_clears(at):
    def pods(hours, **used):
        estate = at(hours)
        for pod, share in used.items():
            estate.add("cart", "memory_usage_ratio", share, instance=pod)
        return estate

    pods(0, a=0.99, b=0.5).inspect()

    assert marks(pods(1, b=0.5).add("", "up", 1).inspect()) == ["old"]
    assert len(pods(2, a=0.5).add("", "up", 1).inspect().closed) == 1


def test_an_hour_of_data_does_not_disprove_a_weeks_trend(at):
    week = at(0, days=7)
    week.add("db", "disk_used_ratio", week.ramp(0.45, 0.8)).inspect()

    assert marks(at(1).add("db", "disk_used_ratio", 0.8).inspect()) == ["old"]
    assert len(at(200, days=7).add("db", "disk_used_ratio", 0.8).inspect().closed) == 1


def test_namesakes_in_two_namespaces_are_two_findings(at):
    def both(hours, used):
        return (
            at(hours)
            .add("db", "disk_used_ratio", used, namespace="a")
            .add("db", "disk_used_ratio", used, namespace="b")
        )

    assert len(both(0, 0.95).inspect().findings) == 2
    assert [one.namespace for one in both(1, 0.1).inspect(namespace="a").closed] == ["a"]
    assert [one.namespace for _, one in inspecting.findings()] == ["b"]


def test_a_new_error_stays_open_while_it_is_logged(at):
    def logging(hours, errors):
        estate = at(hours).log("cart", "served", np.arange(0, 24, 0.25))
        return estate.log("cart", "lost the lock at {time}", errors, "error").inspect()

    assert marks(logging(0, np.arange(0, 2, 0.25))) == ["new"]
    assert marks(logging(30, np.arange(0, 24, 0.5))) == [""]
    assert len(logging(60, []).closed) == 1


def test_a_replaced_pod_keeps_the_finding(at):
    def leaking(hours, pod):
        return at(hours).add("cart", "memory_usage_ratio", 0.97, instance=pod).inspect()

    assert [marks(leaking(0, "cart-7d9f8b6c5d-x2x4z")), marks(leaking(1, "cart-7d9f8b6c5d-b7k9w"))] == [["new"], [""]]


def test_what_live_sources_have_long_lacked_lapses(at):
    known = {}
    ledger.reconcile(known, look(at(0).add("db", "disk_used_ratio", 0.95).write()), NOW, live=True)

    later = [ledger.reconcile(known, look(at(hours).add("web", "up", 1).write()), NOW, live=True) for hours in (24, 96)]

    assert [(len(each.current), len(each.closed)) for each in later] == [(1, 0), (0, 1)]


def test_of_inspections_at_once_only_one_calls_it_new(at, home):
    folder = at(0).add("db", "disk_used_ratio", 0.95).write()

    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: inspecting.inspect(folder), range(4)))

    assert sorted(map(marks, reports)) == [[""], [""], [""], ["new"]]
    assert datetime.now(UTC) - reports[0].as_of > timedelta(days=30)  # the data's time, and not the clock's


def test_one_unknown_id_changes_nothing(disk):
    (finding,) = disk(0, 0.95).findings

    with pytest.raises(HousecallError, match="No finding starts with '%'"):
        inspecting.dismiss(finding.id, "%")

    assert len(inspecting.findings()) == 1


def test_an_unusable_database_does_not_cost_the_findings(disk, home):
    (home / "housecall.db").write_text("not a database, and long enough to be read as a header" * 9)

    report = disk(0, 0.95)

    assert marks(report) == ["new"]
    assert "Earlier findings are not known" in report.warnings[-2]


@pytest.mark.parametrize("stem", ["disk", "memory"])
def test_a_finding_does_not_close_because_its_limit_is_no_longer_reported(at, stem):
    def inspected(hours, limit):
        return at(hours).add("db", f"{stem}_used_bytes", 98).add("db", f"{stem}_limit_bytes", limit).inspect()

    full, unknown, enlarged = inspected(0, 100), inspected(1, np.nan), inspected(2, 500)

    assert (marks(full), marks(unknown), marks(enlarged)) == (["new"], ["old"], [])


def test_replacing_the_pods_of_a_workload_that_is_down_does_not_close_its_finding(at):
    def inspected(hours, ready, pod):
        estate = at(hours).add("web", "qps", 1)
        commands = {
            "kubectl get deployments -n shop": f"NAME   READY   AGE\nweb    {ready}/2     9d\n",
            "kubectl get pods -n shop": f"NAME                   READY   STATUS    RESTARTS   AGE\n{pod}\n",
        }
        (estate.write() / "commands.json").write_text(json.dumps(commands))
        return estate.inspect()

    down = inspected(0, 0, "web-7d9f8b6c5d-b2x4z   0/1     Pending   0          2h")
    replaced = inspected(1, 0, "web-7d9f8b6c5d-c2x4z   0/1     Pending   0          1m")
    well = inspected(2, 2, "web-7d9f8b6c5d-c2x4z   1/1     Running   0          1h")

    assert (marks(down), marks(replaced), marks(well)) == (["new"], ["old"], [])
