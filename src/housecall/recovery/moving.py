"""Move a step to another device, with every step that depends on where it runs."""

from collections.abc import Mapping, Sequence

from housecall.core.actions import Action
from housecall.core.fixes import Fix, Step
from housecall.devices.device import Device
from housecall.recovery.chain import again, leader, places, references


class Mover:
    def __init__(self, devices: Mapping[str, Device], actions: Mapping[str, Action]) -> None:
        self._devices, self._actions = devices, actions

    def moves(self, fix: Fix, step: Step, why: str) -> dict[str, tuple[Step, ...]]:
        """For each other device that the step may go to, all that would then remain."""
        redone = self._to_redo(fix, step)
        if redone is None:
            return {}
        head = (*redone, step)[0]
        found = {name: self._moved(fix, head, redone, name, why) for name in head.devices if name != head.device}
        return {name: steps for name, steps in found.items() if steps}

    def _to_redo(self, fix: Fix, step: Step) -> list[Step] | None:
        """The finished steps that would have to be done again on the new device; None if they cannot be.

        A step that must run where an earlier one ran can only move with it.
        """
        if not leader(step):
            return []
        done = {each.step.origin: each.step for each in fix.done if not each.step.role}
        head = step
        while leader(head):
            if leader(head) not in done:
                return None
            head = done[leader(head)]
        group = {head.origin: head}
        for origin, each in done.items():
            if leader(each) in group:
                group[origin] = each
            elif origin not in group and any(used in group for used, _ in references(each)):
                return None  # it has built on a result that would no longer be true
        actions = [self._actions.get(each.action) for each in group.values()]
        harmless = all(action and (action.repeatable or not action.strategies) for action in actions)
        return list(group.values()) if harmless else None

    def _moved(self, fix: Fix, head: Step, redone: Sequence[Step], device: str, why: str) -> tuple[Step, ...]:
        """Empty if a step that must go along cannot run there."""
        source, going = places(fix)[head.origin], {head.origin}
        steps = []
        for step in (*redone, *fix.remaining):
            if step.origin == head.origin or leader(step) in going:
                if not self._can_run(step, device):
                    return ()
                going.add(step.origin)
                own = why if step is head or step is fix.remaining[0] else f"It follows {head.origin} to {device}."
                steps.append(again(fix, step, own, None if leader(step) else device))
            elif self._follows(step, going, source, device):
                going.add(step.origin)
                steps.append(again(fix, step, f"It follows {head.origin} to {device}.", device))
            else:
                steps.append(step)
        # A remedy was for the device that is left behind.
        return tuple(step for step in steps if not (step.role == "remedy" and self._serves(step, going, fix)))

    def _follows(self, step: Step, going: set[str], source: str, device: str) -> bool:
        """What one step leaves on a device, such as a file, a step beside it that uses its results will look for."""
        uses = any(origin in going for origin, _ in references(step))
        return uses and step.device == source and device in step.devices and self._can_run(step, device)

    def _serves(self, step: Step, going: set[str], fix: Fix) -> bool:
        served = next((each for each in fix.remaining if each.origin == step.serves), None)
        return step.serves in going or bool(served and served.role and self._serves(served, going, fix))

    def _can_run(self, step: Step, device: str) -> bool:
        if device not in self._devices or step.action not in self._actions:
            return False
        return not self._devices[device].lacks(self._actions[step.action])
