"""Put a question to the models that are not masked, in the order chosen, until one answers it well."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, cast

from housecall.core.config import Settings
from housecall.core.errors import ModelError, SourceError, StoreError
from housecall.core.redaction import distinctive, redact
from housecall.core.routing import Role, Workflow
from housecall.core.spending import ModelCall, Spend
from housecall.llm.endpoint import Endpoint, too_long
from housecall.net.failures import RefusedError
from housecall.routing.calling import AskedElsewhereError, Bill, Caller, is_under_way, reuse_key
from housecall.routing.choosing import Choosing
from housecall.routing.learned.tree import SINGLE_CALL, Tree
from housecall.routing.masks import Masks, masks_for
from housecall.routing.question import Question, Reply, T
from housecall.routing.roster import Roster
from housecall.routing.settings import read_settings
from housecall.routing.trail import GIST_LIMIT, Trail, clipped
from housecall.routing.turn import Turn

REST = timedelta(minutes=2)  # for which a model that failed is asked last, by every worker
UNANSWERABLE = timedelta(days=1)  # for which a question is not put again to a model that was paid and botched it
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 10.0  # seconds; past the second, the next model or no model is the better answer
POLL_SECONDS = 0.2
SHRINK = 0.6  # of the context, each time that a server finds the prompt too long
MOST_ADJUSTMENTS = 4
COMPLAINT_LIMIT = 400
GIST_ROOM = 2000  # tokens, for which a prompt is written before its model is known
_BUSY = (408, 429, 500, 502, 503, 529)

Questions = Mapping[Role, Question[Any]]


class Router:
    def __init__(self, roster: Roster, caller: Caller, settings: Settings, *, recorded: bool = True) -> None:
        self._roster, self._caller, self._recorded = roster, caller, recorded
        self._endpoints = {name: Endpoint(name, roster.models[name]) for name in roster.order()}
        self._down: dict[str, str] = {}  # for the rest of the run
        self._stopped = False  # whether a question has found every model masked
        self._settings, self._mistakes = read_settings(settings, roster)
        self.problems: dict[str, str] = dict(roster.invalid)  # by model: why it was passed over
        self.warnings: list[str] = []  # of all else that went wrong and cost no answer

    @property
    def available(self) -> bool:
        """Whether any model is configured. If none of them may be asked, `ask` says why."""
        return bool(self._roster.models or self._roster.invalid)

    @property
    def spent(self) -> Spend:
        return self._caller.spent

    async def ask(self, question: Question[T]) -> Reply[T]:
        """Its model is chosen, but it is never split, since its answer has to fit one schema.

        Raises BudgetError if the caps stopped every model, and ModelError if none answered for other reasons.
        """
        gist = redact(_gist(question), self._known())
        trail = self.begin(question.purpose, "single", clipped(gist, GIST_LIMIT))
        tree = Tree.of(trail.question, question.purpose, SINGLE_CALL)
        try:
            _, reply = await self.take_turn(trail, tree, {"executor": replace(question, gist=gist)})
        except ModelError:
            await self.keep(trail, "")
            raise
        if not reply.reused:
            claim = question.claim(reply.value) if question.claim else ""
            await self.keep(trail, clipped(question.shown(reply.value), GIST_LIMIT), question.about, claim)
        return cast("Reply[T]", reply)

    def begin(self, task: str, shape: Literal["single", "free", "fixed"], question: str) -> Trail:
        """Raises ModelError if no model is configured."""
        if not self.available:
            raise ModelError("No model is configured under `models:`.")
        caller, task, question = self._caller, redact(task, self._known()), redact(question, self._known())
        return Trail(caller.clock(), caller.run_id, task, shape, question, self._settings, list(self._mistakes))

    async def take_turn(self, trail: Trail, tree: Tree, questions: Questions) -> tuple[Role, Reply[Any]]:
        """The tree's next step, in one of the roles that there is a question for. Raises as `ask` does."""
        try:
            while True:
                with suppress(AskedElsewhereError):
                    return await self._take_turn(trail, tree, questions)
        except StoreError as error:
            raise ModelError(f"No model is asked while its calls cannot be logged. {error}") from None

    async def calls_left(self) -> int:
        try:
            return (await self._caller.caps()).calls()
        except StoreError:
            return 0  # the next turn says why

    async def keep(self, trail: Trail, answer: str, about: str = "", claim: str = "") -> Workflow:
        """A full disk must not cost an answer that has been paid for."""
        workflow = trail.record(answer, self._roster, self._known())
        # A loop that goes on asking past its cap must not fill the history with that.
        is_news = bool(workflow.steps) or (bool(workflow.masked) and not self._stopped)
        self._stopped = self._stopped or not workflow.steps
        about = about or ("" if workflow.run_id else self._caller.allowance)  # by which its calls are found
        try:
            if self._recorded and is_news:
                await self._caller.in_store(lambda store: store.routing.add(workflow, about=about, claim=claim))
        except StoreError as error:
            lost = f"The router did not store its decision: {error}"
            workflow = workflow.model_copy(update={"warnings": (*workflow.warnings, lost)})
        self.warnings += [each for each in workflow.warnings if each not in self.warnings]
        return workflow

    async def close(self) -> None:
        await asyncio.gather(*(endpoint.close() for endpoint in self._endpoints.values()))

    async def _take_turn(self, trail: Trail, tree: Tree, questions: Questions) -> tuple[Role, Reply[Any]]:
        """Reuse an answer if there is one; else mask, choose, and ask until a model answers."""
        role, question = next(iter(questions.items()))
        earlier = await self._earlier(question)
        for call in earlier:
            if call.outcome == "answered" and not isinstance(value := question.read(call.received), str):
                return role, Reply(value, call.model, reused=True)
        masks = await self._masks(questions, earlier)
        choosing = Choosing(self._roster, self._caller.home, trail, tree, questions, masks)
        turn = Turn(self._roster, trail, tree, masks, await self._caller.in_store(choosing.picks))
        try:
            while pick := turn.next_pick(self._down):
                question, bill = questions[pick.role], Bill(seen={each.id for each in earlier})
                try:
                    value = await self._ask_one(self._endpoints[pick.model], question, bill)
                except ModelError as error:
                    turn.failed(pick, error, bill.spend, down=pick.model in self._down)
                else:
                    turn.answered(pick, question, value, bill.spend)
            return turn.result(self._known())
        finally:
            self.problems |= turn.passed_over()

    async def _masks(self, questions: Questions, earlier: Sequence[ModelCall]) -> dict[Role, Masks]:
        now, caps = self._caller.clock(), await self._caller.caps()
        paid = {call.model for call in earlier if call.outcome != "answered" and now - call.time < UNANSWERABLE}
        unwell = dict.fromkeys(paid, "It was asked this within a day, to no use.") | self._down
        failing = await self._caller.log(lambda log: log.failing(now - REST))
        return {
            role: masks_for(question, self._roster, self._endpoints, caps, unwell, failing)
            for role, question in questions.items()
        }

    async def _earlier(self, question: Question[T]) -> list[ModelCall]:
        """The paid calls that asked the same, once none of them is under way."""
        key = reuse_key(question)
        while key:
            calls = await self._caller.log(lambda log: log.alike(key))
            if not any(is_under_way(call, self._caller.clock()) for call in calls):
                return calls
            await asyncio.sleep(POLL_SECONDS)
        return []

    async def _ask_one(self, endpoint: Endpoint, question: Question[T], bill: Bill) -> T:
        complaint = ""
        for _ in range(question.tries):
            addition = complaint and f"\n\nYour last answer was refused: {complaint[:COMPLAINT_LIMIT]}. Answer again."
            try:
                value = await self._insist(endpoint, question, addition, bill)
            except SourceError as error:
                self._down[endpoint.name] = endpoint.explain(error)
                raise ModelError(self._down[endpoint.name]) from None
            if not isinstance(value, str):
                return value
            complaint = value.rstrip(".")
        raise ModelError(f"Its answer was of no use ({complaint[:COMPLAINT_LIMIT]}).")

    async def _insist(self, endpoint: Endpoint, question: Question[T], addition: str, bill: Bill) -> T | str:
        """Get past a server that is busy, or that wants the request in another form."""
        endpoint.secrets()
        pauses = adjustments = 0
        while True:
            try:
                return await self._caller.call(endpoint, question, addition=addition, known=self._known(), bill=bill)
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


def _gist(question: Question[T]) -> str:
    try:
        return question.gist or question.write(GIST_ROOM)
    except ModelError:  # it cannot be cut, but some model may have room for all of it
        return question.system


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
    recorded: bool = True,
    clock: Callable[[], datetime] = lambda: datetime.now(UTC),
) -> AsyncIterator[Router]:
    """Routers of one run share its caps, unless `fresh`, as a later question about it is. Raises ConfigError."""
    roster = Roster.of(settings)
    allowance = secrets.token_hex(8) if fresh or not run_id else run_id
    router = Router(roster, Caller(settings.home, roster.limits, run_id, allowance, clock), settings, recorded=recorded)
    try:
        yield router
    finally:
        await router.close()
