"""Whether a session may be approved, and whether a knob may be turned now. Nothing here reads a device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from housecall.core.actions import Value
from housecall.core.approvals import Standing
from housecall.core.errors import HousecallError
from housecall.core.policy import Permission, Policy
from housecall.core.stabilizing import Grant, Holding, Knob, Session, same
from housecall.guard.deciding import plain
from housecall.guard.holdings import returned
from housecall.guard.limits import closed, locked
from housecall.guard.rules import Ruling, may_approve, rule_on
from housecall.store import Store
from housecall.store.access import HOUSECALL
from housecall.store.grants import Amendment, Footing, Grants, where
from housecall.store.guard import RECENT

TIME_IS_UP = "Its time is up."
_RULE = "    - "  # how a rule begins in a ruling's lines


class ForbiddenError(HousecallError):
    """The session may change nothing more."""


class NotNowError(HousecallError):
    """This knob cannot be turned just now."""


@dataclass(frozen=True)
class Setting:
    """A knob at a value, as the policy looks at it."""

    action: str
    device: str
    target: str
    arguments: dict[str, Value]

    @classmethod
    def of(cls, knob: Knob, value: float) -> "Setting":
        return cls(knob.action, knob.device, knob.target, knob.arguments | {knob.parameter: as_argument(value)})


def as_argument(value: float) -> Value:
    return int(value) if float(value).is_integer() else value


def permission(policy: Policy, session: Session) -> Permission:
    """What the policy says of the whole session. Both ends of each range count, and so does the way back."""
    if not session.knobs:
        return Permission(verdict="forbidden", reason="There is no knob to turn.")
    rulings = _rulings(policy, session.knobs)
    if forbidden := forbidding(policy, session.knobs):
        return Permission(verdict="forbidden", reason=forbidden.reason, lines=forbidden.lines)
    if session.lasts > policy.approval_lasts:
        most = f"{policy.approval_lasts.total_seconds() / 60:g}m"
        return Permission(verdict="forbidden", reason=f"The policy's approval_lasts is {most}, so ask for no longer.")
    if (targets := len({(each.device, each.target) for each in session.knobs})) > policy.limits.targets_per_fix:
        limit = f"The policy's limit, targets_per_fix, is {policy.limits.targets_per_fix}"
        return Permission(
            verdict="forbidden", reason=f"It could change {targets} targets. {limit}; name fewer services."
        )
    approvers = tuple(dict.fromkeys(name for _, each in rulings for name in each.approvers))
    return Permission(
        verdict="needs_approval", reason="The policy allows it, once it is approved.", approvers=approvers
    )


def forbidding(policy: Policy, knobs: Sequence[Knob]) -> Ruling | None:
    """The first ruling against one of them, with the rules that would allow them all."""
    against = [each for _, each in _rulings(policy, knobs) if not each.strategies]
    if not against or not all(each.lines for each in against):  # no rule outweighs a denial
        return next((each for each in against if not each.lines), None)
    head, *_ = against[0].lines.partition(_RULE)
    rules = dict.fromkeys(_RULE + each.lines.partition(_RULE)[2] for each in against)
    return replace(against[0], lines=head + "".join(rules))


def cannot_approve(policy: Policy, session: Session, by: str) -> str:
    if (whole := permission(policy, session)).verdict == "forbidden":
        return whole.reason
    for knob, ruling in _rulings(policy, session.knobs):
        if not may_approve(by, ruling.approvers):
            return f"The policy does not let {by} approve {where(knob)}. Its approvers: {', '.join(ruling.approvers)}."
    return ""


def approve(store: Store, policy: Policy, session: Session, by: str, now: datetime, address: str = "") -> Session:
    """For as long as the session asks, from now. So a second approval renews it. Raises HousecallError."""
    if reason := cannot_approve(policy, session, by):
        store.access.record(now, by, "stabilize.approve.refused", session.id, reason, address)
        raise HousecallError(reason)

    def decide(stored: Session, standing: Standing, others: list[Holding]) -> Grant:
        if stored.seen != session.seen or not stored.acts:
            raise HousecallError(f"Session {stored.id} does not ask for that approval.")
        if stored.ended_at or (stored.grant and stored.grant.until <= now):
            raise HousecallError(f"Session {stored.id} has ended, so there is nothing to approve.")
        if obstacle := closed(standing) or taken(stored.knobs, others):
            raise HousecallError(obstacle)
        return Grant(by=plain(by), at=now, until=now + stored.lasts)

    return store.grants.grant(session.id, now, decide, address)


def taken(knobs: Sequence[Knob], held: Sequence[Holding]) -> str:
    """A second session would take the first one's settings for the original ones."""

    def alike(one: Knob, other: Knob) -> bool:  # two actions may set one thing
        by_name = (one.device, one.target, one.name) == (other.device, other.target, other.name)
        return by_name or one.is_the_setting_of(other)

    for other in held:
        if other.state == "held" and any(alike(each, other.knob) for each in knobs):
            name = other.session_id
            return f"Session {name} holds {other.knob.label}. End it first: housecall stabilize end {name}"
    return ""


