"""Whole sessions from the command line, with scripted metrics and a scripted controller."""

import json
import os
import signal
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from housecall.api.stabilizing import deciding
from housecall.cli import app
from housecall.control.live import accounts, steering
from housecall.core.errors import SourceError, StoreError
from housecall.core.stabilizing import Moment
from housecall.incidents.service.running import Pace, Service
from housecall.store import stabilizing
from housecall.store.database import Database
from tests.control.live.rig import ACTIONS, BUSY, RULE
from tests.servers.process import wait_until
from tests.servers.stand_in import Said

WAIVED = {"allow": [RULE | {"approval": "waived"}]}
ORIGINAL = {"replicas": 2, "shed": 0}


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(arguments))
    assert result.exit_code == status, result.output
    return result.output


def scaled(rig, service=0):
    return any(each.value == 5 for each in deciding.account(rig.store, "last").holdings[2 * service :][:1])


def steps(script, *stages):
    """Each stage is a condition, and what to do at the first tick at which it holds."""
    left = list(stages)
    script.on_tick = lambda: left and left[0][0]() and left.pop(0)[1]()


def end(rig):
    return lambda: deciding.close(rig.store, "last", by="bob")


def test_by_default_it_only_shows_what_it_would_do_and_the_rule_that_it_lacks(rig, script):
    rig.configure(allow=[])
    shown = run("stabilize", "--once")
    assert "cart   absorb     would set replicas 2 → 5: Busy." in shown
    assert 'actions: "shop.scale"' in shown
    assert "No rule of the policy" in run("stabilize", "--apply", status=1)
    rig.configure(**WAIVED)
    assert "Nothing was changed." in run("stabilize", "--for", "300ms")
    assert rig.posts == []


def test_it_waits_for_a_second_person_whatever_is_waived_and_hands_back_when_it_is_ended(rig, script):
    rig.configure(approvers="bob", **WAIVED)
    steps(script, (lambda: scaled(rig), end(rig)))

    def second_person():
        wait_until(rig.store.stabilizing.count, "the request")
        asked = deciding.account(rig.store, "last")
        seen.append((asked.status, list(rig.posts)))
        deciding.approve(rig.store, rig.settings, "last", seen=asked.seen, by="bob")

    seen = []
    (thread := threading.Thread(target=second_person)).start()
    shown = run("stabilize", "--apply")
    thread.join()

    assert seen == [("waiting", [])]
    for words in (
        "Approved by bob",
        "absorb     replicas 2 → 5: Busy.",
        "5 → 2, handed back",
        "back as it was found",
        "bob ended it",
    ):
        assert words in shown
        assert words in run("stabilize", "show")
    assert rig.knobs["cart"] == ORIGINAL
    assert json.loads(run("stabilize", "list", "--json"))["session"]["grant"]["by"] == "bob"
    assert "change" in {each["kind"] for each in json.loads(run("stabilize", "show", "--json"))["timeline"]}


