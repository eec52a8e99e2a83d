"""One request to one model: fitted, set aside against the caps, sent, and logged."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

from housecall.core.errors import ModelError, SourceError
from housecall.core.redaction import redact
from housecall.core.spending import CallOutcome, ModelCall, Spend
from housecall.llm.endpoint import Endpoint
from housecall.llm.settings import FREE, ModelLimits
from housecall.llm.tokens import count_tokens
from housecall.llm.wire import Completion, Prompt, Request, write_request
from housecall.net.failures import RefusedError, UnreachableError
from housecall.routing.caps import Caps
from housecall.routing.question import Question, T
from housecall.store import Store, open_store
from housecall.store.model_calls import ModelCalls

MOST_FITTINGS = 4
MOST_RECEIVED = 100_000  # characters, from a server that ignores the limit on length
GRACE = timedelta(seconds=10)  # after its time is up, for a pending call to be settled
TOO_SMALL = "Its `context` is too small for the question."
ONLY_THOUGHT = "It used up its answer's length before it answered. If it thinks first, raise its `thinking_tokens`."

R = TypeVar("R")


class AskedElsewhereError(Exception):
    """Another worker has just asked the same."""


def is_under_way(call: ModelCall, now: datetime) -> bool:
    return call.outcome == "pending" and now < call.time + timedelta(seconds=call.spend.seconds) + GRACE


def reuse_key(question: Question[Any]) -> str | None:
    if question.reuse is None:
        return None
    return hashlib.sha256(f"{question.purpose}\0{question.reuse}".encode(errors="replace")).hexdigest()


@dataclass
class Bill:
    """One model's turn at a question, over all its requests."""

    seen: Collection[str]  # the calls with the same reuse key that have been looked at already
    spend: Spend = field(default_factory=Spend)


@dataclass
class Caller:
    home: Path
    limits: ModelLimits
    run_id: str
    allowance: str
    clock: Callable[[], datetime]
    spent: Spend = field(default_factory=Spend)

    async def in_store(self, work: Callable[[Store], R]) -> R:
        def opened() -> R:
            with open_store(self.home) as store:
                return work(store)

        return await asyncio.to_thread(opened)

    async def log(self, work: Callable[[ModelCalls], R]) -> R:
        return await self.in_store(lambda store: work(store.model_calls))

    async def call(
        self, endpoint: Endpoint, question: Question[T], *, addition: str, known: Collection[str], bill: Bill
    ) -> T | str:
        """The answer, or the complaint about it. Raises SourceError if none came, and ModelError if none was sought."""
        model, price, context = endpoint.model, endpoint.model.price or FREE, endpoint.context

        def written(text: str) -> Request:
            prompt = Prompt(
                question.system, text + addition, question.schema, question.most_output, question.temperature
            )
            return write_request(model, endpoint.dialect, prompt, known)

        bare = written("")
        if context - bare.output_tokens - bare.input_tokens < question.least_room:
            raise ModelError(TOO_SMALL)
        caps = await self.caps()
        most = caps.prompt_tokens(price, bare.output_tokens, least=bare.input_tokens + question.least_room)
        request = _fitted(question, written, bare, min(most, context - bare.output_tokens))
        call = await self._reserve(endpoint, question, request, bill.seen)

        began = time.monotonic()

        async def settle(outcome: CallOutcome, spend: Spend, problem: str = "", received: str = "") -> None:
            spend = spend.model_copy(update={"seconds": round(time.monotonic() - began, 3)})
            self.spent += spend
            bill.spend += spend
            update = {"outcome": outcome, "spend": spend, "problem": redact(problem, known), "received": received}
            await self.log(lambda log: log.settle(call.model_copy(update=update)))

        try:
            completion = await _send(endpoint, request, call.spend.seconds)
        except SourceError as error:
            # A request that timed out or broke off may be billed in full.
            free = isinstance(error, RefusedError | UnreachableError)
            await settle("failed", Spend() if free else call.spend, endpoint.explain(error))
            raise
        text = redact(completion.text[:MOST_RECEIVED], known)
        value = question.read(text)
        only_thought = completion.cut_short and (not text.strip() or text.count("<think>") > text.count("</think>"))
        if isinstance(value, str) and completion.cut_short:
            value = ONLY_THOUGHT if only_thought else "it was cut off at the limit on length; be briefer"
        read = request.input_tokens if completion.input_tokens is None else completion.input_tokens
        wrote = count_tokens(text) if completion.output_tokens is None else completion.output_tokens
        spend = Spend(calls=1, input_tokens=read, output_tokens=wrote, dollars=price.of(read, wrote))
        if isinstance(value, str):
            await settle("unusable", spend, value, text)
        else:
            await settle("answered", spend, received=text)
        if value is ONLY_THOUGHT:  # a second try would be paid for, and end the same way
            raise ModelError(ONLY_THOUGHT)
        return value

    async def caps(self) -> Caps:
        day = self._day()
        return await self.log(lambda log: Caps(self.limits, log.spend_of(self.allowance), log.spend(day)))

    async def _reserve(
        self, endpoint: Endpoint, question: Question[T], request: Request, seen: Collection[str]
    ) -> ModelCall:
        """Log the call at the most that it could cost, before it is made: the process may die while it waits."""
        model, price, now = endpoint.model, endpoint.model.price or FREE, self.clock()

        def decide(run: Spend, day: Spend, same: list[ModelCall]) -> ModelCall:
            if any(each.id not in seen and (each.outcome == "answered" or is_under_way(each, now)) for each in same):
                raise AskedElsewhereError
            caps = Caps(self.limits, run, day)
            caps.prompt_tokens(price, request.output_tokens, least=request.input_tokens)
            worst = Spend(
                calls=1,
                input_tokens=request.input_tokens,
                output_tokens=request.output_tokens,
                dollars=price.of(request.input_tokens, request.output_tokens),
                seconds=min(caps.seconds(), model.timeout.total_seconds()),
            )
            return ModelCall(
                id=secrets.token_hex(6),
                time=now,
                run_id=self.run_id,
                purpose=question.purpose,
                model=endpoint.name,
                url=model.url + request.path,
                local=model.is_local,
                outcome="pending",
                spend=worst,
                sent=request.body,
            )

        key, day = reuse_key(question), self._day()
        return await self.log(lambda log: log.reserve(decide, allowance=self.allowance, reuse=key, day=day))

    def _day(self) -> datetime:
        return self.clock().astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def _fitted(question: Question[T], written: Callable[[str], Request], bare: Request, most: int) -> Request:
    room = most - bare.input_tokens
    for _ in range(MOST_FITTINGS):
        request = written(question.write(room))
        if (over := request.input_tokens - most) <= 0:
            return request
        room = max(room - 2 * over, room // 2)  # a mask can be longer than the secret that it hides
    raise ModelError("The question cannot be cut to fit its `context` and the caps.")


async def _send(endpoint: Endpoint, request: Request, seconds: float) -> Completion:
    capped = seconds < endpoint.model.timeout.total_seconds()
    try:
        async with asyncio.timeout(seconds if capped else None):
            return await endpoint.send(request)
    except TimeoutError:
        raise SourceError(
            f"It had not answered after {seconds:.3g} s, when the time in model_limits ran out."
        ) from None
