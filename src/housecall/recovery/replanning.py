"""The orchestrator's answer to a failure event: retry, another device, a recovery step, or stop."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from housecall.core.actions import Action
from housecall.core.fixes import Category, FailureEvent, Fix, Step
from housecall.core.undoing import half_done, way_back
from housecall.devices.device import Device
from housecall.recovery.advising import Adviser, Matter
from housecall.recovery.chain import again, leader, places, recovery_step
from housecall.recovery.experience import Experience
from housecall.recovery.moving import Mover

PAUSES = (2.0, 8.0)  # seconds before each retry of a step: a restart or a failover is over by then, an outage is not

FINAL: dict[Category, str] = {
    "refused": "No other strategy or device is tried after a refusal.",
    "blocked": "",
    "unknown": "Nothing more is sent until the state is known: look at the target before you try again.",
    "invalid": "",
}


@dataclass(frozen=True)
class Revision:
    decision: Literal["retry", "move", "recover", "stop"]
    why: str
    steps: tuple[Step, ...] = ()  # all that remains
    pause: float = 0.0  # seconds before the first of them


class Replanner(Protocol):
    async def replan(self, fix: Fix, event: FailureEvent) -> Revision: ...


class RuleReplanner:
    """Each kind of move is bounded for each step, so no failure can make it go round for ever."""

    def __init__(
        self,
        devices: Mapping[str, Device],
        actions: Mapping[str, Action],
        experience: Experience | None = None,
        adviser: Adviser | None = None,
        *,
        pauses: Sequence[float] = PAUSES,
    ) -> None:
        self._devices, self._actions, self._mover = devices, actions, Mover(devices, actions)
        self._experience, self._adviser, self._pauses = experience or Experience(), adviser, pauses

    async def replan(self, fix: Fix, event: FailureEvent) -> Revision:
        if event.category in FINAL:
            return Revision("stop", FINAL[event.category])
        if event.category == "partial":
            return self._mend(fix, event)
        options = self._remedy(fix, event) | await self._moves(fix, event) | self._retry(fix, event)
        if not options:
            return Revision("stop", _why_not(fix, event))
        if not self._adviser:
            return next(iter(options.values()))
        return options[await self._adviser.choose(self._matter(fix, event, options))]

    def _mend(self, fix: Fix, event: FailureEvent) -> Revision:
        """A half-done change is put back or finished where it is. It is never left behind for another device."""
        step, rest, action = event.step, fix.remaining[1:], self._actions.get(event.step.action)
        if undo := way_back(fix, step, event.change, has_another_way=False):
            back = recovery_step(fix, step, _device(fix, event), "undo", undo, f"It puts back half of {step.origin}.")
            retried = again(fix, step, "It is tried again once the half-done change is undone.")
            return Revision("recover", "Undo the half-done change, then try again.", (back, retried, *rest))
        if action and action.repeatable and (retry := self._retry(fix, event)):
            return retry["retry"]
        if fix.run_id and step.role != "undo" and event.change and event.change.undo:
            return Revision("stop", "It is not undone unasked, since that would bring back what was diagnosed.")
        return Revision("stop", "It can be neither undone nor finished, so the half-done change is still there.")

    def _remedy(self, fix: Fix, event: FailureEvent) -> dict[str, Revision]:
        step, device, remedy = event.step, _device(fix, event), event.remedy
        if event.category != "precondition" or not remedy:
            return {}
        # One that was done and did not help, or that is itself waiting on this step, would only come round again.
        given = (*(each.step for each in fix.done if each.step.serves == step.origin), *_served(fix, step))
        if any(
            (each.action, each.arguments, each.device) == (remedy.action, remedy.arguments, device) for each in given
        ):
            return {}
        first = recovery_step(fix, step, device, "remedy", remedy, event.reason)
        retried = again(fix, step, f"It is tried again after {remedy.action}.")
        why = f"Run {remedy.action} on {device} first, then try again."
        return {"recover": Revision("recover", why, (first, retried, *fix.remaining[1:]))}

    async def _moves(self, fix: Fix, event: FailureEvent) -> dict[str, Revision]:
        """To devices where it has not failed yet, those with the best record first."""
        chain = _served(fix, event.step)
        if any(each.role == "undo" for each in chain) or half_done(fix, event.step.origin):
            return {}
        step, here = chain[-1], _device(fix, event)
        left = {here, *(each.device for each in _failures(fix, step, and_recovery=True))}
        moves = self._mover.moves(fix, step, f"It failed on {here}.")
        options = {}
        for name in await self._best_first(fix, step, [each for each in moves if each not in left]):
            steps = await self._evacuated(fix, moves[name], here) if event.category == "unreachable" else moves[name]
            later = ", with the later steps that can leave it" if steps != moves[name] else ""
            options[f"move to {name}"] = Revision("move", f"Do it on {name} instead of {here}{later}.", steps)
        return options

    async def _evacuated(self, fix: Fix, steps: tuple[Step, ...], device: str) -> tuple[Step, ...]:
        """Each later step would otherwise find out for itself that the device is gone."""
        for origin in [each.origin for each in steps]:
            step = next((each for each in steps if each.origin == origin), None)
            if step and step.device == device and not leader(step):
                moves = self._mover.moves(
                    fix.model_copy(update={"remaining": steps}), step, f"{device} is unreachable."
                )
                steps = next((moves[name] for name in await self._best_first(fix, step, list(moves))), steps)
        return steps

    async def _best_first(self, fix: Fix, step: Step, names: Sequence[str]) -> list[str]:
        ranks = {}
        for name in names:
            track = await self._experience.track(fix, name, self._actions)
            strategies = self._devices[name].strategies(self._actions[step.action])
            ranks[name] = track.rank(step.action, strategies)
        return sorted(ranks, key=lambda name: ranks[name])

    def _retry(self, fix: Fix, event: FailureEvent) -> dict[str, Revision]:
        """Where it is, or back on a device that it left for a fault that may have passed."""
        step, here = event.step, _device(fix, event)
        retries = sum(each.decision == "retry" and each.event.step.origin == step.origin for each in fix.replans)
        if retries >= len(self._pauses):
            return {}
        pause, failures = self._pauses[retries], [*_failures(fix, step), event.model_copy(update={"device": here})]
        ways = {here: (again(fix, step, "The fault may have passed."), *fix.remaining[1:])}
        if not step.role and event.category != "partial" and not half_done(fix, step.origin):
            ways |= self._mover.moves(fix, step, "The fault there may have passed.")
        counts, latest = Counter(each.device for each in failures), {each.device: each for each in failures}
        hopeful = [name for name, last in latest.items() if name in ways and _may_pass(last)]
        if not hopeful:
            return {}
        device = min(hopeful, key=lambda name: (counts[name], name != here))
        return {"retry": Revision("retry", f"Try again on {device} in {pause:g} s.", ways[device], pause)}

    def _matter(self, fix: Fix, event: FailureEvent, options: Mapping[str, Revision]) -> Matter:
        names = [name for name in self._devices if name == _device(fix, event) or f"move to {name}" in options]
        facts = [
            f"Task: {fix.task}",
            f"{event.step.action} failed on {_device(fix, event)}: {event.category}",
            *(f"Tried by {each.strategy}: {each.outcome}" for each in event.attempts),
            *(f"Device {name}: {self._devices[name].profile.description}" for name in names),
        ]
        return Matter("replan", facts, [event.reason], {name: each.why for name, each in options.items()})


def _device(fix: Fix, event: FailureEvent) -> str:
    return event.device or places(fix)[event.step.origin]


def _failures(fix: Fix, step: Step, *, and_recovery: bool = False) -> list[FailureEvent]:
    """The step's earlier ones."""
    return [
        each.event
        for each in fix.replans
        if each.event.step.origin == step.origin or (and_recovery and each.event.step.serves == step.origin)
    ]


def _served(fix: Fix, step: Step) -> list[Step]:
    """The step, the one that it clears the way for, and so on up to one of the plan's own."""
    chain, pending = [step], {each.origin: each for each in fix.remaining}
    while chain[-1].serves in pending:
        chain.append(pending[chain[-1].serves])
    return chain


def _may_pass(event: FailureEvent) -> bool:
    """An error or a silence may. An unmet precondition will not, nor a strategy that lies or breaks halfway."""
    silent = event.category in ("unreachable", "unspecified")
    return silent or any(each.outcome in ("unreachable", "failed") for each in event.attempts)


def _why_not(fix: Fix, event: FailureEvent) -> str:
    if event.step.role == "undo" or half_done(fix, event.step.origin):
        return f"The half-done change on {_device(fix, event)} is still there."
    failures = _failures(fix, event.step)
    devices = dict.fromkeys([*(each.device for each in failures), _device(fix, event)])
    if event.category == "precondition" and len(devices) == 1:
        return "Its remedy did not help." if event.remedy else "The action declares no remedy for that."
    times = f"It failed {len(failures) + 1} times, on {' and '.join(devices)}. " if failures else ""
    return f"{times}There is no other device that it can move to."
