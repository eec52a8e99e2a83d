"""`housecall correct` and `confirm` on gates and findings, from the command to the next run."""

import itertools
import json
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from housecall.api import correcting, inspecting
from housecall.cli import app
from housecall.reports.gate.page import render_html
from housecall.reports.gate.terminal import render_terminal
from tests.estates import NOW, Estate
from tests.rollouts import Rollout


def run(*words):
    result = CliRunner().invoke(app, [*words, "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def gate(tmp_path):
    seeds = itertools.count()

    def gate(level, service="cart"):
        release = Rollout(tmp_path / f"b{(seed := next(seeds))}", seed).requests()
        release.gauge("latency_p95_seconds", 0.1, level).release["service"] = service
        for row in release.tables["metrics"]:
            row["service"] = service
        return release.gate(save=True)

    return gate


@pytest.fixture
def inspect(tmp_path):
    hours = itertools.count()

    def inspect(used, service="cache"):
        estate = Estate(tmp_path / f"e{(hour := next(hours))}", 0.2, now=NOW + timedelta(hours=hour))
        return estate.add(service, "disk_used_ratio", used).inspect()

    return inspect


def test_a_gate_correction_changes_its_service_explains_others_and_can_be_undone(gate):
    first = gate(0.18)
    run("correct", first.id, "--verdict", "pass", "--note", "The <b>fraud</b> check takes time.", "--accept")

    own, other = gate(0.18), gate(0.18, "search")
    assert (first.verdict, own.verdict, other.verdict) == ("fail", "pass", "fail")
    assert own.knowledge == other.knowledge != ()
    assert "said pass of a like case on cart: The <b>fraud</b>" in render_terminal(other, width=120).plain
    assert "<b>fraud" not in render_html(other)
    assert gate(0.5, "search").knowledge == gate(0.1).knowledge == ()

    correcting.undo(first.id)
    after = gate(0.18)
    assert (after.verdict, after.knowledge) == ("fail", ())


def test_like_cases_are_merged_and_retired_when_contradicted(gate):
    for service in ("a", "b"):
        correcting.correct(gate(0.18, service).id, verdict="pass", note=f"Expected on {service}.")
    [merged] = (third := gate(0.18, "c")).knowledge
    correcting.confirm(third.id)

    assert (merged.title, merged.text) == (
        "Your team said pass of 2 like cases on b, a",
        "Expected on b.\nExpected on a.",
    )
    assert gate(0.18, "d").knowledge == ()


def test_an_edit_that_would_pass_a_confirmed_fail_is_refused(gate):
    bad = gate(0.17)
    assert run("confirm", bad.id)["id"] == bad.id

    learned = correcting.correct(gate(0.2).id, verdict="pass", accept=True)

    assert learned.status == "refused"
    assert bad.id in learned.breaks[0]
    assert gate(0.17).verdict == "fail"


def test_a_finding_is_corrected_by_its_id_explains_others_and_can_be_undone(inspect):
    [finding] = inspect(0.91).findings
    run("correct", finding.id, "--verdict", "noise", "--note", "It fills on purpose.", "--accept")

    assert inspect(0.91).findings == ()
    [other] = inspect(0.91, "db").findings
    assert (other.severity, other.knowledge[0].text) == (finding.severity, "It fills on purpose.")
    assert all("on purpose" not in each.text for each in inspect(0.99, "mail").findings[0].knowledge)

    correcting.undo(finding.id)
    assert [each.id for each in inspect(0.91).findings] == [finding.id]


def test_an_edit_that_would_hide_a_confirmed_finding_is_refused(inspect, tmp_path):
    confirmed = inspect(0.91)
    run("confirm", confirmed.findings[0].id)
    staging = Estate(tmp_path / "staging", 0.2).add("cache", "disk_used_ratio", 0.92).inspect(scope="staging")

    learned = correcting.correct(staging.findings[0].id, verdict="noise", accept=True)

    assert learned.status == "refused"
    assert confirmed.findings[0].id in learned.breaks[0]


def test_the_first_of_two_corrections_can_be_undone_alone(inspect):
    ids = [inspect(0.91, service).findings[0].id for service in ("cache", "db")]
    for each in ids:
        correcting.correct(each, verdict="noise", accept=True)

    correcting.undo(ids[0])

    assert [len(inspect(0.91, service).findings) for service in ("cache", "db")] == [1, 0]


def test_a_release_is_loosened_twice_and_the_first_is_undone_alone(gate, tmp_path):
    def erring(name):
        return Rollout(tmp_path / name).requests(0, 0.03).gauge("latency_p95_seconds", 0.1).gate(save=True)

    slow = gate(0.18)
    for report in (slow, erring("first")):
        correcting.correct(report.id, verdict="pass", note=f"Known in {report.id}.", accept=True)

    correcting.undo(slow.id)

    assert (gate(0.18).verdict, erring("second").verdict) == ("fail", "pass")


def test_the_list_of_findings_shows_a_correction_and_its_undoing_at_once(inspect):
    def listed():
        return [(each.status, each.severity, each.note) for _, each in inspecting.findings(everything=True)]

    [finding] = inspect(0.91).findings
    correcting.correct(finding.id, verdict="noise", note="On purpose.", accept=True)
    assert listed() == [("dismissed", "warning", "On purpose.")]
    assert CliRunner().invoke(app, ["findings", "--all"]).stdout.count("calls this noise") == 1

    correcting.correct(finding.id, verdict="critical", note="It is the only copy.", accept=True)
    assert listed() == [("open", "critical", "It is the only copy.")]

    correcting.undo(finding.id)
    assert listed() == [("open", "warning", "")]


def test_no_release_passes_while_the_stored_tolerances_cannot_be_read(gate, home):
    assert gate(0.1).verdict == "pass"
    for file in home.glob("housecall.db*"):
        file.write_bytes(b"not a database" * 100)

    held = gate(0.1)

    assert (held.verdict, gate(0.5).verdict) == ("hold", "fail")
    assert "tolerances of stored Skills are unknown" in held.reasons[0]
