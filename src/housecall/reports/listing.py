"""Stored runs as a table for a terminal, one line each."""

from collections.abc import Sequence

from rich.text import Text

from housecall.core.phrases import headed
from housecall.reports.screen import Screen
from housecall.reports.text import clock, day
from housecall.store import RunSummary

HEADINGS = ("ID", "WHEN (UTC)", "BUNDLE", "RESULT")
BUNDLE_SHARE = 0.25  # of the width; the result matters more than the bundle's name
NARROWEST_RESULT = 16


def render_listing(runs: Sequence[RunSummary], *, width: int = 80, encoding: str = "utf-8") -> Text:
    screen = Screen(width, encoding)
    rows = [HEADINGS] + [
        (
            screen.clean(run.id),
            f"{day(run.created_at)} {clock(run.created_at)[:5]}",
            screen.clip(run.bundle, int(width * BUNDLE_SHARE)),
            _result(run),
        )
        for run in runs
    ]
    lines = screen.table(rows, NARROWEST_RESULT)
    lines[0].stylize("bold")
    return Text("\n").join(lines)


def _result(run: RunSummary) -> str:
    if run.scene != "diagnose":
        return f"{run.scene}, {run.verdict}: {run.summary}"
    return headed(run.component, run.summary) if run.component else run.verdict.replace("_", " ")
