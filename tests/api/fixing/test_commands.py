"""The commands and the Python API, on DBOS. Those that are killed or interrupted are real processes."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from dbos import DBOS

import housecall
from housecall.core.fixes import Attempt
from tests.servers.models import scripted_model
from tests.servers.process import wait_until
from tests.serving import service

DEPLOY = ("run", "app.deploy", "service=cart", "version=v1")


@contextmanager
def command(*words, **streams):
    streams = streams or {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-m", "housecall", *words], text=True, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def reaches(site, status):
    return wait_until(lambda: site.store.fixes.latest(1, statuses=[status]), f"a fix that is {status}")[0]


def test_a_dry_run_shows_target_change_undo_and_policy_and_starts_nothing(site, bad_release):
    report = bad_release.diagnose(save=True)
    result = site.cli("fix", "last")
    for words in ("service/cart, on prod", "Replace cart v2 with v1", "Undo", "Needs approval", "no signal to watch"):
        assert words in result.stdout
    assert (result.exit_code, result.stdout.split("\n")[-2].strip()) == (0, f"housecall fix {report.id} --apply")
    said = json.loads(site.cli("fix", "last", "--json").stdout)
    assert (said["status"], said["possible"], said["steps"][0]["permission"]) == ("planned", True, "needs_approval")
    assert (site.posts, site.store.fixes.count(), (site.home / "workflows.db").exists()) == ([], 0, False)


def test_without_a_policy_apply_does_nothing_and_shows_the_rule_to_add(site):
    site.configure(None)
    result = site.cli(*DEPLOY, "--apply")
    assert (result.exit_code, site.posts, site.store.fixes.count()) == (1, [], 0)
    assert ("Forbidden" in result.stdout, "allow:" in result.stdout) == (True, True)


def test_a_rollback_does_not_throw_a_newer_release_away(site, bad_release):
    site.configure("waived")
    bad_release.diagnose(save=True)
    site.versions["cart"] = "v3"
    result = site.cli("fix", "last", "--apply")
    assert (result.exit_code, site.posts, "version is v3, and was v2" in result.stdout) == (1, [], True)
    site.status = 503
    assert "cannot be checked" in housecall.plan_fix("last").obstacle


def test_nor_one_that_came_while_it_waited_for_its_approval(site, bad_release):
    bad_release.diagnose(save=True)
    site.turn(fix_id := site.submit(housecall.plan_fix("last")))
    site.approve(fix_id)
    site.versions["cart"] = "v3"
    site.configure("waived")
    fix = site.turn(fix_id)
    assert (fix.status, site.posts, "version is v3, and was v2" in fix.reason) == ("stopped", [], True)


def test_an_undo_warns_of_a_release_that_came_after_the_fix(site):
    site.configure("waived")
    site.turn(fix_id := site.submit())
    assert housecall.plan_undo(fix_id).warnings == ()
    site.versions["cart"] = "v3"
    [warning] = json.loads(site.cli("fixes", "--json", "--config", site.settings.path, "undo", fix_id).stdout)[
        "warnings"
    ]
    assert "version is v3, and was left at v1" in warning


def test_a_dry_run_does_not_call_possible_what_an_unmet_precondition_would_stop(site):
    unmet = "    precondition: [{value: '{state.version}', is: v0, otherwise: it is too new}]\n"
    (file := site.home / "actions" / "app.yaml").write_text(file.read_text() + unmet)
    result = site.cli(*DEPLOY)
    assert (result.exit_code, "too new" in result.stdout, "--apply" in result.stdout) == (1, True, False)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["fix", "nothing"], "No stored run"),
        (["run", "app.deploy", "service=cart"], "version"),
        (["run", "app.deploy", "service=--all", "version=v1"], "service"),
        (["run", "put cart back"], "needs a model"),
        (["run", "missing.yaml"], "missing.yaml"),
        ([*DEPLOY, "--device", "nowhere"], "nowhere"),
        ([*DEPLOY, "--no-wait"], "goes with --apply"),
        (["fixes", "undo", "last"], "No fix"),
    ],
)
def test_bad_input_is_named(site, words, said):
    result = site.cli(*words)
    assert (result.exit_code, said in result.stderr) == (2, True), result.output


@pytest.mark.parametrize(("task", "version", "said"), [("app.deploy", None, "NoneType"), ("a.yaml", "v1", "its own")])
def test_a_program_s_bad_arguments_are_named(site, task, version, said):
    with pytest.raises(housecall.HousecallError, match=said):
        housecall.plan_task(task, {"service": "cart", "version": version})


def test_what_a_scripted_model_planned_is_carried_out_by_a_command_that_asks_no_model(site):
    arguments = [{"name": "service", "value": "cart"}, {"name": "version", "value": "v1"}]
    with scripted_model({"steps": [{"action": "app.deploy", "device": "prod", "arguments": arguments}]}) as model:
        site.configure(models={"small": model.settings()})
        result = site.cli("run", "put cart back on v1")
    assert result.stdout.split("\n")[-2].strip() == f"housecall {' '.join(DEPLOY)} --device prod --apply", result.output


def test_a_secret_in_a_task_is_neither_shown_nor_stored(site):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    result = site.cli("run", "app.deploy", "service=cart", f"version={token}", "--apply", "--no-wait")
    assert (result.exit_code, token in result.output, site.store.fixes.count()) == (2, False, 0), result.output


def test_left_waiting_it_is_approved_elsewhere_resumed_and_undone_through_the_guard(site):
    left = site.cli(*DEPLOY, "--apply", "--no-wait", "--json")
    fix_id = json.loads(left.stdout)["id"]
    assert (left.exit_code, site.posts) == (3, [])
    assert "housecall approve" in site.cli("fixes", "show", fix_id).stdout
    site.approve(fix_id)
    shown = site.cli("fixes", "show", fix_id).stdout
    assert (shown.split()[0], "housecall approve" in shown, "fixes resume" in shown) == ("ANSWERED", False, True)
    resumed = site.cli("fixes", "resume", fix_id[:6])
    assert (resumed.exit_code, "API on prod: done" in resumed.stderr) == (0, True)
    assert "no alert or metric to watch" in resumed.stdout
    assert "Approved by bo" in site.cli("fixes", "show", "last").stdout

    shown = []
    denied = housecall.carry_out(housecall.plan_undo(fix_id), approve=lambda changes: shown.extend(changes) or "no")
    assert (denied.status, [each.summary for each in shown]) == ("stopped", ["Replace cart v1 with v2"])
    undone = housecall.carry_out(housecall.plan_undo(fix_id), approve=lambda _: True)
    assert (undone.status, undone.undoes, site.posts) == ("succeeded", fix_id, [("cart", "v1"), ("cart", "v2")])
    assert "undone already" in site.cli("fixes", "undo", fix_id).stderr
    assert [line.split()[4] for line in site.cli("fixes").stdout.splitlines()] == ["succeeded", "stopped", "succeeded"]


def test_screenshots_are_saved_beside_the_attempts(site, tmp_path):
    now, fix = datetime.now(UTC), site.store.fixes.get(site.submit())
    pictures = (site.store.guard.add_screenshot(b"\x89PNG picture", now), "expired")
    tried = {"step": "1", "device": "prod", "observed": "It says \x1b[2J", "started_at": now, "screenshots": pictures}
    site.store.fixes.save(fix.model_copy(update={"attempts": (Attempt(strategy="gui", outcome="failed", **tried),)}))
    result = site.cli("fixes", "show", fix.id, "--screenshots", tmp_path / "new")
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == [b"\x89PNG picture"]
    assert ("GUI on prod: failed. It says \\x1b[2J" in result.stdout, "no longer" in result.stderr) == (True, True)


def test_on_a_terminal_it_asks_and_ctrl_c_in_mid_change_leaves_a_clear_state(site, tmp_path):
    steps = [{"action": "app.deploy", "arguments": {"service": name, "version": "v0"}} for name in site.versions]
    (plan := tmp_path / "plan.yaml").write_text(json.dumps({"format": 1, "task": "Go back", "steps": steps}))
    site.answering.clear()
    ours, theirs = pty.openpty()
    heard = bytearray()

    def hear(words):
        def has_come():
            while select.select([ours], [], [], 0)[0]:
                heard.extend(os.read(ours, 65536))
            return words in heard

        wait_until(has_come, words)

    try:
        os.write(ours, b"n\n")  # typed before the question, and so no answer to it
        with command("run", plan, "--apply", stdin=theirs, stdout=theirs, stderr=theirs) as process:
            hear(b"Approve these 2 changes? [y/N]")
            assert site.posts == []
            os.write(ours, b"y\n")
            wait_until(lambda: site.posts, "the first change")
            process.send_signal(signal.SIGINT)
            hear(b"Stopping once")
            site.answering.set()
            hear(b"housecall fixes undo")
            assert process.wait(120) == 130
    finally:
        os.close(ours)
        os.close(theirs)
    fix = site.store.fixes.find("last")
    assert (fix.status, site.posts) == ("stopped", [("cart", "v0")])
    assert fix.reason.endswith("Done so far: Replace cart v2 with v0 (prod).")


def test_killed_in_mid_change_it_is_taken_over_by_the_service_and_nothing_is_sent_twice(site):
    site.answering.clear()
    with command(*DEPLOY, "--apply") as process:
        site.approve(reaches(site, "waiting").id)
        wait_until(lambda: site.posts, "the change")
        process.send_signal(signal.SIGKILL)
        process.wait()
    shown = site.cli("fixes", "show", "last").stdout
    assert ("INTERRUPTED" in shown, "may have been sent: Replace cart v2 with v1" in shown) == (True, True)

    def workflows():
        return {each.status for each in DBOS.list_workflows(name="fix")}

    with service(site.settings):
        fix = reaches(site, "succeeded")
        assert (site.posts, [each.outcome for each in fix.attempts]) == ([("cart", "v1")], ["done"])

        # One that the service is asked for holds no workflow while it waits.
        site.answering.set()
        undo = site.submit(housecall.plan_undo(fix.id))
        reaches(site, "waiting")
        wait_until(lambda: workflows() == {"SUCCESS"}, "every workflow to end, the killed one too")
        site.approve(undo)
        wait_until(lambda: site.store.fixes.get(undo).status == "succeeded", "the undo")
    assert site.posts == [("cart", "v1"), ("cart", "v2")]
