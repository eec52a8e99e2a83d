"""A fix that ends before its plan does, with how things then stand."""

from datetime import timedelta

from housecall.core.errors import HousecallError
from housecall.core.fixes import Fix
from housecall.core.phrases import first_few
from housecall.core.redaction import redact
from housecall.core.undoing import half_done
from housecall.store import Store

MOST_LISTED = 8


def is_under_way(store: Store, fix: Fix) -> bool:
    """Whether something was sent whose outcome the record lacks. The next move then only looks, and sends nothing."""
    if fix.status != "running" or fix.failure or not fix.current:
        return False
    if fix.strategy:
        return _unrecorded(store, fix)
    return any(last.step == fix.current.step and last.outcome in ("done", "unknown") for last in fix.attempts[-1:])


def called_off(fix: Fix, by: str) -> Fix:
    if fix.status == "waiting" or (fix.status == "running" and fix.remaining):
        return _stopped(fix, f"Cancelled by {by}.")
    reason = f"Every step is done. Watching the signal was cancelled by {by}."
    return fix.model_copy(update={"status": "unverified", "reason": reason})


def expired(fix: Fix, wait: timedelta) -> Fix:
    minutes, seconds = divmod(wait.total_seconds(), 60)
    length = f"{wait.total_seconds():g} s" if seconds else f"{minutes:g} min"
    return _stopped(fix, f"Nobody approved it within {length}.")


def failed(store: Store, fix: Fix, error: Exception) -> Fix:
    why = str(error) if isinstance(error, HousecallError) else f"Housecall failed with {type(error).__name__}, a bug."
    if fix.status == "verifying":
        reason = redact(f"Every step is done, but the signal could not be read. {why}")
        return fix.model_copy(update={"status": "unverified", "reason": reason})
    if fix.current and _unrecorded(store, fix):
        reason = redact(f"{why} This was sent, and its outcome is unknown: {fix.current.summary}")
        return fix.model_copy(update={"status": "stopped", "reason": reason, "awaiting": ()})
    return _stopped(fix, why)


def _unrecorded(store: Store, fix: Fix) -> bool:
    return any(sending.number >= len(fix.attempts) for sending in store.guard.attempts(fix.id))


def _stopped(fix: Fix, why: str) -> Fix:
    changed = [f"{each.change.summary.rstrip('.')} ({each.change.device})" for each in fix.done if each.changed]
    said = [f"Done so far: {first_few(changed, MOST_LISTED)}."] if changed else []
    if unsure := half_done(fix):
        said.append(f"This may be half done: {unsure.summary.rstrip('.')} ({unsure.device}).")
    reason = redact(" ".join([why, *(said or ["Nothing was changed."])]))
    return fix.model_copy(update={"status": "stopped", "reason": reason, "awaiting": ()})
