"""Carry a plan out, one move at a time. A move is decided by the record alone, so a fix can resume after any."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta

from housecall.core.actions import Action, Strategy
from housecall.core.fixes import Category, Change, Done, FailureEvent, Fix, Replan
from housecall.core.phrases import sentence
from housecall.core.policy import Permission
from housecall.core.undoing import half_done, way_back
from housecall.devices.device import Device
from housecall.guard.door import Guard
from housecall.recovery.advising import Adviser
from housecall.recovery.chain import filled, overtaken, places, recovery_step, references, results
from housecall.recovery.experience import Experience
from housecall.recovery.foresight import Foresight, Lookout
from housecall.recovery.replanning import FINAL, Replanner, Revision, RuleReplanner
from housecall.recovery.strategies import Escalate, Execute, LocalPlanner, StrategyPlanner, Undo, attempts_at
from housecall.recovery.wording import why_stopped

# The rules stay well within these. They hold whatever planners are passed in.
MOST_REPLANS = 24  # for one step of the plan, with its recovery steps
MOST_ATTEMPTS = 9  # at one step between two replans
MOST_BLOCKS = 2  # the first may only mean that an approval ran out, or that the state moved since it was read
LOOKS = (0.0, 2.0, 8.0)  # seconds before each new look at a change whose outcome is unknown
UNDOING = "The last attempt left its change half done. That is put back before anything else is tried."


class Orchestrator:
    def __init__(
        self,
        guard: Guard,
        devices: Mapping[str, Device],
        actions: Mapping[str, Action],
        *,
        planner: StrategyPlanner | None = None,
        replanner: Replanner | None = None,
        experience: Experience | None = None,
        adviser: Adviser | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        sleep: Callable[[float], Awaitable[object]] = asyncio.sleep,
    ) -> None:
        self._guard, self._adviser, self._clock, self._sleep = guard, adviser, clock, sleep
        self._experience = experience or Experience(clock=clock)
        self._planner = planner or LocalPlanner(devices, actions, self._experience, adviser)
        self._replanner = replanner or RuleReplanner(devices, actions, self._experience, adviser)
        self._lookout = Lookout(guard, devices, actions, self._experience)

    async def preview(self, fix: Fix) -> Foresight:
        """The dry run. Its fix is the one to start: it holds what experience has changed in the plan."""
        if fix.status == "planned":
            fix = self._experience.noted(await self._lookout.advised(fix))
        return Foresight(fix, await self._lookout.ahead(fix))

    async def advance(self, fix: Fix) -> Fix:
        """A fix that can go no further, or that is still waiting, comes back as it was."""
        moved = await self._move(fix)
        if moved is fix:
            return fix
        moved = self._experience.noted(self._adviser.noted(moved) if self._adviser else moved)
        return _with(moved, updated_at=self._clock())

    async def _move(self, fix: Fix) -> Fix:
        if fix.status == "planned":
            return _with(await self._lookout.advised(fix), status="running", reason="")
        if fix.status == "waiting":
            return await self._wake(fix)
        if fix.status != "running":
            return fix
        if fix.failure:
            return await self._replan(fix, fix.failure)
        if not fix.remaining:
            return _with(fix, status="verifying", reason="Every step is done.")
        if not fix.current:
            return await self._prepare(fix)
        if fix.strategy:
            return await self._attempt(fix, fix.current, fix.strategy)
        return await self._decide(fix, fix.current)

    async def _prepare(self, fix: Fix) -> Fix:
        if fix.not_before and (pause := (fix.not_before - self._clock()).total_seconds()) > 0:
            await self._sleep(pause)
        fix, known = _with(fix, not_before=None), results(fix)
        if (step := filled(fix.remaining[0], known)) is None:
            origin, name = next(each for each in references(fix.remaining[0]) if each not in known)
            return _escalated(fix, "invalid", f"It needs {name} from the step {origin}, which did not give it.")
        found = await self._guard.prepare(fix.id, step)
        change = found.change if isinstance(found, FailureEvent) else found
        if change and (moved := overtaken(fix, step, change)):
            return _escalated(_with(fix, current=change), "blocked", moved)
        if isinstance(found, FailureEvent):
            return _with(fix, failure=found.model_copy(update={"step": fix.remaining[0], "device": step.device}))
        return await self._admit(fix, found)

    async def _admit(self, fix: Fix, change: Change) -> Fix:
        """Before the first change, the rest of the plan is judged too: a fix should not start what it may not end."""
        permission = await self._permission(fix, change)
        if permission.verdict == "forbidden":
            return _escalated(_with(fix, current=change), "blocked", permission.reason)
        # A remedy is only worth its change if the step that it serves may follow.
        opens = fix.remaining[0].role == "remedy" or not any(each.strategy for each in fix.attempts)
        is_first = bool(change.strategies) and opens
        if permission.verdict == "allowed" and not is_first:
            return _with(fix, current=change)
        ahead = [each for each in await self._lookout.ahead(fix, change) if each.change]
        judged = [(each.change, await self._permission(fix, each.change)) for each in ahead if each.change]
        for later, verdict in judged:
            if verdict.verdict == "forbidden" and is_first:
                why = f"A later step may not be done ({later.summary.rstrip('.')}). {verdict.reason}"
                return _escalated(_with(fix, current=change), "blocked", why)
        if awaiting := tuple(each for each, verdict in judged if verdict.verdict == "needs_approval"):
            reason = f"It needs an approval. {UNDOING}" if fix.remaining[0].role == "undo" else "It needs an approval."
            return _with(fix, status="waiting", reason=reason, awaiting=awaiting)
        return _with(fix, current=change)

    async def _wake(self, fix: Fix) -> Fix:
        """The step is then prepared anew, because the state may have moved while a person decided."""
        verdicts = {(await self._permission(fix, each)).verdict for each in fix.awaiting}
        if "needs_approval" in verdicts and "forbidden" not in verdicts:
            return fix
        return _with(fix, status="running", reason="", awaiting=(), current=None)

    async def _decide(self, fix: Fix, change: Change) -> Fix:
        decision, attempts = await self._planner.decide(fix, change), attempts_at(fix, change)
        last = attempts[-1] if attempts else None
        if last and last.outcome == "done":
            # What an earlier attempt began may have come to hold by itself.
            begun = half_done(_with(fix, attempts=fix.attempts[:-1]), fix.remaining[0].origin)
            changed = bool(last.strategy or begun)
            done = Done(step=fix.remaining[0], change=change, changed=changed, outputs=last.outputs)
            return _with(fix, done=(*fix.done, done), remaining=fix.remaining[1:], current=None)
        if isinstance(decision, Escalate):
            return _escalated(fix, decision.category, decision.reason)
        if last and last.outcome == "refused":
            return _escalated(fix, "refused", last.observed)
        if last and last.outcome == "unknown":
            return await self._recheck(fix, change)
        if isinstance(decision, Undo) and (undo := way_back(fix, fix.remaining[0], change, has_another_way=True)):
            back = recovery_step(fix, fix.remaining[0], change.device, "undo", undo, UNDOING)
            return _with(fix, remaining=(back, *fix.remaining), current=None)
        if not isinstance(decision, Execute) or len(attempts) >= MOST_ATTEMPTS:
            return _escalated(fix, "exhausted", f"It is not done after {len(attempts)} attempts.")
        if decision.strategy is None:
            return await self._attempt(fix, change, None)
        notes = tuple(dict.fromkeys(filter(None, (*fix.foreseen, decision.why))))
        return _with(fix, strategy=decision.strategy, foreseen=notes)

    async def _attempt(self, fix: Fix, change: Change, strategy: Strategy | None) -> Fix:
        attempt = await self._guard.attempt(fix.id, change, strategy, len(fix.attempts))
        fix = _with(fix, attempts=(*fix.attempts, attempt), strategy=None)
        if attempt.outcome in ("partial", "unknown"):
            return _with(fix, doubted=(*(each for each in fix.doubted if each.step != change.step), change))
        if attempt.outcome != "blocked":
            return fix
        outcomes = [each.outcome for each in fix.attempts if each.step == change.step]
        if outcomes.count("blocked") < MOST_BLOCKS:
            return _with(fix, current=None)
        if half_done(fix, fix.remaining[0].origin):
            return _escalated(fix, "partial", f"It was left half done on {change.device}. {attempt.observed}")
        return _escalated(fix, "blocked", attempt.observed)

    async def _recheck(self, fix: Fix, change: Change) -> Fix:
        """What the state says takes the place of the attempt whose answer was lost."""
        lost = attempts_at(fix, change)[-1]
        for pause in LOOKS:
            await self._sleep(pause)
            if (seen := await self._guard.recheck(fix.id, change)).outcome != "unknown":
                known = {"outcome": seen.outcome, "observed": seen.observed, "outputs": seen.outputs}
                attempts = tuple(each.model_copy(update=known) if each is lost else each for each in fix.attempts)
                return _with(fix, attempts=attempts)
        return _escalated(fix, "unknown", sentence(f"Outcome unknown on {change.device}: {lost.observed}"))

    async def _replan(self, fix: Fix, event: FailureEvent) -> Fix:
        revision, now = await self._revise(fix, event), self._clock()
        replan = Replan(event=event, decision=revision.decision, why=revision.why, steps=revision.steps, at=now)
        fix = _with(fix, replans=(*fix.replans, replan), failure=None, current=None, strategy=None)
        if revision.decision == "stop" or not revision.steps:
            return _with(fix, status="stopped", reason=why_stopped(fix, replan))
        pause = timedelta(seconds=revision.pause)
        return _with(fix, remaining=revision.steps, not_before=now + pause if pause else None)

    async def _revise(self, fix: Fix, event: FailureEvent) -> Revision:
        outcomes = {each.outcome for each in event.attempts}
        final = next((each for each in FINAL if each == event.category or each in outcomes), None)
        if final:
            return Revision("stop", FINAL[final])
        # Recovery steps' ids begin with the id of the step that they serve.
        planned = event.step.origin.partition(".")[0]
        if sum(each.event.step.origin.partition(".")[0] == planned for each in fix.replans) >= MOST_REPLANS:
            return Revision("stop", f"The plan was rewritten {MOST_REPLANS} times for this step, which is the limit.")
        return await self._replanner.replan(fix, event)

    async def _permission(self, fix: Fix, change: Change) -> Permission:
        return await asyncio.to_thread(self._guard.permission, fix.id, change)


def _escalated(fix: Fix, category: Category, reason: str) -> Fix:
    step, change = fix.remaining[0], fix.current
    attempts = attempts_at(fix, change) if change else ()
    event = FailureEvent(
        step=step,
        device=change.device if change else places(fix)[step.origin],
        category=category,
        reason=reason,
        attempts=attempts,
        outputs={name: value for each in attempts for name, value in each.outputs.items()},
        change=change,
    )
    return _with(fix, failure=event)


def _with(fix: Fix, **changes: object) -> Fix:
    return fix.model_copy(update=changes)
