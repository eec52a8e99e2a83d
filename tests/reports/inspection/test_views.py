import re
from datetime import timedelta

import numpy as np
import pytest

from housecall.reports.inspection.forecast import plot
from housecall.reports.inspection.markdown import render_markdown
from housecall.reports.inspection.page import render_html
from housecall.reports.inspection.terminal import render_terminal
from tests.estates import NOW, Estate, troubled


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("troubled")
    return troubled(folder / "bundle").inspect(home=folder)


@pytest.mark.parametrize("width", [40, 80, 120])
@pytest.mark.parametrize("count", [1, 4, 10, 300])
def test_the_digest_fits_one_screen_and_accounts_for_every_finding(report, width, count):
    findings = [report.findings[n % 10].model_copy(update={"id": f"{n:010x}"}) for n in range(count)]

    lines = render_terminal(report.model_copy(update={"findings": findings}), width=width).plain.splitlines()

    assert sum(-(-max(len(line), 1) // width) for line in lines) <= 23
    rest = re.search(r"and (\d+) more", " ".join(lines))
    assert (
        sum(bool(re.match(r"(critical|warning|info) +[0-9a-f]{10}", line)) for line in lines)
        + int(rest[1] if rest else 0)
        == count
    )


def test_every_long_view_has_every_finding_with_its_evidence(report):
    long = render_terminal(report, width=110, verbose=True).plain
    assert len(report.findings) == 10
    for view in (long, render_markdown(report), render_html(report).replace("&#34;", '"')):
        for finding in report.findings:
            assert finding.id in view
            assert finding.evidence[0].query.split(" card")[0] in view


def test_a_forecast_is_drawn_from_now_to_its_limit(report):
    disk = next(one for one in report.findings if one.kind == "risk.disk")

    drawn = plot(disk.outlook, disk.due)

    assert 0 < drawn.now < drawn.interval[0] < drawn.due < drawn.interval[1] <= 100
    across, down = np.array([point.split(",") for point in drawn.likely[1:].split()], dtype=float).T
    assert np.interp(drawn.due, across, down) == pytest.approx(drawn.limit, abs=0.5)


def test_what_the_data_says_stays_text(estate):
    name = "<script>x</script>\x1b[2J[a](http://b)"
    report = estate.add("db", "disk_used_ratio", estate.ramp(0.5, 0.9), mountpoint=name).inspect()

    assert "<script>" not in render_html(report)
    assert "\x1b" not in render_terminal(report, verbose=True).plain
    assert "<script>" not in re.sub(r"`[^`]*`", "", render_markdown(report)).replace("\\<", "")


def test_a_finding_that_was_not_rechecked_says_from_when_its_forecast_counts(tmp_path):
    before, after = Estate(tmp_path / "a"), Estate(tmp_path / "b", now=NOW + timedelta(days=1))
    before.add("db", "disk_used_ratio", before.ramp(0.45, 0.8)).inspect()

    assert "(not rechecked since 05-17 12:00)" in render_terminal(after.add("db", "qps", 1).inspect()).plain
