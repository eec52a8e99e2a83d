"""`--watch` on a simulated clock, and the demo shop's releases through a real Prometheus."""

import json
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from typer.testing import CliRunner

from housecall.api.gating import gate
from housecall.api.live import Live
from housecall.cli import app
from housecall.core.bundle import Bundle
from housecall.core.errors import HousecallError
from housecall.core.report import SourceStatus
from housecall.demo.shop import Shop
from housecall.signals.bundle import read_bundle
from housecall.store import open_store
from tests.rollouts import START, at, skill
from tests.servers.process import free_ports
from tests.servers.prometheus import shop_prometheus
from tests.stacks import configure

MINUTE = timedelta(minutes=1)
DOWN = SourceStatus(name="metrics", outcome="failed", detail="It answered 503", capability="metrics.series")


@pytest.fixture
def watch(rollout, home, monkeypatch):
    """Watch the rollout through a stand-in for the sources, which knows only what has happened by then."""
    configure(home, metrics={"type": "prometheus", "url": "http://127.0.0.1:1"})

    def run(down=(), **options):
        whole, now, said = read_bundle(rollout.write()).signals, [at(30)], []

        def read(self, event, pool, reach, progress):
            if (reach.now - START).seconds in down:
                return Bundle("live", now=reach.now, release=event.release, sources=(DOWN,))
            signals = replace(whole, metrics=whole.metrics.filter(pl.col("time") <= reach.now))
            return Bundle("live", signals, now=reach.now, release=event.release)

        monkeypatch.setattr(Live, "read", read)
        time = {"clock": lambda: now[-1], "sleep": lambda seconds: now.append(now[-1] + timedelta(seconds=seconds))}
        report = gate(service="cart", canary="v2", watch=True, interval=MINUTE, waiting=said.append, **time | options)
        return report, said, (now[-1] - START).seconds

    return run


def test_it_says_what_it_waits_for_survives_a_hiccup_and_stores_one_run(rollout, watch, home):
    rollout.healthy()
    report, said, ended = watch(down=[90])
    assert (report.verdict, report.looks, ended) == ("pass", 4, 210)
    assert ["warm-up" in said[0], "503" in said[1], "should settle it" in said[2]] == [True] * 3
    with open_store(home) as store:
        assert [run.id for run in store.runs.recent(9)] == [report.id]


def test_it_stops_at_a_fail_with_the_diagnosis(rollout, watch):
    rollout.requests(new=0.3)
    report, _, ended = watch()
    assert (report.verdict, report.diagnosis.causes[0].component, ended) == ("fail", "cart", 150)


def test_its_last_look_is_at_the_deadline_and_holds(rollout, watch):
    rollout.requests(new_rate=0.05)
    report, _, ended = watch(deadline=2.5 * MINUTE)
    assert (report.verdict, ended, report.reasons[-1]) == ("hold", 180, "There was no verdict within 2 min.")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"started_at": at(4000)}, "in the future"),
        ({"started_at": START, "since": MINUTE}, "not both"),
        ({"since": timedelta(days=30)}, "last 7 days"),
    ],
)
def test_times_that_make_no_sense_are_refused(rollout, watch, options, complaint):
    rollout.healthy()
    with pytest.raises(HousecallError, match=complaint):
        watch(**options)


def test_a_source_that_is_down_never_passes(home):
    (port,) = free_ports(1)
    configure(home, metrics={"type": "prometheus", "url": f"http://127.0.0.1:{port}", "retries": 0})
    result = CliRunner().invoke(app, ["gate", "--service", "cart", "--json"])
    assert result.exit_code == 3
    assert "not read in full" in json.loads(result.stdout)["reasons"][0]


def test_the_shops_bad_release_fails_and_its_good_one_passes(home, tmp_path):
    # Seconds stand for minutes here. Times and resources say more of a busy machine than of the release.
    quiet = ", ".join(f"{{signal: {name}, ignore: true}}" for name in ("cpu", "saturation", "downtime"))
    tolerances = f"[{{signal: latency, absolute: 2s}}, {{signal: errors, absolute: 2%}}, {quiet}]"
    rules = f"gate: {{warm_up: 2s, min_duration: 5s, min_requests: 40, tolerances: {tolerances}}}"
    skill(home, "shop", rules, "{scenes: [gate]}")

    def watched(service, canary):
        flags = ["--service", service, "--canary", canary, "--started-at", began.isoformat()]
        result = CliRunner().invoke(app, ["gate", *flags, "--watch", "--interval", "3s", "--deadline", "3m", "--json"])
        return result.exit_code, json.loads(result.stdout)

    with Shop(tmp_path / "shop") as shop, shop_prometheus(shop, tmp_path / "prometheus") as url:
        configure(home, metrics={"type": "prometheus", "url": url})
        time.sleep(15)  # healthy trade, which the diagnosis needs to compare with
        began = datetime.now(UTC)
        shop.launch("checkout", "2.8.0", defective=True)
        shop.launch("price", "1.5.0")
        (bad_status, bad), (good_status, good) = watched("checkout", "2.8.0"), watched("price", "1.5.0")

    assert (bad_status, good_status) == (1, 0), (bad["reasons"], good["reasons"])
    worst = bad["comparisons"][0]
    assert (worst["signal"], worst["against"], bad["event"]["release"]["baseline"]) == ("errors", "baseline", "2.7.0")
    assert "http_requests_total" in worst["evidence"][0]["query"]
    assert worst["evidence"][0]["link"].startswith(url)
    # On a busy machine other services do slow down, and may be ranked first.
    assert "checkout" in [cause["component"] for cause in bad["diagnosis"]["causes"]]

    CliRunner().invoke(app, ["show", bad["id"], "--bundle", str(tmp_path / "kept.zip")])
    assert list(gate(tmp_path / "kept.zip").reasons) == bad["reasons"]
