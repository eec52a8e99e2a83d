"""Text, times and numbers, as every view writes them."""

import re
from datetime import UTC, datetime

from housecall.core.records import Window

_COMMAND = re.compile(r"`(\s*[^`\s][^`]*)`")
_NON_JOINER = "\u200c"  # invisible, but part of ordinary spelling in Persian and in Indic scripts
_SCALES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


def plain(text: str) -> str:
    """One line that can only be read: control and direction characters are spelt out, as in `\\x1b`."""
    if text.isprintable():
        return text
    return text.translate({ord(character): _visible(character) for character in set(text)})


def _visible(character: str) -> str:
    if character.isprintable() or character == _NON_JOINER:
        return character
    return " " if character.isspace() else character.encode("unicode_escape").decode()


def plain_lines(text: str) -> list[str]:
    return [plain(line.expandtabs(4)) for line in text.splitlines()]


def split_commands(step: str) -> list[tuple[str, bool]]:
    """The pieces of a step, each with whether it stood in backticks."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(_COMMAND.split(step)) if piece]


def clock(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%H:%M:%S}"


def day(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()


def instant(moment: datetime) -> str:
    return f"{day(moment)} {clock(moment)} UTC"


def period(window: Window, *, known_day: str = "") -> str:
    """A window in UTC. Its date is given once if it can be, and not at all if it is `known_day`."""
    first, last = day(window.start), day(window.end)
    start = clock(window.start) if first == last == known_day else f"{first} {clock(window.start)}"
    if window.start == window.end:
        return f"{start} UTC"
    end = clock(window.end) if first == last else f"{last} {clock(window.end)}"
    return f"{start} to {end} UTC"


def number(value: float, digits: int = 3) -> str:
    """Short enough for an axis: 0.0123, 812, 1.25k, 3.4G."""
    rounded = float(f"{value:.{digits}g}") + 0.0  # adding zero turns -0 into 0
    for scale, suffix in _SCALES:
        if scale <= abs(rounded) < scale * 1000:
            return f"{rounded / scale:.{digits}g}{suffix}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    """Rounding never turns a doubt into a certainty, either way."""
    if share < 0.01:
        return "<1%"
    return f"{min(share, 0.99) if share < 1 else share:.0%}"
