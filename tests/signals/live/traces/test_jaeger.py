import json
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from housecall.core.errors import SourceError
from tests.servers.jaeger import JaegerV3, jaeger, jaeger_v3
from tests.servers.stand_in import Said, stand_in
from tests.spans import jaeger_json, otlp
from tests.stacks import check, fetch
from tests.worlds import END, ONSET, World, at, first

DAY = 86_400


def ask(server, capability="traces.spans", start=0, **settings):
    entry = {"type": "jaeger", "url": server.url, "retries": 0, **settings}
    return fetch(entry, capability, at(start), at(start + END), leads=["web"])


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """A real Jaeger with simulated spans. `price` slows down; two days later, one request has Zipkin's shared ids."""
    slow, shared = World(None), World(None)
    slow.traffic(own={"price": 300})
    shared.traces = slow.traces
    shared.request(2 * DAY + 60, fails="price")
    with jaeger(tmp_path_factory.mktemp("jaeger")) as server:
        server.send([row | {"instance": row["service"] + "-1", "version": "v1"} for row in slow.tables["spans"]])
        server.send(shared.tables["spans"], shared_ids=True)
        yield server


@pytest.mark.parametrize("api", ["auto", "v3"])
def test_real_jaeger_leads_to_the_cause_with_a_query_that_works(real, diagnosed, api):
    report = diagnosed({"type": "jaeger", "url": real.url, "api": api})
    assert first(report) == ("cause_found", "price", "own-time")
    evidence = report.causes[0].evidence[0]
    assert "price" in httpx.get(real.url + evidence.query.removeprefix("GET "), trust_env=False).text
    link = parse_qs(urlsplit(evidence.link).query)
    assert link["service"] == ["price"]
    assert int(link["start"][0]) < at(ONSET).timestamp() * 1e6 < int(link["end"][0])


def test_both_apis_of_real_jaeger_give_the_same_rows(real):
    old, new = ask(real, api="legacy"), ask(real, api="v3")
    assert old.table.height > 1500
    assert old.table.equals(new.table)
    assert {"price-1", "v1", "client"} <= {*old.table["instance"], *old.table["version"], *old.table["kind"]}


@pytest.mark.parametrize("api", ["legacy", "v3"])
def test_shared_ids_become_a_chain(real, api):
    answer = ask(real, start=2 * DAY, api=api)
    children = {row["parent_id"]: row for row in answer.table.to_dicts()}
    chain = [children[None]]
    while child := children.get(chain[-1]["span_id"]):
        chain.append(child)
    assert answer.outcome == "data"
    assert [row["service"] for row in chain] == ["web", "web", "cart", "cart", "price"]
    assert chain[-1]["status"] == "error"


@pytest.mark.parametrize("api", ["legacy", "v3"])
def test_real_jaeger_gives_its_dependencies_and_explains_an_empty_window(real, api):
    assert ask(real, "topology.edges", api=api).table.rows() == [("cart", "price"), ("web", "cart")]
    nothing = ask(real, start=-DAY, api=api)
    assert (nothing.outcome, nothing.detail) == ("empty", "no traces through web in this window")


def test_doctor_on_real_jaeger(real):
    assert check({"type": "jaeger", "url": real.url}).startswith("Jaeger, legacy API; traces of 3 services (cart, ")
    with pytest.raises(SourceError, match="a web page"):
        check({"type": "jaeger", "url": real.url + "/wrong"})


@pytest.mark.parametrize("spelling", ["camel", "snake"])
def test_v3_is_found_when_the_old_api_is_gone(traffic, spelling):
    with jaeger_v3(traffic(), spelling=spelling) as server:
        answer = ask(server, max_traces=40)
    assert (answer.outcome, answer.table["trace_id"].n_unique()) == ("data", 40)


def test_services_are_discovered_once_for_all_queries(traffic, diagnosed):
    with jaeger_v3(traffic(fails="cart")) as server:
        report = diagnosed({"type": "jaeger", "url": server.url, "ui_url": "https://jaeger.example/ui/"})
    assert first(report) == ("cause_found", "cart", "errors-start")
    assert report.causes[0].evidence[0].link.startswith("https://jaeger.example/ui/search?service=cart&start=")
    assert [each.path for each in server.asked if "services" in each.path] == ["/api/services", "/api/v3/services"]


def test_having_no_dependencies_is_no_failure(traffic):
    with jaeger_v3(traffic()) as server:
        assert ask(server, "topology.edges").outcome == "empty"


def test_a_jaeger_that_holds_only_its_own_traces_is_not_ok(traffic):
    with jaeger_v3([row | {"service": "jaeger"} for row in traffic()[:5]]) as server:
        with pytest.raises(SourceError, match=r"holds no traces.*x-tenant"):
            check({"type": "jaeger", "url": server.url})
        assert "holds no traces" in ask(server).detail


def test_a_404_for_the_route_is_not_taken_for_no_matches():
    handle = JaegerV3([])
    with (
        stand_in(lambda asked: {"services": ["web"]} if "v3/services" in asked.path else handle(asked)) as server,
        stand_in(lambda asked: {"services": ["web"]} if "v3/services" in asked.path else Said("nope", 404)) as proxy,
    ):
        assert ask(server).outcome == "empty"
        with pytest.raises(SourceError, match="has no /api/v3/traces"):
            ask(proxy)


def test_errors_in_a_200_are_reported(traffic):
    rows = traffic()[100:105]
    old = jaeger_json(rows) | {"errors": [{"code": 500, "msg": "one index is closed"}]}
    stream = json.dumps({"result": otlp(rows)}) + "\n" + json.dumps({"error": {"message": "one index is closed"}})
    said = {"/api/services": {"data": ["web"]}, "/api/v3/services": {"services": ["web"]}, "/api/traces": old}
    with stand_in(lambda asked: said.get(asked.path, stream)) as server:
        for api in ("legacy", "v3"):
            answer = ask(server, api=api)
            assert (answer.outcome, answer.table.height) == ("partial", 5)
            assert "one index is closed" in answer.detail


def test_another_kind_of_server_is_named_as_such():
    with stand_in(lambda _: {"status": "success"}) as server, pytest.raises(SourceError, match="as Jaeger does"):
        ask(server)


def test_an_odd_name_stays_text_in_queries_and_links(traffic):
    name = "a&limit=1 #é/?"
    with jaeger_v3([row | {"service": name} for row in traffic()[100:105]]) as server:
        answer = ask(server)
    assert set(answer.table["service"]) == {name}
    assert parse_qs(urlsplit(answer.citations["link"][0]).query)["service"] == [name]
