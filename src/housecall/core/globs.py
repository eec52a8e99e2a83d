"""Case-insensitive patterns in which `*` is any text and `?` any one character. A backslash escapes either.

Brackets have no meaning, because log templates and metric names are full of them.
"""

import fnmatch
import re
from collections.abc import Sequence
from functools import lru_cache


def fits(text: str, patterns: Sequence[str]) -> bool:
    """Whether one of the patterns fits the whole text. No patterns at all fit everything."""
    return not patterns or any(_compile(pattern).match(text) for pattern in patterns)


def escape(text: str) -> str:
    """The pattern that fits only this text."""
    return re.sub(r"[\\*?]", r"\\\g<0>", text)


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> re.Pattern[str]:
    # fnmatch writes `*` so that it cannot backtrack exponentially; its own escape is a one-character class.
    classes = re.sub(r"\\([\\*?])|(\[)", lambda found: f"[{found[1] or found[2]}]", pattern)
    return re.compile(fnmatch.translate(classes), re.IGNORECASE)
