import os
import re
import signal
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import httpx
import psutil
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from housecall.cli import app
from housecall.demo import monitor, serving
from housecall.demo.errors import DemoError
from housecall.demo.stage import Stage
from tests.browser import PHONE, chromium, tab, without_complaints

WITH_SHORT_RESTS = "from housecall.demo import serving; serving.REST = 8; from housecall.cli import main; main()"


def test_the_demo_shows_real_work_and_leaves_nothing_behind(tmp_path, home):
    elsewhere = {"TMPDIR": str(tmp_path), "HOUSECALL_DATABASE_URL": "a team's database, which the demo must not open"}
    command = [sys.executable, "-c", WITH_SHORT_RESTS, "demo", "--serve"]
    with (
        chromium() as browser,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | elsewhere, start_new_session=True
        ) as demo,
    ):
        try:
            link = demo.stdout.readline().strip()
            assert httpx.get(f"{link}0", trust_env=False).status_code == 403
            with tab(browser, link.partition("/enter")[0], viewport=PHONE) as page, without_complaints(page):
                page.goto(link)
                expect(page.get_by_text("The gate said fail")).to_be_visible()
                expect(page.get_by_text("The shop is trading normally")).to_be_visible()
                assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
                page.get_by_label("Break: Drop its connections").click()
                expect(page.get_by_role("button", name=re.compile("Call it off|Mend the shop"))).to_be_visible()

                # The fault waits for a baseline, so these are read meanwhile.
                for address, shown in [
                    ("/gates", "checkout 2.8.0"),
                    ("/findings", "expires in"),
                    ("/skills", "draft by demo"),
                    ("/knowledge?q=KeyError", "predate"),
                ]:
                    page.goto(address)
                    expect(page.locator("main")).to_contain_text(shown)
                page.goto("/gates")
                page.get_by_role("link", name="checkout 2.8.0").click()
                expect(page.locator("main")).to_contain_text("KeyError: 'region'")
                page.goto("/shop")
                expect(page.get_by_role("button", name="Mend the shop")).to_be_visible()
                expect(page.locator("#scene")).to_contain_text(re.compile("Firing: |No alert is firing yet"))
                # Which cause it names depends on how busy the machine is, since the shop then really is slow.
                page.goto("/incidents")
                page.get_by_role("listitem").filter(has_text=re.compile("Cause: |No cause found")).first.click()
                expect(page.get_by_role("img", name="Call graph")).to_contain_text("payments")
            children = psutil.Process(demo.pid).children(recursive=True)
        finally:
            os.killpg(demo.pid, signal.SIGINT)  # as a terminal does
        assert demo.wait(120) == 0
    assert psutil.wait_procs(children, timeout=60)[1] == []
    assert [*tmp_path.iterdir(), *home.iterdir()] == []


@pytest.mark.parametrize("flags", [["--serve", "--json"], ["--serve", "--fault", "overload"], ["--port", "1"]])
def test_flags_that_do_not_go_together_are_refused(flags):
    result = CliRunner().invoke(app, ["demo", *flags])
    assert (result.exit_code, "--serve" in result.stderr) == (2, True)


def test_one_thing_is_broken_at_a_time_and_mending_puts_the_old_version_back(shop, home, eventually):
    stage = Stage(shop, home, rest=0)
    with pytest.raises(DemoError, match="Choose one"):
        stage.break_("healthy")
    stage.break_("bad-release", "cart")
    eventually(lambda: stage.scene.broken, "the fault")
    with pytest.raises(DemoError, match="One thing at a time"):
        stage.break_("overload")
    broken = [each.version for each in shop.instances("cart")]
    stage.mend()
    assert (broken, [each.version for each in shop.instances("cart")], stage.scene.busy) == (
        ["1.10.0"],
        ["1.9.0"],
        False,
    )


def test_an_alert_is_posted_until_it_is_accepted_and_resolved_once_it_has_stayed_clear(tmp_path, scraped):
    posted, failures = [], [OSError("busy")]

    def post(body):
        if failures:
            raise failures.pop()
        posted.append([(alert["labels"]["alertname"], alert["status"]) for alert in body["alerts"]])

    watcher = monitor.Monitor(SimpleNamespace(folder=tmp_path, changes=[]), post)
    high, low = (scraped("process_resident_memory_bytes", [level] * 5) for level in (1e8, 1e6))
    now = high["time"].max()
    for samples, seconds in [(high, 0), (high, 1), (high, 2), (low, 3), (high, 4), (low, 5), (low, 20), (low, 21)]:
        watcher.step(samples, now + timedelta(seconds=seconds))
    assert posted == [[("HighMemory", "firing")], [("HighMemory", "resolved")]]
    assert watcher.metrics.height == 5


def test_an_alert_that_is_refused_is_an_error_unless_the_demo_is_ending():
    def closed(request):
        raise httpx.ConnectError("refused")

    def client(answer):
        return httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(answer))

    serving.post(client(closed), {})
    with pytest.raises(OSError, match="503"):
        serving.post(client(lambda _: httpx.Response(503)), {})


def test_a_demo_that_is_left_running_does_not_fill_the_disk(tmp_path, scraped):
    watcher = monitor.Monitor(SimpleNamespace(folder=tmp_path, changes=[]), print)
    samples = scraped("process_resident_memory_bytes", [1e6])
    with (tmp_path / "web-1.logs.jsonl").open("ab", buffering=0) as journal:
        for _ in range(4):
            journal.write(b"x" * monitor.LARGEST_JOURNAL + b"\n")
            watcher.step(samples, samples["time"].max())
    assert sum(path.stat().st_size for path in tmp_path.glob("*.jsonl")) == monitor.LARGEST_JOURNAL + 1
