"""YAML and JSON documents, as applied or as `kubectl get -o yaml` prints them."""

import json
import re
from collections.abc import Iterator

import yaml

from housecall.signals.kubernetes.tree import Json, Tree, UnreadableError

MOST_LEVELS = 100  # real objects nest some 30 deep, and libyaml's composer overflows the C stack on thousands
MOST_ALIASED_NODES = 100_000  # anchors in real manifests repeat a few blocks; a bomb expands to billions

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_documents(text: str) -> tuple[list[Json], list[str]]:
    """The objects in `text`, and what was wrong with each document that gave none."""
    objects: list[Json] = []
    problems = []
    line = 1
    for document in re.split(r"(?m)^(?=---(?:\s|$))", text):
        try:
            objects += _objects(_load(document, line), line)
        except UnreadableError as error:
            problems.append(str(error))
        line += document.count("\n")
    return objects, problems


def _load(document: str, line: int) -> object:
    if document.lstrip().startswith(("{", "[")):
        try:
            return json.loads(document)
        except (ValueError, RecursionError):
            pass  # YAML's flow style starts alike
    try:
        _check_size(document)
        return yaml.load(document, _Loader)
    except yaml.MarkedYAMLError as error:
        # The parser's own message quotes the text, which may be a Secret's.
        where = line + (error.problem_mark.line if error.problem_mark else 0)
        raise UnreadableError(f"not valid YAML at line {where}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError):  # the last three: a value unfit for its tag
        raise UnreadableError(f"the document at line {line} holds a character or value that YAML forbids") from None


def _check_size(document: str) -> None:
    sizes: dict[str, int] = {}
    opened: list[tuple[str | None, int]] = []
    nodes = aliased = 0
    for event in yaml.parse(document, _Loader):
        if isinstance(event, yaml.AliasEvent):
            # An alias to a node that is still open is a loop, which expands for ever.
            looped = any(anchor == event.anchor for anchor, _ in opened)
            size = MOST_ALIASED_NODES + 1 if looped else sizes.get(event.anchor or "", 1)
            nodes, aliased = nodes + size, aliased + size
            if aliased > MOST_ALIASED_NODES:
                raise UnreadableError(f"its YAML aliases expand to more than {MOST_ALIASED_NODES:,} values")
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100  # a long text, repeated, is a bomb too
            nodes += size
            if event.anchor:
                sizes[event.anchor] = size
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            nodes += 1
            if len(opened) > MOST_LEVELS:
                raise UnreadableError(f"it nests more than {MOST_LEVELS} levels deep")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor or ""] = nodes - before


def _objects(document: object, line: int) -> Iterator[Json]:
    if document is None:
        return
    kind = Tree(document)["kind"].text
    if isinstance(document, list) or (kind.endswith("List") and isinstance(document, dict)):
        # In the API's own lists, only the list says what kind its items are.
        items = Tree(document).items or Tree(document)["items"].items
        yield from ({"kind": kind.removesuffix("List"), **item.value} for item in items if isinstance(item.value, dict))
    elif kind and isinstance(document, dict):
        yield document
    else:
        raise UnreadableError(f"the document at line {line} has no `kind`, so it is not a Kubernetes object")
