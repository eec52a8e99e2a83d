"""Judge an attempt by the state of its target, and never by the device's word."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from housecall.devices import filling
from housecall.devices.device import State
from housecall.devices.kinds import uses_screen
from housecall.guard.changes import Aim, Readings, readings_of

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0  # seconds between readings, doubling: quick changes are seen at once


@dataclass(frozen=True)
class Sight:
    kind: Literal["achieved", "unchanged", "changed", "unreadable"]
    state: Readings
    words: str


async def read(aim: Aim, before: Readings | None = None, *, screens: bool, commands: bool = True) -> State:
    """A screen is read only where the policy allows the GUI, or where there is no other way to see the target."""
    usable = aim.on.profile.connections
    only_way = any(
        all(uses_screen(call) for call in ways if call.connection in usable) for ways in aim.declared.state.values()
    )
    return await aim.on.state(aim.declared, aim.scope(before or {}), screens=screens or only_way, commands=commands)


async def look(aim: Aim, before: Readings, *, screens: bool, commands: bool) -> Sight:
    state = await read(aim, before, screens=screens, commands=commands)
    if state.status != "ok":
        return Sight("unreadable", {}, f"The state cannot be read: {state.detail}")
    values = aim.scope(before, state.values)
    if (unmet := filling.unmet(aim.declared.postcondition, values)) is None:
        return Sight("achieved", state.values, "The postcondition holds.")
    if differs(aim, before, state.values):
        return Sight("changed", state.values, f"The state changed, but not as wanted: {filling.why_not(unmet, values)}")
    return Sight("unchanged", state.values, "The state is as it was.")


def differs(aim: Aim, before: Readings, state: Readings) -> bool:
    """A reading that no postcondition names, such as free space, may drift; it counts if it breaks the precondition."""
    action = aim.declared
    judged = readings_of(action, action.postcondition)
    broken = filling.unmet(action.precondition, aim.scope(before, state))
    return broken is not None or any(before.get(name) != state.get(name) for name in judged)


async def watch(
    aim: Aim,
    before: Readings,
    *,
    quiet: float,
    longest: float,
    screens: bool,
    commands: bool = True,
    over: Callable[[], bool] = lambda: False,
) -> Sight:
    """Until the postcondition holds; else for `quiet` seconds if the state is unchanged, and `longest` if not."""
    time = asyncio.get_running_loop().time
    began, pause = time(), FIRST_PAUSE
    while True:
        asked = time() - began  # a slow reading may show the state of when it was asked for
        sight = await look(aim, before, screens=screens, commands=commands)
        end = quiet if sight.kind == "unchanged" else max(quiet, longest)
        if sight.kind == "achieved" or asked >= end or over():
            return sight
        await asyncio.sleep(max(0.0, min(pause, began + end - time())))
        pause = min(pause * 2, LONGEST_PAUSE)
