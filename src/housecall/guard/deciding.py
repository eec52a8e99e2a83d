"""People's decisions. They need no device, so that any worker can take one."""

from collections.abc import Sequence
from datetime import datetime

from housecall.core.approvals import Decision, Standing, seen
from housecall.core.errors import HousecallError
from housecall.core.fixes import Change
from housecall.core.policy import Policy
from housecall.core.redaction import redact
from housecall.guard.limits import closed, too_wide
from housecall.guard.rules import may_approve, rule_on
from housecall.store import Store
from housecall.store.values import storable

LONGEST_REASON = 300


def approve(
    store: Store, policy: Policy, fix_id: str, changes: Sequence[Change], by: str, now: datetime, address: str = ""
) -> Decision:
    """All of the changes, or none. Raises HousecallError."""
    if not changes:
        raise HousecallError(f"Fix {fix_id} has nothing to approve.")
    if reason := cannot_approve(policy, changes, by):
        store.access.record(now, by, "fix.approve.refused", fix_id, reason, address)
        raise HousecallError(reason)

    def decide(standing: Standing) -> Decision:
        if obstacle := closed(standing) or too_wide(policy.limits, standing, changes):
            raise HousecallError(obstacle)
        same = [each for each in standing.decisions if seen(each.changes) == seen(changes)]
        return Decision(
            fix_id=fix_id,
            verdict="approved",
            by=plain(by),
            at=now,
            expires_at=now + policy.approval_lasts,
            changes=tuple(changes),
            since=same[0].since if same else len(standing.own),  # a late second approval is used up already
            repeated=any(each.expires_at and each.expires_at > now for each in same),
        )

    return store.guard.decide(fix_id, now, decide, address)


def deny(store: Store, fix_id: str, by: str, reason: str, now: datetime, address: str = "") -> Decision:
    """It needs no policy: to refuse is always safe."""

    def decide(standing: Standing) -> Decision:
        again = any(each.verdict == "denied" for each in standing.decisions)
        return Decision(fix_id=fix_id, verdict="denied", by=plain(by), at=now, reason=plain(reason), repeated=again)

    return store.guard.decide(fix_id, now, decide, address)


def cannot_approve(policy: Policy, changes: Sequence[Change], by: str) -> str:
    for change in changes:
        ruling = rule_on(policy, change, change.strategies)
        if not ruling.strategies:
            return ruling.reason
        if not may_approve(by, ruling.approvers or policy.approvers):
            return (
                f"The policy does not let {by} approve {change.action} of {change.target} on {change.device}. "
                f'To allow that, add "{by}" to its `approvers`.'
            )
    return ""


def plain(text: str) -> str:
    """A person's words, fit to be stored and shown on one line."""
    return " ".join(redact(storable(text)).split())[:LONGEST_REASON]
