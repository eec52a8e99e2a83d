"""Literals in PromQL and LogQL, which both quote as Go does and match with RE2."""

import json
import re
from collections.abc import Iterable

_SECONDS = {"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}


def quote(text: str) -> str:
    """A string literal, with its quotes."""
    # Go reads every escape that JSON writes, but for surrogate pairs, which this form does not use.
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)


def literal_pattern(text: str) -> str:
    """The regular expression that matches only this text. It still needs `quote`."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def any_of(texts: Iterable[str]) -> str:
    """A string literal for `=~` that matches exactly these texts."""
    return quote("|".join(map(literal_pattern, texts)))


def seconds_in(duration: str) -> float:
    """Of one that a server wrote, such as `30d1h` or `721h0m0s`. Zero if the text holds none."""
    parts = re.findall(r"([0-9]{1,12}(?:\.[0-9]{1,12})?)(ms|[ywdhms])", duration)
    return sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
