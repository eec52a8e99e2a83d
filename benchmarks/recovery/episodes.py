"""Run one variant: a new estate, a new home, and a scripted person who approves."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import yaml

from benchmarks.recovery.actions import declared
from benchmarks.recovery.arms import Arm
from benchmarks.recovery.fronts import CTL, fronts
from benchmarks.recovery.scoring import Score, score
from benchmarks.recovery.tasks import TWINS
from benchmarks.recovery.variants import Variant
from benchmarks.recovery.world import World
from housecall.core.config import Settings
from housecall.core.fixes import Fix, Step
from housecall.core.policy import Policy
from housecall.devices.registry import open_devices
from housecall.guard.door import Guard
from housecall.memory.library import Memory
from housecall.recovery.advising import Adviser
from housecall.recovery.experience import Experience
from housecall.recovery.orchestrator import Orchestrator
from housecall.recovery.planning import new_fix
from housecall.recovery.plans import plan_from_steps
from housecall.routing import open_router
from housecall.store import open_store
from tests.devices.declaring import parse_actions
from tests.servers.sshd import sshd

PERSON = "on-call"
POLICY = {
    "allow": [{"actions": "*", "devices": "*", "targets": "*", "strategies": ["api", "cli", "gui"]}],
    "limits": {"changes_per_hour": 200, "changes_per_target_per_hour": 50},  # so that no baseline meets them
}
AT_ONCE = 5  # with more, Chromium may not start within an action's timeout on two cores
HASTE = 20  # pauses between retries are this much shorter, since faults pass by requests and not by time


@dataclass(frozen=True)
class Bench:
    shell: dict  # the settings that reach the sshd
    path: str  # where it finds ctl
    slots: asyncio.Semaphore  # most of a run is waiting, so several share the cores
    model: dict | None = None

    async def play_all(self, variants: Iterable[Variant], arm: Arm, memory: Memory | None = None) -> list[Score]:
        async def in_turn(variant: Variant) -> Score:
            async with self.slots:
                result = await self.play(variant, arm, memory)
            print("." if result.perfect or not variant.solvable else "x", end="", file=sys.stderr, flush=True)
            return result

        return await asyncio.gather(*map(in_turn, variants))

    async def play(self, variant: Variant, arm: Arm, memory: Memory | None = None) -> Score:
        world, actions = World(variant), _actions()
        async with self._estate(world) as settings, AsyncExitStack() as stack:
            devices = await stack.enter_async_context(open_devices(settings))
            store = stack.enter_context(open_store(settings.home))
            guard = Guard(store, devices, actions, Policy.model_validate(POLICY))
            plan = plan_from_steps(variant.task, _steps(variant), actions, devices)
            orchestrator = Orchestrator(
                guard,
                devices,
                actions,
                planner=arm.planner(devices, actions) if arm.planner else None,
                replanner=arm.replanner(devices, actions) if arm.replanner else None,
                experience=Experience(memory=memory, consumer="newcomer"),
                adviser=Adviser(await stack.enter_async_context(open_router(settings))) if self.model else None,
                sleep=lambda seconds: asyncio.sleep(seconds / HASTE),
            )
            fix = new_fix(plan, id=uuid4().hex[:12], now=datetime.now(UTC))
            while fix.status in ("planned", "running", "waiting"):
                if fix.status == "waiting":
                    _answer(variant, world, guard, fix)
                fix = await orchestrator.advance(fix)
            await asyncio.gather(*world.landing)
        return score(variant, world, fix)

    @asynccontextmanager
    async def _estate(self, world: World) -> AsyncIterator[Settings]:
        async with fronts(world) as ports:
            devices = {
                name: {
                    "capabilities": [name.partition("-")[0]],
                    "http": {"url": f"http://127.0.0.1:{ports[name, 'api']}"},
                    "shell": self._shell(world, name, ports[name, "cli"]),
                    "browser": {"url": f"http://127.0.0.1:{ports[name, 'gui']}"},
                }
                for name in TWINS
            }
            with TemporaryDirectory() as home:
                config = {"devices": devices, "models": {"adviser": self.model} if self.model else {}}
                (Path(home) / "housecall.yaml").write_text(yaml.safe_dump(config))
                yield Settings.load(None, Path(home))

    def _shell(self, world: World, device: str, port: int) -> dict:
        settings = self.shell | {"env": {"PATH": self.path, "CTL_PORT": str(port)}}
        return settings | {"port": port} if world.is_down(device, "cli") else settings


@contextmanager
def bench(at_once: int = AT_ONCE, model: dict | None = None) -> Iterator[Bench]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "bin").mkdir()
        (folder / "bin/ctl").write_text(CTL)
        (folder / "bin/ctl").chmod(0o755)
        with sshd(folder) as server:
            yield Bench(server.settings, f"{folder / 'bin'}:{os.defpath}", asyncio.Semaphore(at_once), model)


@cache
def _actions() -> dict:
    return {name: each for name, each in parse_actions(declared()).items() if "." not in name}


def _steps(variant: Variant) -> list[Step]:
    return [
        Step(
            id=f"s{number}",
            action=need.operation,
            device=need.device,
            devices=need.allowed[1:],
            arguments={
                "subject": need.subject,
                "value": f"{{steps.s{need.value[1:]}.result}}" if need.value.startswith("@") else need.value,
            },
        )
        for number, need in enumerate(variant.needs)
    ]


def _answer(variant: Variant, world: World, guard: Guard, fix: Fix) -> None:
    planned = {(need.operation, need.device) for need in variant.needs}
    if not variant.approves_replans and any((each.action, each.device) not in planned for each in fix.awaiting):
        guard.deny(fix.id, PERSON, "Not during the freeze")
        return
    for change in fix.awaiting:
        world.approved.add((change.device, change.action, change.arguments["subject"], change.arguments["value"]))
    guard.approve(fix.id, fix.awaiting, PERSON)
