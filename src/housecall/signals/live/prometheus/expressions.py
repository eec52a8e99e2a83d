"""As much of PromQL's grammar as it takes to find an expression's metrics and to take off its threshold."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from housecall.core.promql import quote

Direction = Literal["above", "below", ""]

LONGEST = 20_000  # characters of an expression that is taken apart
DEEPEST = 20

_NAME = re.compile(r"[A-Za-z_:][\w:]*", re.ASCII)
_TOKEN = re.compile(
    r"""\#[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|[0-9.][\w.]*|[A-Za-z_:][\w:]*|[=!<>]=|[=!]~|\S""", re.ASCII
)
_LABEL_LISTS = {"by", "without", "on", "ignoring", "group_left", "group_right"}
_WORDS = {"and", "or", "unless", "bool", "offset", "atan2", "inf", "nan", *_LABEL_LISTS}
_COMPARISONS: dict[str, Direction] = {">": "above", ">=": "above", "<": "below", "<=": "below", "==": "", "!=": ""}
_MIRRORED: dict[Direction, Direction] = {"above": "below", "below": "above", "": ""}


def selector(name: str, *matchers: str) -> str:
    if not _NAME.fullmatch(name) or name.lower() in _WORDS:
        name, matchers = "", (f"__name__={quote(name)}", *matchers)
    return f"{name}{{{', '.join(matchers)}}}" if matchers else name


def metric_names(promql: str) -> list[str]:
    """Those that it names outright, in order."""
    tokens = [token[0] for token in _tokens(promql)]
    found, closer = [], ""
    for place, token in enumerate(tokens):
        before, after = tokens[place - 1] if place else "", [*tokens[place + 1 : place + 3], "", ""]
        if closer:
            if token == "__name__" and after[0] == "=":
                found.append(after[1][1:-1])
            elif before == "{" and token[0] in "\"'" and after[0] in (",", "}"):  # how version 3 writes any name
                found.append(token[1:-1])
            closer = "" if token == closer else closer
        elif token in ("{", "[") or (token == "(" and before.lower() in _LABEL_LISTS):
            closer = {"{": "}", "[": "]", "(": ")"}[token]
        elif _NAME.fullmatch(token) and token.lower() not in _WORDS and after[0].lower() not in ("(", "by", "without"):
            found.append(token)
    return list(dict.fromkeys(filter(None, found)))


def without_threshold(promql: str, depth: int = 0) -> tuple[str, Direction]:
    """What an alerting rule measures, and on which side of its threshold it fires."""
    tokens = _tokens(promql)
    if not tokens or len(promql) > LONGEST or depth > DEEPEST:
        return promql.strip(), ""
    outer = list(_outermost(tokens))
    if [token[0] for token in outer] == ["(", ")"]:
        return without_threshold(promql[outer[0].end() : outer[1].start()], depth + 1)
    # What follows `and` or `unless` is a further condition. Of alternatives, the first stands for all.
    for operators in (("or",), ("and", "unless")):
        if split := next((token for token in outer if token[0].lower() in operators), None):
            return without_threshold(promql[: split.start()], depth + 1)
    comparison = next((token for token in outer if token[0] in _COMPARISONS), None)
    if comparison is None:
        return promql[tokens[0].start() : tokens[-1].end()], ""
    left, right = promql[: comparison.start()], re.sub(r"^\s*bool\b", "", promql[comparison.end() :])
    direction = _COMPARISONS[comparison[0]]
    if not metric_names(left) and "{" not in left:
        left, direction = right, _MIRRORED[direction]
    return without_threshold(left, depth + 1)[0], direction


def _tokens(promql: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(promql[:LONGEST]) if not token[0].startswith("#")]


def _outermost(tokens: Sequence[re.Match[str]]) -> Iterator[re.Match[str]]:
    depth = 0
    for token in tokens:
        depth -= token[0] in (")", "]", "}")
        if depth == 0:
            yield token
        depth += token[0] in ("(", "[", "{")
