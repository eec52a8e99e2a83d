import json
import re

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.reports.gate.markdown import render_markdown
from housecall.reports.gate.page import render_html
from housecall.reports.gate.terminal import render_terminal
from tests.rollouts import START, Rollout


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rollouts")
    return {
        "pass": Rollout(folder / "good").healthy().write(),
        "fail": Rollout(folder / "bad").requests(new=0.3).gauge("latency_seconds", 0.1).write(),
        "hold": Rollout(folder / "young", length=90).healthy().write(),
        "error": folder / "missing",
    }


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [(["pass"], 0), (["pass", "hold"], 3), (["hold", "fail", "pass"], 1), (["error", "pass"], 2)],
)
def test_one_line_for_each_bundle_and_the_worst_exit_status(bundles, verdicts, status):
    result = run("gate", *(bundles[verdict] for verdict in verdicts), "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.exit_code, [line.get("verdict", "error") for line in lines]) == (status, verdicts)
    assert all(line["id"] and line["reasons"] for line in lines if "error" not in line)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--watch"], "for live sources"),
        (["--deadline", "5m"], "go with --watch"),
        (["--canary", ""], "--canary is empty"),
        (["--canary", "v1"], "both v1"),
        (["--started-at", "noon"], "not a time"),
    ],
)
def test_bad_usage_never_passes(bundles, flags, complaint):
    result = run("gate", bundles["pass"], *flags)
    assert (result.exit_code, complaint in result.stderr) == (2, True)


def test_the_service_is_all_that_must_be_said_and_the_stored_bundle_remembers_it(rollout, tmp_path):
    rollout.release = None
    bundle = rollout.requests(new=0.3).write()
    assert "--service" in run("gate", bundle).stderr
    first = json.loads(run("gate", bundle, "--service", "cart", "--json").stdout)
    release = {"service": "cart", "baseline": "v1", "canary": "v2", "started_at": f"{START:%Y-%m-%dT%H:%M:%SZ}"}
    assert (first["verdict"], first["event"]["release"]) == ("fail", release)

    assert json.loads(run("show", first["id"], "--json", "--bundle", tmp_path / "kept.zip").stdout) == first
    again = json.loads(run("gate", tmp_path / "kept.zip", "--json").stdout)
    assert again["comparisons"] == first["comparisons"]


def test_flags_take_the_place_of_the_bundles_own(bundles):
    result = run("gate", bundles["fail"], "--canary", "v1", "--baseline", "v2", "--json")
    assert json.loads(result.stdout)["verdict"] == "pass"


@pytest.mark.parametrize("width", [40, 80, 200])
@pytest.mark.parametrize("verdict", ["pass", "fail", "hold"])
def test_the_terminal_gives_the_answer_first_on_one_screen(bundles, verdict, width):
    from housecall.api.gating import gate

    lines = render_terminal(gate(bundles[verdict], save=False), width=width).plain.splitlines()
    assert lines[0].startswith(f"{verdict.upper()}  cart v2")
    assert sum(-(-max(len(line), 1) // width) for line in lines) <= 23


def test_every_view_keeps_hostile_text_as_text_and_no_secret(rollout, home):
    route = "/<script>x</script>|\x1b[2J"
    rollout.requests(route="/a").requests(new=0.5, route=route).log("up {}", "cart-a", range(-900, 600, 5), "INFO")
    rollout.log("cannot open postgres://app:hunter2secret@db/x", "cart-c", range(0, 600, 5))
    report = rollout.gate(save=True)
    page, markdown = render_html(report), render_markdown(report)
    views = [page, markdown, render_terminal(report, verbose=True).plain]
    assert all("cannot open postgres" in view and "hunter2secret" not in view and "\x1b" not in view for view in views)
    assert all(b"hunter2secret" not in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert "<script" not in page
    assert re.search(r"<summary>[^\n]*error in the log\s*<br>[^\n]*cannot open postgres", page)
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines() if line.startswith("|")} == {7}


def test_the_page_plots_both_versions_and_gives_the_diagnosis(bundles, tmp_path):
    run("gate", bundles["fail"], "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count('class="series new"') == page.count('class="series old"') == 2
    assert "cart is failing requests" in page
