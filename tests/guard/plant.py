"""A stand-in service with two ways in: HTTP on loopback, and real commands on the files that hold its state."""

import asyncio
import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from housecall.core.config import Settings
from housecall.core.fixes import Fix, Step
from housecall.devices.catalogue import load_actions
from housecall.devices.registry import read_devices
from housecall.guard.door import Guard
from housecall.guard.rules import policy_from
from tests.servers.stand_in import Said, stand_in

ACTIONS = """
format: 1
actions:
  shop.restart:
    description: Restart a service
    parameters: {service: name}
    target: service/{service}
    change: Restart {service}, which has served {before.served} requests
    state:
      starts: {http.get: {path: "/{service}", pick: starts}}
      served: {http.get: {path: "/{service}", pick: served}}
      up: {http.get: {path: "/{service}", pick: up}}
      locked: {http.get: {path: "/{service}", pick: locked}}
    precondition:
      - {value: "{state.locked}", is: false, otherwise: "{service} is locked",
         remedy: {shop.deploy: {service: "{service}", version: unlocked}}}
    postcondition:
      - {value: "{state.starts}", is_not: "{before.starts}"}
      - {value: "{state.up}", is: true}
    strategies:
      api: [{http.request: {path: "/{service}/restart", headers: {Idempotency-Key: "{key}"}}}]
      cli: [{shell.run: {argv: [tee, -a, "FOLDER/{service}.starts"], stdin: x}}]
    timeout: TIMEOUT
    settle: 50ms
  shop.cycle:
    description: Drain a service, then restart it
    parameters: {service: name}
    target: service/{service}
    change: Drain and restart {service}
    state:
      starts: {http.get: {path: "/{service}", pick: starts}}
    postcondition: [{value: "{state.starts}", is_not: "{before.starts}"}]
    strategies:
      api: [{http.request: {path: "/{service}/drain"}}, {http.request: {path: "/{service}/restart"}}]
      cli: [{shell.run: {argv: [tee, -a, "FOLDER/{service}.starts"], stdin: x}}]
    timeout: TIMEOUT
    settle: 50ms
  shop.deploy:
    description: Run another version
    parameters: {service: name, version: text}
    target: service/{service}
    change: Put {service} from {before.version} on {version}
    state:
      version: {http.get: {path: "/{service}", pick: version}}
      up: {http.get: {path: "/{service}", pick: up}}
    precondition: [{value: "{state.up}", is: true, otherwise: "{service} is down"}]
    postcondition: [{value: "{state.version}", is: "{version}"}]
    strategies:
      api: [{http.request: {path: "/{service}/deploy", json: {version: "{version}"}}}]
      cli: [{shell.run: {argv: [tee, "FOLDER/{service}.version"], stdin: "{version}"}}]
    undo: {shop.deploy: {service: "{service}", version: "{before.version}"}}
    outputs: {previous: "{before.version}"}
    repeatable: true
    timeout: TIMEOUT
    settle: 50ms
  shop.mark:
    description: Set a version, and read it by a command that leaves a trace
    parameters: {service: name}
    target: service/{service}
    change: Move {service} from {before.version} to v9
    state: &traced
      version: {shell.read: [sh, -c, 'echo >> FOLDER/trace; cat "$0" || echo v2', "FOLDER/{service}.version"]}
    postcondition: [{value: "{state.version}", is: v9}]
    strategies:
      api: [{http.request: {path: "/{service}/deploy", json: {version: v9}}}]
  shop.peek:
    description: Read a version by that command
    parameters: {service: name}
    target: service/{service}
    change: Look at {service}
    state: *traced
  shop.look:
    description: Read a version
    parameters: {service: name}
    target: service/{service}
    change: Look at {service}
    state:
      version: {http.get: {path: "/{service}", pick: version}}
    outputs: {version: "{state.version}"}
"""
ALL = {"actions": "shop.*", "devices": "*", "targets": "*"}
WAIVED = ALL | {"approval": "waived"}


def restart(step="s1", service="cart", device="shop", action="shop.restart"):
    return Step(id=step, action=action, device=device, arguments={"service": service})


