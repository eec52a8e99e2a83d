"""Placeholders in summaries, next steps and call parameters. A value is only ever inserted, never evaluated."""

import re
import shlex
from collections.abc import Callable, Mapping

from housecall.core.phrases import clip_middle

# `{name}` or `{labels.team}`. Other braces, as in JSON or PromQL, are plain text.
PLACEHOLDER = re.compile(r"\{([a-z_][a-z0-9_]*(?:\.[A-Za-z0-9_./-]+)?)\}")
MISSING = "unknown"


def placeholders(template: str) -> set[str]:
    return set(PLACEHOLDER.findall(template))


def fill(template: str, values: Mapping[str, str], quote: Callable[[str], str] = str) -> str:
    return PLACEHOLDER.sub(lambda found: quote(values.get(found[1], MISSING)), template)


def fill_step(template: str, values: Mapping[str, str]) -> str:
    """Fill a next step. People paste what stands in backticks into a shell, so values there are quoted for one."""
    # A backtick in a value would let telemetry pass its own text off as a suggested command.
    values = {name: " ".join(value.replace("`", "'").split()) for name, value in values.items()}
    parts = template.split("`")
    return "`".join(fill(part, values, shlex.quote if index % 2 else str) for index, part in enumerate(parts))


def quoted_placeholders(template: str) -> set[str]:
    """Placeholders that a step's command wraps in quotes of its own, which would undo the quoting of `fill_step`."""
    quoted = (text for command in template.split("`")[1::2] for text in re.findall(r"'[^']*'|\"[^\"]*\"", command))
    return {name for text in quoted for name in placeholders(text)}


def fill_within(template: str, values: Mapping[str, str], limit: int) -> str:
    """Fill a summary. If it is too long, the longest values are cut, so that the sentence keeps its end."""
    values = {name: " ".join(values.get(name, MISSING).split()) for name in placeholders(template)}
    for room in range(limit, 19, -10):
        text = fill(template, {name: clip_middle(value, room) for name, value in values.items()})
        if len(text) <= limit:
            return text
    return clip_middle(fill(template, values), limit)
