"""Change what a YAML text says, and leave its comments and layout alone."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from textwrap import indent
from typing import Any, NamedTuple

import yaml

from housecall.core import yaml_text

WIDTH = 110  # a collection that fits is written on one line
_UNWRAPPED = 10**9


_Base: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_Base):  # type: ignore[misc]
    yaml_implicit_resolvers: dict[Any, Any] = {}  # Skills are read as text, so `0.9` needs no quotes


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def load(text: str) -> Any:
    """Mappings, lists and text: nothing is typed."""
    return yaml_text.load(text, last_wins=True)


def dump(data: Any, *, top: bool = True) -> str:
    if not data or isinstance(data, str) or (not top and _is_short(data)):
        return _inline(data)
    if isinstance(data, list):
        return "\n".join("- " + indent(dump(item, top=False), "  ")[2:] for item in data)
    lines = []
    for key, value in data.items():
        inline = not value or isinstance(value, str) or (_is_short(value) and not (top and _holds_entries(value)))
        lines.append(f"{_inline(key)}:" + (f" {_inline(value)}" if inline else "\n" + indent(dump(value), "  ")))
    return "\n".join(lines)


def rewrite(text: str, data: Any) -> str:
    """The text, changed as little as it takes to say `data`."""
    text = text if text.endswith("\n") else text + "\n"
    changed = text
    root = next(yaml.compose_all(text, yaml.BaseLoader), None)
    splices = list(_splices(text, root, data)) if root else []
    for _, splice in sorted(enumerate(splices), key=lambda each: (each[1].start, each[0]), reverse=True):
        changed = changed[: splice.start] + splice.text + changed[splice.end :]
    try:
        if load(changed) == data:
            return changed
    except yaml_text.YamlError:
        pass
    # An alias ties two places together, so neither can change alone. The comments at least are kept.
    comments = [line.strip() for line in text.splitlines() if line.lstrip().startswith("#")]
    return "\n".join([*comments, dump(data)]) + "\n"


def _inline(data: Any) -> str:
    if isinstance(data, dict):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(value)}" for key, value in data.items()) + "}"
    return f"[{', '.join(map(_inline, data))}]" if isinstance(data, list | tuple) else _scalar(data)


@lru_cache(maxsize=1024, typed=True)
def _scalar(value: object) -> str:
    """Quoted only if it must be, on one line, and so that it can also stand between brackets."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    style = None if text and text.isprintable() else '"'
    options: dict[str, Any] = {"default_flow_style": True, "default_style": style, "allow_unicode": True}
    return str(yaml.dump([text], Dumper=_Dumper, width=_UNWRAPPED, **options)).strip()[1:-1]


def _is_short(data: Any) -> bool:
    return len(_inline(data)) <= WIDTH


def _holds_entries(data: Any) -> bool:
    return isinstance(data, list) and isinstance(data[0], dict)


def _said(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {key.value: _said(value) for key, value in node.value}
    return [_said(item) for item in node.value] if isinstance(node, yaml.SequenceNode) else node.value


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style and bool(node.value)


def _end(text: str, node: yaml.Node) -> int:
    """Where its last word ends. PyYAML's own mark takes in the comments that follow a block."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return max(len(text[: node.end_mark.index].rstrip()), int(node.start_mark.index))


def _line_after(text: str, node: yaml.Node) -> int:
    return text.find("\n", _end(text, node)) + 1 or len(text)


def _line_of(text: str, node: yaml.Node) -> int:
    return text.rfind("\n", 0, node.start_mark.index) + 1


def _splices(text: str, node: yaml.Node, data: Any) -> Iterator[_Splice]:
    said = _said(node)
    if said == data:
        return
    alike = type(said) is type(data) and bool(data)
    if alike and isinstance(data, dict) and (_is_block(node) or said.keys() == data.keys()):
        yield from _in_mapping(text, node, data)
    elif alike and isinstance(data, list) and (_is_block(node) or len(said) == len(data)):
        yield from _in_list(text, node, said, data)
    else:
        start = node.start_mark.index
        gap = " " if text[start - 1] == ":" else "  " if _is_block(node) else ""
        yield _Splice(start, _end(text, node), gap + _inline(data))


def _in_mapping(text: str, node: yaml.Node, data: dict[str, Any]) -> Iterator[_Splice]:
    margin = " " * node.value[0][0].start_mark.column
    last = {key.value: key for key, _ in node.value}
    for key, value in node.value:
        if key.value not in data:
            yield _Splice(_line_of(text, key), _line_after(text, value), "")
        elif last[key.value] is not key:  # it does not count, and is the user's to join with the one that does
            continue
        elif _is_block(node) and not value.value and (new := data[key.value]) and not isinstance(new, str):
            yield _Splice(key.start_mark.index, _end(text, value), indent(dump({key.value: new}), margin).lstrip())
        else:
            yield from _splices(text, value, data[key.value])
    if added := {key: value for key, value in data.items() if key not in {key.value for key, _ in node.value}}:
        place = _line_after(text, node)
        yield _Splice(place, place, indent(dump(added), margin) + "\n")


def _in_list(text: str, node: yaml.Node, said: list[Any], data: list[Any]) -> Iterator[_Splice]:
    items, margin = node.value, " " * node.start_mark.column
    if not _is_block(node):
        for item, new in zip(items, data, strict=True):
            yield from _splices(text, item, new)
        return
    matcher = SequenceMatcher(None, [_identity(each) for each in said], [_identity(each) for each in data], False)
    for _, first, last, begin, end in matcher.get_opcodes():
        paired = min(last - first, end - begin)
        for offset in range(paired):
            yield from _splices(text, items[first + offset], data[begin + offset])
        for item in items[first + paired : last]:
            yield _Splice(_line_of(text, item), _line_after(text, item), "")
        if added := data[begin + paired : end]:
            place = _line_after(text, items[last - 1]) if last else _line_of(text, items[0])
            yield _Splice(place, place, indent(dump(added), margin) + "\n")


def _identity(item: Any) -> str:
    return repr(item.get("id", sorted(item.items(), key=repr)) if isinstance(item, dict) else item)
