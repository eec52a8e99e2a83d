"""How much of a service's log a table holds, when that is not all of it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from housecall.core.records import Window

EXCERPT = "excerpt"  # a label of the logs table, null on the rows of a service that was read whole
GAPS = "gaps"  # its value where lines are missing at unknown places, so that no rate can be taken

_LABEL = re.compile(r"(all|trouble) (\S+\+00:00)/(\S+\+00:00)")


@dataclass(frozen=True)
class Excerpt:
    """Within the window no line of the kind is missing. `trouble` is warnings and errors, and may bring others."""

    kind: Literal["all", "trouble"]
    window: Window

    @property
    def label(self) -> str:
        start, end = (time.astimezone(UTC).isoformat() for time in (self.window.start, self.window.end))
        return f"{self.kind} {start}/{end}"

    @classmethod
    def parse(cls, label: str) -> "Excerpt | None":
        """None for any other text: a bundle may have a column of its own by this name."""
        if not (found := _LABEL.fullmatch(label)):
            return None
        try:
            start, end = datetime.fromisoformat(found[2]), datetime.fromisoformat(found[3])
        except ValueError:
            return None
        return cls("all" if found[1] == "all" else "trouble", Window(start=start, end=end)) if start <= end else None
