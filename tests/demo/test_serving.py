"""The demo's console and its narrator. The story itself is in tests/test_week.py."""

import re
import socket
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from housecall.cli import app
from housecall.demo import monitor, week
from housecall.demo.desk import Desk
from housecall.demo.errors import DemoError
from housecall.demo.loopback import Listener, Said
from housecall.demo.service.journal import LARGEST_JOURNAL
from housecall.demo.stage import Stage
from housecall.demo.watchers import post_alerts
from housecall.demo.week import shift
from tests.browser import PHONE, chromium, tab, without_complaints
from tests.served_demo import served_demo

HASTILY = (
    "-c",
    "from housecall.demo import serving; serving.REST = 6; serving.CONFIG['incidents']['settle'] = '1s';"
    "from housecall.cli import main; main()",
)


def test_without_prometheus_it_says_so_and_a_button_still_gives_an_incident(tmp_path):
    with chromium() as browser, served_demo(tmp_path, path=str(tmp_path), start=HASTILY) as demo:
        assert re.search("built-in monitor .* stands in .*apt install prometheus", demo.said)
        assert httpx.get(f"{demo.link}0", trust_env=False).status_code == 403
        with tab(browser, demo.url, viewport=PHONE) as page, without_complaints(page):
            page.goto(demo.link)
            expect(page.locator("#week")).to_contain_text("stands in for Prometheus")
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
            page.get_by_role("button", name="Skip the story").click()
            expect(page.get_by_text("The shop is trading normally")).to_be_visible()
            page.get_by_label("Break: Drop its connections").click()
            expect(page.get_by_role("button", name="Mend the shop")).to_be_visible()
            # Which cause it names depends on how busy the machine is, since the shop then really is slow.
            page.get_by_role("listitem").filter(has_text=re.compile("Cause: |No cause found")).first.click()
            expect(page.get_by_role("img", name="Call graph")).to_contain_text("payments")


@pytest.mark.parametrize("flags", [["--serve", "--json"], ["--serve", "--fault", "overload"], ["--port", "1"]])
def test_flags_that_do_not_go_together_are_refused(flags):
    result = CliRunner().invoke(app, ["demo", *flags])
    assert (result.exit_code, "--serve" in result.stderr) == (2, True)


@pytest.fixture
def bare_shift():
    stage = Stage(0, lambda: 0, lambda _: None)
    return shift.Shift(stage, None, None, None, None, stage.tell)


def said(bare_shift):
    return " ".join(line.words for line in bare_shift.stage.history)


def test_a_chapter_that_goes_wrong_is_told_as_such_and_the_story_goes_on(bare_shift, monkeypatch):
    mended = []

    def wrong(shift):
        shift.broken.callback(mended.append, "cart")
        raise DemoError("The cause is cart.")

    monkeypatch.setattr(week, "CHAPTERS", [week.Chapter("One", wrong), week.Chapter("Two", lambda _: None)])
    week.play(bare_shift)
    assert ([act.outcome for act in bare_shift.acts], mended) == (["missed", "done"], ["cart"])
    assert re.search("did not go as it should. The cause is cart. 2. Two .* went wrong: 1\\.", said(bare_shift))


def test_a_person_who_does_not_answer_is_asked_first_and_told_who_approved(bare_shift, monkeypatch):
    monkeypatch.setattr(shift, "APPROVAL_WAIT", 0.01)
    bare_shift.watched.set()
    given = []
    bare_shift.approval("the rollback", "/incidents/1", lambda: given, lambda: given.append("demo"))
    assert re.search("Approve the rollback .* Nobody answered .* the demo approves the rollback", said(bare_shift))


def test_an_alert_is_posted_until_it_is_accepted_and_resolved_once_it_has_stayed_clear(tmp_path, scraped):
    posted, failures = [], [OSError("busy")]

    def post(body):
        if failures:
            raise failures.pop()
        posted.append([(alert["labels"]["alertname"], alert["status"]) for alert in body["alerts"]])

    watcher = monitor.Monitor(SimpleNamespace(folder=tmp_path, changes=[], canary=("", "")), post)
    high, low = (scraped("process_resident_memory_bytes", [level] * 5) for level in (1e8, 1e6))
    now = high["time"].max()
    for samples, seconds in [(high, 0), (high, 1), (high, 2), (low, 3), (high, 4), (low, 5), (low, 20), (low, 21)]:
        watcher.step(samples, now + timedelta(seconds=seconds))
    assert posted == [[("HighMemory", "firing")], [("HighMemory", "resolved")]]
    assert watcher.metrics.height == 5


def test_an_alert_that_is_refused_is_an_error_unless_the_demo_is_ending():
    with closing(Listener(lambda _: Said(503, "{}"))) as busy, pytest.raises(OSError, match="503"):
        post_alerts(Desk(busy.port, "token"), {})
    with socket.socket() as ended:
        ended.bind(("127.0.0.1", 0))
        post_alerts(Desk(ended.getsockname()[1], "token"), {})


def test_a_demo_that_is_left_running_does_not_fill_the_disk(tmp_path, scraped):
    watcher = monitor.Monitor(SimpleNamespace(folder=tmp_path, changes=[], canary=("", "")), print)
    samples = scraped("process_resident_memory_bytes", [1e6])
    with (tmp_path / "web-1.logs.jsonl").open("ab", buffering=0) as journal:
        for _ in range(4):
            journal.write(b"x" * LARGEST_JOURNAL + b"\n")
            watcher.step(samples, samples["time"].max())
    assert sum(path.stat().st_size for path in tmp_path.glob("*.jsonl")) == LARGEST_JOURNAL + 1
