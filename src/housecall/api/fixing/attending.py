"""Carry one fix out in this process, and stay with it to its end."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from housecall.api import approving
from housecall.api.fixing.flows import Dispatcher, run_by
from housecall.api.fixing.orders import ask_to_cancel, check_estate, submit
from housecall.api.fixing.turns import Runner
from housecall.core.approvals import seen
from housecall.core.config import Settings
from housecall.core.errors import HousecallError, StoreError
from housecall.core.fixes import ENDED, Fix
from housecall.core.offers import NoSuchFixError
from housecall.store import Store
from housecall.store.fixes import Custody
from housecall.workflows.worker import Worker

TICK_SECONDS = 0.1
WAITING_TICK_SECONDS = 0.5  # for a person, who is slower
OUTAGE_SECONDS = 120.0  # enough for a restart or a failover
CLOSING_SECONDS = 60.0  # for a fix that has ended to be written up; the memory may have an embedder to load


@dataclass(frozen=True)
class Attendant:
    """The person at a fix."""

    name: str
    watch: Callable[[Fix], object] = lambda _: None  # is given the fix whenever it has changed
    # Asked again and again while the fix waits: True approves, False denies, None leaves it to others for now.
    answer: Callable[[Fix], bool | None] = lambda _: None
    hear: Callable[[str], object] = lambda _: None
    waits: bool = True  # False leaves a fix that waits for an approval


def carry_out(store: Store, settings: Settings, fix: Fix, attendant: Attendant) -> Fix:
    """A dry run's fix. The first Ctrl-C cancels it, and is raised once it has stopped; a second is raised at once."""
    with _working(store, settings, fix.id) as dispatcher:
        stored = submit(store, settings, fix, by=attendant.name, runner=dispatcher.runner.worker)
        if stored.id != fix.id:
            raise HousecallError(
                f"The fix {stored.id} is already at this, and is {stored.status}. "
                f"Follow it with `housecall fixes resume {stored.id}`, or cancel it."
            )
        return _attend(dispatcher, attendant)


def resume(store: Store, settings: Settings, fix_id: str, attendant: Attendant) -> Fix:
    """Take up a fix whose runner has gone. One that has a runner is only followed, and one that has ended returned."""
    fix = store.fixes.find(fix_id)
    if fix.status in ENDED:
        return fix
    check_estate(store, settings, fix.id)
    with _working(store, settings, fix.id) as dispatcher:
        runner, held = dispatcher.runner, store.fixes.custody(fix.id)
        if held and runner.may_take(held) and store.fixes.claim(fix.id, runner.worker, instead_of=held.runner):
            fix = store.fixes.find(fix.id)
            if fix.status == "running":  # a person wants it, however long it has lain
                store.fixes.save_as(runner.worker, fix.model_copy(update={"updated_at": datetime.now(UTC)}))
            store.access.record(datetime.now(UTC), attendant.name, "fix.resume", fix.id)
        else:
            attendant.hear("Another process is running it, so this one only follows. Ctrl-C leaves it running.")
        return _attend(dispatcher, attendant)


@contextmanager
def _working(store: Store, settings: Settings, fix_id: str) -> Iterator[Dispatcher]:
    worker = Worker(store, {}, takes_over=False)
    runner = Runner(store, settings, worker.identity.id, only=fix_id)
    with run_by(runner) as dispatcher:
        try:
            worker.start()
        except RuntimeError:
            raise HousecallError("This process is already running a fix or a server. Use one at a time.") from None
        try:
            yield dispatcher
        finally:
            try:
                resting = (fix := store.fixes.get(fix_id)) and fix.status in (*ENDED, "waiting")
                runner.close(CLOSING_SECONDS if resting else 0)
            finally:
                runner.close(0)
                worker.stop(0)


def _attend(dispatcher: Dispatcher, attendant: Attendant) -> Fix:
    runner = dispatcher.runner
    try:
        return _follow(dispatcher, attendant)
    except KeyboardInterrupt:
        held = runner.store.fixes.custody(runner.only)
        if held and held.runner == runner.worker and held.fix.status not in ENDED:
            ask_to_cancel(runner.store, runner.only, attendant.name)
            if held.fix.status == "running":
                attendant.hear("Stopping once the outcome of what was sent is known. Ctrl-C again leaves at once.")
            _follow(dispatcher, attendant)
        raise


def _follow(dispatcher: Dispatcher, attendant: Attendant) -> Fix:
    store, shown = dispatcher.runner.store, None
    while held := _custody(dispatcher.runner, attendant):
        fix = held.fix
        if fix != shown:
            attendant.watch(shown := fix)
        if fix.status in ENDED:
            return fix
        unanswered = fix.status == "waiting" and not held.cancelled_by
        with suppress(StoreError):  # the next look waits for the database
            if unanswered := unanswered and not approving.is_answered(store, fix, datetime.now(UTC)):
                if (answer := attendant.answer(fix)) is not None:
                    _record(dispatcher.runner.settings, fix, attendant, approved=answer)
                    continue
                if not attendant.waits:
                    return fix
            dispatcher.dispatch([held])
        time.sleep(WAITING_TICK_SECONDS if unanswered else TICK_SECONDS)
    raise NoSuchFixError(f"The fix {dispatcher.runner.only} is no longer stored.")


def _custody(runner: Runner, attendant: Attendant) -> Custody | None:
    """The moves wait for a database that has gone away, so whoever follows them does too."""
    given_up_at = None
    while True:
        try:
            return runner.store.fixes.custody(runner.only)
        except StoreError as error:
            if given_up_at is None:
                given_up_at = time.monotonic() + OUTAGE_SECONDS
                attendant.hear(f"Waiting up to {OUTAGE_SECONDS:g} s for the database, and sending nothing. {error}")
            if time.monotonic() >= given_up_at:
                raise
        time.sleep(WAITING_TICK_SECONDS)


def _record(settings: Settings, fix: Fix, attendant: Attendant, *, approved: bool) -> None:
    home, config = settings.home, settings.path
    try:
        if approved:
            approving.approve(fix.id, seen=seen(fix.awaiting), by=attendant.name, home=home, config=config)
        else:
            approving.deny(fix.id, by=attendant.name, home=home, config=config)
    except HousecallError as error:  # such as that only others may approve it, who still can
        attendant.hear(str(error))
