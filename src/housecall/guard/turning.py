"""The door for a session's knobs. Start at `Turner.turn`."""

import asyncio
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from housecall.core.actions import Action
from housecall.core.errors import ActionError, ConfigError
from housecall.core.phrases import sentence
from housecall.core.policy import Policy
from housecall.core.redaction import redact
from housecall.core.stabilizing import Holding, Knob, same
from housecall.devices import filling
from housecall.devices.device import Device
from housecall.guard.changes import Aim, Readings, aim_at
from housecall.guard.granting import ForbiddenError, NotNowError, Setting, admit
from housecall.guard.holdings import as_read, returned, with_note
from housecall.guard.rules import rule_on
from housecall.guard.sending import Sent, send
from housecall.guard.watching import FIRST_PAUSE, LONGEST_PAUSE
from housecall.store import Store
from housecall.store.grants import Amendment, Footing
from housecall.store.guard import RECENT

# A knob is judged by its setting, which shows at once. An action's own `settle` may be minutes, for pods to start.
LONGEST_SETTLE = timedelta(seconds=10)


class DeniedError(ForbiddenError):
    """The device refused."""


@dataclass(frozen=True)
class Turn:
    outcome: Literal[
        "done",
        "unchanged",  # nothing had to be sent
        "later",  # it is not so, or not known to be; it may be asked again
        "let_go",  # the knob is no longer the session's
        "forbidden",  # by the device, the policy, the approval or the stop switch
    ]
    words: str
    holding: Holding


