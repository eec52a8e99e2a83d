"""Simulated devices with faults to order, behind the real guard and store."""

import asyncio
import itertools
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest

from housecall.core.actions import Profile
from housecall.core.fixes import Fix, Step
from housecall.core.policy import Policy
from housecall.devices.connection import Connection, Result
from housecall.devices.device import Device
from housecall.guard.door import Guard
from housecall.recovery.experience import Experience
from housecall.recovery.orchestrator import Orchestrator
from housecall.recovery.planning import new_fix
from housecall.recovery.plans import plan_from_steps
from housecall.store import open_store
from tests.devices.declaring import parse_actions

WAYS = {"api": "http", "cli": "shell", "gui": "browser"}
EVERYTHING = {"actions": "*", "devices": "*", "targets": "*", "strategies": list(WAYS)}


def _reading(name):
    return f"{name}: [{{http.get: {{path: /{name}}}}}, {{shell.read: [get, {name}]}}]"


def _strategies(*words):
    return f"""
    strategies:
      api: {{http.request: {{path: /do, body: "{" ".join(words)}"}}}}
      cli: {{shell.run: [{", ".join(f'"{word}"' for word in words)}]}}
      gui: {{browser.click: {{role: button, name: "{" ".join(words)}"}}}}
    timeout: 30s
    settle: 0.001s"""


@cache
def actions():
    text = f"""
format: 1
actions:
  shop.deploy:
    description: Run a version of the shop
    parameters: {{version: name}}
    target: shop
    change: Deploy {{version}}
    state: {{{_reading("version")}, {_reading("healthy")}, {_reading("locked")}}}
    precondition: [{{value: "{{state.locked}}", is: false, otherwise: The shop is locked, remedy: shop.unlock}}]
    postcondition: [{{value: "{{state.version}}", is: "{{version}}"}}, {{value: "{{state.healthy}}", is: true}}]
    undo: {{shop.deploy: {{version: "{{before.version}}"}}}}
    outputs: {{previous: "{{before.version}}"}}{_strategies("deploy", "{version}")}
  shop.unlock:
    description: Lift the freeze on releases
    target: lock
    change: Unlock the shop
    state: {{{_reading("locked")}}}
    postcondition: [{{value: "{{state.locked}}", is: false}}]
    repeatable: true{_strategies("unlock")}
  shop.order:
    description: Place orders with the supplier
    parameters: {{count: {{type: integer, default: 1, minimum: 1}}}}
    target: orders
    change: Order {{count}}
    state: {{{_reading("orders")}}}
    postcondition: [{{value: "{{state.orders}}", is_not: "{{before.orders}}"}}]
    outputs: {{number: "{{state.orders}}"}}{_strategies("order", "{count}")}
  shop.fetch:
    description: Download a build
    parameters: {{build: text}}
    target: cache
    change: Fetch {{build}}
    state: {{{_reading("cached")}, {_reading("whole")}}}
    postcondition: [{{value: "{{state.cached}}", is: "{{build}}"}}, {{value: "{{state.whole}}", is: true}}]
    outputs: {{build: "{{build}}"}}
    repeatable: true{_strategies("fetch", "{build}")}
  shop.look:
    description: Read which version runs
    target: shop
    change: Read the version
    state: {{{_reading("version")}}}
    outputs: {{version: "{{state.version}}"}}
"""
    return {name: action for name, action in parse_actions(text).items() if name.startswith("shop.")}


class Machine:
    """A fault is keyed by strategy, or by (strategy, verb). A list of them is used up, one for each change."""

    def __init__(self):
        self.state = {"version": "v1", "healthy": True, "locked": False, "orders": 0, "cached": "none", "whole": True}
        self.faults, self.sent, self.blind, self.says = {}, [], 0, "It broke."
        self.breaks_on = None  # a value that is only ever half applied

    def fail(self, fault, verb=None):
        for way in WAYS:
            self.faults[(way, verb) if verb else way] = list(fault) if isinstance(fault, list) else fault

    def read(self, way, name):
        if self.faults.get(way) == "down" or self.blind:
            return Result("unreachable", "Connection refused.")
        return Result("ok", value=self.state[name])

    def change(self, way, verb, *values):
        fault = self.faults.get((way, verb), self.faults.get(way))
        fault = (fault.pop(0) if fault else None) if isinstance(fault, list) else fault
        fault = "half" if self.breaks_on in values else fault
        self.sent.append(f"{way} {verb}")
        if fault in (None, "half", "drop", "dark"):
            self._apply(verb, " ".join(values), whole=fault != "half")
        self.blind = fault in ("dark", "lost")
        status = {
            "down": "unreachable",
            "error": "failed",
            "half": "failed",
            "deny": "refused",
            "lie": "ok",
            None: "ok",
        }
        return Result(status.get(fault, "unknown"), self.says if fault else "")

    def _apply(self, verb, value, whole):
        if verb == "order":
            self.state["orders"] += int(value)
        self.state |= {
            "deploy": {"version": value, "healthy": whole},
            "unlock": {"locked": False},
            "fetch": {"cached": value, "whole": whole},
        }.get(verb, {})


