"""One worker of the service: its loops, and its share of the queues."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from dbos import DBOS

from housecall.api.fixing.flows import run_by
from housecall.api.fixing.turns import Runner
from housecall.core.config import Settings
from housecall.core.errors import ConfigError, HousecallError, SourceError, StoreError
from housecall.core.records import Record
from housecall.core.redaction import redact
from housecall.incidents.investigating import due
from housecall.incidents.notify.delivery import deliver
from housecall.incidents.notify.sessions import post_sessions
from housecall.incidents.notify.settings import channels
from housecall.incidents.polling import poll_alertmanagers
from housecall.incidents.service import flows
from housecall.incidents.service.jobs import Jobs
from housecall.incidents.service.settings import ScheduleSettings
from housecall.incidents.settings import IncidentSettings
from housecall.incidents.triage import AT_ONCE, triage
from housecall.recovery.settings import RecoverySettings
from housecall.store import Store, follow, open_store
from housecall.store.settings import DatabaseSettings
from housecall.workflows.engine import POLL_SECONDS
from housecall.workflows.liveness import BEAT_SECONDS, DEAD_AFTER
from housecall.workflows.loops import Loop
from housecall.workflows.worker import UNFINISHED, Worker, forget_workflows

WORKFLOWS_KEPT = timedelta(days=7)  # what they found is in the store

_log = logging.getLogger(__name__)

SESSION_TICKS = 5  # between looks at the sessions of `stabilize`: for news, and for settings left behind
YIELDING = 5  # times its last pass, for which triage rests if more alerts came during it
LONGEST_YIELD_SECONDS = 2.0


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    tick: float = 1.0  # how soon a worker sees what another has stored
    gather: float = 0.2  # alerts that come this close together are triaged in one transaction
    queues: float = POLL_SECONDS
    catch_up: float = 5.0  # how long a listing waits for the triage of what has been acknowledged
    poll: float = 60.0
    beat: float = BEAT_SECONDS
    dead_after: float = DEAD_AFTER.total_seconds()
    grace: float = 12.0  # for running jobs at shutdown, which then still fits in Kubernetes' usual 30


class Figures(Record):
    workers: int
    backlog: int  # alerts not yet triaged
    queued: int
    running: int
    outbox: int
    # The rest are this worker's own, since it started.
    taken_over: int
    loop_failures: dict[str, int]
    loop_ages: dict[str, float]  # seconds since a pass last ended well
    jobs: dict[tuple[str, str], int]  # by kind, and by outcome: done or failed


class Service:
    """Raises ConfigError for a mistake in any section that it reads. A process runs one at a time."""

    store: Store  # once started

    def __init__(
        self, settings: Settings, *, clock: Callable[[], datetime] = lambda: datetime.now(UTC), pace: Pace | None = None
    ) -> None:
        self._settings, self._clock, self._pace = settings, clock, pace or Pace()
        self._incidents = IncidentSettings.of(settings)
        self._schedule = settings.section("schedule", ScheduleSettings)
        self._keep = settings.section("database", DatabaseSettings).keep
        channels(settings)
        RecoverySettings.of(settings)
        self._fixing = Loop("fixes", lambda: self._fixes.dispatch(self.store.fixes.unfinished()), self._pace.tick)
        self._triage = Loop("triage", self._triage_some, self._pace.tick)
        self._dispatch = Loop("dispatch", self._dispatch_due, self._pace.tick)
        self._delivery = Loop("delivery", lambda: deliver(self.store, settings, clock()), self._pace.tick)
        self._loops = (
            self._triage,
            self._dispatch,
            self._delivery,
            self._fixing,
            Loop("handing back", self._hand_back, SESSION_TICKS * self._pace.tick),
            Loop("sessions", lambda: post_sessions(self.store, settings, clock()), SESSION_TICKS * self._pace.tick),
            Loop("polling", self._poll, self._pace.poll),
            Loop("tidying", lambda: forget_workflows(clock() - WORKFLOWS_KEPT), timedelta(hours=1).total_seconds()),
        )
        self._running: ExitStack | None = None
        self._debts: dict[str, str] = {}  # what was last logged of each session
        self._woken_at = 0.0
        self._triaged = threading.Condition()
        self._triaged_until = 0.0  # on the monotonic clock: all that was stored before then is in its incident
        self._awaited = threading.Event()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Raises StoreError or ConfigError, and has then left nothing running."""
        settings, pace = self._settings, self._pace
        follow(settings.path, settings.home)
        with ExitStack() as stack:
            self.store = stack.enter_context(open_store(settings.home))
            if not self.store.database.serve():
                _log.warning("The home is on a network folder, where readers hold up alerts. Prefer a local disk.")
            queues = {flows.DIAGNOSES: self._incidents.diagnoses_at_once, flows.INSPECTIONS: 1, flows.CHORES: 2}
            self._worker = Worker(self.store, queues, pace.beat, timedelta(seconds=pace.dead_after))
            limit = self._schedule.time_limit
            self._jobs = Jobs(self.store, settings, self._worker.children, self._clock, limit, self._keep)
            stack.enter_context(flows.served_by(self._jobs))
            self._fixes = stack.enter_context(run_by(Runner(self.store, settings, self._worker.identity.id)))
            self._worker.start(pace.queues)
            stack.callback(self._wind_down)
            try:
                flows.apply_schedules(self._schedule, has_sources=bool(settings.config.sources))
            except ConfigError as error:
                raise ConfigError(f"{settings.path}: schedule: {error}") from None
            for loop in self._loops:
                loop.start()
            self._running = stack.pop_all()
        _log.info("Worker %s has started on %s", self._worker.identity.id, self.store.database.name)

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running.close()
            _log.info("Worker %s has stopped", self._worker.identity.id)

    def wake(self) -> None:
        """There are new alerts, or a person has changed an incident or a fix."""
        self._woken_at = time.monotonic()
        self._triage.wake()

    def catch_up(self) -> None:
        """Wait, but not for long, until the alerts that are stored by now are in their incidents. Raises StoreError."""
        asked = time.monotonic()
        if self._triage.problem or not self.store.incidents.backlog():
            return
        self._awaited.set()
        self._triage.wake()
        with self._triaged:
            self._triaged.wait_for(lambda: self._triaged_until >= asked, self._pace.catch_up)

    def problems(self) -> tuple[str, ...]:
        """Why this worker cannot store alerts. A failing channel or source is no such reason."""
        if not self._running:
            return ("The service is not running.",)
        try:
            with self.store.database.reading() as connection:
                self.store.database.revision(connection)
        except HousecallError as error:
            return (redact(str(error)),)
        heartbeat = self._worker.loops[0]  # which shows whether the database takes writes
        return (heartbeat.problem,) if heartbeat.problem else ()

    def figures(self) -> Figures:
        """Raises StoreError."""
        workers, loops = self._worker.peers(), (*self._loops, *self._worker.loops)
        try:
            unfinished = DBOS.list_workflows(status=UNFINISHED, load_input=False, load_output=False)
        except Exception as error:  # DBOS passes the driver's errors on, and has its own when it is stopping
            raise StoreError(f"Cannot read the queues: {type(error).__name__}.") from error
        statuses = Counter(each.status for each in unfinished)
        return Figures(
            workers=workers,
            backlog=self.store.incidents.backlog(),
            queued=len(unfinished) - statuses["PENDING"],
            running=statuses["PENDING"],
            outbox=self.store.outbox.pending(),
            taken_over=self._worker.taken_over,
            loop_failures={loop.name: loop.failures for loop in loops},
            loop_ages={loop.name: loop.age for loop in loops},
            jobs=dict(self._jobs.outcomes),
        )

    def _triage_some(self) -> int:
        self._awaited.clear()
        began = time.monotonic()
        handled = triage(self.store, self._settings, self._clock())
        if handled < AT_ONCE or not self.store.incidents.backlog():  # a pass may give way to storing, and end early
            with self._triaged:
                self._triaged_until = began
                self._triaged.notify_all()
        self._dispatch.wake()
        self._fixing.wake()
        self._delivery.wake()
        # While alerts pour in, storing them matters more: their senders are waiting.
        yielding = min(YIELDING * (time.monotonic() - began), LONGEST_YIELD_SECONDS) if self._woken_at > began else 0
        self._awaited.wait(max(self._pace.gather, yielding))
        return handled

    def _dispatch_due(self) -> None:
        flows.dispatch(self._jobs, due(self.store, self._settings, self._clock()))

    def _hand_back(self) -> None:
        if self.store.stabilizing.unfinished():  # most servers never load the rest
            from housecall.api.stabilizing.deciding import settle
            from housecall.reports.stabilizing import headline

            # Read anew, since the session may have begun with a device that was added after this worker started.
            settings = Settings.load(self._settings.path if self._settings.path.exists() else None, self._settings.home)
            for each in settle(self.store, settings):
                if self._debts.get(each.session.id) != (words := headline(each)):
                    _log.warning("Stabilising session %s is over. %s", each.session.id, words)
                    self._debts[each.session.id] = words

    def _poll(self) -> None:
        polled = poll_alertmanagers(self.store, self._settings, self._clock())
        if polled.problems:
            raise SourceError(" ".join(polled.problems))

    def _wind_down(self) -> None:
        end = time.monotonic() + self._pace.grace
        for loop in self._loops:
            loop.stop()
        self._fixes.runner.closing.set()
        self._awaited.set()  # triage need gather no more
        for loop in self._loops:
            loop.stop(end - time.monotonic())  # a notification that is half sent would be sent again
        self._fixes.runner.close(max(0, end - time.monotonic()))
        self._worker.stop(max(0, end - time.monotonic()))
