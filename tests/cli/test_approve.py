import json
import os

import pytest
from typer.testing import CliRunner

from housecall.api import approving
from housecall.cli import app
from housecall.core.approvals import seen
from housecall.core.config import MAX_FILE_BYTES
from tests.guard.conftest import backend, plant  # noqa: F401
from tests.guard.plant import ALL, WAIVED, deploy, restart


@pytest.fixture
def shop(plant, monkeypatch):  # noqa: F811
    monkeypatch.setattr("getpass.getuser", lambda: "alice")
    plant.configure(ALL)
    return plant


def housecall(*words, typed=None):
    return CliRunner().invoke(app, words, input=typed)


def test_a_person_is_shown_every_change_and_asked(shop, monkeypatch):
    monkeypatch.setattr("housecall.cli.approve.has_terminal", lambda: True)
    fix = shop.waiting(deploy("v1\nUndo nothing"), restart("s2"))
    declined = housecall("approve", typed="\n")
    assert (declined.exit_code, shop.store.guard.decisions("f1")) == (1, [])
    for words in (
        "service/cart on shop",
        'version="v1\\nUndo nothing"',
        "version=v2",
        "2. Restart",
        "cannot be undone",
    ):
        assert words in declined.stdout
    assert "Approved by alice" in housecall("approve", "f", typed="y\n").stdout
    assert approving.is_answered(shop.store, fix, shop.now())
    assert [shop.permission("f1", each).verdict for each in fix.awaiting] == ["allowed"] * 2
    assert "runs once" in housecall("approve", typed="y\n").stdout


def test_a_script_approves_only_what_it_saw(shop):
    shop.waiting(deploy())
    asked = housecall("approve", "f1", "--json")
    assert asked.exit_code == 2
    fix = shop.waiting(deploy("v0"))
    stale = housecall("approve", "f1", "--seen", json.loads(asked.stdout)["seen"])
    assert (stale.exit_code, shop.store.guard.decisions("f1")) == (2, [])
    assert "other changes" in stale.stderr
    shop.configure(ALL, approvers="bob")
    assert "does not let alice" in housecall("approve", "f1", "--seen", seen(fix.awaiting)).stderr
    shop.configure(ALL)
    assert json.loads(housecall("approve", "f1", "--seen", seen(fix.awaiting), "--json").stdout)["by"] == "alice"


def test_a_denial_is_final(shop):
    fix = shop.waiting(deploy())
    assert housecall("deny", "last", "--reason", "Wrong version, token=Zq81Yk42aa77").exit_code == 0
    late = housecall("approve", "--seen", seen(fix.awaiting))
    assert "alice denied this fix: Wrong version" in late.stderr
    assert "Zq81" not in str(shop.store.guard.decisions("f1"))


def test_the_stop_switch_works_while_the_configuration_is_broken(backend, shop, monkeypatch):  # noqa: F811
    shop.configure(WAIVED)
    url = os.environ.get("HOUSECALL_DATABASE_URL")
    database = f"database:\n  # ours\n\n  url: {url}\n" if url else "database: {keep: {runs: 9d}}\n"
    monkeypatch.delenv("HOUSECALL_DATABASE_URL", raising=False)
    (shop.home / "housecall.yaml").write_text(f"policy: [\n{database}devices: 'x", newline="\r\n")
    stopped = housecall("stop", "--reason", "Freeze")
    assert stopped.exit_code == 0, stopped.stderr
    assert shop.store.guard.stopped().reason == "Freeze"

    monkeypatch.setenv("HOUSECALL_DATABASE_URL", url or "")
    shop.configure(WAIVED)
    assert "alice stopped all changes: Freeze" in shop.make("f1", restart()).observed
    assert "Freeze" in housecall("policy", "check").stdout
    assert housecall("stop", "--config", "misspelt.yaml").exit_code == 2
    assert json.loads(housecall("resume", "--json").stdout) == {"resumed": True}
    assert shop.make("f1", restart()).outcome == "done"
    assert [each.action for each in shop.audit()][:3] == ["changes.stop", "change.blocked", "changes.resume"]


def test_the_stop_switch_works_while_the_configuration_is_too_large(shop):
    (shop.home / "housecall.yaml").write_text("database: {keep: {runs: 9d}}\ndevices:\n" + "#" * MAX_FILE_BYTES)
    stopped = housecall("stop", "--reason", "Freeze")
    assert stopped.exit_code == 0, stopped.stderr
    assert shop.store.guard.stopped().reason == "Freeze"


def test_the_check_finds_rules_that_never_fit_and_locks_that_need_a_person(shop):
    assert housecall("policy", "check").exit_code == 0
    shop.configure(WAIVED, ALL | {"arguments": {"verison": {"matches": "v*"}}}, deny=[{"devices": "shpo"}])
    shop.faults = [lambda _: setattr(shop, "readable", False)]
    shop.make("f1", restart())
    checked = housecall("policy", "check", "--json")
    found = {each["name"]: each for each in map(json.loads, checked.stdout.splitlines())}
    assert checked.exit_code == 1
    assert "WITHOUT an approval" in found["allow 1"]["detail"]
    assert [name for name, each in found.items() if not each["ok"]] == [
        "deny 1",
        "allow 2",
        "lock on service/cart on shop",
    ]
    assert housecall("policy", "unlock", "f1").stdout == "Freed service/cart on shop.\n"
    assert "lock on" not in housecall("policy", "check").stdout
