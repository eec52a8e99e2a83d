"""The one way to read YAML that a person wrote.

Every value is text until its field types it, so that `007` does not become 7, `1.10` 1.1, nor `no` false.
"""

import re
from collections.abc import Callable
from typing import Any

import yaml

from housecall.core.errors import NO_BREAK, HousecallError
from housecall.core.yaml_size import TooLargeError, check_size

_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # ten times as fast, where PyYAML has it
# What the parser's own words would not lead anybody to, by how it looks on the line.
_SLIPS = (
    (r"^ *\t", "it is indented with a tab; use spaces"),
    (r"^ *\xa0|^ *-\xa0|^[ -]*[\w.-]+:\xa0", NO_BREAK),
    (r"^```", "it has a Markdown fence; take the ``` lines out"),
)
_QUOTES = "Text that starts with {, * or `, holds ': ', or has a { between [ ] or { }, needs quotes"

Leaf = Callable[[yaml.Node], Any]


class YamlError(HousecallError):
    """It quotes no value, since the line may hold a credential."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line

    def in_file(self, name: object) -> str:
        return f"{name}{f', line {self.line}' if self.line else ''}: {self}"


def as_written(node: yaml.Node) -> Any:
    """A scalar's text. `{unit}` stays the mapping that it is to YAML."""
    return node.value if isinstance(node, yaml.ScalarNode) else {node.value[0][0].value: ""}


def with_placeholders(node: yaml.Node) -> str:
    """A scalar's text, or that of a `{unit}` whose quotes were left out."""
    return str(node.value) if isinstance(node, yaml.ScalarNode) else f"{{{node.value[0][0].value}}}"


def load(text: str, leaf: Leaf = as_written, *, last_wins: bool = False) -> Any:
    """Mappings, lists and what `leaf` makes of the rest; None for an empty text. Raises YamlError.

    A key that is given twice is an error, unless `last_wins`; then `repeats` gives the warnings.
    """
    root = compose(text)
    return None if root is None else plain(root, leaf, last_wins=last_wins)


def repeats(text: str) -> list[YamlError]:
    """A warning for each key that another of the same name follows. Raises YamlError."""
    found: dict[tuple[int, str], YamlError] = {}  # an alias leads to a mapping again
    pending = [compose(text)]
    while pending:
        if isinstance(node := pending.pop(), yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            last = {_name(key): key for key, _ in node.value}
            for key, value in node.value:
                if (later := last[name := _name(key)]) is key:
                    pending.append(value)
                else:
                    problem = f"{name} is given again on line {line_of(later)}, and only that one counts. Join the two"
                    found[line_of(key), name] = YamlError(problem, line_of(key))
    return [found[place] for place in sorted(found)]


def compose(text: str) -> yaml.Node | None:
    """The nodes, which know their lines. Raises YamlError."""
    try:
        check_size(text)
        roots = [root for root in yaml.compose_all(text, _Loader) if root.value != ""]
    except TooLargeError as error:
        raise YamlError(str(error)) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise explained(error, text) from None
    if len(roots) > 1:
        raise YamlError("a second document starts here; take out the `---` above it", line_of(roots[1]))
    return roots[0] if roots else None


def explained(error: Exception, text: str, first_line: int = 1) -> YamlError:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return YamlError("not valid YAML (it holds a character or value that YAML forbids)")
    at, lines = error.problem_mark.line, text.split("\n")
    for number in (at, at - 1):  # a key without its space shows only on the next line
        for looks, slip in _SLIPS:
            if 0 <= number < len(lines) and re.match(looks, lines[number]):
                return YamlError(f"not valid YAML ({slip})", first_line + number)
    # The parser quotes a tag or an alias that it does not know, which may be a password that starts with ! or *.
    problem = re.sub(r""" (['"]).{4,}""", "", error.problem or "unreadable")
    if isinstance(error, yaml.constructor.ConstructorError):
        problem = "a value does not fit its tag, or starts with ! and needs quotes"
    needs_quotes = re.search(r"[{*`]|: .*: ", "".join(lines[at : at + 1]))
    return YamlError(f"not valid YAML ({problem}){f'. {_QUOTES}' if needs_quotes else ''}", first_line + at)


def plain(node: yaml.Node, leaf: Leaf = as_written, *, last_wins: bool = False) -> Any:
    """Raises YamlError."""
    if isinstance(node, yaml.ScalarNode) or _is_placeholder(node):
        return leaf(node)
    if isinstance(node, yaml.MappingNode):
        return {key: plain(value, leaf, last_wins=last_wins) for key, value in pairs(node, last_wins=last_wins).items()}
    return [plain(each, leaf, last_wins=last_wins) for each in node.value]


def pairs(node: yaml.MappingNode, *, last_wins: bool = False, blanks_inherit: bool = False) -> dict[str, yaml.Node]:
    """With those that `<<` brings in. Raises YamlError where PyYAML would drop the first of two in silence."""
    own: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if (name := _name(key)) in own and not last_wins:
            raise YamlError(f"not valid YAML (the key {name} is given twice)", line_of(key))
        own[name] = value
    shared = own.pop("<<", None)
    anchors = reversed(shared.value) if isinstance(shared, yaml.SequenceNode) else [shared]
    mappings = (each for each in anchors if isinstance(each, yaml.MappingNode))
    merged: dict[str, yaml.Node] = {}
    for layer in (*(pairs(each, last_wins=last_wins, blanks_inherit=blanks_inherit) for each in mappings), own):
        merged |= {
            name: value
            for name, value in layer.items()
            if not (blanks_inherit and value.value == "" and name in merged)
        }
    return merged


def _name(key: yaml.Node) -> str:
    if not (isinstance(key, yaml.ScalarNode) or _is_placeholder(key)):
        raise YamlError("not valid YAML (a key must be text)", line_of(key))
    return with_placeholders(key)


def _is_placeholder(node: yaml.Node) -> bool:
    """To YAML, `{unit}` without quotes is a mapping."""
    if not isinstance(node, yaml.MappingNode) or not node.flow_style or len(node.value) != 1:
        return False
    [(key, value)] = node.value
    return isinstance(key, yaml.ScalarNode) and value.value == "" and not value.style


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