def test_an_approval_names_what_was_shown_and_end_means_the_session_that_acts(rig):
    session = rig.ask()
    watcher = session.model_copy(update={"id": "later", "acts": False, "created_at": rig.now()})
    assert f"--seen {session.seen}" in run("stabilize", "approve", status=2)
    assert "not the digest" in run("stabilize", "approve", "--seen", "0" * 32, status=2)
    assert "It acts until" in run("stabilize", "approve", "s", "--seen", session.seen)
    first = deciding.account(rig.store, "s1").session.grant.until
    run("stabilize", "approve", "--seen", session.seen)
    assert deciding.account(rig.store, "s1").session.grant.until > first
    rig.store.stabilizing.add(
        watcher, *[getattr(rig.store.stabilizing.find("s1"), each) for each in ("runner", "estate")]
    )
    run("stabilize", "end")
    assert {each.state for each in deciding.account(rig.store, "s1").holdings} == {"returned"}
    assert "has ended" in run("stabilize", "approve", "s1", "--seen", session.seen, status=2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_hands_back(rig, script, number):
    script.say_yes()
    steps(script, (lambda: scaled(rig), lambda: os.kill(os.getpid(), number)))
    *_, last = run("stabilize", "--apply", "--json").splitlines()
    assert (json.loads(last)["status"], len(rig.posts), rig.knobs["cart"]) == ("ended", 2, ORIGINAL)


def test_it_warns_before_an_expiry_that_would_drop_a_busy_service_and_then_hands_back(rig, script, monkeypatch):
    script.say_yes()
    ahead, begin = [timedelta(0)], steering.Steering.__init__

    def with_a_fast_clock(self, *given):
        begin(self, *given)
        clock = self._clock
        self._clock = lambda: clock() + ahead[0]

    def warned():
        return any(
            each.kind == "warning"
            for each in rig.store.stabilizing.timeline(deciding.latest(rig.store, 1)[0].session.id)
        )

    monkeypatch.setattr(steering.Steering, "__init__", with_a_fast_clock)
    skip = lambda minutes: lambda: ahead.insert(0, timedelta(minutes=minutes))  # noqa: E731
    steps(script, (lambda: scaled(rig), skip(13)), (warned, skip(16)))
    shown = run("stabilize", "--apply")
    assert shown.count("goes back (replicas 5 → 2), which may not carry its load") == 1
    assert ("Its time is up." in shown, rig.knobs["cart"]) == (True, ORIGINAL)


def test_keep_leaves_the_settings(rig, script):
    script.say_yes()
    steps(script, (lambda: scaled(rig), lambda: deciding.keep(rig.store, rig.settings, "last", by="bob")))
    assert "bob chose to keep 5; it was 2." in run("stabilize", "--apply")
    assert (rig.knobs["cart"]["replicas"], deciding.unfinished(rig.store)) == (5, [])


def test_only_an_approver_may_keep_the_settings_but_anybody_may_end(rig):
    rig.configure(approvers="alice")
    rig.approve(), rig.turn(5)
    assert "Its approvers: alice" in run("stabilize", "end", "--keep", status=2)
    assert (deciding.account(rig.store, "s1").status, rig.audit()[-1][0]) == ("acting", "stabilize.keep.refused")
    assert deciding.close(rig.store, "s1", by="bob").status == "owing"


@pytest.fixture
def outage(monkeypatch):
    """How many of the next writes fail."""
    left, writing = [0], Database.writing

    def failing(self, **options):
        if left[0]:
            left[0] -= 1
            raise StoreError("Cannot use the database.")
        return writing(self, **options)

    monkeypatch.setattr(Database, "writing", failing)
    monkeypatch.setattr(accounts, "PAUSE", 0.01)
    return left


def test_it_outlasts_a_short_outage_of_the_database(rig, script, outage):
    script.say_yes()
    steps(
        script,
        (lambda: scaled(rig), lambda: (outage.insert(0, 4), script.wants.update(price={"replicas": 5}))),
        (lambda: scaled(rig, 1), end(rig)),
    )
    shown = run("stabilize", "--apply")
    assert (shown.count("Nothing is changed without the database"), "bob ended it" in shown) == (1, True)
    assert rig.knobs == {"cart": ORIGINAL, "price": ORIGINAL}


def test_after_a_long_outage_it_hands_back_once_the_database_answers(rig, script, outage, monkeypatch):
    monkeypatch.setattr(steering, "LONGEST_OUTAGE", timedelta(0))
    script.say_yes()
    steps(script, (lambda: scaled(rig), lambda: outage.insert(0, 4)))
    assert ("The database did not answer." in run("stabilize", "--apply"), rig.knobs["cart"]) == (True, ORIGINAL)


def test_if_the_database_stays_away_it_says_what_to_put_back(rig, script, outage, monkeypatch):
    monkeypatch.setattr(steering, "LONGEST_OUTAGE", timedelta(0))
    monkeypatch.setattr(deciding, "PATIENCE", timedelta(0))
    script.say_yes()
    steps(script, (lambda: scaled(rig), lambda: outage.insert(0, 10**6)))
    assert "replicas may still be 5, and was found at 2." in run("stabilize", "--apply", status=2)
    assert len(rig.posts) == 1


def test_a_restored_debt_waits_for_a_person_and_a_restore_forgets_none(rig, tmp_path):
    rig.approve(), rig.turn(5)
    run("backup", file := str(tmp_path / "backup.zip"))
    assert "originals would be lost" in run("restore", file, "--force", status=2)
    run("stabilize", "end", "--keep")
    assert "NOT handed back: cart replicas is 5 (was 2)." in run("restore", file, "--force")
    rig.store.stabilizing.beat("s1", rig.now() - timedelta(minutes=1))
    deciding.settle(rig.store, rig.settings)
    assert (rig.knobs["cart"]["replicas"], "comes from a backup" in run("stabilize", "show")) == (5, True)
    run("stabilize", "end")
    assert rig.knobs["cart"] == ORIGINAL


def test_a_debt_of_a_day_waits_for_a_person(rig):
    rig.approve(), rig.turn(5)
    rig.store.stabilizing.beat("s1", rig.now() - timedelta(hours=25))
    (account,) = deciding.settle(rig.store, rig.settings)
    assert (account.owed[0].note, len(rig.posts)) == (deciding.TOO_OLD, 1)
    run("stabilize", "end")
    assert rig.knobs["cart"] == ORIGINAL


def test_the_handover_names_what_is_in_force(rig):
    def told():
        return " ".join(run("handover").split())

    rig.approve(), rig.turn(5)
    assert "approved by alice. Until then cart replicas is 5 (was 2)." in told()
    end(rig)()
    assert "NOT handed back: cart replicas is 5 (was 2)." in told()
    rig.hand_back()
    assert "no open incident Stabilised - Session" in told()
    assert "Every setting is back as it was found." in told()


def test_the_terms_show_arguments_that_the_target_does_not(rig, script):
    declared = ACTIONS.replace("{service: name, replicas:", "{service: name, zone: name, replicas:")
    (rig.home / "actions" / "knobs.yaml").write_text(declared.replace('{replicas: "', '{zone: "{zone}", replicas: "'))
    rig.configure({"arguments": {"service": "cart", "zone": "east"}})
    assert "shop.scale of service/cart on cart (zone=east)" in run("stabilize", "--once", "--service", "cart")


@pytest.mark.parametrize("vitals", [SourceError("It is down."), {"cart": "It is down.", "price": BUSY}])
def test_without_metrics_it_holds_still_and_says_so_once(rig, script, vitals):
    script.say_yes()
    script.vitals = vitals
    steps(script, *[(lambda: True, list)] * 3, (lambda: True, end(rig)))
    said = [line for line in run("stabilize", "--apply").splitlines() if "holding still" in line and "cart" in line]
    assert ([line.endswith("It is down.") for line in said], rig.posts) == ([True], [])


def test_a_device_that_hangs_holds_up_no_other_service(rig, script):
    script.say_yes()
    (rig.home / "actions" / "knobs.yaml").write_text(ACTIONS.replace("timeout: 5s", "timeout: 120s"))
    released, meanwhile = threading.Event(), []
    rig.on_post = lambda service, _: service == "cart" and released.wait(100)
    steps(
        script,
        (lambda: rig.posts, lambda: script.wants.update(price={"replicas": 5})),
        (lambda: scaled(rig, 1), lambda: (meanwhile.append(rig.knobs["cart"]["replicas"]), end(rig)(), released.set())),
    )
    run("stabilize", "--apply")
    assert (meanwhile, rig.knobs) == ([2], {"cart": ORIGINAL, "price": ORIGINAL})


def test_a_refusal_ends_it_and_the_other_knobs_are_handed_back(rig, script):
    script.say_yes()
    rig.on_post = lambda service, _: service == "price" and Said("no", 403)
    steps(script, (lambda: scaled(rig), lambda: script.wants.update(price={"replicas": 5})))
    assert "price refused to set price replicas" in run("stabilize", "--apply", status=1)
    assert ([service for service, _ in rig.posts], rig.knobs["cart"]) == (["cart", "price", "cart"], ORIGINAL)


def test_a_renewal_is_told_and_a_device_s_credential_is_not(rig, script):
    written = json.loads((path := rig.home / "housecall.yaml").read_text())
    written["devices"]["cart"]["http"]["bearer_token"] = secret = "plum-walrus-teapot"
    path.write_text(json.dumps(written))
    rig.on_post = lambda *_: Said(f"bad request from {secret}", 400)

    def renew():
        deciding.approve(rig.store, rig.settings, "last", seen=deciding.account(rig.store, "last").seen, by="bob")

    def hindered():
        return "change.blocked" in dict(rig.audit())

    script.say_yes()
    steps(script, (hindered, renew), (lambda: True, end(rig)))
    shown = run("stabilize", "--apply")
    assert (shown.count("Approved by"), shown.count("Renewed by bob"), "bad request from" in shown) == (1, 1, True)
    assert secret not in shown + run("stabilize", "show", "--json") + str(rig.audit())


def test_the_stop_switch_freezes_the_settings_and_every_command_says_what_is_owed(rig, script):
    from housecall.api import approving

    script.say_yes()
    steps(script, (lambda: scaled(rig), lambda: approving.stop(by="bob")))
    owed = "NOT handed back: cart replicas is 5 (was 2)."
    assert owed in run("stabilize", "--apply", status=1)
    assert owed in run("stabilize", "end", status=1)
    for command, status in ((["stabilize", "list"], 0), (["policy", "check"], 1), (["resume"], 0)):
        assert owed in " ".join(run(*command, status=status).split())
    run("stabilize", "end")
    assert rig.knobs["cart"] == ORIGINAL


def test_after_a_kill_it_says_what_is_owed_until_the_service_hands_it_back(rig):
    code = "from tests.control.live.rig import *; from housecall.cli import main; "
    code += "Script().install(setattr).say_yes(); main()"
    command = [sys.executable, "-c", code, "stabilize", "--apply"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], stdout=subprocess.DEVNULL) as process:
        rig.on_post = lambda *_: (process.kill(), process.wait())  # before it can hear the answer
        wait_until(lambda: rig.knobs["cart"]["replicas"] == 5, "the change")
    rig.on_post = lambda *_: None
    assert "NOT handed back: cart replicas is 2 or 5 (was 2)." in run("stabilize", "show")
    with Service(rig.settings, pace=Pace(tick=0.05)):
        wait_until(lambda: not deciding.unfinished(rig.store), "the hand-back")
    assert rig.knobs["cart"] == ORIGINAL
    assert "Its process ended without handing back." in run("stabilize", "show")


