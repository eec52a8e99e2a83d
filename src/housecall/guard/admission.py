"""Whether a change may be sent now. It is a pure function, so the door can ask it inside the database's transaction."""

from datetime import datetime

from housecall.core.actions import Strategy
from housecall.core.approvals import Decision, Standing
from housecall.core.fixes import Change
from housecall.core.policy import Permission, Policy
from housecall.guard.changes import Aim, alike
from housecall.guard.limits import at_target, closed, locked, over_a_limit
from housecall.guard.rules import Ruling, may_approve, rule_on


def admit(policy: Policy, standing: Standing, aim: Aim, change: Change, now: datetime) -> Permission:
    undo = aim.declared.undo
    ruling = rule_on(policy, aim, open_strategies(standing, aim), undo.action if undo else "")
    if reason := closed(standing) or _refused(standing, aim):
        return Permission(verdict="forbidden", reason=reason)
    if not ruling.strategies:
        return Permission(verdict="forbidden", reason=ruling.reason, lines=ruling.lines)
    if reason := (
        _in_doubt(standing, aim, change)
        or locked(standing, aim, now)
        or over_a_limit(policy.limits, standing, aim, now)
    ):
        return Permission(verdict="forbidden", reason=reason)
    if beyond := set(change.strategies) - set(ruling.strategies):
        allowed = " and ".join(ruling.strategies)
        return Permission(verdict="forbidden", reason=f"Only {allowed} may be used here, not {min(beyond)}.")
    if ruling.waived:
        return Permission(verdict="allowed", reason=ruling.reason)
    return _approved(policy, ruling, standing, aim, change, now)


def open_strategies(standing: Standing, aim: Aim) -> tuple[Strategy, ...]:
    """After another fix was refused here, only the strategy that was refused may ask again."""
    available = aim.on.strategies(aim.declared)
    answered = [each for each in at_target(standing.others + standing.own, aim) if each.outcome != "unreachable"]
    last = next((each for each in reversed(answered) if each.change.action == aim.action), None)
    return (last.strategy,) if last and last.outcome == "refused" and last.strategy in available else available


def _refused(standing: Standing, aim: Aim) -> str:
    """On every device: a second way to the same target is a way round the denial too."""
    for each in standing.own:
        if each.outcome == "refused" and each.change.target == aim.target:
            return f"{each.change.device} refused a change to {aim.target}, and a denial is never gone round."
    return ""


def _in_doubt(standing: Standing, aim: Aim, change: Change) -> str:
    for each in standing.own:
        if each.change.target == aim.target and each.outcome == "unknown":
            return f"The outcome of the last attempt at {aim.target} is unknown, so nothing more is sent to it."
        if aim.is_that_of(each.change) and each.outcome == "done" and each.change.step == change.step:
            return "This step has been done."
    return ""


def _approved(
    policy: Policy, ruling: Ruling, standing: Standing, aim: Aim, change: Change, now: datetime
) -> Permission:
    reason = ruling.reason
    for decision in standing.decisions:
        if not _unused(decision, standing, aim, change):
            continue
        if decision.expires_at is None or min(decision.expires_at, decision.at + policy.approval_lasts) <= now:
            reason = f"The approval by {decision.by} has expired."
        elif not may_approve(decision.by, ruling.approvers):
            reason = f"{decision.by} approved it, but is no longer among its approvers."
        else:
            return Permission(verdict="allowed", reason=f"{decision.by} approved it.", approved_by=decision.by)
    return Permission(verdict="needs_approval", reason=reason, approvers=ruling.approvers)


def _unused(decision: Decision, standing: Standing, aim: Aim, change: Change) -> bool:
    """A change that is done uses up every approval of it, so two approvals run it once."""
    listed = sum(
        alike(aim.declared, each, change)
        and set(change.strategies) <= set(each.strategies)
        and each.before.keys() == change.before.keys()
        and each.summary == aim.summary(each.before)  # or the person was told of something else
        for each in decision.changes
    )
    done = [each for each in standing.own[decision.since :] if each.outcome == "done" and aim.is_that_of(each.change)]
    return listed > len(done)
