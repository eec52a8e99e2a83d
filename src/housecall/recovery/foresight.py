"""Look along the plan before anything is changed: the dry run, and what earlier runs would do differently."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from housecall.core.actions import Action, Value
from housecall.core.fixes import Change, FailureEvent, Fix, Step
from housecall.devices.device import Device
from housecall.devices.filling import fill_value, placeholders, scope
from housecall.guard.door import Guard
from housecall.recovery.chain import DEVICE, filled, leader, places, recovery_step, references, results
from housecall.recovery.experience import Experience
from housecall.recovery.moving import Mover

AT_ONCE = 8  # steps whose state is read together, so that a few dead devices cost one timeout and not one each


@dataclass(frozen=True)
class Glimpse:
    """With neither a change nor a problem, the step needs a result that is not known yet."""

    step: Step
    change: Change | None = None
    problem: FailureEvent | None = None


@dataclass(frozen=True)
class Foresight:
    fix: Fix
    steps: tuple[Glimpse, ...]


class Lookout:
    """It only reads."""

    def __init__(
        self, guard: Guard, devices: Mapping[str, Device], actions: Mapping[str, Action], experience: Experience
    ) -> None:
        self._guard, self._devices, self._actions, self._experience = guard, devices, actions, experience

    async def ahead(self, fix: Fix, current: Change | None = None) -> tuple[Glimpse, ...]:
        """Every remaining step, as far as it can be known now. `current` is the first, if that is prepared."""
        known = results(fix) | {(origin, DEVICE): device for origin, device in places(fix).items()}
        used = {origin for step in fix.remaining for origin, name in references(step) if name != DEVICE}
        turns, untouched, looks = asyncio.Semaphore(AT_ONCE), True, []

        async def look(step: Step, whole: Step | None, later: bool) -> Glimpse:
            if current and step.id == current.step:
                return Glimpse(step, current)
            if whole is None:
                return Glimpse(step)
            async with turns:
                found = await self._guard.prepare(fix.id, whole, later=later)
            return Glimpse(step, found) if isinstance(found, Change) else Glimpse(step, found.change, found)

        async with asyncio.TaskGroup() as group:
            for step in fix.remaining:
                looks.append(group.create_task(look(step, filled(step, known), not untouched)))
                action = self._actions.get(step.action)
                if step.origin in used and action and (change := (await looks[-1]).change):
                    known |= {(step.origin, name): each for name, each in _outputs(action, change, untouched).items()}
                untouched = untouched and not (action and action.strategies)
        return tuple(each.result() for each in looks)

    async def advised(self, fix: Fix) -> Fix:
        """The plan with the detours that earlier runs had to find by failing. The guard judges them like any step."""
        for origin in [step.origin for step in fix.remaining if not step.role]:
            fix = await self._placed(fix, origin)
        for step in [step for step in fix.remaining if not step.role]:
            fix = await self._cleared(fix, step)
        return fix

    async def _placed(self, fix: Fix, origin: str) -> Fix:
        step = next(each for each in fix.remaining if each.origin == origin)
        action, here = self._actions.get(step.action), step.device
        if leader(step) or not step.devices or not action or here not in self._devices:
            return fix

        async def rank(name: str) -> tuple[bool, bool]:
            track = await self._experience.track(fix, name, self._actions)
            return track.rank(action.name, self._devices[name].strategies(action))

        if not (await rank(here))[0] or await self._is_denied(fix, step):
            return fix
        moves = Mover(self._devices, self._actions).moves(fix, step, f"{here} failed lately.")
        ranks = {name: await rank(name) for name in moves}
        for name in sorted((name for name in moves if not ranks[name][0]), key=lambda name: ranks[name]):
            moved = fix.model_copy(update={"remaining": moves[name]})
            if not await self._is_denied(moved, next(each for each in moves[name] if each.origin == origin)):
                await self._experience.followed(fix, action.name, name)
                note = f"{action.name} goes to {name}, because {here} failed lately."
                return moved.model_copy(update={"foreseen": (*fix.foreseen, note)})
        return fix

    async def _cleared(self, fix: Fix, step: Step) -> Fix:
        """Memory says only where to look. The step is the action's own remedy, and the device must still need it."""
        device = places(fix)[step.origin]
        action = self._actions.get(step.action)
        if not action or not any(each.remedy for each in action.precondition):
            return fix
        if any(each.serves == step.origin for each in fix.remaining):
            return fix
        needed = await self._experience.remedies(fix, step.action, device, self._actions)
        event = await self._prepared(fix, step, later=False) if needed else None
        if not isinstance(event, FailureEvent) or not event.remedy or event.remedy.action not in needed:
            return fix
        remedy, place = event.remedy, fix.remaining.index(step)
        first = recovery_step(fix, step, device, "remedy", remedy, event.reason)
        planned = any((each.action, each.device) == (remedy.action, device) for each in fix.remaining[:place])
        if planned or await self._is_denied(fix, first):
            return fix
        await self._experience.followed(fix, step.action, device, remedy.action)
        note = f"{remedy.action} comes before {step.action} on {device}, as earlier runs needed it."
        remaining = (*fix.remaining[:place], first, *fix.remaining[place:])
        return fix.model_copy(update={"remaining": remaining, "foreseen": (*fix.foreseen, note)})

    async def _is_denied(self, fix: Fix, step: Step) -> bool:
        """Advice leads neither away from a denial nor into one."""
        found = await self._prepared(fix, step, later=True)
        if isinstance(found, Change):
            return (await asyncio.to_thread(self._guard.permission, fix.id, found)).verdict == "forbidden"
        return found is not None and found.category == "refused"

    async def _prepared(self, fix: Fix, step: Step, *, later: bool) -> Change | FailureEvent | None:
        whole = filled(step, results(fix) | {(origin, DEVICE): device for origin, device in places(fix).items()})
        return await self._guard.prepare(fix.id, whole, later=later) if whole else None


def _outputs(action: Action, change: Change, untouched: bool) -> dict[str, Value]:
    """Those that can be told beforehand. A reading holds only while no earlier step changes anything."""
    values = scope(change.arguments, before=change.before if untouched else {})
    if action.strategies:
        values = {name: each for name, each in values.items() if not name.startswith("state.")}
    return {
        name: fill_value(text, values) for name, text in action.outputs.items() if placeholders(text) <= set(values)
    }
