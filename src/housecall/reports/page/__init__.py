"""A report as one HTML page that needs no script, no network and no other file."""

from housecall.core.report import Chart, Report
from housecall.reports import story as says
from housecall.reports.page.chart import Plot, plot
from housecall.reports.page.frame import Render, render_page
from housecall.reports.page.graph import NARROW, WIDE, draw_graph

CHARTS_UP_FRONT = 4  # more would push the next steps out of sight; the rest go further down


def render_html(report: Report, render: Render = render_page) -> str:
    story = says.tell(report)
    alert_time = report.event.alert.started_at if report.event.alert else None

    began = {cause.component: cause.since for cause in report.causes}

    def plot_of(chart: Chart) -> Plot:
        onset = began.get(chart.component) or report.onset  # a suspect's own, so that its chart agrees with its text
        return plot(chart, onset=onset, alert=alert_time, analysed=report.window)

    return render(
        __name__,
        "report.html",
        report=report,
        story=story,
        plots=[plot_of(chart) for chart in story.charts[:CHARTS_UP_FRONT]],
        other_plots=[plot_of(chart) for chart in (*story.charts[CHARTS_UP_FRONT:], *story.other_charts)],
        graphs={"wide": draw_graph(report, WIDE), "narrow": draw_graph(report, NARROW)} if report.graph else {},
    )
