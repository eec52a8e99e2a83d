"""Numbers and log lines as a tired person reads them."""

import re

from housecall.core.phrases import clip

QUOTE_LIMIT = 400
SHORT_LINE = 150  # fits a summary whole
_CAUSE = re.compile(r"Caused by: |nested exception is |with root cause (?=\S)")
_FRAMES = re.compile(r" at [\w.$]+\(")
_TRACEBACK = "Traceback (most recent call last)"
_RAISED = re.compile(r"(?<= )[A-Za-z][\w.]{0,100}(?:Error|Exception|Timeout)(?=: |$)")


def number(value: float) -> str:
    size = abs(float(f"{value:.3g}")) if abs(value) >= 1e6 else abs(value)  # rounding may carry into the next unit
    for limit, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M")):
        if limit <= size < 1e15:
            return f"{value / limit:.3g}{suffix}"
    return f"{value:,.0f}" if 100 <= size < 1e6 else f"{value + 0.0:.3g}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def milliseconds(value: float) -> str:
    return f"{value / 1000:.3g} s" if 1000 <= value < 1e6 else f"{number(value)} ms"


def quote(line: str) -> str:
    """A log line, short enough to read. Of a chain of exceptions the innermost says most, and stands last."""
    line = " ".join(line.split())
    if len(line) > SHORT_LINE and len(links := _CAUSE.split(line)) > 1:
        line = "… " + _FRAMES.split(links[-1], maxsplit=1)[0]
    elif len(line) > SHORT_LINE and _TRACEBACK in line and (raised := list(_RAISED.finditer(line))):
        line = "… " + line[raised[-1].start() :]
    return clip(line, QUOTE_LIMIT)
