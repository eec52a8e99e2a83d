"""Housecall's planners and the baselines. All act through the same guard, and read the state in every way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from housecall.core.actions import Action
from housecall.core.fixes import Change, FailureEvent, Fix
from housecall.devices.device import Device
from housecall.recovery.replanning import Revision, RuleReplanner, again
from housecall.recovery.strategies import Decision, Escalate, Execute, LocalPlanner, attempts_at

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
    """Every failure goes up. It keeps Housecall's order of strategies, so that no baseline attempt is wasted."""

    async def decide(self, fix: Fix, change: Change) -> Decision:
        attempts = attempts_at(fix, change)
        if not attempts and change.strategies:
            left = _untried(fix, change) or change.strategies
            return await super().decide(fix, change.model_copy(update={"strategies": left}))
        decision = await super().decide(fix, change)
        failed = attempts and isinstance(decision, Execute)
        return Escalate("exhausted", attempts[-1].observed) if failed else decision


class EveryStrategy(RuleReplanner):
    """Replans for each further strategy, and has all of Housecall's moves once they are spent."""

    async def replan(self, fix: Fix, event: FailureEvent) -> Revision:
        change = event.change
        if event.category in ("exhausted", "unreachable") and change and _untried(fix, change, event):
            return Revision("recover", _NEXT, (again(fix, event.step, _NEXT), *fix.remaining[1:]))
        whole = tuple(each for each in fix.replans if each.why != _NEXT)
        spent = [each.event for each in fix.replans if _same_place(each.event, event.step.origin, event.device)]
        attempts = tuple(one for each in (*spent, event) for one in each.attempts)
        revision = await super().replan(
            fix.model_copy(update={"replans": whole}), event.model_copy(update={"attempts": attempts})
        )
        return _with_fresh_ids(fix, revision)


class BareFlag(RuleReplanner):
    """It learns which step failed, and nothing of why."""

    async def replan(self, fix: Fix, event: FailureEvent) -> Revision:
        replans = tuple(each.model_copy(update={"event": _bare(each.event)}) for each in fix.replans)
        return await super().replan(fix.model_copy(update={"replans": replans}), _bare(event))


_NEXT = "Try the next strategy."


def _bare(event: FailureEvent) -> FailureEvent:
    return FailureEvent(step=event.step, device=event.device, category="unspecified", reason="It failed.")


def _same_place(event: FailureEvent, origin: str, device: str) -> bool:
    return (event.step.origin, event.device) == (origin, device)


def _untried(fix: Fix, change: Change, latest: FailureEvent | None = None) -> tuple:
    """Since the step came to this device, or was last retried in earnest."""
    tried = {each.strategy for each in latest.attempts} if latest else set()
    for replan in reversed(fix.replans):
        if replan.why != _NEXT or not _same_place(replan.event, fix.remaining[0].origin, change.device):
            break
        tried |= {each.strategy for each in replan.event.attempts}
    return tuple(each for each in change.strategies if each not in tried)


def _with_fresh_ids(fix: Fix, revision: Revision) -> Revision:
    """The replanner did not see every earlier replan, so it may have chosen an id that one of them used."""
    pending = {each.id for each in fix.remaining[1:]}
    steps = tuple(
        each if each.id in pending else each.model_copy(update={"id": f"{each.id}-{len(fix.replans)}"})
        for each in revision.steps
    )
    return Revision(revision.decision, revision.why, steps, revision.pause)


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
