"""A device's strategy planner: Create, Progress Check and Replan, read off the attempts made so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from housecall.core.actions import Action, Strategy
from housecall.core.fixes import Attempt, Category, Change, Fix, every_step
from housecall.core.phrases import sentence
from housecall.core.undoing import half_done, way_back
from housecall.devices.device import Device
from housecall.recovery.advising import Adviser, Matter
from housecall.recovery.experience import Experience
from housecall.recovery.trials import connections
from housecall.recovery.wording import NAMES, tried


@dataclass(frozen=True)
class Execute:
    strategy: Strategy | None  # None if there is nothing to change
    why: str = ""  # if it is not the next in the usual order


@dataclass(frozen=True)
class Recheck:
    """Read the state again, and send nothing."""


@dataclass(frozen=True)
class Undo:
    """Put a half-done change back, on the same device. The step then goes on with the strategies that it has left."""


@dataclass(frozen=True)
class Finish:
    """The step is done."""


@dataclass(frozen=True)
class Escalate:
    category: Category
    reason: str


Decision = Execute | Recheck | Undo | Finish | Escalate


class StrategyPlanner(Protocol):
    async def decide(self, fix: Fix, change: Change) -> Decision: ...


def attempts_at(fix: Fix, change: Change) -> tuple[Attempt, ...]:
    """Those that the guard let through."""
    return tuple(each for each in fix.attempts if each.step == change.step and each.outcome != "blocked")


class LocalPlanner:
    def __init__(
        self,
        devices: Mapping[str, Device],
        actions: Mapping[str, Action],
        experience: Experience | None = None,
        adviser: Adviser | None = None,
    ) -> None:
        self._devices, self._actions = devices, actions
        self._experience, self._adviser = experience or Experience(), adviser

    async def decide(self, fix: Fix, change: Change) -> Decision:
        attempts = attempts_at(fix, change)
        if attempts and (settled := _check_progress(change, attempts[-1])):
            return settled
        if not change.strategies:
            unread = attempts and attempts[-1].strategy is None
            return _escalate(change, attempts) if unread else Execute(None)
        step, action = every_step(fix)[change.step], self._actions.get(change.action)
        left, half = self._untried(fix, change, attempts), half_done(fix, step.origin)
        if half and not (left and action and action.repeatable):
            if way_back(fix, step, change, has_another_way=bool(left)):
                return Undo()
            return Escalate("partial", f"It was left half done on {change.device}. {tried(attempts)}")
        return await self._choose(fix, change, left, attempts) if left else _escalate(change, attempts)

    def _untried(self, fix: Fix, change: Change, attempts: Sequence[Attempt]) -> list[Strategy]:
        """Less those that need a connection which has just proved dead, and those that a retry cannot mend."""
        action, steps = self._actions.get(change.action), every_step(fix)
        dead = [connections(action, each.strategy) for each in attempts if each.outcome == "unreachable"]
        origin = steps[change.step].origin
        spent = {
            each.strategy
            for each in fix.attempts
            if each.outcome in ("no_effect", "partial")
            and each.device == change.device
            and each.step != change.step
            and each.step in steps
            and steps[each.step].origin == origin
        }
        return [
            strategy
            for strategy in change.strategies
            if strategy not in spent
            and all(each.strategy != strategy for each in attempts)
            and not any(each and each <= connections(action, strategy) for each in dead)
        ]

    async def _choose(self, fix: Fix, change: Change, left: list[Strategy], attempts: Sequence[Attempt]) -> Execute:
        track = await self._experience.track(fix, change.device, self._actions)
        doubts = {each: track.doubt(change.action, each) for each in left}
        first = min(left, key=lambda each: doubts[each])
        # A model may not send the fix to a screen, or back to what has been failing.
        sound = [each for each in left if not doubts[each] and each != "gui"]
        if self._adviser and len(sound) > 1:
            chosen = await self._adviser.choose(self._matter(fix, change, sound, attempts))
            if (advised := next(each for each in sound if each == chosen)) != first:
                return Execute(advised, f"The model chose {NAMES[advised]} on {change.device}.")
        if first == left[0]:
            return Execute(first)
        await self._experience.followed(fix, change.action, change.device)
        return Execute(first, f"On {change.device} {NAMES[left[0]]} failed lately, so {NAMES[first]} goes before it.")

    def _matter(self, fix: Fix, change: Change, sound: Sequence[Strategy], attempts: Sequence[Attempt]) -> Matter:
        action, profile = self._actions[change.action], self._devices[change.device].profile
        facts = [
            f"Task: {fix.task}",
            f"Step: {change.action}. {action.description}",
            f"Device: {change.device}. {profile.description}",
            *(f"Tried by {each.strategy}: {each.outcome}" for each in attempts),
        ]
        options = {str(each): ", then ".join(call.operation for call in action.strategies[each]) for each in sound}
        return Matter("strategy", facts, [each.observed for each in attempts], options)


def _check_progress(change: Change, last: Attempt) -> Decision | None:
    """None if the step is not done, and it is known how things stand."""
    if last.outcome == "done":
        return Finish()
    if last.outcome == "unknown":
        return Recheck()
    if last.outcome == "refused":
        return Escalate("refused", sentence(f"{change.device} refused it: {last.observed}"))
    return None


def _escalate(change: Change, attempts: Sequence[Attempt]) -> Escalate:
    outcomes = {each.outcome for each in attempts}
    if not change.strategies and outcomes != {"unreachable"}:
        return Escalate("exhausted", sentence(f"The check did not pass on {change.device}: {attempts[-1].observed}"))
    if outcomes == {"unreachable"}:
        return Escalate("unreachable", f"{change.device} could not be reached. {tried(attempts)}")
    back = " What was half done has been put back." if "partial" in outcomes else ""
    return Escalate("exhausted", f"No way of doing it worked on {change.device}. {tried(attempts)}{back}".rstrip())
