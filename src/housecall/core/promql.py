"""Text as a literal in PromQL or LogQL, which both quote as Go does and match with RE2."""

import json
import re
from collections.abc import Iterable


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
