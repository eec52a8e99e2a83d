"""What gets through the door, and what does not."""

import ast
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

import housecall
from housecall.api import approving
from housecall.core.actions import Call
from housecall.core.errors import HousecallError
from housecall.guard.limits import screen_taken
from housecall.store.retention import expire
from housecall.store.settings import Retention
from tests.guard.plant import ALL, WAIVED, deploy, restart
from tests.servers.stand_in import Said


def test_nothing_changes_until_the_lines_from_the_dry_run_are_added_and_a_person_approves(plant):
    plant.configure()
    change = plant.prepare("f1", deploy())
    assert (change.target, change.summary) == ("service/cart", "Put cart from v2 on v1")
    assert change.undo.arguments == {"service": "cart", "version": "v2"}
    assert plant.attempt("f1", change, "api", 0).outcome == "blocked"
    with pytest.raises(HousecallError, match="No rule"):
        plant.approve("f1", [change], "alice")

    plant.configure(*yaml.safe_load(plant.permission("f1", change).lines)["policy"]["allow"])
    assert plant.permission("f1", change).verdict == "needs_approval"
    assert "no approval" in plant.attempt("f1", change, "api", 0).observed
    assert plant.version() == "v2"

    plant.approve("f1", [change], "alice")
    plant.faults = [lambda apply: written.extend(plant.audit()) or apply()]
    written = []
    done = plant.attempt("f1", change, "api", 0)
    assert (done.outcome, done.outputs, plant.version()) == ("done", {"previous": "v2"}, "v1")
    assert written[-1].action == "change.send"  # before the device heard of it
    assert "approved by alice" in written[-1].detail
    assert '"version": "v1"' in written[-1].detail
    assert plant.audit()[-1].action == "change.done"


def test_reading_and_what_is_well_already_need_no_policy(plant):
    plant.configure()
    assert plant.make("f1", restart(action="shop.look"), None).outputs == {"version": "v2"}
    well = plant.make("f1", deploy("v2"), None)
    assert (well.outcome, well.strategy, plant.posts) == ("done", None, [])


def test_what_is_well_already_must_meet_the_precondition_unless_this_fix_made_it_so(plant):
    plant.configure(WAIVED)
    change = plant.prepare("f1", deploy("v2"))
    plant.up = False
    event = plant.prepare("f1", deploy("v2"))
    assert (event.reason, event.change.target) == ("It only looks done: cart is down", "service/cart")
    assert plant.attempt("f1", change, None, 0).outcome == "blocked"
    plant.up, plant.faults = True, [lambda apply: apply() or setattr(plant, "up", False)]
    assert plant.make("f1", deploy()).outcome == "done"
    assert plant.make("f1", deploy(step="s2"), None, 1).outcome == "done"


def test_a_command_from_a_file_of_actions_runs_only_under_a_rule_even_to_read(plant):
    mark, peek = restart(action="shop.mark"), restart(action="shop.peek")
    plant.configure(WAIVED, deny=[{"targets": "*cart"}])
    event = plant.prepare("f1", peek)
    assert (event.category, plant.permission("f1", event.change).verdict) == ("blocked", "forbidden")
    plant.configure()
    change = plant.prepare("f1", mark)
    assert (change.summary, change.before) == ("Move cart from (not read) to v9", {})
    assert "No rule" in plant.attempt("f1", change, "api", 0).observed
    assert plant.attempt("f1", change.model_copy(update={"action": "shop.peek"}), None, 0).outcome == "blocked"
    assert not (plant.folder / "trace").exists()

    plant.configure(*yaml.safe_load(plant.permission("f1", change).lines)["policy"]["allow"])
    plant.approve("f1", [change], "alice")
    assert "no approval" in plant.make("f1", mark).observed  # she was not told what it moves from
    plant.configure(ALL)
    assert plant.make("f1", peek, None).outcome == "done"
    plant.configure(WAIVED)
    plant.faults = [lambda apply: apply() or plant.configure()]  # what has been sent is still looked up
    assert plant.make("f2", mark).outcome == "done"


def test_a_screen_takes_one_fix_at_a_time_whatever_their_targets(plant, monkeypatch):
    plant.configure(WAIVED | {"strategies": "gui"})
    restarting = plant.actions["shop.restart"]  # requests stand for clicks
    plant.actions = {
        "shop.restart": restarting.model_copy(update={"strategies": {"gui": restarting.strategies["api"]}})
    }
    answers, begun, heard = [], threading.Event(), threading.Event()

    def asked(*arguments):
        answers.append(answer := screen_taken(*arguments))
        if begun.is_set():
            heard.set()
        return answer

    monkeypatch.setattr("housecall.guard.door.screen_taken", asked)
    plant.faults = [lambda apply: (begun.set(), heard.wait(120), answers.append(len(plant.posts)), apply())[-1]]
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(plant.make, "f1", restart(), "gui")
        assert begun.wait(120)
        second = plant.make("f2", restart(service="price"), "gui")
    assert (first.result().outcome, second.outcome) == ("done", "done")
    assert {"Fix f1 is using the screen of shop.", 1} <= set(answers)


