"""A report as one HTML page that needs no script, no network and no other file."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from housecall.core.report import Chart, Report
from housecall.reports import story as says
from housecall.reports import text
from housecall.reports.page.chart import Plot, plot
from housecall.reports.page.graph import NARROW, WIDE, draw_graph

CHARTS_UP_FRONT = 4  # more would push the next steps out of sight; the rest go further down

# Enough Markdown for a runbook. HTML, links and images stay text, so a passage cannot make the page fetch anything.
_PASSAGE_RULES = ["backticks", "blockquote", "code", "emphasis", "escape", "fence", "heading", "list", "newline"]


def render_html(report: Report) -> str:
    story = says.tell(report)
    alert_time = report.event.alert.started_at if report.event.alert else None

    began = {cause.component: cause.since for cause in report.causes}

    def plot_of(chart: Chart) -> Plot:
        onset = began.get(chart.component) or report.onset  # a suspect's own, so that its chart agrees with its text
        return plot(chart, onset=onset, alert=alert_time, analysed=report.window)

    style = files(__name__).joinpath("templates/report.css").read_text(encoding="utf-8")
    return (
        _templates()
        .get_template("report.html")
        .render(
            report=report,
            story=story,
            plots=[plot_of(chart) for chart in story.charts[:CHARTS_UP_FRONT]],
            other_plots=[plot_of(chart) for chart in (*story.charts[CHARTS_UP_FRONT:], *story.other_charts)],
            graphs={"wide": draw_graph(report, WIDE), "narrow": draw_graph(report, NARROW)} if report.graph else {},
            style=Markup(style),
            style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
        )
    )


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_printable,
    )
    environment.globals.update(says=says, text=text, passage_html=_passage_html)
    return environment


def _printable(value: object) -> object:
    """Every value passes through here on its way into the page, before it is escaped."""
    if isinstance(value, float):
        return f"{round(value, 2):g}"  # coordinates
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(text.plain_lines(value))
    return value


def _passage_html(markdown: str) -> Markup:
    parser = MarkdownIt("zero").enable(_PASSAGE_RULES)
    return Markup(parser.render("\n".join(text.plain_lines(markdown))))
