from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from housecall.api import fixing
from housecall.core.incidents import Episode
from housecall.core.offers import Gauge, Watch
from housecall.incidents import editing
from housecall.recovery.gauges import choose_gauge, read_level
from housecall.recovery.verifying import read_alerts
from tests.oncall import OnCall, alert
from tests.worlds import at

ERRORS = Gauge(component="web", kind="metric.errors", metric="error_ratio", usual=0.001, troubled=0.3)
COUNTED = ERRORS.model_copy(update={"metric": "rate(http_requests_total)", "usual": 0.0, "troubled": 10.0})
ALERT = ERRORS.model_copy(update={"metric": "HighErrorRate:alert_above"})
READY = Gauge(component="web", kind="metric.down", metric="replicas_ready", usual=3, troubled=0)
CHANGED, NOW = 300, 480


def series(metric, before, after, until=NOW, start=0, **labels):
    def value(second):
        level = before if second <= CHANGED else after
        return float(level(second) if callable(level) else level)

    rows = [{"time": at(second), "value": value(second)} for second in range(start, until + 1, 15)]
    return [row | {"service": "web", "metric": metric, **labels} for row in rows]


def counter(rate_before, rate_after, **more):
    def total(second):
        return 1000 + rate_before * min(second, CHANGED) + rate_after * max(second - CHANGED, 0)

    return series("http_requests_total", total, total, **more)


def ended_alert():
    return series(ALERT.metric, 0.3, 0.3, until=CHANGED)


@pytest.mark.parametrize(
    ("gauge", "rows", "state"),
    [
        (ERRORS, series("error_ratio", 0.3, 0.002), "back"),
        (ERRORS, series("error_ratio", 0.3, 0.1), "bad"),
        (ERRORS, series("error_ratio", 0.3, lambda second: 0.3 * (second % 45 == 0)), "bad"),  # on and off
        (ERRORS, series("error_ratio", 0.3, 0, instance="a") + series("error_ratio", 0.3, 0.3, instance="b"), "bad"),
        (
            ERRORS,  # the rollback replaced the instance
            series("error_ratio", 0.3, 0, CHANGED, instance="a") + series("error_ratio", 0, 0, start=315, instance="b"),
            "back",
        ),
        (ERRORS, series("error_ratio", 0.3, 0, until=390), "missing"),  # good, and then stale
        (ERRORS, series("error_ratio", 0, 0, until=CHANGED), "missing"),  # nothing since the change
        (ERRORS, series("request_rate", 40, 40), "missing"),
        (ERRORS, series("error_ratio", 0.3, 0) + series("request_rate", 40, 0), "missing"),  # nobody asks any more
        (COUNTED, counter(10, 0, status="500") + counter(30, 40, status="200"), "back"),
        (COUNTED, counter(10, 10, status="500") + counter(30, 30, status="200"), "bad"),
        (COUNTED, counter(10, 0, until=CHANGED, status="500") + counter(30, 40, status="200"), "back"),
        (COUNTED, counter(10, 0, status="500") + counter(30, 0, status="200"), "missing"),
        # The alert's expression has no value once the new instances have no series of errors.
        (ALERT, ended_alert() + series("error_ratio", 0.3, 0) + series("request_rate", 40, 40), "back"),
        (ALERT, ended_alert() + series("error_ratio", 0.3, 0.2) + series("request_rate", 40, 40), "missing"),
        (ALERT, ended_alert() + series("error_ratio", 0.3, 0) + series("request_rate", 40, 0), "missing"),
        (ALERT, ended_alert() + series("request_rate", 40, 40), "missing"),
        # It was about something else, such as a consumer that has now stopped.
        (ALERT, ended_alert() + series("error_ratio", 0, 0) + series("request_rate", 40, 40), "missing"),
        (READY, series("replicas_ready", 0, 3), "back"),
        (READY, series("replicas_ready", 0, 1), "bad"),
    ],
)
def test_only_fresh_samples_at_the_usual_level_are_recovery(gauge, rows, state):
    metrics = pl.DataFrame(rows, infer_schema_length=None)
    assert read_level(gauge, metrics, at(CHANGED), at(NOW), timedelta(minutes=1)).state == state


@pytest.mark.parametrize(("route", "state"), [("/cart", "back"), ("/pay", "missing")])
def test_an_alert_that_fired_again_is_judged_by_its_last_episode(route, state):
    def ended(second, route, because):
        times = {"started_at": at(second), "received_at": at(second), "ended_because": because}
        return Episode(id=str(second), source="a", name="Errors", status="resolved", labels={"route": route}, **times)

    assert read_alerts([ended(60, route, ""), ended(0, "/cart", "It started again.")]).state == state


