"""Answers a controller in time, and has the release looked at meanwhile."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from fastapi.concurrency import run_in_threadpool

from housecall.core.errors import StoreError
from housecall.core.rollouts import Asked, Rollout
from housecall.server.context import Context
from housecall.server.rollouts.state import LOOK_LIMIT, Answer, answer, claim_look, note_call, note_look
from housecall.workflows.isolation import Abandoned, Children, JobError

LOOKING = "housecall.server.rollouts.looking"
LOOKS_AT_ONCE = 2
MOST_WAITING = 200  # releases that wait for a look
WAIT_SECONDS = 6.0  # from the call; controllers hang up after 10

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._children = Children()
        self._lookers = ThreadPoolExecutor(LOOKS_AT_ONCE, "gate")
        self._looks: dict[Asked, asyncio.Future[None]] = {}

    async def ask(self, asked: Asked) -> Answer:
        """A look that ends soon enough is waited for. Whatever goes wrong in one is a hold."""
        store, clock, loop = self._context.store, self._context.clock, asyncio.get_running_loop()
        deadline = loop.time() + WAIT_SECONDS
        await run_in_threadpool(note_call, store, asked, clock())
        if asked not in self._looks and len(self._looks) < MOST_WAITING:
            self._looks[asked] = loop.run_in_executor(self._lookers, self._look_if_due, asked)
            self._looks[asked].add_done_callback(lambda _: self._looks.pop(asked))
        if look := self._looks.get(asked):
            await asyncio.wait([look], timeout=max(deadline - loop.time(), 0))
        return await run_in_threadpool(answer, store, asked, clock())

    def close(self) -> None:
        self._children.close(grace=0)
        self._lookers.shutdown(cancel_futures=True)

    def look(self, claim: Rollout) -> None:
        """The child notes what it finds. Raises JobError or Abandoned."""
        settings, now = self._context.settings, self._context.clock()
        order = {"home": str(settings.home), "config": str(settings.path), "now": now.isoformat()}
        self._children.run(LOOKING, order | {"rollout": claim.model_dump(mode="json")}, LOOK_LIMIT)

    def _look_if_due(self, asked: Asked) -> None:
        store, clock = self._context.store, self._context.clock
        try:
            if (claim := claim_look(store, asked, clock())) and (trouble := self._trouble_with(claim)):
                log.warning("The release of %s is held. %s", asked.service, trouble)
                note_look(store, claim, Answer(verdict="hold", reason=trouble), clock())
        except StoreError as error:
            log.error("%s", error)

    def _trouble_with(self, claim: Rollout) -> str | None:
        if not self._context.settings.config.sources:
            return "Housecall has no source of metrics. Add one under `sources:`, and restart it."
        try:
            self.look(claim)
        except JobError as error:
            return f"The look at the release {str(error).replace(' (`schedule.time_limit`)', '')}"
        except Abandoned:
            return "The worker that was looking at the release has stopped."
        return None
