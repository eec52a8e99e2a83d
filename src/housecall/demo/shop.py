"""The running shop: its processes, its shoppers and its releases."""

import json
import random
import secrets
import selectors
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Self

from housecall.demo.errors import DemoError
from housecall.demo.layout import FRONT_DOOR, HOST, ROSTER, SERVICES, SHOPPING
from housecall.demo.load import Traffic
from housecall.demo.service.settings import Settings
from housecall.demo.wire import Connections

ANSWER_LIMIT = 30.0  # seconds for an instance to start or obey; both take under one unless the machine is swamped


@dataclass(frozen=True)
class Instance:
    service: str
    name: str
    version: str
    port: int
    pid: int

    @property
    def next_version(self) -> str:
        major, minor, *_ = self.version.split(".")
        return f"{major}.{int(minor) + 1}.0"


@dataclass(frozen=True)
class Change:
    time: datetime
    service: str
    kind: str
    description: str
    version: str | None = None
    previous: str | None = None


@dataclass(frozen=True)
class Build:
    defective: bool = False  # it fails on a third of the products
    reindexes: bool = False  # it runs a job that keeps the shared database locked


class Shop:
    """Open inside a `with` block. A service may have several instances, of any versions, which share its traffic."""

    def __init__(
        self, folder: Path, seed: int = 0, *, scalable: bool = False, slower: float = 1.0, journaled: bool = False
    ) -> None:
        """A `scalable` one has knobs, and no shoppers of its own. It can be made `slower`, to need less CPU.

        An overload's logs and spans would be most of its CPU time, so it writes them only if it is `journaled`.
        """
        self.scalable, self.slower, self._journaled = scalable, slower, journaled or not scalable
        self.folder = folder  # holds each instance's logs and spans
        self.changes: list[Change] = []
        self.canary = ("", "")  # the service and version that are on trial, and page nobody. Set it before a launch
        self.on_change: Callable[[Change], object] = lambda _: None
        self._seed = seed
        self._rng = random.Random(f"{seed}/shop")
        self._token = secrets.token_urlsafe(32)
        self._connections = Connections(ANSWER_LIMIT)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._serving: tuple[Instance, ...] = ()
        self._traffic: list[Traffic] = []
        self._builds: dict[tuple[str, str], Build] = {}  # of each version that was ever run
        self._rollout = threading.RLock()

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            starting = [self._spawn(service.name, service.version, Build()) for service in SERVICES.values()]
            self._route(tuple(self._await(settings) for settings in starting))
            if not self.scalable:
                self.send(FRONT_DOOR, SHOPPING)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for traffic in self._traffic:
                traffic.stop()
        finally:
            with self._rollout:  # a fix may be in the middle of one
                self._serving = ()
                self._builds.clear()
                for name in list(self._processes):
                    self._end(name)
            self._connections.close()

    def instances(self, service: str | None = None) -> tuple[Instance, ...]:
        """Those now taking traffic, oldest first. Each serves `/metrics` on its port."""
        return tuple(instance for instance in self._serving if service in (None, instance.service))

    def send(self, service: str, rates: Mapping[str, float]) -> Traffic:
        """Add traffic, in requests a second by operation, until it is stopped or the shop closes."""
        rng = random.Random(f"{self._seed}/traffic/{len(self._traffic)}")
        self._traffic.append(Traffic(lambda: [instance.port for instance in self.instances(service)], rates, rng))
        return self._traffic[-1]

    def launch(self, service: str, version: str, defective: bool = False, *, reindexes: bool = False) -> Instance:
        """Start one more instance beside those that the service has."""
        with self._rollout:
            instance = self._await(self._spawn(service, version, Build(defective, reindexes)))
            self._route((*self._serving, instance))
            return instance

    def retire(self, instance: Instance) -> None:
        """Take an instance out of rotation, let it finish its requests, and end it."""
        with self._rollout:
            self._route(tuple(other for other in self._serving if other != instance))
            self.order(instance, {"drain": True})
            self._end(instance.name)

    def release(
        self,
        service: str,
        version: str | None = None,
        defective: bool = False,
        kind: str = "release",
        *,
        reindexes: bool = False,
    ) -> Change:
        """Replace each of the service's instances with one of `version`, by default the next minor one."""
        with self._rollout:
            old = self.instances(service)
            version = version or old[-1].next_version
            description = f"Deployed {service} {version} in place of {old[-1].version}"
            description += ": rebuild the search index in the background" * reindexes  # its commit's title
            change = Change(datetime.now(UTC), service, kind, description, version, old[-1].version)
            self.note(change)
            for instance in old:
                self.launch(service, version, defective, reindexes=reindexes)
                self.retire(instance)
            return change

    def redeploy(self, service: str, version: str) -> None:
        """Go to a version that has run before, with the bug if it had it."""
        with self._rollout:
            if (service, version) not in self._builds:
                raise DemoError(f"{service} has never had that version.")
            running = self.instances(service)[-1].version
            earlier = [*map(int, version.split("."))] < [*map(int, running.split("."))]
            if version != running:
                build, kind = self._builds[service, version], "rollback" if earlier else "release"
                self.release(service, version, build.defective, kind, reindexes=build.reindexes)

    def note(self, change: Change) -> None:
        self.changes.append(change)
        self.on_change(change)

    def order(self, instance: Instance, order: Mapping[str, object]) -> None:
        """Use an instance's control endpoint."""
        headers = {"Authorization": f"Bearer {self._token}"}
        try:
            status, _ = self._connections.request(instance.port, "POST /control", headers, json.dumps(order).encode())
        except OSError as error:
            raise DemoError(f"The shop's {instance.service} service has stopped answering: {error}") from error
        if status != HTTPStatus.OK:
            raise DemoError(f"The shop's {instance.service} service answered {status} to {json.dumps(order)}.")

    def device(self, service: str) -> dict[str, object]:
        """A scalable service's entry under `devices:`."""
        return {"http": {"url": f"http://{HOST}:{self.instances(service)[0].port}", "bearer_token": self._token}}

    def knobs(self, service: str, **changes: float) -> dict[str, float]:
        """A scalable service's settings, after these changes."""
        port, headers = self.instances(service)[0].port, {"Authorization": f"Bearer {self._token}"}
        status, body = self._connections.request(port, f"POST /knobs/{service}", headers, json.dumps(changes).encode())
        if status != HTTPStatus.OK:
            raise DemoError(f"The shop's {service} service answered {status} to {json.dumps(changes)}.")
        return dict(json.loads(body))

    def _spawn(self, service: str, version: str, build: Build) -> Settings:
        name = f"{service}-{self._rng.getrandbits(20):05x}"
        self._builds[service, version] = build
        settings = Settings(
            service,
            name,
            version,
            build.defective,
            self._seed,
            str(self.folder),
            self._token,
            self.scalable,
            self.slower,
            self._journaled,
            build.reindexes,
        )
        with (self.folder / f"{name}.stderr").open("wb") as stderr:
            # -P keeps the working folder off the import path, where a stray random.py would break the service.
            command = [sys.executable, "-P", "-m", "housecall.demo.service"]
            process = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr)
        self._processes[name] = process
        assert process.stdin
        with suppress(BrokenPipeError):  # it has died already, which `_await` reports
            process.stdin.write(json.dumps(asdict(settings)).encode() + b"\n")
        return settings

    def _await(self, settings: Settings) -> Instance:
        process = self._processes[settings.instance]
        assert process.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            port = process.stdout.readline().strip() if selector.select(ANSWER_LIMIT) else b""
        if not port.isdigit():
            self._end(settings.instance)
            said = (self.folder / f"{settings.instance}.stderr").read_text(errors="replace").strip().splitlines()
            raise DemoError(f"The shop's {settings.service} service did not start: {said[-1] if said else 'no answer'}")
        return Instance(settings.service, settings.instance, settings.version, int(port), process.pid)

    def _route(self, instances: tuple[Instance, ...]) -> None:
        endpoints = {name: [each.port for each in instances if each.service == name] for name in SERVICES}
        for instance in reversed(instances):  # a newcomer must know its callees before anyone calls it
            self.order(instance, {"endpoints": endpoints})
        self._serving = instances
        self.publish()

    def publish(self) -> None:
        """Tell whoever scrapes the shop which instances there are."""
        listed = [asdict(each) | {"canary": (each.service, each.version) == self.canary} for each in self._serving]
        (draft := self.folder / f"{ROSTER}.new").write_text(json.dumps(listed))
        draft.replace(self.folder / ROSTER)

    def _end(self, name: str) -> None:
        with self._processes.pop(name) as process:  # closes its pipes and reaps it
            process.kill()
