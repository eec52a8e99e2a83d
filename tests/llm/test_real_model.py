"""The protocol, against a real llama.cpp server."""

import asyncio
from typing import Literal

import httpx
import pytest
from pydantic import BaseModel

from housecall.core.config import Settings
from housecall.llm.tokens import MARGIN, count_tokens
from housecall.routing import Question, open_router
from tests.servers.llama import llama
from tests.servers.models import configure


class Choice(BaseModel):
    component: Literal["cart", "price"]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with llama(tmp_path_factory.mktemp("llama")) as settings:
        yield settings


def ask(home, write):
    async def work():
        async with open_router(Settings.load(None, home)) as router:
            question = Question(purpose="test", system="", write=write, schema=Choice, most_output=40)
            return await router.ask(question), router.spent

    return asyncio.run(work())


def test_a_tiny_model_answers_by_the_schema_and_its_tokens_are_counted(home, real):
    configure(home, tiny=real)
    reply, spent = ask(home, lambda _: "Write a poem about the sea.")
    assert reply.value.component in ("cart", "price")
    assert (spent.calls, spent.dollars) == (1, 0)
    assert 10 < spent.input_tokens < 100


def test_a_context_that_was_overstated_is_found_out(home, real):
    configure(home, tiny=real | {"context": 8000})
    rooms = []
    ask(home, lambda room: rooms.append(room) or ("7" * int(room / MARGIN) if room > 4200 else "Which?"))
    assert [room > 4200 for room in rooms[1:]] == [True, True, False]  # the first is only read, to choose a model


@pytest.mark.parametrize(
    "text",
    [
        "The connection pool of checkout is exhausted, so requests wait for a free connection and time out.",
        'E3 cart-7d9f8b6c5-x7kqz: 2026-03-04T03:12:45.123Z level=error trace=4bf92f3577b34da6 msg="dial tcp 10.2.3.4"',
        'histogram_quantile(0.99, sum by (le) (rate(http_server_duration_seconds_bucket{job="cart"}[5m])))',
        "at com.example.OrderServiceImpl.getSoldTickets(OrderServiceImpl.java:112)\n\tat java.base/Thread.run",
        "数据库连接失败, ошибка соединения 🔥",
    ],
)
def test_the_estimate_of_tokens_is_high_but_not_wasteful(real, text):
    answer = httpx.post(real["url"].replace("/v1", "/tokenize"), json={"content": text}, trust_env=False, timeout=60)
    assert 1 <= count_tokens(text) / len(answer.json()["tokens"]) < (1.8 if text.isascii() else 3)
