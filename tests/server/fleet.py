"""One device to fix: a stand-in for a deployment tool, with an HTTP API, and a real file that a shell can write."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import yaml

from housecall.api.fixing.turns import Runner
from housecall.api.running import new_id
from housecall.core.fixes import Attempt, Change, FailureEvent, Fix, Replan, Step
from tests.reports.samples import slow_price
from tests.servers.stand_in import Said, stand_in

ACTIONS = """
format: 1
actions:
  shop.rollback:
    description: Put a service back on an earlier version
    parameters: {service: name, version: text}
    target: service/{service}
    change: Roll {service} back from {before.version} to {version}
    state:
      version: {http.get: {path: "/services/{service}", pick: version}}
      locked: {http.get: {path: "/services/{service}", pick: locked}}
    precondition:
      - value: "{state.locked}"
        is: false
        otherwise: "{service} is locked"
        remedy: {shop.unlock: {service: "{service}"}}
    postcondition: [{value: "{state.version}", is: "{version}"}]
    strategies:
      api: [{http.request: {path: "/services/{service}/deploy", json: {version: "{version}"}}}]
      cli: [{shell.write: {path: VERSION_FILE, content: "{version}"}}]
    undo: {shop.rollback: {service: "{service}", version: "{before.version}"}}
    repeatable: true
    settle: 0.1s
  shop.unlock:
    description: Let a service be deployed
    parameters: {service: name}
    target: lock/{service}
    change: Lift the deploy lock of {service}
    state:
      locked: {http.get: {path: "/services/{service}", pick: locked}}
    postcondition: [{value: "{state.locked}", is: false}]
    strategies:
      api: [{http.request: {path: "/services/{service}/unlock"}}]
    repeatable: true
"""
RULE = {
    "id": "roll-back-price",
    "components": "price",
    "action": "shop.rollback",
    "devices": "deployer",
    "arguments": {"service": "{component}", "version": "1.4.2"},
    "summary": "Roll {component} back to 1.4.2",
}
ALLOW = [{"actions": "shop.*", "devices": "deployer", "targets": "*"}]


class Fleet:
    def __init__(self, home):
        self.home, self.file, self.answering = home, home / "version", threading.Event()
        self.reset()

    def reset(self):
        self.file.write_text("1.5.0")
        self.deploys, self.reads, self.api_down, self.locked = [], 0, False, False
        self.answering.set()

    def handle(self, asked):
        self.answering.wait()
        if asked.method == "GET":
            self.reads += 1
            return {"version": self.file.read_text(), "locked": self.locked}
        if asked.path.endswith("/unlock"):
            self.locked = False
        elif self.api_down:
            return Said("The deployer is in maintenance", 503)
        else:
            self.deploys.append(json.loads(asked.body)["version"])
            self.file.write_text(self.deploys[-1])
        return {}

    def configure(self, remembering=False, **policy):
        (self.home / "actions").mkdir(exist_ok=True)
        (self.home / "actions" / "shop.yaml").write_text(ACTIONS.replace("VERSION_FILE", str(self.file)))
        config = {
            "devices": {"deployer": {"http": {"url": self.url}, "shell": "local"}},
            "policy": {"allow": ALLOW} | policy,
            "recovery": {"offers": [RULE], "verify": {"within": "0.2s", "steady": "0.1s", "every": "0.1s"}},
            "memory": {"enabled": remembering},
        }
        (self.home / "housecall.yaml").write_text(yaml.safe_dump(config))


@contextmanager
def open_fleet(home):
    fleet = Fleet(home)
    with stand_in(fleet.handle) as server:
        fleet.url = server.url
        fleet.configure()
        try:
            yield fleet
        finally:
            fleet.answering.set()


def diagnosed(site):
    """The id of a diagnosis that blames price."""
    site.store.runs.add(report := slow_price(id=new_id()))
    return report.id


def work(site):
    """What a worker of `serve` does, until every fix has ended or waits for a person."""
    with ThreadPoolExecutor(1) as apart:  # Playwright keeps an event loop running in the test's own thread
        apart.submit(_work, site).result()


def _work(site):
    with Runner.in_passing(site.store, site.settings) as runner:
        while due := [each for each in site.store.fixes.unfinished() if runner.is_due(each) or is_watched(each.fix)]:
            with runner.turn(due[0].fix.id) as turn:
                while turn and turn.move():
                    pass


def is_watched(fix):
    return fix.status == "verifying"


def tangled(site, words):
    """A made-up fix with the same words in every text, which has a screenshot, a replan and a request for approval."""
    step = Step(id="one", action="shop.rollback", device=words, arguments={"version": words})
    texts = {"digest": "", "target": words, "summary": words, "undo_summary": words, "strategies": ("gui",)}
    change = Change(step="one", **step.model_dump(include={"action", "device", "arguments"}), **texts)
    shot = site.store.guard.add_screenshot((Path(__file__).parents[2] / "docs/console.png").read_bytes(), site.now)
    tried = {"step": "one", "device": words, "strategy": "gui", "observed": words, "started_at": site.now}
    attempt = Attempt(**tried, outcome="failed", screenshots=(shot,))
    event = FailureEvent(step=step, category="exhausted", reason=words, attempts=(attempt,), change=change)
    again = step.model_copy(update={"id": "two"})
    fix = Fix(
        id=new_id(),
        task=words,
        status="waiting",
        asked_by=words,
        warnings=(words,),
        created_at=site.now,
        updated_at=datetime.now(UTC),
        plan=(step,),
        remaining=(again,),
        awaiting=(change.model_copy(update={"step": "two"}),),
        attempts=(attempt,),
        replans=(Replan(event=event, decision="retry", why=words, steps=(again,), at=site.now),),
        foreseen=(words,),
    )
    site.store.fixes.save(fix)
    return fix
