"""What one fix has sent, and settling what is still in doubt."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from housecall.core.approvals import Sending
from housecall.core.fixes import Attempt
from housecall.core.redaction import redact, redact_record
from housecall.devices import filling
from housecall.guard import sending as calls
from housecall.guard.changes import Aim, Readings
from housecall.guard.sending import Verdict
from housecall.guard.watching import differs, watch
from housecall.store import Store

LONGEST_OBSERVATION = 600
LARGEST_SCREENSHOT = 8_000_000  # bytes
_FINAL = ("done", "refused")


@dataclass(frozen=True)
class Ledger:
    store: Store
    clock: Callable[[], datetime]

    def record(self, sending: Sending, aim: Aim, verdict: Verdict, pictures: tuple[bytes, ...] = ()) -> Sending:
        """For the worker that sent it, who knows more than any that only watched."""
        now = self.clock()
        names = [self.store.guard.add_screenshot(each, now) for each in pictures if len(each) <= LARGEST_SCREENSHOT]

        def amend(stored: Sending) -> Sending:
            return stored if stored.outcome in _FINAL else _judged(stored, aim, verdict, now, tuple(names))

        return self.store.guard.amend(sending, now, amend)

    async def settle(self, sending: Sending, aim: Aim, *, screens: bool) -> Sending:
        """Look at the state again. If a worker may still be sending, wait for it, or until nothing can land."""
        if sending.outcome in (*_FINAL, "unreachable") or sending.change.digest != filling.digest(aim.declared):
            return sending
        at_most = (sending.quiet_at - sending.started_at).total_seconds()  # another machine's clock may be ahead
        left = min(max((sending.quiet_at - self.clock()).total_seconds(), 0.0), at_most)
        wait = left if sending.attempt is None else 0.0
        sight = await watch(
            aim,
            sending.change.before,
            quiet=wait,
            longest=wait,
            screens=screens,
            over=lambda: self._stored(sending).attempt != sending.attempt,
        )
        if sight.kind == "unreadable" and sending.attempt:
            return self._stored(sending)
        lost = "No answer was recorded, so the outcome was unknown."
        said = f"{sending.attempt.observed[: LONGEST_OBSERVATION // 2]} Later:" if sending.attempt else lost
        return self._revise(sending, aim, calls.verdict(sight, said, sending.if_unchanged))

    def landed_late(self, sending: Sending, aim: Aim, step: str, state: Readings) -> Sending:
        words = "An earlier attempt took effect after all, so nothing more was sent. The postcondition holds."
        return self._revise(sending, aim, Verdict("done", words, state), completes=(step,))

    def _revise(self, sending: Sending, aim: Aim, verdict: Verdict, completes: tuple[str, ...] = ()) -> Sending:
        now = self.clock()

        def amend(stored: Sending) -> Sending:
            if stored.attempt == sending.attempt and not (stored.attempt and stored.outcome == verdict.outcome):
                stored = _judged(stored, aim, verdict, now, stored.attempt.screenshots if stored.attempt else ())
            return stored.model_copy(update={"completes": stored.completes + completes})

        return self.store.guard.amend(sending, now, amend)

    def _stored(self, sending: Sending) -> Sending:
        place = (sending.change.step, sending.number)
        return next(
            each for each in self.store.guard.attempts(sending.fix_id) if (each.change.step, each.number) == place
        )


def unfinished(own: list[Sending], aim: Aim) -> list[Sending]:
    """A fix's attempts at this very change since it was last done, if ever."""
    found: list[Sending] = []
    for each in own:
        if aim.is_that_of(each.change) and each.change.digest == filling.digest(aim.declared):
            found = [] if each.outcome == "done" else [*found, each]
    return found


def touched(own: list[Sending], aim: Aim) -> bool:
    """Whether the fix may have changed this target, through any device."""
    return any(each.change.target == aim.target and each.outcome != "unreachable" for each in own)


def baseline(aim: Aim, earlier: list[Sending], state: Readings) -> Readings:
    """What counts as "before". If an earlier attempt moved the state, it is the state that this attempt found."""
    for each in reversed(earlier):
        moved = each.outcome == "partial" and differs(aim, each.change.before, state)
        if moved or took_effect_since(aim, each, state):
            return each.change.before
    return state


def took_effect_since(aim: Aim, sending: Sending, state: Readings) -> bool:
    return sending.outcome not in ("unreachable", "refused") and aim.achieved(sending.change.before, state)


def half_done(aim: Aim, earlier: list[Sending], state: Readings) -> bool:
    """Whether doing it again would repeat a part of it. That ends only when the state is seen to be put back."""
    return not aim.declared.repeatable and any(
        differs(aim, each.change.before, state) or not differs(aim, each.change.before, each.after)
        for each in earlier
        if each.outcome == "partial"
    )


def _judged(sending: Sending, aim: Aim, verdict: Verdict, now: datetime, screenshots: tuple[str, ...]) -> Sending:
    attempt = Attempt(
        step=sending.change.step,
        device=sending.change.device,
        strategy=sending.strategy,
        outcome=verdict.outcome,
        observed=" ".join(redact(verdict.observed, aim.on.secrets()).split())[:LONGEST_OBSERVATION],
        started_at=sending.started_at,
        seconds=round(max(now - sending.started_at, timedelta(0)).total_seconds(), 3),
        outputs=aim.outputs(sending.change.before, verdict.after) if verdict.outcome == "done" else {},
        screenshots=screenshots,
    )
    judged = {"attempt": redact_record(attempt), "after": dict(verdict.after), "if_unchanged": verdict.if_unchanged}
    return sending.model_copy(update=judged)
