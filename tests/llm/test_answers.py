"""Reading what a model sent, and checking its settings."""

import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field, ValidationError

from housecall.llm.endpoint import too_long
from housecall.llm.schemas import read_answer, strict_schema
from housecall.llm.settings import Model
from housecall.llm.wire import read_completion
from housecall.net.failures import RefusedError


class Claim(BaseModel):
    title: str = Field(default="", max_length=200)
    cites: list[Literal["E1", "E2"]] = Field(max_length=2)


class Answer(BaseModel):
    claims: list[Claim]


JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(
            st.sampled_from(["choices", "message", "content", "usage", "type", "text", "input_tokens"]), inner
        )
    ),
)


@given(st.text(), st.text(max_size=50), st.text())
def test_an_answer_is_found_whatever_stands_around_it(before, title, after):
    answer = Answer(claims=[Claim(title=title, cites=["E1"])])
    assert read_answer(f"{before} {answer.model_dump_json()}{after}", Answer) == answer


def test_a_draft_in_a_models_thinking_is_not_its_answer():
    text = '<think>maybe {"cites": ["E1"]}</think>{"cites": ["E2"], "title": "\\ud83d"}'
    assert read_answer(text, Claim).cites == ["E2"]


@pytest.mark.parametrize("text", ["", "{" * 100_000, '{"a":' * 100_000, '{"claims": [{"cites": ["E1"]}'])
def test_what_is_no_answer_gives_a_complaint(text):
    assert isinstance(read_answer(text, Answer), str)


def test_a_strict_schema_requires_every_key_at_every_depth():
    claim = strict_schema(Answer, bounds=False)["$defs"]["Claim"]
    assert (claim["required"], claim["additionalProperties"]) == (["title", "cites"], False)
    assert claim["properties"]["title"] == {"type": "string", "description": "(maxLength: 200)"}


def test_a_bound_that_would_crash_ollamas_grammar_is_told_in_words():
    class Long(BaseModel):
        kept: str = Field(max_length=2000)
        told: str = Field(max_length=2001)

    assert strict_schema(Long, bounds=True)["properties"] == {
        "kept": {"type": "string", "maxLength": 2000},
        "told": {"type": "string", "description": "(maxLength: 2001)"},
    }


def test_openais_code_tells_of_a_long_prompt_whatever_the_words():
    said = "Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 287850 tokens."
    assert too_long(RefusedError("", 400, said, {"error": {"message": said, "code": "context_length_exceeded"}}))
    assert not any(too_long(RefusedError("", 400, "No.", body)) for body in (None, [], {"error": "No."}))


@given(JSON, st.sampled_from(["openai", "anthropic"]))
def test_any_json_from_a_server_is_a_completion_or_none(body, kind):
    found = read_completion(Model(type=kind, url="http://localhost:1", model="m"), json.dumps(body).encode())
    assert found is None or isinstance(found.text, str)


def test_anthropics_cached_tokens_are_counted_and_its_thinking_is_not_read():
    content = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "{}"}]
    usage = {"input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": None, "output_tokens": 7}
    model = Model(type="anthropic", model="m", price={"input": 1, "output": 1})
    found = read_completion(
        model, json.dumps({"content": content, "usage": usage, "stop_reason": "max_tokens"}).encode()
    )
    assert (found.text, found.input_tokens, found.output_tokens, found.cut_short) == ("{}", 105, 7, True)


def test_a_model_elsewhere_needs_a_price_or_its_owners_word(monkeypatch):
    elsewhere = {"type": "openai", "url": "http://gpu.example:8000/v1", "model": "m"}
    with pytest.raises(ValidationError, match="price"):
        Model(**elsewhere)
    monkeypatch.setattr("housecall.llm.settings.proxy_for", lambda _: None)
    assert Model(**elsewhere, local=True).is_local
    monkeypatch.setattr("housecall.llm.settings.proxy_for", lambda _: "http://proxy.example")
    assert not Model(**elsewhere, local=True).is_local
