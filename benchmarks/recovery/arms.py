"""Housecall's planners and the baselines. All act through the same guard, and read the state in every way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from housecall.core.actions import Action
from housecall.core.fixes import Change, FailureEvent, Fix
from housecall.devices.device import Device
from housecall.recovery.chain import again
from housecall.recovery.replanning import Revision, RuleReplanner
from housecall.recovery.strategies import Decision, Escalate, Execute, LocalPlanner, Undo, attempts_at

RETRIES = 3  # more than any passing fault lasts

Devices, Actions = Mapping[str, Device], Mapping[str, Action]


class OneStrategy(LocalPlanner):
    def __init__(self, devices: Devices, actions: Actions, strategy: str) -> None:
        super().__init__(devices, actions)
        self._only = strategy

    async def decide(self, fix: Fix, change: Change) -> Decision:
        left = tuple(each for each in change.strategies if each == self._only)
        return await super().decide(fix, change.model_copy(update={"strategies": left}))


class Retrying(RuleReplanner):
    """The same step on the same device."""

    async def replan(self, fix: Fix, event: FailureEvent) -> Revision:
        if sum(each.event.step.origin == event.step.origin for each in fix.replans) >= RETRIES:
            return Revision("stop", "It was retried in vain.")
        return Revision("retry", "Try again.", (again(fix, event.step, "It failed."), *fix.remaining[1:]))


class OneAttempt(LocalPlanner):
    """Every failure goes up. It chooses strategies as well as Housecall does, so that only the level differs."""

    async def decide(self, fix: Fix, change: Change) -> Decision:
        decision = await super().decide(_joined(fix), change)
        if isinstance(decision, Undo):
            return Escalate("partial", "It was left half done.")
        return Escalate("exhausted", _NEXT) if attempts_at(fix, change) and isinstance(decision, Execute) else decision


class EveryStrategy(RuleReplanner):
    """Replans for each further strategy, and has all of Housecall's moves once they are spent."""

    async def replan(self, fix: Fix, event: FailureEvent) -> Revision:
        if event.reason == _NEXT:
            step = event.step.model_copy(update={"id": f"{event.step.id}.next", "replaces": event.step.origin})
            return Revision("retry", _NEXT, (step, *fix.remaining[1:]))
        fix = _joined(fix)
        attempts = attempts_at(fix, event.change) if event.change else ()
        return await super().replan(fix, event.model_copy(update={"attempts": attempts}))


class BareFlag(RuleReplanner):
    """It learns which step failed, and nothing of why."""

    async def replan(self, fix: Fix, event: FailureEvent) -> Revision:
        replans = tuple(each.model_copy(update={"event": _bare(each.event)}) for each in fix.replans)
        return await super().replan(fix.model_copy(update={"replans": replans}), _bare(event))


_NEXT = "Try the next strategy."


def _bare(event: FailureEvent) -> FailureEvent:
    return FailureEvent(step=event.step, device=event.device, category="unspecified", reason="It failed.")


def _joined(fix: Fix) -> Fix:
    """The fix as if each run of strategies had been one step."""
    heirs = {each.event.step.id: each.steps[0].id for each in fix.replans if each.why == _NEXT}

    def last(step: str) -> str:
        return last(heirs[step]) if step in heirs else step

    attempts = tuple(each.model_copy(update={"step": last(each.step)}) for each in fix.attempts)
    return fix.model_copy(update={"attempts": attempts, "replans": tuple(r for r in fix.replans if r.why != _NEXT)})


@dataclass(frozen=True)
class Arm:
    planner: Callable[[Devices, Actions], LocalPlanner] | None = None
    replanner: Callable[[Devices, Actions], RuleReplanner] | None = None


def _only(strategy: str) -> Callable[[Devices, Actions], LocalPlanner]:
    return lambda devices, actions: OneStrategy(devices, actions, strategy)


ARMS = {
    "housecall": Arm(),
    "retry_only": Arm(_only("api"), Retrying),
    "api_only": Arm(_only("api")),
    "cli_only": Arm(_only("cli")),
    "global_only": Arm(OneAttempt, EveryStrategy),
    "bare_flag": Arm(replanner=BareFlag),
}
