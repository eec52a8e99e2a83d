"""From a dry run to a fix under way, for one person. The API and the console both come through here."""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from housecall.core.access import Actor
from housecall.core.approvals import SEEN_LENGTH, Decision, Stop, seen
from housecall.core.config import Settings
from housecall.core.errors import ConfigError, SourceError
from housecall.core.fixes import ENDED, Change, Fix
from housecall.core.previews import Preview
from housecall.core.proposals import StaleError
from housecall.server.access import ForbiddenError
from housecall.server.context import Context
from housecall.store import Store

# What is imported from `housecall.api` loads the devices, which the server's start must not wait for.

MOST_RELATED = 20
ID_LENGTH = 12
READING_AT_ONCE = 4  # dry runs: each may open a connection, or a browser, to a device that is struggling already
TURN_SECONDS = 30.0

_reading = threading.BoundedSemaphore(READING_AT_ONCE)


class DryRun(Preview):
    seen: str = Field(description="Names what this shows. To carry it out, send it back.")


def offered(context: Context, run_id: str) -> DryRun:
    """It reads the device. Raises NoOfferError."""
    from housecall.api import fixing

    return _dry_run(context, fixing.preview_offer, run_id)


def undoing(context: Context, fix_id: str) -> DryRun:
    from housecall.api import fixing

    return _dry_run(context, fixing.preview_undo, fix_id)


def _dry_run(context: Context, preview: Callable[[Store, Settings, str], Preview], name: str) -> DryRun:
    if not _reading.acquire(timeout=TURN_SECONDS):
        raise SourceError("Other dry runs are still waiting for their devices. Try again.")
    try:
        return _named(context.store, preview(context.store, context.settings, name))
    finally:
        _reading.release()


def related(store: Store, *, run_id: str = "", incident_id: str = "", undoes: str = "") -> list[Fix]:
    """The fixes with the same purpose, newest first."""
    if undoes:
        return store.fixes.latest(MOST_RELATED, undoes=undoes)
    if incident_id:  # which may have been diagnosed more than once
        return store.fixes.latest(MOST_RELATED, incident_id=incident_id)
    return store.fixes.latest(MOST_RELATED, run_id=run_id) if run_id else []


def _named(store: Store, preview: Preview) -> DryRun:
    """Earlier fixes count, so that a page left open cannot run again what another person has run meanwhile.

    Raw readings do not: a disk's usage moves while one reads, while what is shown and sent stays the same.
    """
    fix = preview.fix
    earlier = [each.id for each in related(store, run_id=fix.run_id, incident_id=fix.incident_id, undoes=fix.undoes)]
    shown: dict[str, Any] = {
        "step": {"action", "device", "arguments"},
        "permission": True,
        "change": True,
        "calls": True,
    }
    steps = [each.model_dump(mode="json", include=shown, exclude={"change": {"before"}}) for each in preview.steps]
    named = json.dumps([fix.run_id, fix.undoes, earlier, steps], sort_keys=True)
    return DryRun(**dict(preview), seen=hashlib.sha256(named.encode()).hexdigest()[:SEEN_LENGTH])


@dataclass(frozen=True)
class Decider:
    """Every method blocks, writes the audit log, and raises HousecallError."""

    context: Context
    actor: Actor
    address: str

    def carry_out(self, fresh: DryRun, shown: str) -> Fix:
        """Approve and start a dry run that was made just now, if it is the one that the person was shown."""
        from housecall.api import fixing

        store, fix = self.context.store, fresh.fix
        earlier = related(store, run_id=fix.run_id, incident_id=fix.incident_id, undoes=fix.undoes)
        if going := next((each for each in earlier if each.status not in ENDED), None):
            raise StaleError(f"Fix {going.id} is under way for this already. Nothing more was started.")
        if fresh.obstacle:
            raise StaleError(fresh.obstacle)
        if fresh.seen != shown:
            raise StaleError("This is no longer what you were shown, so nothing was done. Look at the dry run again.")
        awaiting = [each.change for each in fresh.steps if each.change and each.permission == "needs_approval"]
        if reason := self.cannot_approve(awaiting):
            raise ForbiddenError(reason)
        # Two who press at once name the same fix, and it is stored once.
        named = fix.model_copy(update={"id": shown[:ID_LENGTH]})
        stored = fixing.submit(store, self.context.settings, named, by=self.actor.name, awaiting=awaiting)
        if stored.id == named.id and awaiting:
            with suppress(StaleError):  # the other who pressed has approved it
                self.approve(stored.id, seen(awaiting))
        self.context.wake()
        return stored

    def cannot_approve(self, changes: Sequence[Change]) -> str:
        from housecall.guard.deciding import cannot_approve
        from housecall.guard.rules import policy_from

        try:
            return cannot_approve(policy_from(self.context.settings)(), changes, self.actor.name)
        except ConfigError as error:  # the page must still open
            return str(error)

    def approve(self, fix_id: str, shown: str) -> Decision:
        from housecall.api import approving

        fix = self.context.store.fixes.find(fix_id)
        if fix.status != "waiting" or seen(fix.awaiting) != shown:
            raise StaleError(f"Fix {fix.id} no longer waits for what you were shown, so nothing was approved.")
        decision = approving.approve(fix.id, seen=shown, **self._who())
        self.context.wake()
        return decision

    def deny(self, fix_id: str, reason: str) -> Decision:
        from housecall.api import approving

        decision = approving.deny(fix_id, reason=reason, **self._who())
        self.context.wake()
        return decision

    def cancel(self, fix_id: str) -> Fix:
        from housecall.api import fixing

        return fixing.cancel(self.context.store, self.context.settings, fix_id, by=self.actor.name)

    def stop(self, reason: str) -> Stop:
        from housecall.api import approving

        return approving.stop(reason=reason, **self._who())

    def resume(self) -> None:
        from housecall.api import approving

        approving.resume(**self._who())

    def _who(self) -> dict[str, Any]:
        here = self.context
        return {"by": self.actor.name, "address": self.address, "home": here.home, "config": here.config}
