"""Asking models: scripted ones, behind a stand-in."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import BaseModel, Field

from housecall.core.config import Settings
from housecall.core.errors import BudgetError, ConfigError, ModelError
from housecall.llm.tokens import MARGIN, count_tokens
from housecall.routing import Question, open_router
from housecall.store import open_store
from tests.servers.models import configure, scripted_model
from tests.servers.process import HOST, free_ports
from tests.servers.stand_in import Said

GOOD = {"cause": "cart"}
PRICE = {"input": 1000, "output": 2000}


class Verdict(BaseModel):
    cause: str = Field(max_length=40)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("housecall.routing.router.FIRST_PAUSE", 0)


def question(**given):
    return Question(**{"purpose": "test", "system": "Be brief.", "write": lambda _: "Why?", "schema": Verdict} | given)


async def asking(home, opening=None, **given):
    async with open_router(Settings.load(None, home), **opening or {}) as router:
        return await router.ask(question(**given))


def ask(home, opening=None, **given):
    return asyncio.run(asking(home, opening, **given))


def logged(home):
    with open_store(home) as store:
        return store.model_calls.recent(1000)[::-1]


def refused(words, status=400, **headers):
    return Said({"error": {"message": words}}, status, headers)


def fill(room):
    return "7" * int(room / MARGIN)


def test_a_call_is_logged_with_its_cost_and_the_very_bytes_that_left(home):
    with scripted_model(GOOD) as model:
        configure(home, small=model.settings(price={"input": 1, "output": 2}))
        reply = ask(home, {"run_id": "abc"}, write=lambda _: "Pourquoi ça? \0")
    (call,) = logged(home)
    assert (reply.value.cause, reply.model, call.run_id, call.outcome) == ("cart", "small", "abc", "answered")
    assert call.sent == model.prompts[0].raw
    assert call.spend.dollars == pytest.approx((call.spend.input_tokens + 2 * call.spend.output_tokens) / 1e6)
    assert model.prompts[0].schema["properties"]["cause"]["maxLength"] == 40


def test_anthropic_gets_its_own_headers_and_a_schema_without_bounds(home, monkeypatch):
    monkeypatch.setenv("KEY", "Zq81-mm-77aa")
    with scripted_model(GOOD) as model:
        configure(home, big=model.settings(type="anthropic", url=model.url, api_key={"env": "KEY"}))
        assert ask(home).value.cause == "cart"
    (prompt,) = model.prompts
    assert (prompt.headers["x-api-key"], prompt.headers["anthropic-version"]) == ("Zq81-mm-77aa", "2023-06-01")
    assert prompt.schema["properties"]["cause"] == {"type": "string", "description": "(maxLength: 40)"}
    assert "temperature" not in prompt.body


def test_no_secret_is_sent_stored_or_returned(home):
    key = "Zq81-mm-77aa"
    with (
        scripted_model(refused(f"bad key {key}", 401)) as first,
        scripted_model({"cause": f"password=hunter22 {key}"}) as second,
    ):
        configure(home, a=first.settings(api_key=key), b=second.settings())
        reply = ask(home, system="token=s3cr3tvalue", write=lambda _: f"postgres://app:hunter22@db/x and {key}")
    everything = f"{[each.raw for each in first.prompts + second.prompts]} {logged(home)} {reply}"
    assert first.prompts[0].headers["Authorization"] == f"Bearer {key}"
    assert not [secret for secret in (key, "hunter22", "s3cr3tvalue") if secret in everything]


def test_a_complaint_is_fed_back(home):
    with scripted_model({"why": "x"}, {"cause": "moon"}, 'Sure! ```json\n{"cause": "cart"}\n``` Done.') as model:
        configure(home, small=model.settings())
        reply = ask(home, tries=3, check=lambda value: "there is no moon" if value.cause == "moon" else None)
    assert reply.value.cause == "cart"
    assert "cause: Field required" in model.prompts[1].text
    assert "there is no moon" in model.prompts[2].text
    assert [call.outcome for call in logged(home)] == ["unusable", "unusable", "answered"]


def test_the_cheapest_is_asked_first_and_a_dearer_one_when_it_is_of_no_use(home):
    with scripted_model(GOOD) as dear, scripted_model("I cannot say.") as cheap:
        configure(home, dear=dear.settings(price={"input": 1, "output": 1}), cheap=cheap.settings())
        assert ask(home).model == "dear"
    assert [call.model for call in logged(home)] == ["cheap", "cheap", "dear"]


def test_a_model_that_is_down_or_misconfigured_is_passed_over_and_then_asked_last(home):
    with scripted_model(GOOD) as model:
        dead = model.settings(url=f"http://{HOST}:{free_ports()[0]}/v1")
        configure(
            home,
            typo={"type": "opnai"},
            keyless=model.settings(api_key={"env": "UNSET_KEY"}),
            dead=dead,
            up=model.settings(),
        )
        assert [ask(home).model, ask(home).model] == ["up", "up"]
    assert [(call.model, call.spend.calls) for call in logged(home)] == [("dead", 0), ("up", 1), ("up", 1)]


def test_when_all_fail_each_reason_is_given(home):
    with scripted_model(refused("no such model", 404)) as first, scripted_model(Said({"hello": 1})) as second:
        configure(home, a=first.settings(), b=second.settings(), c={"type": "openai"})
        with pytest.raises(ModelError, match=r"a: .*no such model.*b: .*did not answer as an openai.*c: .*url: Field"):
            ask(home)


def test_a_busy_server_is_asked_again_but_not_waited_for_long(home):
    with scripted_model(refused("slow down", 429), GOOD, refused("later", 429, **{"Retry-After": 600})) as model:
        configure(home, small=model.settings())
        assert ask(home).value.cause == "cart"
        with pytest.raises(ModelError, match="429"):
            ask(home)
    assert [call.spend.calls for call in logged(home)] == [0, 1, 0]


def test_a_server_that_refuses_a_parameter_is_asked_without_it(home):
    def picky(prompt):
        if "max_tokens" in prompt.body:
            return refused("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        if "temperature" in prompt.body:
            return refused("Unsupported value: 'temperature' does not support 0")
        return refused("This response_format type is unavailable now") if prompt.schema else GOOD

    with scripted_model(picky) as model:
        configure(home, small=model.settings())
        assert ask(home).value.cause == "cart"
    assert model.prompts[-1].body["max_completion_tokens"] == 300
    assert '"required":["cause"]' in model.prompts[-1].system


def test_the_prompt_is_written_for_each_models_context_and_again_if_the_server_has_less(home):
    def narrow(prompt):
        return refused("request exceeds the available context size") if len(prompt.text) > 3000 else GOOD

    with scripted_model(narrow) as model:
        configure(home, small=model.settings())
        ask(home, write=fill)
    sizes = [count_tokens(each.system + each.text) for each in model.prompts]
    assert 7500 < sizes[0] <= 8192 - 300
    assert sizes == sorted(sizes, reverse=True)


def test_local_only_sends_nothing_to_a_model_that_is_not_local(home):
    with scripted_model(GOOD) as model:
        relayed = model.settings(model="big:120b-cloud", price=PRICE)
        configure(home, {"local_only": True}, proxy=model.settings(local=False, price=PRICE), relayed=relayed)
        with pytest.raises(ModelError, match="local_only"):
            ask(home)
    assert not model.prompts


def test_no_model_is_asked_when_the_limits_cannot_be_read(home):
    with scripted_model(GOOD) as model:
        configure(home, {"local-only": True}, small=model.settings())
        with pytest.raises(ConfigError, match="model_limits: local-only"):
            ask(home)


def test_no_model_is_asked_when_calls_cannot_be_logged(home):
    (home / "housecall.db").write_bytes(b"not a database" * 100)
    with scripted_model(GOOD) as model:
        configure(home, small=model.settings())
        with pytest.raises(ModelError, match="cannot be logged"):
            ask(home)
    assert not model.prompts


@pytest.mark.parametrize("scope", ["per_run", "per_day"])
@pytest.mark.parametrize(("what", "cap"), [("calls", 3), ("tokens", 3000), ("dollars", 3)])
def test_a_cap_is_never_overrun_even_by_callers_at_once(home, scope, what, cap):
    def costly(prompt):
        usage = {"prompt_tokens": len(prompt.text), "completion_tokens": prompt.body["max_tokens"]}
        return Said({"choices": [{"message": {"content": '{"cause": "cart"}'}}], "usage": usage})

    async def crowd():
        asked = (asking(home, {"run_id": "one"}, write=lambda room: fill(min(room, 500))) for _ in range(8))
        return await asyncio.gather(*asked, return_exceptions=True)

    with scripted_model(costly) as model:
        roomy = {"per_run": {"dollars": 99}, "per_day": {"dollars": 99}}
        configure(home, roomy | {scope: roomy[scope] | {what: cap}}, small=model.settings(price=PRICE))
        stopped = [each for each in asyncio.run(crowd()) if isinstance(each, BudgetError)]
    assert 0 < sum(getattr(call.spend, what) for call in logged(home)) <= cap
    assert f"model_limits.{scope}.{what}" in str(stopped[0])


def test_a_new_run_a_later_question_and_a_new_day_each_start_afresh(home):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    with scripted_model(GOOD) as model:
        configure(home, {"per_run": {"calls": 1}, "per_day": {"calls": 3}}, small=model.settings())
        ask(home, {"run_id": "a"})
        with pytest.raises(BudgetError, match="per_run"):
            ask(home, {"run_id": "a"})
        ask(home, {"run_id": "a", "fresh": True})
        ask(home, {"run_id": "b"})
        with pytest.raises(BudgetError, match="per_day"):
            ask(home, {"run_id": "c"})
        ask(home, {"run_id": "c", "clock": lambda: tomorrow})


def test_a_free_model_still_answers_when_the_money_is_gone(home):
    with scripted_model(GOOD) as model:
        configure(home, {"per_day": {"dollars": 0}}, paid=model.settings(price=PRICE), free=model.settings())
        assert ask(home).model == "free"


def test_a_hanging_model_is_left_when_time_is_up_and_counted_as_billed(home):
    with scripted_model(lambda _: model.ended.wait() and GOOD) as model:
        configure(home, {"per_run": {"time": "0.2"}}, small=model.settings())
        with pytest.raises(ModelError, match="time in model_limits ran out"):
            ask(home, {"run_id": "a"})
        with pytest.raises(BudgetError, match=r"per_run\.time"):
            ask(home, {"run_id": "a"})
    (call,) = logged(home)
    assert (call.outcome, call.spend.output_tokens) == ("failed", 300)


def test_one_thing_is_paid_for_once_however_many_ask(home):
    async def crowd():
        return await asyncio.gather(*(asking(home, reuse="disk") for _ in range(6)))

    with scripted_model(refused("busy", 429), GOOD) as model:
        configure(home, small=model.settings())
        replies = asyncio.run(crowd())
        assert not ask(home, reuse="another disk").reused
    assert sorted(reply.reused for reply in replies) == [False] + [True] * 5
    assert sum(call.spend.calls for call in logged(home)) == 2


def test_a_botched_answer_is_not_paid_for_again_and_again(home):
    with scripted_model("no idea") as model:
        configure(home, small=model.settings())
        for _ in range(3):
            with pytest.raises(ModelError):
                ask(home, reuse="disk", tries=1)
    assert len(model.prompts) == 1


@pytest.mark.parametrize("content", [None, "<think>The user asks why"])
def test_a_model_that_spends_its_answer_on_thinking_is_paid_once_and_the_mend_is_named(home, content):
    with scripted_model(Said({"choices": [{"message": {"content": content}, "finish_reason": "length"}]})) as model:
        configure(home, deep=model.settings())
        with pytest.raises(ModelError, match="raise its `thinking_tokens`"):
            ask(home)
    assert [call.outcome for call in logged(home)] == ["unusable"]
