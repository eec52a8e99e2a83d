"""Put what the policy says beside each step of a dry run."""

from contextlib import suppress
from typing import TYPE_CHECKING

from housecall.api.fixing.equipment import Equipment
from housecall.core.errors import HousecallError
from housecall.core.fixes import Change
from housecall.core.previews import Foreseen, Preview

if TYPE_CHECKING:
    from housecall.recovery import orchestrator

HOPELESS = ("invalid", "refused")  # no replan gets round these


def judged(ahead: "orchestrator.Preview", kit: Equipment) -> Preview:
    steps = tuple(_step(ahead.fix.id, each, kit) for each in ahead.steps)
    obstacles = [
        *(each.problem.reason for each in ahead.steps if each.problem and each.problem.category in HOPELESS),
        *(each.reason for each in steps if each.permission == "forbidden"),
    ]
    warnings = (*kit.problems, *ahead.fix.warnings)
    return Preview(fix=ahead.fix, steps=steps, warnings=warnings, obstacle=next(iter(obstacles), ""))


def _step(fix_id: str, seen: "orchestrator.Foreseen", kit: Equipment) -> Foreseen:
    trouble = seen.problem.reason if seen.problem else ""
    if seen.problem and seen.problem.remedy:
        trouble += f" {seen.problem.remedy.action} would be tried first, if the policy allows it."
    if seen.change is None:
        reason = "The device's state could not be read." if trouble else "It depends on an earlier step's result."
        return Foreseen(step=seen.step, permission="unknown", reason=reason, trouble=trouble)
    if not seen.change.strategies:
        reason = "It is so already." if kit.actions[seen.change.action].strategies else "It only reads."
        return Foreseen(step=seen.step, change=seen.change, permission="reads", reason=reason, trouble=trouble)
    permission = kit.guard.permission(fix_id, seen.change)
    return Foreseen(
        step=seen.step,
        change=seen.change,
        permission=permission.verdict,
        reason=permission.reason,
        trouble=trouble,
        lines=permission.lines,
        calls=_calls(seen.change, kit),
    )


def _calls(change: Change, kit: Equipment) -> dict[str, tuple[str, ...]]:
    from housecall.devices.filling import scope

    action, device = kit.actions[change.action], kit.devices[change.device]
    values, calls = scope(change.arguments, before=change.before, key="KEY"), dict[str, tuple[str, ...]]()
    for strategy in change.strategies:
        with suppress(HousecallError):  # that strategy would send nothing
            calls[strategy] = tuple(device.rehearse(action.strategies[strategy], values))
    return calls