@dataclass(frozen=True)
class Turner:
    """It keeps nothing in memory, so any worker can hand back what another turned."""

    store: Store
    devices: Mapping[str, Device]
    actions: Mapping[str, Action]
    policy: Callable[[], Policy]
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)

    async def turn(self, session_id: str, place: int, value: float | None) -> Turn:
        """Set the session's knob at that place, as far as its approval allows. None only looks at it."""
        return await self._guarded(session_id, place, value, back=False)

    async def hand_back(self, session_id: str, place: int, *, asked: bool = False) -> Turn:
        """After a refusal, only if a person has `asked`."""
        holding = self._holding(session_id, place)
        if holding.owed and holding.refused and not asked:
            return Turn("forbidden", holding.note, holding)
        turn = Turn("unchanged", "", holding)
        if holding.in_question and (asked or not holding.refused):
            turn = await self._guarded(session_id, place, holding.knob.original, back=True)

        def let_go(footing: Footing) -> Amendment:
            stored = footing.holding
            free = footing.session.ended_at and stored.state == "held" and not stored.owed
            return returned(stored) if free else Amendment(stored)

        if turn.holding.owed:
            return turn
        return Turn(turn.outcome, turn.words, self.store.grants.amend(session_id, place, self.clock(), let_go))

    async def read(self, knob: Knob) -> tuple[float, Readings]:
        """The setting, and all of the action's readings. Raises HousecallError."""
        aim = self.aim(knob, knob.minimum)
        commands = not aim.on.reads_by_command(aim.declared) or rule_on(self.policy(), aim, (knob.strategy,)).strategies
        state = await aim.on.state(aim.declared, aim.scope({}), screens=False, commands=bool(commands))
        if state.status != "ok":
            needs = "" if commands else " It reads by running a command, which needs a rule of the policy."
            raise (DeniedError if state.status == "refused" else NotNowError)(sentence(state.detail) + needs)
        found = state.values.get(knob.reading, "")
        try:
            value = math.nan if isinstance(found, bool) else float(found)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise NotNowError(f"The reading `{knob.reading}` of {knob.action} is not a number.")
        return value, state.values

    def aim(self, knob: Knob, value: float) -> Aim:
        """Raises ActionError."""
        aim = aim_at(self.actions, self.devices, knob.action, knob.device, Setting.of(knob, value).arguments)
        if aim.target != knob.target:
            raise ActionError(f"{knob.action} would change {aim.target}, and not {knob.target}.")
        return aim

    async def _guarded(self, session_id: str, place: int, value: float | None, *, back: bool) -> Turn:
        holding = self._holding(session_id, place)
        try:
            return await self._turn(place, holding, value, back=back)
        except (ForbiddenError, NotNowError, ActionError, ConfigError) as error:
            words, denied = redact(str(error)), isinstance(error, DeniedError)
            holding = self.store.grants.amend(
                session_id, place, self.clock(), lambda footing: with_note(footing.holding, words, refused=denied)
            )
            return Turn("later" if isinstance(error, NotNowError) else "forbidden", words, holding)

    async def _turn(self, place: int, holding: Holding, value: float | None, *, back: bool) -> Turn:
        if holding.state == "held":
            holding, state = await self._look(place, holding)
        if holding.state != "held":
            return Turn("let_go", holding.note, holding)
        if value is None or (same(value, holding.value) and holding.sending is None):
            return Turn("unchanged", "", holding)
        knob, was = holding.knob, holding.value
        aim = self.aim(knob, value)
        if filling.digest(aim.declared) != knob.digest:
            raise ForbiddenError(f"The action {knob.action} has been edited since it was approved.")
        values = aim.scope(state, state, aim.key(f"{holding.session_id}/{self.clock().isoformat()}", 0))
        if unmet := filling.unmet(aim.declared.precondition, values):
            raise NotNowError(sentence(filling.why_not(unmet, values)))
        aim.on.rehearse(aim.declared.strategies[knob.strategy], values)  # no call goes out if a later one cannot
        deadline = asyncio.get_running_loop().time() + aim.declared.timeout.total_seconds()
        holding = self._intend(place, holding, aim, value, back=back)
        sent = await send(aim, knob.strategy, values, deadline)
        return await self._judge(place, holding, aim, sent, was)

    async def _look(self, place: int, holding: Holding, *, over: bool = False) -> tuple[Holding, Readings]:
        """`over` says that what was sent can no longer land."""
        asked_at = self.clock()  # a slow reading may show the state of when it was asked for
        value, state = await self.read(holding.knob)
        seen = as_read(holding, value, quiet=over or not holding.is_turning(asked_at))
        if seen.holding == holding:
            return holding, state

        def amend(footing: Footing) -> Amendment:
            return seen if _unmoved(footing.holding, holding) else Amendment(footing.holding)

        return self.store.grants.amend(holding.session_id, place, self.clock(), amend), state

    def _intend(self, place: int, holding: Holding, aim: Aim, value: float, *, back: bool) -> Holding:
        policy, knob = self.policy(), holding.knob

        def amend(footing: Footing) -> Amendment:
            now, grant = self.clock(), footing.session.grant
            admit(policy, footing, value, now, back=back)
            if not _unmoved(footing.holding, holding):
                raise NotNowError("Another worker is at this knob.")
            assert grant
            quiet_at = now + aim.declared.timeout + min(aim.declared.settle, LONGEST_SETTLE)
            turned_at = (*(each for each in holding.turned_at if each > now - RECENT), now)
            intent = {"sending": value, "quiet_at": quiet_at, "turned_at": turned_at, "refused": False, "note": ""}
            terms = f"by {knob.strategy}, approved by {grant.by}{', handing back' * back}"
            detail = f"{knob.parameter} from {holding.value:g} to {value:g} [{terms}]"
            return Amendment(holding.model_copy(update=intent), "change.send", detail)

        return self.store.grants.amend(holding.session_id, place, self.clock(), amend)

    async def _judge(self, place: int, holding: Holding, aim: Aim, sent: Sent, was: float) -> Turn:
        """By reading the device. Its own word decides only whether it is worth reading."""
        knob, wanted, status = holding.knob, holding.sending, sent.result.status
        assert wanted is not None
        said = "It reported success." if status == "ok" else sentence(sent.result.detail)
        if status != "ok" and not (sent.landed or sent.in_doubt):
            unsent = holding.model_copy(update={"sending": None, "quiet_at": None})
            self.store.grants.amend(
                holding.session_id,
                place,
                self.clock(),
                lambda footing: Amendment(unsent if _unmoved(footing.holding, holding) else footing.holding),
            )
        if status == "refused":
            raise DeniedError(f"{knob.device} refused to set {knob.label}: {said}")
        if status != "ok" and not (sent.landed or sent.in_doubt):
            raise NotNowError(said)
        time, pause = asyncio.get_running_loop().time, FIRST_PAUSE
        end = time() + min(aim.declared.settle, LONGEST_SETTLE).total_seconds()
        while True:
            late = time() >= end
            holding, _ = await self._look(place, holding, over=late and status != "unknown")
            if holding.sending is None or late:
                break
            await asyncio.sleep(max(0.0, min(pause, end - time())))
            pause = min(pause * 2, LONGEST_PAUSE)
        if holding.state == "yielded":
            return Turn("let_go", holding.note, holding)
        if same(holding.value, wanted):
            return Turn("done", f"{knob.name} {knob.said(was)} → {knob.said(wanted)}", holding)
        raise NotNowError(f"{said} It is still {knob.said(holding.value)}.")

    def _holding(self, session_id: str, place: int) -> Holding:
        if (holding := self.store.grants.holding(session_id, place)) is None:
            raise ForbiddenError(f"Session {session_id} has no approval for that knob.")
        return holding


def _unmoved(stored: Holding, known: Holding) -> bool:
    """Whether no other worker has sent, seen or decided anything since."""
    return all(getattr(stored, name) == getattr(known, name) for name in ("state", "value", "sending", "turned_at"))