@pytest.mark.parametrize(
    ("knob", "why"),
    [
        ({"action": "shop.sclae"}, "no action named shop.sclae"),
        ({"parameter": "replica"}, "did you mean replicas?"),
        ({"maximum": ""}, "give replicas a `maximum`"),
        ({"minimum": 0}, "cannot go below 1"),
        ({"arguments": {"service": "cart"}}, "knobs.replicas: it is the same setting as cart replicas"),
        ({"arguments": {}}, "needs a value for service"),
    ],
)
def test_a_wrong_knob_is_named(rig, script, knob, why):
    rig.configure(knob | {"device": "cart"})
    assert why in run("stabilize", status=2)


def test_what_is_missing_is_named(rig):
    assert "no Prometheus source" in run("stabilize", status=2)
    assert "no Prometheus source" in " ".join(run("doctor", status=1).split())
    assert "did you mean cart?" in run("stabilize", "--service", "carts", status=2)
    (rig.home / "housecall.yaml").unlink()
    assert "names no service to stabilise" in run("stabilize", status=2)


def test_a_setting_that_is_outside_its_bounds_already_is_left_alone(rig, script):
    rig.knobs["cart"]["replicas"] = 12
    shown = run("stabilize", "--once")
    assert ("cart replicas is left alone: it is 12 now" in shown, "would set" in shown) == (True, False)


def test_a_timeline_is_bounded(rig, monkeypatch):
    monkeypatch.setattr(stabilizing, "MOST_MOMENTS", 3)
    rig.ask()
    for number in range(5):
        rig.store.stabilizing.note("s1", [Moment(at=rig.now(), kind="note", words=str(number))])
    assert [each.words for each in rig.store.stabilizing.timeline("s1")] == ["2", "3", "4"]
