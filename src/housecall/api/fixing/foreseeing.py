"""Put what the policy says beside each step of a dry run."""

from contextlib import suppress
from typing import TYPE_CHECKING

from housecall.api.fixing.equipment import Equipment
from housecall.core.errors import HousecallError
from housecall.core.fixes import Change, Fix
from housecall.core.phrases import sentence
from housecall.core.previews import Foreseen, Preview

if TYPE_CHECKING:
    from housecall.recovery.foresight import Foresight, Glimpse


def judged(ahead: "Foresight", kit: Equipment) -> Preview:
    steps = tuple(_step(ahead.fix.id, each, kit) for each in ahead.steps)
    obstacles = [
        *filter(None, (_obstacle(ahead.fix, each) for each in ahead.steps)),
        *(each.reason for each in steps if each.permission == "forbidden"),
    ]
    warnings = (*kit.problems, *ahead.fix.warnings)
    return Preview(fix=ahead.fix, steps=steps, warnings=warnings, obstacle=next(iter(obstacles), ""))


def _obstacle(fix: Fix, seen: "Glimpse") -> str:
    """What no replan would get round."""
    from housecall.recovery.chain import leader, overtaken

    step, problem = seen.step, seen.problem
    if seen.change and (moved := overtaken(fix, step, seen.change)):
        return moved
    if problem is None:
        return ""
    if step.expects and not seen.change:
        return f"It cannot be checked that things are as the diagnosis saw them. {problem.reason}"
    stuck = problem.category == "precondition" and not (problem.remedy or step.devices or leader(step) or step.role)
    return sentence(problem.reason) if stuck or problem.category in ("invalid", "refused") else ""


def _step(fix_id: str, seen: "Glimpse", kit: Equipment) -> Foreseen:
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