def deploy(version="v1", step="s1", service="cart"):
    return Step(id=step, action="shop.deploy", device="shop", arguments={"service": service, "version": version})


def drop(apply):
    raise ConnectionError


def apply_and_drop(apply):
    apply()
    raise ConnectionError


class Plant:
    def __init__(self, store, home, folder):
        self.store, self.home, self.folder = store, home, folder
        self.faults = []  # one for each change asked of the API: it is given what applies it, and answers
        self.posts, self.served = [], 0
        self.readable, self.up, self.locked = True, True, False
        self.workers = {}
        self.on_reading = lambda: None
        self.ahead, self.written = timedelta(0), {}

    def configure(self, *allow, timeout="20s", **policy):
        device = {"http": {"url": self.url, "retries": 0}, "shell": "local"}
        self.written |= {"devices": {"shop": device, "spare": device}, "policy": {"allow": allow} | policy}
        (self.home / "housecall.yaml").write_text(json.dumps(self.written))
        (self.home / "actions").mkdir(exist_ok=True)
        text = ACTIONS.replace("FOLDER", str(self.folder)).replace("TIMEOUT", timeout)
        (self.home / "actions" / "shop.yaml").write_text(text)
        self.settings = Settings.load(None, self.home)
        self.actions = load_actions(self.settings)
        assert "shop.restart" in self.actions, self.actions.problems

    def now(self):
        return datetime.now(UTC) + self.ahead

    def __getattr__(self, method):
        """The guard's methods, each time of a new guard. Another thread stands for another worker."""
        getattr(Guard, method)

        async def call(devices, arguments, more):
            guard = Guard(self.store, devices, self.actions, policy_from(self.settings), self.now)
            result = getattr(guard, method)(*arguments, **more)
            return await result if asyncio.iscoroutine(result) else result

        def run(*arguments, **more):
            if (thread := threading.get_ident()) not in self.workers:
                self.workers[thread] = asyncio.new_event_loop(), read_devices(self.settings)
            loop, devices = self.workers[thread]
            return loop.run_until_complete(call(devices, arguments, more))

        return run

    def make(self, fix_id, step, strategy="api", number=0):
        return self.attempt(fix_id, self.prepare(fix_id, step), strategy, number)

    def waiting(self, *steps, fix_id="f1", **fields):
        awaiting = tuple(self.prepare(fix_id, step, later=True) for step in steps)
        times = {"created_at": self.now(), "updated_at": self.now()}
        fix = Fix(id=fix_id, task="Mend cart", plan=steps, remaining=steps, awaiting=awaiting, **times, **fields)
        self.store.fixes.save(fix := fix.model_copy(update={"status": "waiting"}))
        return fix

    def starts(self, service="cart"):
        return len(self._read(f"{service}.starts", ""))

    def version(self, service="cart"):
        return self._read(f"{service}.version", "v2")

    def audit(self):
        return self.store.access.audit(limit=500).items[::-1]

    def _read(self, name, usual):
        return (self.folder / name).read_text() if (self.folder / name).exists() else usual

    def answer(self, asked):
        service, _, verb = asked.path.strip("/").partition("/")
        if asked.method == "GET":
            self.served += 1
            self.on_reading()
            state = {"starts": self.starts(service), "version": self.version(service), "served": self.served}
            return state | {"up": self.up, "locked": self.locked} if self.readable else Said("down", 500)

        def apply():
            if verb == "restart":
                with (self.folder / f"{service}.starts").open("a") as file:
                    file.write("x")
            elif verb == "deploy":
                (self.folder / f"{service}.version").write_text(json.loads(asked.body)["version"])

        self.posts.append(asked)
        fault = self.faults.pop(0) if self.faults else None
        return (fault(apply) if fault else apply()) or {}


@contextmanager
def running_plant(store, home, folder):
    plant = Plant(store, home, folder)
    with stand_in(plant.answer) as server:
        plant.url, plant.ended = server.url, server.ended
        try:
            yield plant
        finally:
            for loop, devices in plant.workers.values():
                loop.run_until_complete(devices.close())
                loop.close()