def test_a_figure_that_stands_in_for_an_alerts_own_is_not_passed_off_as_it():
    callers = [row | {"service": "app"} for row in series("asked:error_ratio", 0.3, 0, callee="web")]
    own = ended_alert() + series("calls:error_ratio", 0.3, 0) + series("request_rate", 40, 40)
    metrics = pl.DataFrame(callers + own)
    assert read_level(ALERT, metrics, at(CHANGED), at(NOW), timedelta(minutes=1)).words == (
        "the error ratio of calls for web is back at 0 (the alert's own expression now has no value)"
    )


def test_a_metric_must_stay_back_for_a_while():
    metrics = pl.DataFrame(series("error_ratio", 0.3, 0))
    assert read_level(ERRORS, metrics, at(CHANGED), at(NOW), timedelta(minutes=5)).state == "missing"


def test_the_alerting_services_metric_is_the_one_watched(bad_release):
    gauge = choose_gauge(bad_release.diagnose())
    assert (gauge.component, gauge.metric, round(gauge.troubled, 1)) == ("web", "error_ratio", 0.3)


@pytest.fixture
def paged(site, bad_release):
    """An incident whose fix has been applied, and is being verified."""
    site.configure("waived")
    desk = OnCall(site.store, site.home)
    desk.send(alert("HighErrorRate", "web"))
    desk.reach(1)
    desk.diagnose(lambda _: bad_release.diagnose(save=True))
    desk.fix = site.turn(site.submit(fixing.preview_offer(site.store, site.settings, desk.only().id)))
    return desk


def test_a_fix_succeeds_only_once_its_alert_has_resolved_and_the_incident_hears_of_it(site, paged):
    assert (paged.fix.status, site.versions["cart"]) == ("verifying", "v1")
    assert "HighErrorRate is still firing" in paged.fix.reason
    assert site.store.guard.locks(datetime.now(UTC))
    paged.send(alert("HighErrorRate", "web", end=2))
    fix = site.turn(paged.fix.id)
    assert (fix.status, fix.verification.verdict) == ("succeeded", "recovered")
    assert not site.store.guard.locks(datetime.now(UTC))
    told = [entry.text.partition(") ")[2] for entry in paged.journal() if entry.kind == "fix"]
    assert [text.split(".")[0] for text in told] == [
        "was asked for",
        "is done, and its signal is being watched",
        "succeeded",
    ]


def test_when_the_alert_goes_on_the_undo_is_offered_and_not_taken(site, paged):
    site.age(paged.fix.id, minutes=11)
    fix = site.turn(paged.fix.id)
    assert (fix.status, fix.verification.verdict, site.posts) == ("unverified", "not_recovered", [("cart", "v1")])
    assert f"housecall fixes undo {fix.id}" in paged.journal()[-1].text
    assert f"housecall fixes undo {fix.id}" in site.cli("fixes", "show", fix.id).stdout
    assert site.cli("fixes", "resume", fix.id).exit_code == 4


def test_an_incident_that_a_person_closed_is_no_sign_of_recovery(site, paged):
    editing.resolve(site.store, paged.only().id, "ada", paged.now)
    site.age(paged.fix.id, minutes=11)
    assert site.turn(paged.fix.id).verification.verdict == "no_data"


@pytest.mark.parametrize(
    ("level", "age", "verdict"), [(0, 0, "recovered"), (0.3, 0, "not_recovered"), (0, 400, "no_data")]
)
def test_the_metric_is_read_again_from_the_live_sources(site, level, age, verdict):
    site.configure("waived", sources={"metrics": {"type": "demo-shop", "folder": "."}})
    fix_id = site.submit(watch=Watch(description="errors end", gauge=ERRORS))
    assert site.turn(fix_id).status == "verifying"
    site.age(fix_id, minutes=11)
    times = [datetime.now(UTC) - timedelta(seconds=age + back) for back in range(0, 600, 60)]
    samples = pl.DataFrame({"time": times, "service": "web", "metric": "error_ratio", "value": float(level)})
    samples.write_parquet(site.home / "metrics.parquet")
    assert site.turn(fix_id).verification.verdict == verdict


def test_an_alert_that_resolves_while_its_metric_cannot_be_read_is_not_recovery(site, paged):
    site.configure("waived", sources={"metrics": {"type": "demo-shop", "folder": "gone"}})
    site.store.fixes.save(paged.fix.model_copy(update={"watch": Watch(description="", alerts=True, gauge=ERRORS)}))
    paged.send(alert("HighErrorRate", "web", end=2))
    site.age(paged.fix.id, minutes=11)
    fix = site.turn(paged.fix.id)
    assert (fix.status, fix.verification.verdict) == ("unverified", "no_data")
    assert "HighErrorRate has resolved; metrics failed" in fix.reason
