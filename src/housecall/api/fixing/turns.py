"""One runner's turn at a fix: moves, each saved, until the fix ends or has to wait. Nothing here knows DBOS."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from housecall.api.fixing.endings import called_off, corrected_to, expired, failed, is_under_way, withdrawn
from housecall.api.fixing.equipment import Equipment, equipped
from housecall.api.fixing.orders import estate_of
from housecall.api.fixing.runners import has_runner
from housecall.api.fixing.telling import tell_status
from housecall.api.fixing.watching import read_signs
from housecall.api.waiting import Abandonable
from housecall.core.config import Settings
from housecall.core.errors import HousecallError, StoreError
from housecall.core.fixes import ENDED, Fix
from housecall.recovery.settings import RecoverySettings
from housecall.recovery.verifying import judge
from housecall.store import Store
from housecall.store.access import HOUSECALL
from housecall.store.fixes import Custody
from housecall.store.location import following
from housecall.workflows.isolation import Abandoned
from housecall.workflows.liveness import BEAT_SECONDS, new_identity
from housecall.workflows.loops import Loop

HEARING_SECONDS = 0.1  # how soon a move hears that its runner is leaving
HELD_BEYOND = timedelta(minutes=15)  # past the next look, so that a slow source does not free its targets
NEGLECTED = "Housecall, since nothing had run it for longer than `recovery.wait`"

T = TypeVar("T")
_log = logging.getLogger(__name__)


class Runner:
    """A worker's hold on fixes. The store lets one worker save a fix, and this lets one of its threads."""

    def __init__(self, store: Store, settings: Settings, worker: str, *, only: str = "") -> None:
        """With `only`, it runs that fix alone, and keeps it while it waits: a command's credentials are its own."""
        self.store, self.settings, self.worker, self.only = store, settings, worker, only
        self.recovery = RecoverySettings.of(settings)
        self.closing, self.leaving = threading.Event(), threading.Event()
        self._estate = estate_of(settings)
        self._changed = threading.Condition()
        self._busy: set[str] = set()

    @classmethod
    @contextmanager
    def in_passing(cls, store: Store, settings: Settings) -> Iterator["Runner"]:
        """For work that sends nothing, and so need not be durable."""
        identity = new_identity()
        heartbeat = Loop("heartbeat", lambda: store.workers.beat(identity), BEAT_SECONDS)
        store.workers.beat(identity)
        heartbeat.start()
        try:
            yield cls(store, settings, identity.id)
        finally:
            heartbeat.stop(BEAT_SECONDS)
            store.workers.remove([identity.id])

    def is_due(self, held: Custody) -> bool:
        """Whether a turn now would move it."""
        fix, now = held.fix, datetime.now(UTC)
        if fix.status in ENDED or fix.id in self._busy or not self.may_take(held):
            return False
        if held.cancelled_by or fix.status == "running":
            return True
        if fix.status == "waiting":
            moot = now - fix.updated_at > self.recovery.wait or (fix.run_id and corrected_to(self.store, fix.run_id))
            return bool(moot) or _is_answered(self.store, fix, now)
        return not fix.verification or now - fix.verification.checked_at >= self.recovery.verify.every

    def may_take(self, held: Custody) -> bool:
        if self.only not in ("", held.fix.id) or not self._estate.covers(held.estate):
            return False
        return held.runner in ("", self.worker) or not has_runner(self.store, held)

    @contextmanager
    def turn(self, fix_id: str) -> Iterator["Turn | None"]:
        """None if the fix is another's."""
        with self._changed:
            free = fix_id not in self._busy and not self.closing.is_set()
            if free:
                self._busy.add(fix_id)
        if not free:
            yield None
            return
        try:
            with following(self.settings.path), self._holding(fix_id) as turn:
                yield turn
        finally:
            with self._changed:
                self._busy.discard(fix_id)
                self._changed.notify_all()

    def close(self, grace: float) -> None:
        """Start no more moves, wait this long for those under way, and leave the rest to the next runner."""
        self.closing.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._busy, grace)
            self.leaving.set()
            self._changed.wait_for(lambda: not self._busy, BEAT_SECONDS)

    @contextmanager
    def _holding(self, fix_id: str) -> Iterator["Turn | None"]:
        fixes, held = self.store.fixes, self.store.fixes.custody(fix_id)
        if not (held and self.may_take(held) and fixes.claim(fix_id, self.worker, instead_of=held.runner)):
            yield None
            return
        try:
            with asyncio.Runner() as loop:
                loop.get_loop().set_default_executor(Abandonable())
                opened = AsyncExitStack()
                try:
                    yield Turn(self, fix_id, loop, opened)
                finally:
                    loop.run(opened.aclose())
        finally:
            if not self.only:
                with suppress(StoreError):  # this worker takes it up again, or dies
                    fixes.claim(fix_id, "", instead_of=self.worker)


