"""Against a stand-in: no real Loki is to be had here."""

import json
import re
import time
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest

from housecall import diagnose
from housecall.core.errors import SourceError
from housecall.core.facts import WEB_ADDRESS
from tests.servers.loki import loki
from tests.servers.stand_in import Said
from tests.signals.live.logs.stories import END, ONSET, at, changes, for_loki, healthy, lines, nanos
from tests.stacks import check, configure, fetch


def entry(server, **settings):
    return {"type": "loki", "url": server.url, **settings}


def read(server, asked=None, **settings):
    return fetch(entry(server, **settings), "logs.lines", at(0), at(END), onset=at(ONSET), **asked or {})


def line(second=10, text="ok", **labels):
    return {"at": nanos(second), "line": text, **labels}


@pytest.mark.parametrize(
    "labels",
    [
        {"service_name": "cart", "job": "everything"},
        {"service_name": "unknown_service", "k8s_pod_name": "cart-7d9f8c6b5-x2x4z"},
        {"job": "shop/cart"},
        {"app": "cart", "container": "server"},
    ],
)
def test_the_service_is_named_as_other_sources_name_it(labels):
    with loki([line(**labels)]) as server:
        assert read(server).table["service"].to_list() == ["cart"]


def test_a_label_that_few_streams_have_is_passed_over_and_unread_streams_are_told():
    streams = [line(app=f"app{n}x") for n in range(20)] + [line(service="odd")]
    with loki(streams) as server:
        answer = read(server)
        assert (answer.outcome, answer.table.height) == ("partial", 20)
        assert answer.detail.startswith("1 stream lacks the label app")
        assert read(server, selector='{app!=""}').outcome == "data"
        assert read(server, service_label="service").table["service"].to_list() == ["odd"]
        with pytest.raises(SourceError, match=r"the label team\. Set `service_label` to one of: app, service"):
            read(server, service_label="team")


