"""A fix as its page tells it: each step that was done, given up or is still ahead, in the order in which they came."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from housecall.core.approvals import Sending
from housecall.core.fixes import ENDED, Attempt, Change, Fix, Replan, Step, every_step

State = Literal["done", "failed", "running", "waiting", "ahead", "dropped"]


@dataclass(frozen=True)
class Stage:
    state: State
    step: Step
    change: Change | None
    attempts: tuple[Attempt, ...] = ()
    replan: Replan | None = None  # what the orchestrator made of its failure
    under_way: Sending | None = None

    @property
    def device(self) -> str:
        if self.change:
            return self.change.device
        return (self.replan and self.replan.event.device) or self.step.device


def stages(fix: Fix, sendings: Sequence[Sending]) -> list[Stage]:
    past = _put_back(fix)
    early = [attempt for stage in past for attempt in stage.attempts]
    told = [*early, *(attempt for replan in fix.replans for attempt in replan.event.attempts)]

    def attempts(step: Step) -> tuple[Attempt, ...]:
        return tuple(each for each in fix.attempts if each.step == step.id and each not in told)

    def ended_at(stage: Stage) -> datetime:
        if stage.replan:
            return stage.replan.at
        return max((each.started_at for each in stage.attempts), default=fix.created_at)

    past += [Stage("done", each.step, each.change, attempts(each.step)) for each in fix.done]
    for replan in fix.replans:
        own = tuple(each for each in replan.event.attempts if each not in early)
        past.append(Stage("failed", replan.event.step, replan.event.change, own, replan))
    given_up = {each.event.step.id for each in fix.replans if each.decision == "stop"}
    changes = {each.step: each for each in (*fix.doubted, *fix.awaiting, fix.current) if each}
    retried = {each.event.step.origin: each.event for each in fix.replans}
    for step in fix.remaining:  # a plain retry is called what it was called before
        event = retried.get(step.origin)
        if event and event.change and (event.step.device, event.step.arguments) == (step.device, step.arguments):
            changes.setdefault(step.id, event.change)
    sent = {each.change.step: each for each in sendings if each.attempt is None}
    ahead = [
        Stage(_state(fix, step), step, changes.get(step.id), attempts(step), under_way=sent.get(step.id))
        for step in fix.remaining
        if step.id not in given_up
    ]
    return [*sorted(past, key=ended_at), *ahead]


def _put_back(fix: Fix) -> list[Stage]:
    """The attempts up to each one that was left half done, and that its device then set out to undo."""
    steps, changes = every_step(fix), {each.step: each for each in fix.doubted}
    escalated = [each for replan in fix.replans for each in replan.event.attempts[-1:] if replan.decision != "stop"]
    order = [*(each.step for each in fix.attempts), *(step.id for step in fix.remaining[:1])]
    found: list[Stage] = []
    for attempt, following in zip(fix.attempts, order[1:], strict=False):
        step, heir = steps[attempt.step], steps[following]
        if (heir.role, heir.serves) == ("undo", step.origin) and attempt not in escalated:
            told = [each for stage in found for each in stage.attempts]
            until = fix.attempts[: fix.attempts.index(attempt) + 1]
            own = tuple(each for each in until if each.step == step.id and each not in told)
            found.append(Stage("failed", step, changes.get(step.id), own))
    return found


def _state(fix: Fix, step: Step) -> State:
    if fix.status in ENDED:
        return "dropped"
    if step.id != fix.remaining[0].id:
        return "ahead"
    return "waiting" if fix.status == "waiting" else "running"