def test_one_approval_covers_the_known_steps_and_a_retry_but_nothing_beyond(plant):
    plant.configure(ALL)
    plant.approve("f1", plant.waiting(deploy(), restart("s2")).awaiting, "alice")
    for fix, beyond in (
        ("f1", deploy("v0")),
        ("f1", deploy(service="price")),
        ("f1", restart(device="spare")),
        ("f2", deploy()),
    ):
        assert "no approval" in plant.make(fix, beyond).observed
    plant.faults = [lambda _: Said("busy", 500)]
    assert plant.make("f1", deploy()).outcome == "failed"
    assert plant.make("f1", deploy(step="s1.retry"), number=1).outcome == "done"
    assert plant.make("f1", restart("s2"), number=2).outcome == "done"  # though `served` has drifted
    assert "no approval" in plant.make("f1", restart("s4"), number=3).observed
    assert plant.starts() == 1


def test_two_approvals_and_four_workers_run_it_once(backend, plant):
    plant.configure(ALL)
    change, together = plant.prepare("f1", restart()), threading.Barrier(4)

    def work(person, number):
        together.wait()
        decision = plant.approve("f1", [change], person)
        return decision.repeated, plant.attempt("f1", change, "api", number).outcome

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, ["alice", "alice", "bob", "carol"], [0, 0, 0, 1]))
    assert sorted(results) == [(False, "done"), *[(True, "done")] * 3]
    plant.approve("f1", [change], "dave")  # too late to earn a second run
    assert plant.make("f1", restart("s2"), number=2).outcome == "blocked"
    assert (plant.starts(), len(plant.posts)) == (1, 1)


def edit_the_action(plant):
    plant.configure(ALL, timeout="21s")


def break_the_file(plant):
    (plant.home / "housecall.yaml").write_text("policy: [")


@pytest.mark.parametrize(
    ("meanwhile", "why"),
    [
        (lambda plant: setattr(plant, "ahead", timedelta(minutes=16)), "has expired"),
        (lambda plant: plant.configure(ALL, deny=[{"targets": "*cart", "reason": "Frozen"}]), "Frozen"),
        (lambda plant: plant.configure(ALL, approvers="bob"), "no longer among"),
        (lambda plant: plant.configure(ALL | {"strategies": "cli"}), "Only cli"),
        (lambda plant: plant.deny("f1", "bob", "Not now"), "bob denied this fix: Not now"),
        (lambda plant: approving.stop(by="bob"), "bob stopped all changes"),
        (lambda plant: (plant.folder / "cart.version").write_text("v3"), "no longer as it was"),
        (edit_the_action, "has been edited"),
        (break_the_file, "not valid YAML"),
    ],
)
def test_the_door_checks_everything_again(plant, meanwhile, why):
    plant.configure(ALL)
    plant.approve("f1", [change := plant.prepare("f1", deploy())], "alice")
    meanwhile(plant)
    attempt = plant.attempt("f1", change, "api", 0)
    assert (attempt.outcome, plant.posts) == ("blocked", [])
    assert why in attempt.observed
    assert why in plant.audit()[-1].detail


def test_a_precondition_is_shown_offers_its_remedy_and_is_read_again_at_the_door(plant):
    plant.configure(WAIVED)
    change = plant.prepare("f1", restart())
    assert change.requires == ("locked is false",)
    plant.locked = True
    assert "cart is locked" in plant.attempt("f1", change, "api", 0).observed
    event = plant.prepare("f1", restart())
    assert (event.category, event.remedy.action, event.change.target) == ("precondition", "shop.deploy", "service/cart")
    assert plant.prepare("f1", restart(), later=True).strategies == ("api", "cli")
    assert not plant.posts


def test_the_door_believes_nothing_of_a_change(plant):
    plant.configure(ALL | {"targets": "service/cart", "strategies": "api"})
    true = plant.prepare("f1", deploy())
    plant.approve("f1", [true], "alice")
    for strategy, forged in (
        ("api", {"arguments": {"service": "price", "version": "v1"}}),
        ("api", {"arguments": {"service": "cart", "version": "v9"}}),
        ("api", {"arguments": {"service": "../cart", "version": "v1"}}),
        ("api", {"device": "spare"}),
        ("api", {"action": "shop.restart", "arguments": {"service": "cart"}}),
        ("api", {"strategies": ()}),
        (None, {"strategies": ()}),
        ("cli", {"strategies": ("api", "cli")}),
        ("gui", {"strategies": ("gui",)}),
    ):
        assert plant.attempt("f1", true.model_copy(update=forged), strategy, 0).outcome == "blocked", forged
    plant.approve("f2", [misleading := true.model_copy(update={"summary": "Look at cart"})], "alice")
    assert plant.attempt("f2", misleading, "api", 0).outcome == "blocked"
    assert (plant.posts, plant.version()) == ([], "v2")


