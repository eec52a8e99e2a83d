"""What `housecall doctor` found, for a terminal."""

from collections.abc import Sequence

from rich.text import Text

from housecall.core.report import Health
from housecall.reports.screen import Entry, Screen, compose


def render_health(found: Sequence[Health], *, width: int = 80, encoding: str = "utf-8") -> Text:
    screen = Screen(max(width, 40), encoding)
    return compose(
        entry
        for each in found
        for entry in (
            Entry("ok" if each.ok else "FAILED", screen.wrap((each.name, "bold")), "green" if each.ok else "bold red"),
            Entry("", screen.wrap(each.detail)),
        )
    )
