"""An inspection as one HTML page that needs no script, no network and no other file."""

from housecall.core.inspection import Inspection
from housecall.reports.inspection import story
from housecall.reports.inspection.forecast import plot
from housecall.reports.page.frame import Render, render_page


def render_html(report: Inspection, render: Render = render_page) -> str:
    plots = {one.id: plot(one.outlook, one.due) for one in report.findings if one.outlook and one.outlook.points}
    package = __name__.rpartition(".")[0]
    return render(package, "inspection.html", css="inspection.css", report=report, digest=story, plots=plots)
