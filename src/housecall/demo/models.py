"""Two scripted models behind OpenAI's protocol, so that routing has something to route. Neither understands a word."""

import json
import re
from http import HTTPStatus
from typing import Any

from housecall.demo.loopback import Asked, Said

SMALL, LARGE = "scripted-small", "scripted-large"
PRICES = {SMALL: {"input": 0.1, "output": 0.4}, LARGE: {"input": 3, "output": 15}}  # nominal: nobody is billed
STUMPS_THE_SMALL = "KeyError"  # so that the router has reason to ask the dearer one
CHARACTERS_A_TOKEN = 4

_ITEM = re.compile(r"^\[(\d+)\] (?:[\w/.-]+: )?(.+)$", re.MULTILINE)


def settings(url: str) -> dict[str, object]:
    """Their entries under `models:`."""
    shared = {"type": "openai", "url": f"{url}/v1", "context": 8192, "description": "A script, at a nominal price."}
    return {name: shared | {"model": name, "price": price} for name, price in PRICES.items()}


def answer(asked: Asked) -> Said:
    try:
        request = json.loads(asked.body)
        prompt = "\n".join(message["content"] for message in request["messages"])
        fields = request.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
        text = _script(request["model"], prompt, fields)
    except (ValueError, LookupError, TypeError, AttributeError):
        return Said(HTTPStatus.BAD_REQUEST, json.dumps({"error": {"message": "That is no chat completion."}}))
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": len(prompt) // CHARACTERS_A_TOKEN, "completion_tokens": len(text) // CHARACTERS_A_TOKEN}
    return Said(HTTPStatus.OK, json.dumps({"choices": [choice], "usage": usage}))


def _script(model: str, prompt: str, fields: dict[str, Any]) -> str:
    """Take the first of every choice, and repeat the first item of evidence. Anything else is given up."""
    items = _ITEM.findall(prompt)
    said = {name: field["enum"][0] for name, field in fields.items() if "enum" in field}
    if items and "explanation" in fields:
        said |= {"evidence": [int(items[0][0])], "explanation": items[0][1]}
    gives_up = not said or (model == SMALL and STUMPS_THE_SMALL in prompt)
    return "I do not know: I am only a script." if gives_up else json.dumps(said)
