"""A stand-in deploy API as the device, and a simulated bad release for the real diagnosis to find."""

import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from housecall.api import approving, fixing
from housecall.api.fixing.turns import Runner
from housecall.cli import app
from housecall.core.approvals import seen
from housecall.store import open_store
from tests.servers.stand_in import Said, stand_in
from tests.serving import configure
from tests.worlds import ONSET

ACTIONS = """
format: 1
actions:
  app.deploy:
    description: Run a version
    parameters: {service: name, version: name}
    target: service/{service}
    change: Replace {service} {before.version} with {version}
    state:
      version: {http.get: {path: "/{service}", pick: version}}
    postcondition: [{value: "{state.version}", is: "{version}"}]
    strategies:
      api: [{http.request: {method: POST, path: "/{service}", json: {version: "{version}"}}}]
    undo: {app.deploy: {service: "{service}", version: "{before.version}"}}
    timeout: 2m
    settle: 0.01s
"""
ROLL_BACK = {
    "id": "back",
    "checks": "changes/bad-change*",
    "fact": {"kind": "change.recent"},
    "action": "app.deploy",
    "arguments": {"service": "{component}", "version": "{previous}"},
    "expects": {"version": "{version}"},
    "summary": "Roll {component} back to {previous}",
}


class Site:
    def __init__(self, home, store):
        self.home, self.store, self.url = home, store, ""
        self.versions, self.posts, self.status = {"cart": "v2", "price": "v7"}, [], 200
        self.answering = threading.Event()  # while it is clear, a change is applied and its answer held back
        self.answering.set()
        (home / "actions").mkdir()
        (home / "actions" / "app.yaml").write_text(ACTIONS)

    def answer(self, asked):
        service = asked.path[1:]
        if self.status != 200:
            return Said({}, self.status)
        if asked.method == "POST":
            self.versions[service] = json.loads(asked.body)["version"]
            self.posts.append((service, self.versions[service]))
            self.answering.wait()
        return {"version": self.versions[service]}

    def configure(self, approval="required", recovery=(), **sections):
        allow = [{"actions": "app.*", "devices": "*", "targets": "*", "approval": approval}] if approval else []
        usual = {
            "devices": {"prod": {"serves": "*", "http": {"url": self.url}}},
            "policy": {"allow": allow},
            "recovery": {"offers": [ROLL_BACK], **dict(recovery)},
            "memory": {"enabled": False},
        }
        self.settings = configure(self.home, **usual | sections)

    def cli(self, *words):
        return CliRunner().invoke(app, [str(word) for word in words], env={"COLUMNS": "300"})

    def submit(self, preview=None, **changed):
        preview = preview or fixing.preview_task(self.store, self.settings, "app.deploy service=cart version=v1")
        return fixing.submit(self.store, self.settings, preview.fix.model_copy(update=changed), by="ada").id

    def turn(self, fix_id, moves=100):
        with Runner.in_passing(self.store, self.settings) as runner, runner.turn(fix_id) as turn:
            while moves and turn.move():
                moves -= 1
        return self.store.fixes.get(fix_id)

    def approve(self, fix_id):
        approving.approve(fix_id, seen=seen(self.store.fixes.get(fix_id).awaiting), by="bo", home=self.home)

    def age(self, fix_id, **length):
        fix, then = self.store.fixes.get(fix_id), datetime.now(UTC) - timedelta(**length)
        looked = fix.verification and fix.verification.model_copy(update={"since": then})
        self.store.fixes.save(fix.model_copy(update={"updated_at": then, "verification": looked}))


@pytest.fixture
def site(home):
    with open_store(home) as store:
        made = Site(home, store)
        with stand_in(made.answer) as server:
            made.url = server.url
            made.configure()
            yield made
            made.answering.set()


@pytest.fixture
def bad_release(world):
    world.calm("web", "cart")
    world.calls("web", "cart")
    for service in ("web", "cart"):
        world.series(service, "error_ratio", 0.001, 0.3)
    world.change("cart", ONSET - 30)
    world.tables["changes"][0] |= {"version": "v2", "previous": "v1"}
    world.alert(name="HighErrorRate")
    return world
