"""A scripted model, behind a stand-in that speaks OpenAI's chat completions and Anthropic's messages."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

import yaml

from tests.servers.stand_in import Said, stand_in


@dataclass
class Prompted:
    """One request, whichever protocol it came by."""

    system: str
    text: str
    schema: dict | None
    body: dict
    raw: str
    headers: object


@dataclass
class Scripted:
    url: str
    prompts: list
    ended: object  # a script that waits on this hangs until the test is over

    def settings(self, **more):
        return {"type": "openai", "url": f"{self.url}/v1", "model": "scripted", "context": 8192} | more


@contextmanager
def scripted_model(*script):
    """Each step answers one request, and the last one all the rest.

    A step is text, a dict to send as JSON, a Said such as `Said(status=429)`, or a function from a Prompted to these.
    """
    prompts = []

    def handle(asked):
        anthropic = asked.path == "/v1/messages"
        if not anthropic and asked.path != "/v1/chat/completions":
            return Said({"error": {"message": "File Not Found"}}, 404)
        prompts.append(prompt := _read(asked, anthropic))
        step = script[min(len(prompts), len(script)) - 1]
        step = step(prompt) if callable(step) else step
        if isinstance(step, Said):
            return step
        text = step if isinstance(step, str) else json.dumps(step)
        read, wrote = len(prompt.system + prompt.text) // 4 + 1, len(text) // 4 + 1
        if anthropic:
            usage = {"input_tokens": read, "output_tokens": wrote}
            return {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage}
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": wrote}}

    with stand_in(handle) as server:
        yield Scripted(server.url, prompts, server.ended)


def _read(asked, anthropic):
    body = json.loads(asked.body)
    if anthropic:
        system, schema = body["system"], body.get("output_config", {}).get("format", {}).get("schema")
    else:
        system, schema = (
            body["messages"][0]["content"],
            body.get("response_format", {}).get("json_schema", {}).get("schema"),
        )
    return Prompted(system, body["messages"][-1]["content"], schema, body, asked.body.decode(), asked.headers)


def configure(home, limits=None, **models):
    """Add models, each given by its settings, to the home's configuration."""
    path = home / "housecall.yaml"
    written = yaml.safe_load(path.read_text()) if path.exists() else {}
    path.write_text(yaml.safe_dump(written | {"models": models, "model_limits": limits or {}}, sort_keys=False))
