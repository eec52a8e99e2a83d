"""One process's share of the durable work. It beats, and takes over what dead workers left."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta

from dbos import DBOS

from housecall.core.errors import StoreError
from housecall.store import Store
from housecall.workflows.engine import POLL_SECONDS, launched
from housecall.workflows.isolation import Children
from housecall.workflows.liveness import BEAT_SECONDS, DEAD_AFTER, is_alive, new_identity
from housecall.workflows.loops import Loop

UNFINISHED = ["PENDING", "ENQUEUED", "DELAYED"]
FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
DELETED_AT_ONCE = 200
LEAVING_SECONDS = 8.0  # a database that is gone must not keep the process from ending

_log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        store: Store,
        queues: Mapping[str, int],
        beat: float = BEAT_SECONDS,
        dead_after: timedelta = DEAD_AFTER,
        *,
        takes_over: bool = True,
    ) -> None:
        """A command's worker does its own work alone, and so takes over from nobody."""
        self._takes_over = takes_over
        self.identity = new_identity()
        self.children = Children()
        self.taken_over = 0
        # Apart, so that a takeover which waits for the database cannot make this worker look dead.
        self.loops = (Loop("heartbeat", self._beat, beat), Loop("takeover", self._take_over, beat))
        self._store, self._queues, self._dead_after = store, queues, dead_after
        self._judges_from = 0.0
        self._running = ExitStack()

    def start(self, poll: float = POLL_SECONDS) -> None:
        """`poll` is the seconds between its looks at each queue."""
        with ExitStack() as stack:
            self._beat()  # before it takes any work, or others would see work that belongs to no one
            stack.callback(self._leave)
            for loop in self.loops:
                stack.callback(loop.stop, LEAVING_SECONDS)
            self.loops[0].start()
            stack.enter_context(launched(self._store.database, self.identity.id, self._queues, poll))
            stack.callback(self.loops[1].stop, LEAVING_SECONDS)
            if self._takes_over:
                self.loops[1].start()
            self._running = stack.pop_all()

    def stop(self, grace: float) -> None:
        """Give running work this long. What is left stays pending, and the next worker to look takes it."""
        self.children.close(grace)
        leaving = threading.Thread(target=self._running.close, name="housecall-leaving", daemon=True)
        leaving.start()
        leaving.join(LEAVING_SECONDS)

    def peers(self) -> int:
        """How many workers are alive, with this one."""
        return sum(is_alive(each, self._dead_after) for each in self._store.workers.heartbeats())

    def _beat(self) -> None:
        try:
            self._store.workers.beat(self.identity)
        except StoreError:
            # The others could not beat either, most likely, so their silence means nothing until they have had time.
            self._judges_from = time.monotonic() + self._dead_after.total_seconds()
            raise

    def _take_over(self) -> None:
        # In this order, because a worker joins before it takes work.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        heartbeats = self._store.workers.heartbeats()
        own = next((each for each in heartbeats if each.worker.id == self.identity.id), None)
        can_judge = own and own.age < self._dead_after / 2 and time.monotonic() >= self._judges_from
        alive = {
            each.worker.id for each in heartbeats if is_alive(each, self._dead_after if can_judge else timedelta.max)
        }
        alive.add(self.identity.id)
        if dead := sorted({each.executor_id for each in pending if each.executor_id} - alive):
            taken = len(DBOS.recover_workflows(dead))
            self.taken_over += taken
            _log.warning("Took over %d unfinished jobs from %s", taken, ", ".join(dead))
        if gone := {each.worker.id for each in heartbeats} - alive:
            self._store.workers.remove(gone)

    def _leave(self) -> None:
        with suppress(StoreError):  # its heartbeat then ages instead
            self._store.workers.remove([self.identity.id])


def forget_workflows(before: datetime) -> int:
    """Remove some of those that were started before a moment and have ended, and say how many."""
    old = DBOS.list_workflows(
        status=FINISHED, end_time=before.isoformat(), limit=DELETED_AT_ONCE, load_input=False, load_output=False
    )
    if old:
        DBOS.delete_workflows([each.workflow_id for each in old])
    return len(old)
