"""Put a question to the models in turn, until one answers it well."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from housecall.core.config import Settings
from housecall.core.errors import BudgetError, ModelError, SourceError, StoreError
from housecall.core.redaction import distinctive, redact
from housecall.core.spending import ModelCall, Spend
from housecall.llm.endpoint import Endpoint, too_long
from housecall.routing.calling import AskedElsewhereError, Caller, is_under_way, reuse_key
from housecall.routing.question import Question, Reply, T
from housecall.routing.roster import Roster
from housecall.signals.live.http import RefusedError

REST = timedelta(minutes=2)  # for which a model that failed is asked last, by every worker
UNANSWERABLE = timedelta(days=1)  # for which a question is not put again to a model that was paid and botched it
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 10.0  # seconds; past the second, the next model or no model is the better answer
POLL_SECONDS = 0.2
SHRINK = 0.6  # of the context, each time that a server finds the prompt too long
MOST_ADJUSTMENTS = 4
COMPLAINT_LIMIT = 400
_BUSY = (408, 429, 500, 502, 503, 529)


class Router:
    def __init__(self, roster: Roster, caller: Caller) -> None:
        self._roster, self._caller = roster, caller
        self._endpoints = {name: Endpoint(name, roster.models[name]) for name in roster.order()}
        self._down: dict[str, str] = {}  # for the rest of the run
        self.problems: dict[str, str] = dict(roster.invalid)  # by model: why it was passed over

    @property
    def available(self) -> bool:
        """Whether any model is configured. If none of them may be asked, `ask` says why."""
        return bool(self._roster.models or self._roster.invalid)

    @property
    def spent(self) -> Spend:
        return self._caller.spent

    async def ask(self, question: Question[T]) -> Reply[T]:
        """Raises BudgetError if the caps stopped every model, and ModelError if none answered for other reasons."""
        try:
            while True:
                with suppress(AskedElsewhereError):
                    return await self._ask(question)
        except StoreError as error:
            raise ModelError(f"No model is asked while its calls cannot be logged. {error}") from None

    async def close(self) -> None:
        await asyncio.gather(*(endpoint.close() for endpoint in self._endpoints.values()))

    async def _ask(self, question: Question[T]) -> Reply[T]:
        if not self.available:
            raise ModelError("No model is configured under `models:`.")
        earlier = await self._earlier(question)
        for call in earlier:
            if call.outcome == "answered" and not isinstance(value := question.read(call.received), str):
                return Reply(value, call.model, reused=True)
        now = self._caller.clock()
        paid = {call.model for call in earlier if call.outcome != "answered" and now - call.time < UNANSWERABLE}
        failures: dict[str, ModelError] = {}
        for name in self._roster.order(await self._caller.log(lambda log: log.failing(now - REST))):
            try:
                if name in self._down or name in paid:
                    raise ModelError(self._down.get(name, "It was asked this within a day, to no use."))
                return Reply(await self._ask_one(self._endpoints[name], question, {each.id for each in earlier}), name)
            except ModelError as error:
                failures[name] = error
                self.problems[name] = str(error)
        if failures and all(isinstance(error, BudgetError) for error in failures.values()):
            raise next(iter(failures.values()))
        why = {name: str(error) for name, error in failures.items()} | self._roster.barred()
        raise ModelError(redact(" ".join(f"Model {name}: {text}" for name, text in why.items()), self._known()))

    async def _earlier(self, question: Question[T]) -> list[ModelCall]:
        """The paid calls that asked the same, once none of them is under way."""
        key = reuse_key(question)
        while key:
            calls = await self._caller.log(lambda log: log.alike(key))
            if not any(is_under_way(call, self._caller.clock()) for call in calls):
                return calls
            await asyncio.sleep(POLL_SECONDS)
        return []

    async def _ask_one(self, endpoint: Endpoint, question: Question[T], seen: Collection[str]) -> T:
        complaint = ""
        for _ in range(question.tries):
            addition = complaint and f"\n\nYour last answer was refused: {complaint[:COMPLAINT_LIMIT]}. Answer again."
            try:
                value = await self._insist(endpoint, question, addition, seen)
            except SourceError as error:
                self._down[endpoint.name] = endpoint.explain(error)
                raise ModelError(self._down[endpoint.name]) from None
            if not isinstance(value, str):
                return value
            complaint = value.rstrip(".")
        raise ModelError(f"Its answer was of no use ({complaint[:COMPLAINT_LIMIT]}).")

    async def _insist(self, endpoint: Endpoint, question: Question[T], addition: str, seen: Collection[str]) -> T | str:
        """Get past a server that is busy, or that wants the request in another form."""
        endpoint.secrets()
        pauses = adjustments = 0
        while True:
            try:
                return await self._caller.call(endpoint, question, addition=addition, known=self._known(), seen=seen)
            except RefusedError as error:
                pause = max(FIRST_PAUSE * 2**pauses, error.retry_after)
                if adjustments < MOST_ADJUSTMENTS and _adjust(endpoint, error):
                    adjustments += 1
                elif error.status in _BUSY and pauses < endpoint.model.retries and pause <= LONGEST_PAUSE:
                    pauses += 1
                    await asyncio.sleep(pause)
                else:
                    raise

    def _known(self) -> Collection[str]:
        """No model is shown another's key, wherever that has turned up."""
        found: set[str] = set()
        for endpoint in self._endpoints.values():
            with suppress(SourceError):
                found.update(endpoint.secrets())
        return distinctive(found)


def _adjust(endpoint: Endpoint, error: RefusedError) -> bool:
    if error.status not in (400, 413, 422, 500):
        return False
    if too_long(error):
        endpoint.context = int(endpoint.context * SHRINK)
        return True
    before, endpoint.dialect = endpoint.dialect, endpoint.dialect.heeding(error.said)
    return endpoint.dialect != before


@asynccontextmanager
async def open_router(
    settings: Settings,
    *,
    run_id: str = "",
    fresh: bool = False,
    clock: Callable[[], datetime] = lambda: datetime.now(UTC),
) -> AsyncIterator[Router]:
    """Routers of one run share its caps, unless `fresh`, as a later question about it is. Raises ConfigError."""
    roster = Roster.of(settings)
    allowance = secrets.token_hex(8) if fresh or not run_id else run_id
    router = Router(roster, Caller(settings.home, roster.limits, run_id, allowance, clock))
    try:
        yield router
    finally:
        await router.close()
