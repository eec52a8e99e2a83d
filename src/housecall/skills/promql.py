"""Fill a Skill's own PromQL, so that a value from an alert can only ever be the text of a string."""

import re
from collections.abc import Mapping

from housecall.core.errors import SkillError
from housecall.core.promql import literal_pattern, quote
from housecall.skills.templates import PLACEHOLDER, fill

_PIECE = re.compile(
    r"""(?P<regex>[=!]~\s*)?(?P<string>"(?:[^"\\\n]|\\.)*")"""
    r"""|(?P<comment>\#[^\n]*)|'(?:[^'\\\n]|\\.)*'|`[^`]*`|(?P<unclosed>["'`])|[^"'`\#=!]+|."""
)


def fill_promql(template: str, values: Mapping[str, str]) -> str:
    """Raises SkillError if a placeholder stands anywhere but between double quotes."""
    filled = ""
    for piece in _PIECE.finditer(template):
        if piece["unclosed"]:
            raise SkillError("a string is not closed")
        if piece["string"]:
            filled += fill(piece[0], values, _in_pattern if piece["regex"] else _in_string)
        elif piece["comment"]:
            if re.search(r"[=!]~\s*$", filled):
                raise SkillError("move the comment from between the operator and its pattern")
        elif stray := PLACEHOLDER.search(piece[0]):
            raise SkillError(f'put {stray[0]} between double quotes, as in job="{stray[0]}", where it can be escaped')
        else:
            filled += piece[0]
    return filled.strip()


def _in_string(value: str) -> str:
    return quote(value)[1:-1]


def _in_pattern(value: str) -> str:
    return _in_string(literal_pattern(value))
