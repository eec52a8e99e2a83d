"""Who runs a fix, and how it ends early. These take their turns without DBOS."""

from datetime import UTC, datetime, timedelta

import pytest

import housecall
from housecall.api import fixing
from housecall.api.fixing.turns import Runner
from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.core.fixes import Fix
from housecall.core.offers import NoSuchFixError
from housecall.incidents.service.offering import ask_for_fix
from housecall.store.fixes import Estate
from housecall.store.retention import expire
from housecall.store.schema.guard import decisions
from housecall.store.settings import Retention
from tests.oncall import OnCall, alert
from tests.store.conftest import backend, store  # noqa: F401

PLAN = """
format: 1
task: Go back
steps:
  - {action: app.deploy, device: prod, arguments: {service: cart, version: v1}}
  - {action: app.deploy, device: prod, arguments: {service: price, version: v6}}
"""


def test_the_store_lets_one_runner_save_and_one_fix_serve_a_diagnosis(store):  # noqa: F811
    def fix(name, status="running", **origin):
        now = datetime.now(UTC)
        return Fix(id=name, task="t", status=status, created_at=now, updated_at=now, plan=(), remaining=(), **origin)

    fixes, first = store.fixes, fix("a1", run_id="r")
    added = [first, fix("a2", run_id="r"), fix("b1"), fix("b2"), fix("c1", undoes="x"), fix("c2", undoes="x")]
    assert [fixes.add(each, Estate()).id for each in added] == ["a1", "a1", "b1", "b2", "c1", "c1"]
    assert [fixes.claim("a1", name, instead_of="") for name in ("one", "two")] == [True, False]
    ended = first.model_copy(update={"status": "stopped"})
    assert [fixes.save_as(name, ended) for name in ("two", "one")] == [False, True]
    assert (fixes.find("A").id, fixes.find("last").id, len(fixes.unfinished())) == ("a1", "c1", 3)
    for unclear in ("b", "%", " "):
        with pytest.raises(NoSuchFixError):
            fixes.find(unclear)
    list(expire(store, Retention(), datetime.now(UTC) + timedelta(days=401)))
    assert (fixes.count(), fixes.get("a1")) == (3, None)


def test_a_fix_has_one_runner_until_that_one_is_dead(site):
    site.configure("waived")
    fix_id = site.submit()
    with (
        Runner.in_passing(site.store, site.settings) as one,
        Runner.in_passing(site.store, site.settings) as two,
        one.turn(fix_id) as turn,
    ):
        assert turn.move()
        with one.turn(fix_id) as same_worker, two.turn(fix_id) as other_worker:
            assert (same_worker, other_worker) == (None, None)
        site.store.workers.remove([one.worker])
        with two.turn(fix_id) as taken_over:
            assert not turn.move()
            while taken_over.move():
                pass
    assert (site.store.fixes.get(fix_id).status, site.posts) == ("succeeded", [("cart", "v1")])


def test_a_fix_is_not_run_on_another_configurations_device_of_the_same_name(site):
    fix_id = site.submit()
    (other := site.home / "staging.yaml").write_text(site.settings.path.read_text().replace("serves: '*'", "serves: x"))
    with Runner.in_passing(site.store, Settings.load(other, site.home)) as runner:
        assert not runner.is_due(site.store.fixes.custody(fix_id))
    assert "began with the devices of" in site.cli("fixes", "resume", fix_id, "--config", other).stderr


def test_a_wait_is_not_due_until_it_is_answered_or_has_expired(site):
    answered, forgotten = site.submit(), site.submit()
    with Runner.in_passing(site.store, site.settings) as runner:

        def due():
            return [runner.is_due(site.store.fixes.custody(each)) for each in (answered, forgotten)]

        assert ([site.turn(each).status for each in (answered, forgotten)], due()) == (["waiting"] * 2, [False] * 2)
        site.approve(answered)
        site.age(forgotten, minutes=61)
        assert due() == [True, True]
    assert site.turn(forgotten).reason == "Nobody approved it within 60 min. Nothing was changed."
    assert (site.turn(answered).status, site.posts) == ("succeeded", [("cart", "v1")])