class Wire(Connection):
    def __init__(self, machine, way):
        self.machine, self.way = machine, way

    async def perform(self, verb, arguments, seconds):
        if verb in ("get", "read"):
            return self.machine.read(self.way, arguments.path[1:] if verb == "get" else arguments.argv[1])
        words = arguments.argv if verb == "run" else (arguments.body if verb == "request" else arguments.name).split()
        return self.machine.change(self.way, *words)

    async def check(self):
        return Result("ok")

    async def close(self):
        pass


def devices_of(machines):
    return {
        name: Device(name, Profile(), {key: Wire(machine, way) for way, key in WAYS.items()})
        for name, machine in machines.items()
    }


def step(action, device="a", *others, id="", **arguments):
    return Step(id=id or action, action=f"shop.{action}", device=device, devices=others, arguments=arguments)


def story(fix):
    return [f"{each.device} {each.strategy} {each.outcome}" for each in fix.attempts]


def decisions(fix):
    return [each.decision for each in fix.replans]


class Fleet:
    _ids = itertools.count(1)

    def __init__(self, store):
        self.store, self.actions, self.now = store, actions(), datetime.now(UTC)
        self.machines = {name: Machine() for name in "abc"}
        self.devices = devices_of(self.machines)
        self.a, self.b, self.c = self.machines.values()
        self.slept, self.asked, self.memory, self.on_sleep = [], [], None, lambda: None
        self.allow(approval="waived")

    def allow(self, deny=(), **rule):
        limits = {"changes_per_target_per_hour": 100, "changes_per_hour": 1000}
        self.policy = Policy.model_validate({"allow": [EVERYTHING | rule], "deny": list(deny), "limits": limits})

    def hurry(self, action):
        """The guard really waits for the action's timeout when an answer is lost."""
        short = self.actions[action].model_copy(update={"timeout": timedelta(seconds=1)})
        self.actions = self.actions | {action: short}

    def clock(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    async def sleep(self, seconds):
        self.slept.append(round(seconds))
        self.now += timedelta(seconds=seconds)
        self.on_sleep()

    @property
    def guard(self):
        return Guard(self.store, self.devices, self.actions, lambda: self.policy, self.clock)

    def orchestrator(self, **parts):
        experience = Experience(lambda: self.store.fixes.latest(50), self.memory, self.clock, consumer="housecall")
        parts = {"experience": experience, "clock": self.clock, "sleep": self.sleep} | parts
        return Orchestrator(self.guard, self.devices, self.actions, **parts)

    def plan(self, *steps):
        plan = plan_from_steps("Mend the shop", steps, self.actions, self.devices)
        return new_fix(plan, id=f"fix{next(self._ids)}", now=self.clock())

    def run(self, *steps, **options):
        return self.carry(self.plan(*steps), **options)

    def carry(self, fix, **options):
        return asyncio.run(self.carried(fix, **options))

    async def carried(self, fix, *, approve=True, twice=False, **parts):
        """With `twice`, the worker dies after every move, before saving it, and a new one makes the move again."""
        orchestrator = self.orchestrator(**parts)
        for _ in range(500):
            if twice:
                await orchestrator.advance(fix)
                orchestrator = self.orchestrator(**parts)
            fix = Fix.model_validate_json((await orchestrator.advance(fix)).model_dump_json())
            if fix.status == "waiting" and approve:
                self.asked.append([f"{each.summary} on {each.device}" for each in fix.awaiting])
                self.guard.approve(fix.id, fix.awaiting, "alice")
            elif fix.status == "waiting":
                return fix
            elif fix.status != "running":
                fix = fix.model_copy(update={"status": "succeeded"}) if fix.status == "verifying" else fix
                self.guard.release(fix.id)
                self.store.fixes.save(fix)
                return fix
        raise AssertionError("The fix never ended.")


@pytest.fixture(name="fleet")
def fleet_fixture(home):
    with open_store(home) as store:
        yield Fleet(store)
