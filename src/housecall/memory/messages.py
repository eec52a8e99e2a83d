"""A chat transcript as steps: what the assistant says or calls is an action, and what it was told is an observation."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from housecall.core.errors import HousecallError
from housecall.core.records import Record
from housecall.core.redaction import redact_record

_HEARD = ("user", "tool", "function")
_INSTRUCTIONS = ("system", "developer")  # the same in every run, so they tell none from another
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")


class _Event(NamedTuple):
    acted: bool
    text: str
    call: str = ""  # pairs a result with its call


class _Structured(Record):
    content: Any


def read_messages(messages: Sequence[object]) -> list[tuple[str, str]]:
    """Calls that were made at once become steps in a row, each followed by its own result."""
    events = [event for place, message in enumerate(messages) for event in _events(f"messages.{place}", message)]
    turns: list[tuple[str, str]] = []
    heard: list[str] = []
    for event in _interleaved(events):
        if event.acted:
            turns.append(("\n".join(filter(None, heard)), event.text))
            heard = []
        else:
            heard.append(event.text)
    return turns


def as_text(value: object) -> str:
    """Structured data is redacted as such, since JSON's escapes would hide a secret from the patterns for text."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return json.dumps(redact_record(_Structured(content=value)).content, ensure_ascii=False, default=str)
    except (TypeError, ValueError):
        raise HousecallError("it holds a value that JSON cannot") from None
    except RecursionError:
        raise HousecallError("it is nested too deeply") from None


def _interleaved(events: Sequence[_Event]) -> list[_Event]:
    """Move each result to just after the latest call with its id: some agents use an id again."""
    groups: list[list[_Event]] = []
    waiting: dict[str, list[_Event]] = {}
    for event in events:
        if not event.acted and event.call in waiting:
            waiting.pop(event.call).append(event)
            continue
        groups.append([event])
        if event.acted and event.call:
            waiting[event.call] = groups[-1]
    return [event for group in groups for event in group]


def _events(where: str, message: object) -> Iterator[_Event]:
    if not isinstance(message, Mapping):
        raise HousecallError(f"{where}: give an object with a role and content")
    role, kind, content = message.get("role"), message.get("type"), message.get("content")
    role = role.strip().lower() if isinstance(role, str) else role
    if role == "assistant":
        yield from _acts(where, message)
    elif role in _HEARD:
        for result in _parts(content, "tool_result"):
            yield _Event(False, _text(result.get("content")), str(result.get("tool_use_id") or ""))
        yield _Event(False, _text(content), str(message.get("tool_call_id") or ""))
    elif kind == "function_call":  # the Responses API's items have no role
        yield _call(where, message)
    elif kind == "function_call_output":
        yield _Event(False, _text(message.get("output")), str(message.get("call_id") or ""))
    elif role not in _INSTRUCTIONS and kind not in _THOUGHTS:
        raise HousecallError(f"{where}.role: give one of {', '.join((*_INSTRUCTIONS, *_HEARD))} and assistant")


def _acts(where: str, message: Mapping[str, Any]) -> list[_Event]:
    listed = message.get("tool_calls") or []
    if not isinstance(listed, list | tuple):
        raise HousecallError(f"{where}.tool_calls: give a list")
    given = [*listed, *filter(None, [message.get("function_call")]), *_parts(message.get("content"), "tool_use")]
    calls = [_call(where, each) for each in given]
    said = _text(message.get("content") or message.get("refusal")).strip()
    if not calls:
        return [_Event(True, said)] if said else []
    return [calls[0]._replace(text=f"{said}\n{calls[0].text}".strip()), *calls[1:]]


def _call(where: str, call: object) -> _Event:
    tool = (call.get("function") or call.get("custom") or call) if isinstance(call, Mapping) else None
    if not isinstance(call, Mapping) or not isinstance(tool, Mapping) or not isinstance(tool.get("name"), str):
        raise HousecallError(f"{where}: a tool call needs a function with a name")
    arguments = _unwrapped(tool.get("arguments", tool.get("input", tool.get("args"))))
    return _Event(True, f"{tool['name']}({as_text(arguments)})", str(call.get("call_id") or call.get("id") or ""))


def _unwrapped(arguments: object) -> object:
    """They come as JSON inside a string, which a model does not always get right."""
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return arguments


def _parts(content: object, kind: str) -> list[Mapping[str, Any]]:
    parts = content if isinstance(content, list | tuple) else ()
    return [each for each in parts if isinstance(each, Mapping) and each.get("type") == kind]


def _text(content: object) -> str:
    if not isinstance(content, list | tuple):
        return as_text(content)
    return "\n".join(filter(None, map(_part, content)))


def _part(part: object) -> str:
    kind = part.get("type") if isinstance(part, Mapping) else None
    if not isinstance(part, Mapping) or not isinstance(kind, str):
        return as_text(part)
    if kind in ("tool_use", "tool_result", *_THOUGHTS):
        return ""
    if kind in ("text", "input_text", "output_text", "refusal"):
        return as_text(part.get("text", part.get("refusal")))
    medium = next((each for each in ("image", "audio", "video", "file", "document") if each in kind.split("_")), None)
    # A tool may answer with a list of its own objects, and those too can have a type.
    is_medium = medium and not part.keys().isdisjoint((kind, "source", "data", "image_url", "file_id", "file_data"))
    return f"[{medium}]" if is_medium else as_text(part)