def test_a_waiting_fix_is_withdrawn_when_its_diagnosis_is_corrected(site, bad_release):
    report = bad_release.diagnose(save=True)
    site.turn(fix_id := site.submit(housecall.plan_fix(report.id)))
    housecall.correct(report.id, cause="web", note="Its pool was full.")
    with Runner.in_passing(site.store, site.settings) as runner:
        assert runner.is_due(site.store.fixes.custody(fix_id))
    site.approve(fix_id)  # by someone who has not seen the correction
    assert site.turn(fix_id).reason == "Its diagnosis was corrected: the cause was web. Nothing was changed."


def test_a_fix_that_lay_for_hours_is_stopped_and_not_sprung_on_anyone(site):
    site.configure("waived")
    site.age(fix_id := site.submit(), hours=5)
    assert (site.turn(fix_id).status, site.posts) == ("stopped", [])


def test_cancelled_midway_it_sends_no_more_says_what_was_done_and_can_be_undone(site, tmp_path):
    site.configure("waived")
    (plan := tmp_path / "plan.yaml").write_text(PLAN)
    counts = set()
    for moves in (2, 3, 7):  # about to send; sent, and not yet noted as done; the last one sent
        site.posts.clear()
        fix_id = site.submit(fixing.preview_task(site.store, site.settings, str(plan), files=True))
        site.turn(fix_id, moves)
        sent = list(site.posts)
        fix = fixing.cancel(site.store, site.settings, fix_id, by="ada")
        assert (site.posts, len(fix.done)) == (sent, len(sent))
        assert fix.status == ("succeeded" if len(sent) == 2 else "stopped")
        assert ("Nothing was changed" in fix.reason) == (not sent)
        if sent:
            assert site.turn(site.submit(fixing.preview_undo(site.store, site.settings, fix_id))).status == "succeeded"
            assert [name for name, _ in site.posts[len(sent) :]] == [name for name, _ in reversed(sent)]
        assert site.versions == {"cart": "v2", "price": "v7"}
        counts.add(len(sent))
    assert counts == {0, 1, 2}


def test_an_action_that_is_gone_stops_the_fix_with_the_reason(site):
    fix_id = site.submit()
    (site.home / "actions" / "app.yaml").unlink()
    fix = site.turn(fix_id)
    assert (fix.status, "app.deploy" in fix.reason) == ("stopped", True)
    with pytest.raises(HousecallError, match="changed nothing"):
        fixing.preview_undo(site.store, site.settings, fix_id)


def test_the_service_asks_for_a_fix_only_if_told_to_and_once_for_an_incident(site, bad_release):
    desk = OnCall(site.store, site.home)
    desk.send(alert("HighErrorRate", "web"))
    desk.reach(1)
    desk.diagnose(lambda _: bad_release.diagnose(save=True))

    def asked(approval="required", **recovery):
        site.configure(approval, recovery)
        ask_for_fix(site.store, site.settings, desk.only(), desk.now)
        return site.store.fixes.count()

    assert [asked(), asked(None, automatic=True), asked(automatic=True)] == [0, 0, 1]
    assert any("was not asked for" in entry.text for entry in desk.journal())
    fix_id = fixing.find(site.store, "last").id
    assert site.turn(fix_id).status == "waiting"
    fixing.cancel(site.store, site.settings, fix_id, by="ada")
    assert (asked(automatic=True), site.posts) == (1, [])


def test_a_damaged_approval_stops_its_fix_by_name_and_is_not_waited_out_as_an_outage(site):
    site.turn(fix_id := site.submit(housecall.plan_task("app.deploy", {"service": "cart", "version": "v1"})))
    site.approve(fix_id)
    with site.store.database.writing() as connection:
        connection.execute(decisions.update().values(record="{"))
    with Runner.in_passing(site.store, Settings.load(None, site.home)) as runner, runner.turn(fix_id) as turn:
        turn.move()
    fix = site.store.fixes.get(fix_id)
    assert (fix.status, site.posts) == ("stopped", [])
    assert f"A decision on fix {fix_id} is damaged" in fix.reason
