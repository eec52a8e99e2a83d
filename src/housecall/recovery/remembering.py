"""Share an ended fix with every agent that uses the same memory."""

from housecall.core.config import Settings
from housecall.core.errors import why_failed
from housecall.core.fixes import ENDED, Fix
from housecall.recovery.trajectories import trajectories_of


def remember_fix(settings: Settings, fix: Fix) -> tuple[str, ...]:
    """Safe to repeat. Returns warnings, and never raises."""
    if fix.status not in ENDED:
        return ()
    try:
        from housecall.memory.library import open_space
        from housecall.memory.settings import MemorySettings

        chosen = settings.section("memory", MemorySettings)
        if not chosen.enabled or not (runs := trajectories_of(fix, chosen.producer)):
            return ()
        with open_space(settings.home, chosen.space) as memory:
            rejected = memory.add(runs).rejected
            if fix.receipts and _judges_the_advice(fix):
                memory.report(fix.receipts, fix.status != "stopped", consumer=chosen.producer)
    except Exception as error:  # noqa: BLE001 - the fix has happened, whatever becomes of its memory
        return (f"This fix was not added to memory. {why_failed(error)}",)
    return tuple(f"Part of this fix was not added to memory: {each.error}" for each in rejected[:1])


def _judges_the_advice(fix: Fix) -> bool:
    """The advice was on how to get the steps done. A cancellation or a denial says nothing of that."""
    last = fix.replans[-1] if fix.replans else None
    failed = last and last.decision == "stop" and last.event.category not in ("blocked", "refused", "invalid")
    return fix.status != "stopped" or bool(failed)