def _is_answered(store: Store, fix: Fix, now: datetime) -> bool:
    from housecall.api.approving import is_answered  # it loads the guard, which a server's start must not wait for

    return is_answered(store, fix, now)


class Turn:
    def __init__(self, runner: Runner, fix_id: str, loop: asyncio.Runner, opened: AsyncExitStack) -> None:
        self._runner, self._store, self._id, self._loop, self._opened = runner, runner.store, fix_id, loop, opened
        self._kit: Equipment | None = None

    def move(self) -> bool:
        """Whether another can follow at once. Raises StoreError, after which it may be called again; or Abandoned."""
        if self._runner.closing.is_set():
            raise Abandoned
        held = self._store.fixes.custody(self._id)
        if not held or held.runner != self._runner.worker or held.fix.status in ENDED:
            return False
        before = held.fix
        try:
            fix = self._run(lambda: self._next(held))
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 - or every runner would meet it again, for ever
            if not isinstance(error, HousecallError):
                _log.exception("The fix %s failed", self._id)
            fix = failed(self._store, before, error)
        if fix is before:
            return False
        fix = fix.model_copy(update={"updated_at": datetime.now(UTC)})
        with self._store.database.together():  # nothing comes back to a fix that has ended, to make up for a crash
            if not self._store.fixes.save_as(self._runner.worker, fix):
                return False
            if fix.status != before.status:
                self._announce(fix)
        if fix.status in ENDED:
            self._remember(fix)
        return fix.status == "running" or (fix.status == "verifying" and not fix.verification)

    async def _next(self, held: Custody) -> Fix:
        fix, now, recovery = held.fix, datetime.now(UTC), self._runner.recovery
        cancelled_by, overdue = held.cancelled_by, now - fix.updated_at > recovery.wait
        if overdue and not cancelled_by:
            if fix.status != "waiting":  # whoever asked has long since moved on
                self._store.fixes.ask_to_cancel(fix.id, cancelled_by := NEGLECTED)
            elif not _is_answered(self._store, fix, now):
                return expired(fix, recovery.wait)
        finishing = not fix.remaining and not fix.watch  # nothing is left to call off
        if cancelled_by and not finishing and not is_under_way(self._store, fix):
            return called_off(fix, cancelled_by)
        cause = corrected_to(self._store, fix.run_id) if fix.run_id and fix.remaining else ""
        if cause and not is_under_way(self._store, fix):
            return withdrawn(fix, cause)
        if fix.status == "verifying":
            self._store.guard.hold(fix.id, now, now + recovery.verify.every + HELD_BEYOND)
            signs = await read_signs(self._store, self._runner.settings, fix, now, recovery.verify.steady)
            return judge(fix, signs, now, recovery.verify.within)
        if self._kit is None:
            opening = equipped(self._store, self._runner.settings, fix.id, use_model=fix.use_model)
            self._kit = await self._opened.enter_async_context(opening)
        return await self._kit.orchestrator.advance(fix)

    def _run(self, work: Callable[[], Awaitable[T]]) -> T:
        async def until_left() -> T:
            task = asyncio.ensure_future(work())
            while not (await asyncio.wait([task], timeout=HEARING_SECONDS))[0]:
                if self._runner.leaving.is_set():
                    task.cancel()
                    await asyncio.wait([task])
                    break
            return task.result()

        try:
            return self._loop.run(until_left())
        except asyncio.CancelledError:
            raise Abandoned from None

    def _announce(self, fix: Fix) -> None:
        now = fix.updated_at
        if fix.status in ENDED:
            self._store.guard.release(fix.id, now)
            self._store.access.record(now, HOUSECALL, f"fix.{fix.status}", fix.id, fix.reason)
        if fix.status != "verifying" or fix.watch:
            tell_status(self._store, fix, now)

    def _remember(self, fix: Fix) -> None:
        from housecall.recovery.remembering import remember_fix

        for warning in remember_fix(self._runner.settings, fix):
            _log.warning("The fix %s: %s", fix.id, warning)
