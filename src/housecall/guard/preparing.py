"""The dry run: what a step would change, found by reading alone."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from housecall.core.actions import STRATEGIES, Action, Strategy
from housecall.core.errors import ActionError, ConfigError
from housecall.core.fixes import Category, Change, FailureEvent, Step
from housecall.core.policy import USUAL_STRATEGIES, Policy
from housecall.core.redaction import redact, redact_record
from housecall.devices import filling
from housecall.devices.device import Device
from housecall.guard.admission import open_strategies
from housecall.guard.changes import Aim, Readings, aim_at, describe
from housecall.guard.ledger import Ledger, baseline, touched, unfinished
from housecall.guard.rules import Ruling, rule_on
from housecall.guard.watching import read


@dataclass(frozen=True)
class Preparer:
    ledger: Ledger
    devices: Mapping[str, Device]
    actions: Mapping[str, Action]
    policy: Callable[[], Policy]

    def aim(self, what: Step | Change) -> Aim:
        """Raises ActionError."""
        return aim_at(self.actions, self.devices, what.action, what.device, what.arguments)

    async def prepare(self, fix_id: str, step: Step, *, later: bool) -> Change | FailureEvent:
        try:
            return await self._prepare(fix_id, step, self.aim(step), later=later)
        except ActionError as error:
            return _failure(step, "invalid", str(error))

    def allowed(self, fix_id: str, aim: Aim) -> tuple[Strategy, ...]:
        """The strategies that the device has, the policy allows, and no refusal has closed."""
        if not aim.declared.strategies:
            return ()
        standing = self.ledger.store.guard.standing(fix_id, self.ledger.clock())
        try:
            return rule_on(self.policy(), aim, open_strategies(standing, aim)).strategies
        except ConfigError:  # `permission` says so
            return ()

    def withheld(self, fix_id: str, aim: Aim) -> Ruling | None:
        """Why the commands that the action reads by may not run, if so. What a fix has sent, it may always look up."""
        if not aim.on.reads_by_command(aim.declared) or touched(self.ledger.store.guard.attempts(fix_id), aim):
            return None
        undo = aim.declared.undo
        try:
            ruling = rule_on(
                self.policy(), aim, aim.on.strategies(aim.declared) or STRATEGIES, undo.action if undo else ""
            )
        except ConfigError as error:
            return Ruling((), str(error))
        why = "It reads by running a command, which needs a rule too."
        return None if ruling.strategies else replace(ruling, reason=f"{ruling.reason} {why}")

    async def _prepare(self, fix_id: str, step: Step, aim: Aim, *, later: bool) -> Change | FailureEvent:
        await self._settle_abandoned(fix_id, aim)
        allowed, withheld = self.allowed(fix_id, aim), self.withheld(fix_id, aim)
        state = await read(aim, screens="gui" in allowed, commands=not withheld)
        if withheld and state.status not in ("ok", "refused"):
            return self._unread(step, aim, state.values, withheld)
        if state.status != "ok":
            category: Category = "refused" if state.status == "refused" else "unreachable"
            return _failure(step, category, f"The state of {aim.target} on {aim.device} cannot be read: {state.detail}")
        sent = self.ledger.store.guard.attempts(fix_id)
        before = baseline(aim, unfinished(sent, aim), state.values)
        if aim.declared.strategies and not later and aim.achieved(before, state.values):
            if not touched(sent, aim) and (doubt := aim.doubt(state.values)):
                change = describe(self.actions, aim, step.id, before, allowed or _wanted(aim))
                return _failure(step, "precondition", doubt).model_copy(update={"change": change})
            return describe(self.actions, aim, step.id, before, ())
        change = describe(self.actions, aim, step.id, before, allowed or _wanted(aim))
        values = aim.scope(before, state.values)
        if not later and (unmet := filling.unmet(aim.declared.precondition, values)):
            remedy = unmet.remedy and filling.fill_invocation(unmet.remedy, values)
            event = _failure(step, "precondition", filling.why_not(unmet, values))
            return event.model_copy(update={"remedy": remedy, "change": change})
        return change

    def _unread(self, step: Step, aim: Aim, known: Readings, withheld: Ruling) -> Change | FailureEvent:
        """The change as far as it can be told, so that the dry run still shows the rule that it lacks."""
        change = describe(self.actions, aim, step.id, aim.padded(known), _wanted(aim))
        change = change.model_copy(update={"before": dict(known)})
        if aim.declared.strategies:
            return change
        return _failure(step, "blocked", withheld.reason).model_copy(update={"change": change})

    async def _settle_abandoned(self, fix_id: str, aim: Aim) -> None:
        """A fix whose worker never came back loses its lock as soon as the state says what it did."""
        now = self.ledger.clock()
        for each in self.ledger.store.guard.standing(fix_id, now).others:
            here = (each.change.device, each.change.target) == (aim.device, aim.target)
            if here and each.unsettled and each.held_until <= now:
                with suppress(ActionError):
                    await self.ledger.settle(each, self.aim(each.change), screens=each.strategy == "gui")


def _wanted(aim: Aim) -> tuple[Strategy, ...]:
    """What a dry run shows for a change that the policy forbids."""
    available = aim.on.strategies(aim.declared)
    return tuple(each for each in available if each in USUAL_STRATEGIES) or available


def _failure(step: Step, category: Category, reason: str) -> FailureEvent:
    return FailureEvent(step=redact_record(step), category=category, reason=redact(reason))