def cannot_keep(policy: Policy, session: Session, by: str) -> str:
    """To keep a setting is more than was approved, so it takes an approver too, even of what is now forbidden."""
    for knob, ruling in _rulings(policy, session.knobs):
        if not may_approve(by, approvers := ruling.approvers or policy.approvers):
            return f"The policy does not let {by} keep {where(knob)}. Its approvers: {', '.join(approvers)}."
    return ""


def close(store: Store, session_id: str, reason: str, by: str, now: datetime, *, keep: bool, address: str = "") -> None:
    """End a session on a person's word, and with `keep` forgive what it owes. See `cannot_keep` first."""

    def kept(holding: Holding) -> Amendment:
        knob = holding.knob
        if not (holding.owed if keep else holding.in_question):
            return returned(holding)
        if not keep:
            return Amendment(holding)
        or_else = "" if holding.sending is None else f" (or {knob.said(holding.sending)}, if that landed)"
        note = f"{plain(by)} chose to keep {knob.said(holding.value)}{or_else}; it was {knob.said(knob.original)}."
        return Amendment(holding.model_copy(update={"state": "kept", "note": note}), "stabilize.keep", note)

    store.grants.let_go(session_id, now, reason, kept, plain(by), address)


def set_aside(grants: Grants, session_id: str, now: datetime, reason: str) -> None:
    """End a session, and hand nothing back until a person asks."""

    def waiting(holding: Holding) -> Amendment:
        if not holding.owed:
            return returned(holding)
        return Amendment(holding if holding.refused else holding.model_copy(update={"refused": True, "note": reason}))

    grants.let_go(session_id, now, reason, waiting, HOUSECALL, "")


def lapsed(policy: Policy, session: Session, standing: Standing, now: datetime) -> str:
    """Why an approved session may steer no longer, if so."""
    if session.grant is None:
        return "It has no approval."
    if session.ended_at:
        return session.reason
    if min(session.grant.until, session.grant.at + policy.approval_lasts) <= now:
        return TIME_IS_UP
    return closed(standing)


def admit(policy: Policy, footing: Footing, value: float, now: datetime, *, back: bool) -> None:
    """Asked inside the transaction that records the intent. Raises ForbiddenError or NotNowError.

    The way `back` is part of the approval, and outlives it. The stop switch, the policy and locks hold for it too.
    """
    session, holding, knob = footing.session, footing.holding, footing.holding.knob
    if reason := closed(footing.standing) if back else lapsed(policy, session, footing.standing, now):
        raise ForbiddenError(reason)
    if not (ruling := _ruling(policy, knob, value)).strategies:
        raise ForbiddenError(ruling.reason)
    if back and not (session.ended_at and same(value, knob.original)):
        raise ForbiddenError("Only the original setting is handed back, and only once the session has ended.")
    if not back:
        _within_the_grant(policy, ruling, footing, value, now)
    if holding.sending is not None:
        raise NotNowError(f"An earlier change, to {knob.said(holding.sending)}, may still land.")
    if reason := locked(footing.standing, Setting.of(knob, value), now):
        raise NotNowError(reason)


def _within_the_grant(policy: Policy, ruling: Ruling, footing: Footing, value: float, now: datetime) -> None:
    grant, holding, knob = footing.session.grant, footing.holding, footing.holding.knob
    assert grant
    if holding.refused:
        raise ForbiddenError(f"{knob.device} refused a change to {knob.label}, and a denial is never gone round.")
    if not may_approve(grant.by, ruling.approvers):
        raise ForbiddenError(f"The policy now wants an approval of {where(knob)} that {grant.by} has not given.")
    if not knob.minimum <= value <= knob.maximum:
        bounds = f"{knob.said(knob.minimum)} to {knob.said(knob.maximum)}"
        raise ForbiddenError(f"{knob.label} was approved from {bounds}, which {knob.said(value)} is outside.")
    most = policy.limits.changes_per_knob_per_hour
    if sum(each > now - RECENT for each in holding.turned_at) >= most:
        raise NotNowError(f"The policy's limit, changes_per_knob_per_hour, is {most}, and has been reached.")


def _ruling(policy: Policy, knob: Knob, value: float) -> Ruling:
    """A waiver was written for single changes, and does not stretch to a free hand within a range."""
    return rule_on(policy, Setting.of(knob, value), (knob.strategy,), waivable=False)


def _rulings(policy: Policy, knobs: Sequence[Knob]) -> list[tuple[Knob, Ruling]]:
    return [
        (knob, _ruling(policy, knob, value)) for knob in knobs for value in (knob.minimum, knob.maximum, knob.original)
    ]
