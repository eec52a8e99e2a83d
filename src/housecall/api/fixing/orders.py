"""Ask for a fix, or call one off. Whichever runner is free then carries that out."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime

from housecall.api.fixing.telling import tell
from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.core.fixes import ENDED, Change, Fix
from housecall.store import Store
from housecall.store.fixes import Estate


def find(store: Store, fix_id: str) -> Fix:
    """By its id, a unique start of that, or `last`. Raises NoSuchFixError."""
    return store.fixes.find(fix_id)


def submit(
    store: Store, settings: Settings, fix: Fix, *, by: str, awaiting: Sequence[Change] = (), runner: str = ""
) -> Fix:
    """Store a dry run's fix. It approves nothing, but with `awaiting` an approval can follow at once.

    If the same diagnosis, incident or undo has an unfinished fix, that one is returned instead.
    """
    now = datetime.now(UTC)
    state = {"status": "waiting", "reason": "It needs an approval."} if awaiting else {"status": "running"}
    times = {"created_at": now, "updated_at": now}
    asked = fix.model_copy(update={"asked_by": by, "awaiting": tuple(awaiting), **state, **times})
    with store.database.together():  # or a server could run a fix whose asking seemed to fail, and is in no audit
        stored = store.fixes.add(asked, estate_of(settings), runner)
        if stored is asked:
            store.access.record(now, by, "fix.start", asked.id, asked.task)
            tell(store, asked, now, "was asked for", actor=by)
    return stored


def cancel(store: Store, settings: Settings, fix_id: str, *, by: str) -> Fix:
    """At once if no runner has it, and otherwise once the move under way has ended. Nothing is undone."""
    from housecall.api.fixing.turns import Runner

    fix = find(store, fix_id)
    if fix.status in ENDED:
        raise HousecallError(f"The fix {fix.id} has ended already. `housecall fixes show {fix.id}` says how.")
    ask_to_cancel(store, fix.id, by)
    with Runner.in_passing(store, settings) as runner, runner.turn(fix.id) as turn:
        while turn and turn.move():
            pass
    return find(store, fix.id)


def ask_to_cancel(store: Store, fix_id: str, by: str) -> None:
    with store.database.together():
        store.fixes.ask_to_cancel(fix_id, by or "someone")
        store.access.record(datetime.now(UTC), by, "fix.cancel", fix_id)


def estate_of(settings: Settings) -> Estate:
    devices = json.dumps(settings.config.devices, sort_keys=True)
    return Estate(str(settings.path.absolute()), hashlib.sha256(devices.encode()).hexdigest())


def check_estate(store: Store, settings: Settings, fix_id: str) -> None:
    held = store.fixes.custody(fix_id)
    if held and not estate_of(settings).covers(held.estate):
        raise HousecallError(
            f"The fix {fix_id} began with the devices of {held.estate.config}, and {settings.path} has others. "
            "Name that file with --config."
        )
