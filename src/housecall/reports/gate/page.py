"""A verdict on a release as one HTML page."""

from housecall.core.gate import GateReport
from housecall.reports.gate.chart import plot
from housecall.reports.gate.story import MEANINGS, setting, tell
from housecall.reports.page.frame import Render, render_page


def render_html(report: GateReport, render: Render = render_page) -> str:
    story = tell(report)
    return render(
        "housecall.reports.gate",
        "gate.html",
        css="gate.css",
        report=report,
        story=story,
        setting=setting(report),
        meanings={
            status: words for status, words in MEANINGS.items() if any(c.status == status for c in report.comparisons)
        },
        plots=[
            (row, plot(row.comparison, report.event.at, report.window))
            for row in story.rows
            if row.comparison.canary_points
        ],
    )
