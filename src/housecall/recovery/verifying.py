"""Once every postcondition holds: has the alerting signal recovered? Silence is not recovery."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from housecall.core.fixes import Fix
from housecall.core.incidents import Episode
from housecall.core.offers import Verification
from housecall.core.phrases import first_few
from housecall.core.undoing import changes_made

UNWATCHED = "There was no alert or metric to watch, so only the device's own state was checked."


@dataclass(frozen=True)
class Sign:
    """What one signal shows now."""

    state: Literal["back", "bad", "missing"]
    words: str
    binding: bool = True  # whether recovery cannot be called without it


def read_alerts(alerts: Sequence[Episode]) -> Sign:
    """Only the source's own word counts: an alert that a person closed, or that went quiet, shows nothing."""
    if firing := sorted({alert.name for alert in alerts if alert.status == "open"}):
        return Sign("bad", f"{first_few(firing, 3)} {'is' if len(firing) == 1 else 'are'} still firing")
    # An alert that fired again has ended its earlier episode, and its source's last word is on the later one.
    latest = {
        (alert.source, alert.origin, alert.name, *sorted(alert.labels.items())): alert
        for alert in sorted(alerts, key=lambda alert: alert.started_at)
    }
    if not alerts or any(alert.ended_because for alert in latest.values()):
        return Sign("missing", "the alerts were closed without their source saying so", binding=False)
    names = sorted({alert.name for alert in alerts})
    return Sign("back", f"{first_few(names, 3)} {'has' if len(names) == 1 else 'have'} resolved")


def judge(fix: Fix, signs: Sequence[Sign], now: datetime, within: timedelta) -> Fix:
    """The fix after one look: `succeeded`, `unverified`, or still `verifying`."""
    since = fix.verification.since if fix.verification else now
    seen = "; ".join(sign.words for sign in signs)
    done = "Every step is done" if changes_made(fix) else "Nothing had to be changed"

    def concluded(status: str, verdict: str, detail: str, reason: str) -> Fix:
        verification = Verification.model_validate(
            {"verdict": verdict, "detail": detail, "since": since, "checked_at": now}
        )
        return fix.model_copy(update={"status": status, "verification": verification, "reason": reason})

    if not signs:
        return concluded("succeeded", "unwatched", UNWATCHED, f"{done}. {UNWATCHED}")
    if {sign.state for sign in signs if sign.binding} == {"back"}:
        return concluded("succeeded", "recovered", seen, f"{done}, and the signal has recovered: {seen}.")
    if now - since < within:
        return concluded("verifying", "pending", seen, f"{done}, and the signal is being watched: {seen}.")
    if any(sign.state == "bad" for sign in signs):
        return concluded("unverified", "not_recovered", seen, f"{done}, but the signal has not recovered: {seen}.")
    return concluded("unverified", "no_data", seen, f"{done}, but recovery could not be seen: {seen}.")
