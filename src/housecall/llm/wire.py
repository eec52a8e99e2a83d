"""Requests and answers of OpenAI's chat completions and Anthropic's messages."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from housecall.core.redaction import redact
from housecall.llm.schemas import strict_schema
from housecall.llm.settings import Model
from housecall.llm.tokens import count_tokens

FRAMING = 32  # tokens that a chat template puts around two messages


@dataclass(frozen=True)
class Dialect:
    """What one "OpenAI-compatible" server takes. They differ, and say so only by refusing."""

    length_key: str = "max_tokens"  # Ollama ignores its successor without a word, so this one is tried first
    temperature: bool = True
    bounds: bool = True
    schema: bool = True  # without it, the schema is put in the prompt

    @classmethod
    def of(cls, model: Model) -> "Dialect":
        if model.type == "anthropic":
            return cls(temperature=False, bounds=False)
        if (urlsplit(model.url).hostname or "").endswith((".openai.com", ".openai.azure.com")):
            return cls(length_key="max_completion_tokens", temperature=False, bounds=False)
        return cls()

    def heeding(self, refusal: str) -> "Dialect":
        """Without what the server complained of; the same if it complained of something else."""
        refusal = refusal.lower()
        if "max_completion_tokens" in refusal and "support" in refusal:
            return replace(self, length_key="max_completion_tokens")
        if "temperature" in refusal:
            return replace(self, temperature=False)
        if any(word in refusal for word in ("schema", "response_format", "output_config", "output format", "grammar")):
            return replace(self, bounds=False, schema=self.bounds)
        return self


@dataclass(frozen=True)
class Prompt:
    system: str
    text: str
    shape: type[BaseModel]
    most_output: int
    temperature: float = 0.0


@dataclass(frozen=True)
class Request:
    path: str
    body: str
    input_tokens: int  # an estimate on the high side
    output_tokens: int  # at most


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int | None  # None where the server does not count
    output_tokens: int | None
    cut_short: bool


def write_request(model: Model, dialect: Dialect, prompt: Prompt, known: Collection[str] = ()) -> Request:
    """Everything that a model is sent is redacted here."""
    schema = _redacted(strict_schema(prompt.shape, bounds=dialect.bounds), known)
    spelt = json.dumps(schema, separators=(",", ":"))
    form = f"the keys {', '.join(schema.get('properties', ()))}" if dialect.schema else f"the schema {spelt}"
    system = redact(f"{prompt.system}\nAnswer with one JSON object that has {form}.".lstrip(), known)
    user = {"role": "user", "content": redact(prompt.text, known).encode(errors="replace").decode()}
    most = prompt.most_output + model.thinking_tokens
    body: dict[str, Any] = {"model": model.model, dialect.length_key: most}
    if dialect.temperature:
        body["temperature"] = prompt.temperature
    if model.type == "anthropic":
        path = "/messages" if model.url.endswith("/v1") else "/v1/messages"
        body |= {"system": system, "messages": [user]}
        bound: dict[str, Any] = {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
    else:
        path = "/chat/completions" if urlsplit(model.url).path else "/v1/chat/completions"
        body["messages"] = [{"role": "system", "content": system}, user]
        named = {"name": "answer", "strict": True, "schema": schema}
        bound = {"response_format": {"type": "json_schema", "json_schema": named}}
    # A local server makes a grammar of the schema; a hosted one shows it to the model, and bills for it.
    shown = spelt if dialect.schema and not model.is_local else ""
    tokens = FRAMING + count_tokens(system + user["content"] + shown)
    text = json.dumps(body | bound if dialect.schema else body, separators=(",", ":"))
    return Request(path, text, tokens, most)


def _redacted(node: Any, known: Collection[str]) -> Any:
    if isinstance(node, dict):
        return {key: _redacted(value, known) for key, value in node.items()}
    if isinstance(node, list):
        return [_redacted(value, known) for value in node]
    return redact(node, known) if isinstance(node, str) else node


def read_completion(model: Model, content: bytes) -> Completion | None:
    """None if it is not what this type of server sends."""
    try:
        body = json.loads(content)
        usage = body.get("usage") or {}
        if model.type == "anthropic":
            cached = sum(_count(usage.get(f"cache_{how}_input_tokens")) or 0 for how in ("creation", "read"))
            fresh, written = _count(usage.get("input_tokens")), _count(usage.get("output_tokens"))
            stopped = body.get("stop_reason") in ("max_tokens", "model_context_window_exceeded")
            return Completion(_text(body["content"]), None if fresh is None else fresh + cached, written, stopped)
        choice = body["choices"][0]
        text = _text(choice["message"].get("content") or choice["message"].get("refusal") or "")
        read, written = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        return Completion(text, read or None, written or None, choice.get("finish_reason") == "length")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content if block.get("type") == "text")


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**31 else None
