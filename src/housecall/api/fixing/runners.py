"""Whether any process is running a fix."""

from datetime import UTC, datetime, timedelta

from housecall.core.config import Settings
from housecall.core.fixes import ENDED, Fix
from housecall.recovery.settings import RecoverySettings
from housecall.store import Store
from housecall.store.fixes import Custody
from housecall.workflows.liveness import is_alive

PICKED_UP_WITHIN = timedelta(seconds=10)  # by a server, which looks every second


def has_runner(store: Store, held: Custody) -> bool:
    return any(each.worker.id == held.runner and is_alive(each) for each in store.workers.heartbeats())


def is_orphaned(store: Store, settings: Settings, fix: Fix) -> bool:
    """Whether it should be moving, and nothing is running it. A server lets go of a fix between its turns."""
    if fix.status == "waiting":
        from housecall.api.approving import is_answered

        held = store.fixes.custody(fix.id)
        return held is not None and is_answered(store, fix, datetime.now(UTC)) and not has_runner(store, held)
    held = None if fix.status in ENDED else store.fixes.custody(fix.id)
    if held is None or held.runner:
        return held is not None and not has_runner(store, held)
    return datetime.now(UTC) - fix.updated_at > RecoverySettings.of(settings).verify.every + PICKED_UP_WITHIN
