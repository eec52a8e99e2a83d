"""What was tried on a device and how it went, and what that says of trying it now."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from housecall.core.actions import Action, Strategy
from housecall.core.fixes import Fix, every_step

HALF_LIFE = timedelta(hours=12)  # most outages are mended within a working day
SUSPECT = 0.25  # so one failure is forgiven after a day, two after a day and a half, and four after two days
OTHER_ACTION = 0.3  # an error from another action on the same connection is a hint, and forgiven after three hours
SKEW = timedelta(minutes=5)  # between producers' clocks; a failure dated later than that would never fade

FAILURES = ("unreachable", "failed", "no_effect", "partial", "unknown")
# A refusal shows that the way works. Counted as a failure, it would send the next fix round the denial.
ANSWERS = ("done", "refused")


@dataclass(frozen=True)
class Trial:
    device: str
    action: str
    strategy: Strategy | None  # None if the device was only read
    outcome: str
    at: datetime
    observed: str = ""
    origin: str = ""
    remedy: str = ""  # the action that the precondition called for


def trials_of(fix: Fix) -> Iterator[Trial]:
    """Its attempts, and the failures that came before any attempt, step by step."""
    steps = every_step(fix)
    for each in fix.attempts:
        if step := steps.get(each.step):
            yield Trial(
                each.device, step.action, each.strategy, each.outcome, each.started_at, each.observed, step.origin
            )
    for replan in fix.replans:
        event, remedy = replan.event, replan.event.remedy.action if replan.event.remedy else ""
        if not event.attempts and event.category in ("unreachable", "precondition", "refused"):
            device = event.device or event.step.device
            yield Trial(
                device, event.step.action, None, event.category, replan.at, event.reason, event.step.origin, remedy
            )


def connections(action: Action | None, strategy: Strategy | None) -> frozenset[str]:
    calls = action.strategies.get(strategy, ()) if action and strategy else ()
    return frozenset(call.connection for call in calls)


class Track:
    """One device's record. The latest word wins: a success wipes out the failures before it."""

    def __init__(self, trials: Iterable[Trial], actions: Mapping[str, Action], now: datetime) -> None:
        # One trial may be known from both the store and the memory.
        distinct = {(each.action, each.strategy, each.outcome, each.at): each for each in trials}
        self._trials = sorted((each for each in distinct.values() if each.at <= now + SKEW), key=lambda each: each.at)
        self._actions, self._now = actions, now

    def doubt(self, action: str, strategy: Strategy) -> float:
        """The weight of the recent failures that bear on this strategy; 0 if it is too little to count."""
        needed = connections(self._actions.get(action), strategy)
        own = shared = 0.0
        for trial in self._trials:
            same = (trial.action, trial.strategy) == (action, strategy)
            used = connections(self._actions.get(trial.action), trial.strategy)
            if not same and not (used and used <= needed):
                continue
            if trial.outcome in ANSWERS:
                own, shared = 0.0 if same else own, 0.0
            elif trial.outcome == "unreachable":
                shared += self._weight(trial)
            elif trial.outcome in FAILURES and same:
                own += self._weight(trial)
            elif trial.outcome in FAILURES and trial.strategy == strategy:
                shared += OTHER_ACTION * self._weight(trial)
        return own + shared if own + shared >= SUSPECT else 0.0

    def is_failing(self, action: str, strategies: Sequence[Strategy]) -> bool:
        """Whether the device was lately out of reach, or of no use for the action in every way that was tried."""
        silence, spoken = 0.0, ""
        for trial in self._trials:
            if trial.outcome == "unreachable" and trial.strategy is None:
                silence += self._weight(trial)
            elif trial.outcome not in ("unreachable", "blocked"):
                silence = 0.0
            if trial.action == action and trial.outcome in (*ANSWERS, *FAILURES):
                spoken = trial.outcome
        if spoken == "refused":
            return False
        # A policy may forbid the screen, so an untried one does not speak for the device.
        ways = [each for each in strategies if each != "gui" or self._was_tried(action, each)] or strategies
        return silence >= SUSPECT or (bool(ways) and all(self.doubt(action, each) for each in ways))

    def rank(self, action: str, strategies: Sequence[Strategy]) -> tuple[bool, bool]:
        """Sorts failing devices last, and of the others first those where the action has worked."""
        return self.is_failing(action, strategies), not self.has_done(action)

    def has_done(self, action: str) -> bool:
        return any(
            (each.action, each.outcome) == (action, "done") and self._weight(each) >= SUSPECT for each in self._trials
        )

    def _was_tried(self, action: str, strategy: Strategy) -> bool:
        return any((each.action, each.strategy) == (action, strategy) for each in self._trials)

    def _weight(self, trial: Trial) -> float:
        return float(0.5 ** max((self._now - trial.at) / HALF_LIFE, 0))
