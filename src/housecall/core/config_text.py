"""What the text of `housecall.yaml` says, before any field types it."""

import re

import yaml

from housecall.core import yaml_text
from housecall.core.redaction import is_secret_name

_NARROWING = re.compile(r"policy\.(approvers$|allow\.)")
_PASTED = "has curly quotes or a no-break space, as pasted text does"


def read(text: str) -> tuple[object, list[yaml_text.YamlError]]:
    """With the slips that it is read in spite of. Those of the policy are its own to tell. Raises YamlError."""
    slips: list[yaml_text.YamlError] = []
    root = yaml_text.compose(text)
    return None if root is None else _written(root, (), slips), slips


def straightened(text: str) -> str:
    """Without the curly quotes and odd spaces that chats and wikis put around it."""
    bare = text.strip("\xa0\u200b")
    curled = re.fullmatch("[\u201c\u201d\u201e\u2018\u2019]([^\u201c\u201d]*)[\u201c\u201d\u2018\u2019\"']", bare)
    return curled[1] if curled else bare


def _written(node: yaml.Node, path: tuple[str, ...], slips: list[yaml_text.YamlError]) -> object:
    if isinstance(node, yaml.ScalarNode):
        return _text(node, path, slips)
    if not isinstance(node, yaml.MappingNode):
        return [_written(each, path, slips) for each in node.value]
    if key := next((key for key, _ in node.value if isinstance(key, yaml.MappingNode)), None):
        raise yaml_text.YamlError("a template's {{ }} was not filled in", yaml_text.line_of(key))
    pairs = yaml_text.pairs(node, blanks_inherit=True)
    values = {key: _written(value, (*path, key), slips) for key, value in pairs.items()}
    # A blank is as good as left out, except where that would allow more.
    return {key: value for key, value in values.items() if value != "" or _NARROWING.match(".".join((*path, key)))}


def _text(node: yaml.ScalarNode, path: tuple[str, ...], slips: list[yaml_text.YamlError]) -> str:
    text, place, line = str(node.value), ".".join(path), yaml_text.line_of(node)
    in_policy = path[:1] == ("policy",)
    if node.style:
        return text
    if text == "null":  # Helm writes it for what is not set; but it may be a tenant's name, or a password
        if in_policy or len(path) < 2:
            return ""
        slips.append(yaml_text.YamlError(f"{place} is read as the text null. Take it out, or put it in quotes", line))
    if in_policy or straightened(text) == text:
        return text
    if path and is_secret_name(path[-1]):
        slips.append(yaml_text.YamlError(f"{place} {_PASTED}, and they count as part of it. Type it anew", line))
        return text
    return straightened(text)
