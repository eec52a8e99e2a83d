"""Against the real OpenSearch. A stand-in before it stages failures, and what Elasticsearch does otherwise."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx
import pytest

from housecall import diagnose
from housecall.core.errors import SourceError
from tests.servers.stand_in import Said, stand_in
from tests.signals.live.logs.stories import END, ONSET, as_json, at, lines
from tests.stacks import check, configure, fetch

WHEN = at(10.000123).isoformat()
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
KEYWORD = {"type": "keyword"}
FORBIDDEN = Said({"error": {"root_cause": [{"reason": "no permissions"}]}, "status": 403}, 403)


def read(entry, asked=None, **settings):
    return fetch(entry | settings, "logs.lines", at(0), at(END), onset=at(ONSET), **asked or {})


def open_points(search):
    return search.call("GET", "/_search/point_in_time/_all").get("pits", [])


@contextmanager
def before(search, entry, stage):
    """`stage` takes a request and a function that passes one on."""

    def forward(asked, path=None, body=None):
        content = json.dumps(body) if body else asked.body
        headers = {"Content-Type": "application/json"}
        address = search.url + (path or asked.path)
        reply = httpx.request(
            asked.method, address, params=asked.params, content=content, headers=headers, trust_env=False, timeout=120
        )
        return Said(reply.json(), reply.status_code)

    with stand_in(lambda asked: stage(asked, forward) or forward(asked)) as server:
        yield entry | {"url": server.url}, server.asked


def crowded():
    """Past the 10,000 that one search gives, and in the same few milliseconds."""
    return as_json((n // 700 * 100, "cart", "info", f"added {n}") for n in range(12_000))


@pytest.mark.parametrize(
    ("document", "properties"),
    [
        pytest.param(
            {"@timestamp": WHEN, "message": "no seats", "log.level": "ERROR", "service": {"name": "cart"}}
            | {"trace": {"id": TRACE}, "kubernetes": {"namespace": "shop", "pod.name": "cart-0"}},
            {"service.name": KEYWORD, "kubernetes.namespace": KEYWORD, "message": {"type": "match_only_text"}},
            id="ecs",
        ),
        pytest.param(
            {"@timestamp": WHEN, "log": json.dumps({"level": 50, "msg": "no seats", "trace_id": TRACE}) + "\n"}
            | {"kubernetes": {"pod_name": "cart-0", "namespace_name": "shop", "container_name": "server"}},
            None,
            id="fluent-bit",
        ),
        pytest.param(
            {"time": WHEN, "body": "no seats", "severityText": "Error", "serviceName": "cart", "traceId": TRACE}
            | {"resource.attributes.k8s@namespace@name": "shop", "resource.attributes.k8s@pod@name": "cart-0"},
            {"time": {"type": "date_nanos"}},
            id="data-prepper",
        ),
        pytest.param(
            {"@timestamp": WHEN, "Body": "no seats", "SeverityText": "ERROR", "TraceId": TRACE}
            | {"Resource": {"service.name": "cart", "k8s.namespace.name": "shop", "k8s.pod.name": "cart-0"}},
            None,
            id="collector-to-elasticsearch",
        ),
        pytest.param(
            {"@timestamp": WHEN, "log_processed": {"level": 50, "msg": "no seats"}, "trace_id": TRACE}
            | {"kubernetes": {"pod_name": "cart-0", "namespace_name": "shop"}},
            None,
            id="fluent-bit-merged",
        ),
    ],
)
def test_the_usual_conventions_need_no_settings(indexed, document, properties):
    elsewhere = json.loads(json.dumps(document).replace('"shop"', '"shop-staging"'))
    routine = json.loads(json.dumps(document).replace("ERROR", "INFO").replace("Error", "Info").replace(": 50", ": 30"))
    entry = indexed([document, elsewhere, *[routine] * 150], properties=properties)

    table = read(entry, {"namespace": "shop"}, max_rows=100).table
    assert table.select("time", "service", "level", "message", "trace_id", "instance").rows() == [
        (at(10.000123), "cart", "error", "no seats", TRACE, "cart-0")
    ]


def test_indices_of_logs_are_found_and_those_of_spans_and_the_system_are_not(indexed, search):
    now = datetime.now(UTC).isoformat()
    entry = indexed([{"@timestamp": now, "message": "ok", "app": "cart"}], "logstash-2025.03.01")
    indexed([{"@timestamp": now, "message": "span", "serviceName": "spans"}], "otel-v1-apm-span-000001")
    indexed([{"@timestamp": now, "message": "saved", "app": "system"}], ".kibana_1")
    indexed([{"name": "teapot"}], "products")
    search.call("PUT", "/_index_template/streams", {"index_patterns": ["logs-*"], "data_stream": {}})
    search.add("logs-shop-default", [{"@timestamp": now, "message": "ok", "service": {"name": "web"}}])
    del entry["index"]

    found = check(entry)
    assert "logs-shop-default,logstash-2* has 2 services by service.name.keyword, app.keyword (cart, web)" in found
    assert found.startswith("OpenSearch ")
    nothing = read(entry)
    assert nothing.outcome == "empty"
    assert "has no line in that time. Its newest line is" in nothing.detail
    search.call("DELETE", "/_data_stream/logs-shop-default")


def test_fields_can_be_named_and_mistakes_say_which_setting_mends_them(indexed):
    documents = [{"when": WHEN, "text": "ok", "team": "cart", "prose": "a b"}, {"when": WHEN, "text": "stray"}]
    entry = indexed(documents, properties={"prose": {"type": "text"}})
    named = {"time_field": "when", "message_field": "text", "service_field": "team"}

    answer = read(entry | named)
    assert (answer.outcome, answer.table["service"].to_list()) == ("partial", ["cart"])
    assert answer.detail.startswith("1 of the documents had no service or no message")
    assert read(entry | named, selector="_exists_:team").outcome == "data"
    for settings, said in [
        ({}, "no date field named @timestamp.*Set `time_field`"),
        (named | {"level_field": "lvel"}, "no field named lvel. Set `level_field`"),
        (named | {"service_field": "prose"}, "prose is not a keyword"),
        (named | {"selector": "team:("}, "answered 400.*Write `selector` as"),
        ({"index": "absent"}, "matches absent. Check `index`"),
        ({"index": "../_cluster"}, "write `index` as a name"),
    ]:
        with pytest.raises(SourceError, match=said):
            read(entry | settings)
    with pytest.raises(SourceError, match=r"no line of the last hour\. Its newest line is"):
        check(entry | named)


def test_each_citation_gives_the_same_rows_again(indexed, search):
    odd = 'a" OR *:* \\'
    documents = [
        {"@timestamp": WHEN, "message": "ok", "kubernetes": {"labels": {"app_kubernetes_io/name": name}} | space}
        for name in (odd, "cart")
        for space in ({"namespace_name": odd}, {"namespace_name": "other"}, {})
    ]
    entry = indexed(documents)
    answer = read(entry, {"namespace": odd})
    assert answer.table["service"].to_list() == [odd, odd, "cart", "cart"]
    for _, query in answer.citations.rows():
        assert search.call("GET", f"/{entry['index']}/_count", params={"q": query})["count"] == 2


def test_every_way_of_paging_gives_each_line_once_past_ten_thousand(indexed, search):
    entry, expected = indexed(crowded(), shards=3), sorted(each["message"] for each in crowded())

    def elasticsearch(asked, forward):
        body = json.loads(asked.body or "{}")
        if asked.headers["Authorization"] != "ApiKey c2VjcmV0LWtleQ==":
            return Said({"error": {"reason": "missing authentication credentials"}}, 401)
        if asked.path == "/":
            return {"version": {"number": "8.19.0", "build_flavor": "default"}}
        if "point_in_time" in asked.path:
            return Said({"error": "no handler found"}, 400)
        if asked.path == "/_pit":
            return forward(asked, "/_search/point_in_time", {"pit_id": [body["id"].removeprefix("later ")]})
        if asked.path.endswith("/_pit"):
            return {"id": forward(asked, asked.path.replace("_pit", "_search/point_in_time")).body["pit_id"]}
        if "pit" in body:  # each answer may bring a new id
            body["pit"]["id"] = body["pit"]["id"].removeprefix("later ")
            return forward(asked, body=body).body | {"pit_id": "later " + body["pit"]["id"]}
        return None

    for stage, settings, pinned in [
        (lambda asked, forward: None, {}, True),
        (elasticsearch, {"type": "elasticsearch", "api_key": "c2VjcmV0LWtleQ=="}, True),
        (lambda asked, forward: "point_in_time" in asked.path and FORBIDDEN, {}, False),
        (lambda asked, forward: asked.path == "/" and FORBIDDEN, {}, False),
    ]:
        with before(search, entry, stage) as (staged, asked):
            answer = read(staged | settings)
        assert (answer.outcome, sorted(answer.table["message"])) == ("data", expected)
        assert any(b"search_after" in each.body for each in asked) == pinned
        assert open_points(search) == []


def test_a_point_in_time_is_closed_after_a_failure_too(indexed, search):
    entry = indexed(as_json(lines("cart", 10, "added {}")))
    broken = Said({"error": {"reason": "circuit breaker"}}, 500)
    with before(search, entry, lambda asked, forward: asked.path == "/_search" and broken) as (staged, asked):
        with pytest.raises(SourceError, match="circuit breaker"):
            read(staged)
        assert asked[-1].method == "DELETE"
    assert open_points(search) == []


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ({"timed_out": True}, "timed out on the server"),
        (
            {"_shards": {"total": 3, "successful": 2, "failed": 1, "failures": [{"index": "logs-1", "reason": {}}]}},
            "1 of 3 shards failed (logs-1)",
        ),
    ],
)
def test_an_answer_of_200_that_lacks_lines_is_partial_and_gives_no_rate(indexed, search, home, damage, said):
    entry = indexed(as_json([*lines("cart", 300, "added {}"), *lines("cart", 300, "card {} declined", "error")]))

    def lose_the_earlier_errors(asked, forward):
        if asked.path != "/_search":
            return None
        answer = forward(asked).body | damage
        hits = answer["hits"]["hits"]
        hits[:] = [hit for hit in hits if hit["fields"]["level"] == ["info"] or b'"asc"' in asked.body]
        return answer

    with before(search, entry, lose_the_earlier_errors) as (staged, _):
        configure(home, logs=staged)
        report = diagnose(at=at(ONSET), service="cart", save=False)
    (status,) = [each for each in report.sources if each.name == "logs"]
    assert status.outcome == "partial"
    assert said in status.detail
    assert (report.verdict, {fact.kind for fact in report.facts}) == ("inconclusive", {"log.standing"})


def test_credentials_for_some_indices_only_are_told_to_name_them():
    with stand_in(lambda asked: FORBIDDEN) as server, pytest.raises(SourceError, match="Set `index`"):
        check({"type": "opensearch", "url": server.url})


def test_a_point_in_time_that_lacks_a_shard_is_not_searched(indexed, search):
    """The server opens it all the same, and each search of it then reports that every shard answered."""
    entry = indexed(as_json(lines("cart", 40, "added {}")), shards=2)
    search.call("PUT", "/_cluster/settings", {"transient": {"search.max_open_pit_context": 1}})
    try:
        answer = read(entry)
    finally:
        search.call("PUT", "/_cluster/settings", {"transient": {"search.max_open_pit_context": None}})
    assert (answer.outcome, answer.table.height) == ("data", 40)
    assert open_points(search) == []


def test_the_error_and_status_that_a_collector_took_out_of_a_line_are_put_back(indexed):
    pino = {"level": 50, "msg": "request errored", "err": {"message": "no seats"}, "res": {"statusCode": 500}}
    table = read(indexed([{"@timestamp": WHEN, "app": "cart", **pino}])).table
    assert table["message"].to_list() == ["request errored error=no seats status=500"]


def test_as_many_indices_as_are_allowed_fit_a_request(indexed):
    entry = indexed(as_json(lines("cart", 1, "added {}")))
    others = [f"{'x' * 192}{number}*" for number in range(10)]
    assert read(entry, index=[entry["index"], *others]).table.height == 1
