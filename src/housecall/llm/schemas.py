"""The JSON schema that a server is sent, and the record that its answer holds."""

import json
import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from housecall.core.errors import explain

T = TypeVar("T", bound=BaseModel)

# llama.cpp and vLLM enforce these while they sample. OpenAI and Anthropic refuse a schema that has some of them.
_BOUNDS = (
    *("minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
)
LONGEST_BOUND = 2000  # a greater maxLength crashes the process in which Ollama runs the model
MOST_OBJECTS_TRIED = 50  # each costs a pass over the rest of the text


def bounded(kind: Any, **bounds: Any) -> Any:
    """A type whose bounds the model is told, but which are not checked when its answer is read."""
    return Annotated[kind, Field(json_schema_extra=bounds)]


def strict_schema(shape: type[BaseModel], *, bounds: bool) -> dict[str, Any]:
    """Every key required and no other allowed, as OpenAI's strict mode demands. Bounds left out are told in words."""

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = {key: value for key, value in node.items() if key not in ("title", "default", "discriminator")}
        if "$ref" in node:
            return {"$ref": node["$ref"]}
        enforced = bounds and node.get("maxLength", 0) <= LONGEST_BOUND
        if not enforced and (told := [f"{key}: {node.pop(key)}" for key in _BOUNDS if key in node]):
            node["description"] = f"{node.get('description', '')} ({', '.join(told)})".lstrip()
        if "oneOf" in node:
            node["anyOf"] = node.pop("oneOf")
        for key in node.keys() & {"properties", "$defs"}:
            node[key] = {name: strict(each) for name, each in node[key].items()}
        for key in node.keys() & {"anyOf", "prefixItems"}:
            node[key] = list(map(strict, node[key]))
        if "items" in node:
            node["items"] = strict(node["items"])
        if "properties" in node:
            node |= {"required": list(node["properties"]), "additionalProperties": False}
        return node

    return strict(shape.model_json_schema())


def read_answer(text: str, shape: type[T]) -> T | str:
    """The first JSON object in the text that has the shape, whatever stands around it; or else what is wrong."""
    if "</think>" in text and not text.lstrip().startswith("{"):
        text = text.partition("</think>")[2]
    complaint, after, decoder = "", 0, json.JSONDecoder(strict=False)
    for _, opening in zip(range(MOST_OBJECTS_TRIED), re.finditer(r"\{", text), strict=False):
        if opening.start() < after:
            continue
        try:
            found, after = decoder.raw_decode(text, opening.start())
            # Half a surrogate pair, which `\ud83d` alone gives, could be neither validated nor stored.
            return shape.model_validate_json(json.dumps(found, ensure_ascii=False).encode(errors="replace"))
        except ValidationError as error:
            complaint = complaint or explain(error)
        except (ValueError, RecursionError):
            continue
    return complaint or "it holds no complete JSON object"
