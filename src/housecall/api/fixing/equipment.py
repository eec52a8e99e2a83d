"""Open all that a fix works with."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from housecall.core.actions import Action
from housecall.core.config import Settings
from housecall.store import Store

if TYPE_CHECKING:
    from housecall.devices.device import Device
    from housecall.guard.door import Guard
    from housecall.recovery.orchestrator import Orchestrator


@dataclass(frozen=True)
class Equipment:
    devices: Mapping[str, "Device"]
    actions: Mapping[str, Action]
    guard: "Guard"
    orchestrator: "Orchestrator"
    problems: tuple[str, ...]  # devices and action files that were left out


@asynccontextmanager
async def equipped(store: Store, settings: Settings, fix_id: str, *, use_model: bool) -> AsyncIterator[Equipment]:
    # Imported here, so that a server with no fix to run loads none of it.
    from housecall.devices.catalogue import load_actions
    from housecall.devices.registry import open_devices
    from housecall.guard.door import Guard
    from housecall.guard.rules import policy_from
    from housecall.recovery.opening import open_orchestrator

    actions = load_actions(settings)
    async with open_devices(settings) as devices:
        guard = Guard(store, devices, actions, policy_from(settings))
        async with open_orchestrator(settings, guard, devices, actions, fix_id=fix_id, use_model=use_model) as planner:
            yield Equipment(devices, actions, guard, planner, (*devices.problems.values(), *actions.problems))