def test_namespaces_and_services_stay_text_and_each_citation_gives_the_rows_again():
    odd = 'a"} |= `x` \\ (.*'
    streams = [line(app=odd, namespace=odd), line(app="cart", namespace=odd), line(app="cart", namespace="other")]
    with loki(streams) as server:
        answer = read(server, {"namespace": odd}, ui_url="https://grafana.example/", datasource_uid="logs")
        assert answer.table["service"].to_list() == [odd, "cart"]
        for service, query, link in answer.citations.rows():
            assert server.select(query).select("app", "namespace").rows() == [(service, odd)]
            assert re.fullmatch(WEB_ADDRESS, link)
            (pane,) = json.loads(parse_qs(urlsplit(link).query)["panes"][0]).values()
            assert (pane["queries"][0]["expr"], pane["datasource"]) == (query, "logs")
            assert pane["range"]["from"] == str(nanos(0) // 10**6)
        nothing = read(server, {"namespace": "typo"})
        assert nothing.outcome == "empty"
        assert 'namespace="typo"' in nothing.detail


def test_levels_and_traces_come_from_metadata_json_and_logfmt():
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    streams = [
        line(1, "no seats", app="a", pod="a-0", **{"+severity_text": "ERROR", "+trace_id": trace}),
        line(2, json.dumps({"level": "warn", "msg": "slow", "traceId": trace}), app="a"),
        line(3, f'ts=2025-03-01T03:00:03Z level=debug msg="hit" traceID={trace}', app="a"),
        line(4, "INFO no error here", app="a", **{"+detected_level": "error", "+trace_id": "0" * 32}),
        line(5, "ValueError: bad", app="a", **{"+detected_level": "info"}),
        line(6, json.dumps({"log": '{"level":"error","msg":"inner"}\n', "stream": "stderr"}), app="a"),
    ]
    with loki(streams) as server:
        assert read(server).table.select("message", "level", "trace_id", "instance").rows() == [
            ("no seats", "error", trace, "a-0"),
            ("slow", "warn", trace, None),
            (f'level=debug msg="hit" traceID={trace}', "debug", trace, None),
            ("INFO no error here", "info", None, None),
            ("ValueError: bad", None, None, None),
            ("inner", "error", None, None),
        ]


def test_an_error_that_only_its_metadata_shows_survives_the_cap():
    streams = [*for_loki(lines("cart", 500, "added {}")), line(ONSET, "no seats", app="cart", **{"+level": "Error"})]
    with loki(streams) as server:
        assert read(server, max_rows=100).table["message"].to_list() == ["no seats"]


def test_pages_neither_repeat_nor_lose_lines_that_share_an_instant():
    streams = [line(n // 7 * 30, "same", app="cart", pod=f"cart-{n % 3}") for n in range(400)]
    with loki(streams, max_entries=10) as server:
        answer = read(server)
    assert answer.outcome == "data"
    assert Counter(answer.table.select("time", "instance").rows()) == Counter(
        (at(n // 7 * 30), f"cart-{n % 3}") for n in range(400)
    )


def test_a_full_page_of_one_instant_is_stepped_over_and_gives_no_rate(home):
    burst = [line(ONSET + 5, f"ERROR ledger {n} is corrupt", app="cart") for n in range(80)]
    with loki([*burst, *for_loki(lines("cart", 200, "added {}"))], max_entries=50) as server:
        answer = read(server)
        configure(home, logs=entry(server))
        report = diagnose(at=at(ONSET + 60), save=False)
    assert (answer.outcome, answer.table.height) == ("partial", 250)
    assert "one timestamp (03:20:05 UTC)" in answer.detail
    (fact,) = report.facts
    assert (fact.kind, fact.observed) == ("log.standing", "at least 50")


def test_limits_below_the_defaults_are_learned_from_refusals():
    story = [each for n in range(12) for each in lines(f"s{n}x", 40, "did {}", seed=n)]
    story += [*lines("loud", 2000, "did {}"), *lines("loud", 30, "lost {}", "error")]
    with loki(for_loki(story), max_entries=100, max_series=5, max_minutes=7) as server:
        assert read(server).table.height == len(story)
        assert read(server, max_rows=1000).table.height == 12 * 40 + 30


def test_the_number_of_requests_does_not_grow_with_the_services():
    def requests(services):
        story = [
            each for n in range(services) for each in lines(f"service-number-{n}x", 800 // services, "did {}", seed=n)
        ]
        with loki(for_loki([*story, *lines("loud", 9000, "did {}"), (5, "loud", "warn", "w")])) as server:
            assert read(server, max_rows=8000).table.height == len(story) + 1
            assert all(len(str(each.params)) < 5000 for each in server.asked if each.method == "GET")
            return len(server.asked)

    assert requests(400) == requests(4)


@pytest.mark.parametrize("ending", ["ingester is gone", "Raise the source's `deadline`"])
def test_paging_that_ends_early_leaves_a_stretch_around_the_onset_and_no_cause(home, monkeypatch, ending):
    pages = []

    def interfere(asked):
        if asked.param("limit") == "1000":
            pages.append(asked)
        if len(pages) >= 6 and "deadline" in ending:
            monkeypatch.setattr("housecall.net.client.seconds_left", lambda: 0)
            return None
        return len(pages) > 6 and Said(ending, 500)

    with loki(for_loki(healthy()), max_entries=1000, interfere=interfere) as server:
        configure(home, logs=entry(server))
        report = diagnose(at=at(ONSET), service="web", save=False)
    (status,) = [each for each in report.sources if each.name == "logs"]
    assert (report.verdict, changes(report)) == ("inconclusive", [])
    assert re.match(r"Only the lines from 03:1\d:\d\d to 03:2\d:\d\d UTC were read", status.detail)
    assert ending in status.detail


def test_lines_are_still_read_when_counting_and_listing_streams_fail():
    def interfere(asked):
        return asked.path.endswith(("/query", "/series")) and Said("too many chunks", 400)

    with loki(for_loki(lines("cart", 300, "added {}")), interfere=interfere) as server:
        assert read(server).outcome == "data"
        cut = read(server, max_rows=100)
    assert cut.table["time"].min() < at(ONSET) < cut.table["time"].max()
    assert cut.detail.startswith("There are more lines, and `max_rows` is 100. Only the lines from")


def test_doctor_explains_a_missing_and_a_wrong_tenant():
    with loki([{"at": time.time_ns(), "line": "ok", "app": "cart"}], tenant="shop") as server:
        with pytest.raises(SourceError, match="X-Scope-OrgID: TENANT"):
            check(entry(server))
        with pytest.raises(SourceError, match=r"holds no logs for the last hour\. Check the tenant"):
            check(entry(server, headers={"X-Scope-OrgID": "shoq"}))
        assert "Check the tenant" in read(server, headers={"X-Scope-OrgID": "shoq"}).detail
        found = check(entry(server, headers={"X-Scope-OrgID": "shop"}))
        assert found.startswith("Loki 3.5.0: 1 service by the label app (cart); the newest line is ")
        with pytest.raises(SourceError, match="Check `selector`"):
            check(entry(server, headers={"X-Scope-OrgID": "shop"}, selector='app="web"'))


@pytest.mark.parametrize("selector", ['{app="a"} |= "x"', "app=cart", "{}"])
def test_a_selector_is_only_matchers(selector):
    with pytest.raises(SourceError, match="write label matchers"):
        check({"type": "loki", "url": "http://127.0.0.1:1", "selector": selector})


def test_an_exception_that_opentelemetry_keeps_beside_the_line_is_part_of_it():
    with loki([line(text="charge failed", service_name="pay", **{"+exception_message": "no rate"})]) as server:
        assert read(server).table["message"].to_list() == ["charge failed error=no rate"]
