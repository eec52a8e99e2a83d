"""A fix that ends before its plan does, with how things then stand."""

from datetime import timedelta

from housecall.core.errors import HousecallError
from housecall.core.fixes import Fix
from housecall.core.redaction import redact
from housecall.core.undoing import so_far
from housecall.store import Store


def is_under_way(store: Store, fix: Fix) -> bool:
    """Whether something was sent whose outcome the record lacks. The next move then only looks, and sends nothing."""
    if fix.status != "running" or fix.failure or not fix.current:
        return False
    if fix.strategy:
        return _unrecorded(store, fix)
    return any(last.step == fix.current.step and last.outcome in ("done", "unknown") for last in fix.attempts[-1:])


def corrected_to(store: Store, run_id: str) -> str:
    """The cause that an engineer has named in place of the diagnosis's, if one has."""
    said = [each for each in store.corrections.of_run(run_id) if (each.status, each.kind) == ("active", "correction")]
    run = store.runs.get(run_id) if said else None
    blamed = run.headline.component if run else ""
    return next((each.answer for each in said if each.answer != blamed), "")


def withdrawn(fix: Fix, cause: str) -> Fix:
    return _stopped(fix, f"Its diagnosis was corrected: the cause was {cause}.")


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
    return fix.model_copy(update={"status": "stopped", "reason": redact(f"{why} {so_far(fix)}"), "awaiting": ()})