def test_a_screen_cannot_be_used_under_another_name(plant):
    plant.configure(WAIVED)
    device = plant.written["devices"]["shop"] | {"browser": {"url": plant.url}}
    plant.settings.config.devices["shop"] = device
    click = Call(operation="browser.click", arguments={"role": "button", "name": "Restart"})
    plant.actions = {"shop.restart": plant.actions["shop.restart"].model_copy(update={"strategies": {"api": (click,)}})}
    assert "only `gui` may" in plant.make("f1", restart()).observed


def test_a_target_takes_one_fix_at_a_time_and_a_dead_worker_does_not_keep_it(plant):
    plant.configure(WAIVED)
    assert plant.make("f1", restart()).outcome == "done"
    assert "Fix f1 is at work" in plant.make("f2", deploy()).observed
    assert plant.make("f2", restart("s2", "price")).outcome == "done"
    plant.release("f1")
    assert plant.make("f2", deploy()).outcome == "done"
    plant.ahead = timedelta(minutes=10)
    plant.hold("f2")
    plant.ahead = timedelta(minutes=20)
    assert "Fix f2 is at work" in plant.make("f3", restart()).observed
    plant.ahead = timedelta(minutes=30)
    assert plant.make("f3", restart()).outcome == "done"


@pytest.mark.parametrize(
    ("limit", "fix", "service", "release"),
    [
        ("changes_per_hour", "f2", "price", True),
        ("changes_per_target_per_hour", "f2", "cart", True),
        ("fixes_at_once", "f2", "price", False),
        ("targets_per_fix", "f1", "price", False),
    ],
)
def test_limits(plant, limit, fix, service, release):
    plant.configure(WAIVED, limits={limit: 1})
    assert plant.make("f1", restart()).outcome == "done"
    if release:
        plant.release("f1")
    assert f"{limit}, is 1" in plant.make(fix, restart("s2", service), number=1).observed
    plant.ahead = timedelta(minutes=61)
    assert plant.make("f3", restart("s2", service)).outcome == "done"


def test_a_plan_that_is_too_wide_cannot_be_approved(plant):
    plant.configure(ALL, limits={"targets_per_fix": 1})
    with pytest.raises(HousecallError, match="would change 2 targets"):
        plant.approve("f1", plant.waiting(restart(), restart("s2", "price")).awaiting, "alice")


def test_a_credential_is_neither_kept_nor_replaced_by_its_mask(plant):
    plant.configure(WAIVED)
    event = plant.prepare("f1", deploy("password=hunter22"))
    assert event.category == "invalid"
    (plant.folder / "cart.version").write_text("postgres://app:hunter22@db/shop")
    plant.faults = [lambda _: Said("cannot reach postgres://app:hunter22@db/shop", 500)]
    change = plant.prepare("f1", deploy())
    assert change.undo is None
    attempt = plant.attempt("f1", change, "api", 0)
    assert "cannot reach" in attempt.observed
    assert "hunter22" not in str([event, change, attempt, plant.audit(), plant.store.guard.attempts("f1")])


def test_old_records_expire_but_not_an_unknown_outcome(backend, plant):
    plant.configure(ALL)
    plant.approve("f1", plant.waiting(restart(), restart("s2", "price")).awaiting, "alice")
    plant.make("f1", restart())
    plant.faults = [lambda _: setattr(plant, "readable", False)]
    plant.make("f1", restart("s2", "price"), number=1)
    guard = plant.store.guard
    picture = guard.add_screenshot(b"\x89PNG\0", plant.now())
    assert guard.screenshot(picture) == b"\x89PNG\0"
    list(expire(plant.store, Retention(), plant.now() + timedelta(days=401)))
    assert [each.outcome for each in guard.attempts("f1")] == ["unknown"]
    assert (guard.decisions("f1"), guard.screenshot(picture)) == ([], None)


def _is_a_route(call):
    return ast.unparse(call.func) == "router.change"


def test_only_the_guard_changes_a_device():
    root, users = Path(housecall.__file__).parent, {"change": set(), "perform": set()}
    for path in root.rglob("*.py"):
        if ".change(" in (text := path.read_text()) or ".perform(" in text:
            for node in ast.walk(ast.parse(text)):
                name = getattr(node.func, "attr", "") if isinstance(node, ast.Call) else ""
                if name in users and len(node.args) + len(node.keywords) == 3 and not _is_a_route(node):
                    users[name].add(path.relative_to(root).as_posix())
    assert users["change"] == {"guard/sending.py"}
    assert {path.partition("/")[0] for path in users["perform"]} == {"devices"}
