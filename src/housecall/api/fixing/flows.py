"""A turn at a fix as a durable workflow. Its name and arguments are stored, so they never change.

A fix that waits, for an approval or for its next look at the signal, has no workflow and holds no thread.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from dbos import DBOS, WorkflowHandle

from housecall.api.fixing.turns import Runner, Turn
from housecall.core.errors import StoreError
from housecall.store.fixes import Custody
from housecall.workflows.isolation import Abandoned
from housecall.workflows.worker import UNFINISHED

MOST_TAKEOVERS = 5

_log = logging.getLogger(__name__)
_running: list[Runner] = []  # DBOS calls a workflow with its stored arguments alone


class Dispatcher:
    """Starts a turn for each fix that is due. Several workers may do so at once: one of them gets the fix."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._started: dict[str, WorkflowHandle[Any]] = {}

    def dispatch(self, unfinished: Iterable[Custody]) -> None:
        due = [held.fix.id for held in unfinished if self.runner.is_due(held)]
        self._started = {name: handle for name, handle in self._started.items() if name in due}
        for fix_id in due:
            last = self._started.get(fix_id)
            if not last or last.get_status().status not in UNFINISHED:  # or else it is only slow to begin
                self._started[fix_id] = DBOS.start_workflow(fix, fix_id)


@contextmanager
def run_by(runner: Runner) -> Iterator[Dispatcher]:
    _running.append(runner)
    try:
        yield Dispatcher(runner)
    finally:
        _running.remove(runner)


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, StoreError)


# Waits out about ten minutes without a database. A repeat is safe: the guard sends nothing twice.
@DBOS.step(name="move", retries_allowed=True, max_attempts=60, max_interval_seconds=10, should_retry=_is_outage)
def _move(turn: Turn) -> bool:
    return turn.move()


@DBOS.workflow(name="fix", max_recovery_attempts=MOST_TAKEOVERS)
def fix(fix_id: str) -> None:
    if not _running:
        raise Abandoned
    try:
        with _running[0].turn(fix_id) as turn:
            while turn and _move(turn):
                pass
    except Exception as error:  # noqa: BLE001 - the edge of a workflow
        _log.exception("A turn at the fix %s failed", fix_id)
        raise RuntimeError(type(error).__name__) from None  # DBOS stores the message, which could hold a secret
