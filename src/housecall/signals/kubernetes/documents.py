"""YAML and JSON documents, as applied or as `kubectl get -o yaml` prints them."""

import json
import re
from collections.abc import Iterator

import yaml

from housecall.core.yaml_size import TooLargeError, check_size
from housecall.core.yaml_text import explained
from housecall.signals.kubernetes.commands import is_built_in
from housecall.signals.kubernetes.tree import Json, Tree, UnreadableError

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_documents(text: str) -> tuple[list[Json], list[str]]:
    """The objects in `text`, and what was wrong. Flawed ones are kept, since their credentials must be masked."""
    objects: list[Json] = []
    problems = []
    line = 1
    for document in re.split(r"(?m)^(?=---(?:\s|$))", text):
        try:
            found = list(_objects(_load(document, line), line))
            objects += found
            problems += [f"in the document at line {line}, {wrong}" for wrong in map(flaw, found) if wrong]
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
        check_size(document)
        return yaml.load(document, _Loader)
    except TooLargeError as error:
        raise UnreadableError(str(error)) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three: unfit for its tag
        slip = explained(error, document, line)
        raise UnreadableError(f"line {slip.line or line}: {slip}") from None


def flaw(found: Json) -> str | None:
    """What keeps an object of a kind that is read from being used."""
    tree = Tree(found)
    kind, name = tree["kind"].text, tree["metadata.name"].text
    if kind == "Event" or not is_built_in(tree):
        return None
    if not (name or tree["metadata.generateName"].text):
        return f"a {kind} has no `metadata.name`"
    for path in ("spec", "spec.template", "spec.template.spec"):
        if tree[path] and not isinstance(tree[path].value, dict):
            return f"`{path}` of {kind} {name} is not a mapping"
    return None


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
