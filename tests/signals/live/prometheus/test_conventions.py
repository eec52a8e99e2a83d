from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import httpx
import polars as pl
import pytest

import housecall
from housecall.analysis.metrics import measures
from housecall.signals.live.prometheus import budget, others
from tests.servers.process import PLAIN
from tests.signals.live.prometheus.asking import distinct, level, read
from tests.signals.live.prometheus.conftest import ODD
from tests.signals.live.prometheus.estate import NAMES
from tests.stacks import configure, fetch

CALLS = {("web", "cart"), ("web", "search"), ("web", "ads"), ("cart", "price")}
TRACED = ("plain", "istio", "otel", "old_otel", "span_metrics", "grpc", "micrometer")


def diagnose(entry, estate, home, **options):
    configure(home, metrics=entry)
    return housecall.diagnose(**{"at": estate.onset + timedelta(minutes=2), "service": "web", "save": False} | options)


@pytest.mark.parametrize(
    ("convention", "cause", "word"),
    [
        ("plain", "price", "slowed"),
        ("istio", "price", "failing"),
        ("otel", "price", "failing"),
        ("old_otel", "price", "slowed"),
        ("span_metrics", "price", "failing"),
        ("grpc", "price", "failing"),
        ("micrometer", "price", "slowed"),
        ("containers", "price", "CPU"),
        ("nodes", "node/worker-1.internal", "disk"),
    ],
)
def test_the_fault_is_found_with_nothing_but_a_url(either, estates, home, convention, cause, word):
    report = diagnose(either, estates[convention], home, namespace="shop")
    assert (report.verdict, report.causes[0].component) == ("cause_found", cause)
    assert word in report.causes[0].summary
    assert report.causes[0].evidence[0].link.startswith(either["url"])
    assert report.sources[0].outcome == "data"


def test_a_fault_is_found_in_metrics_that_follow_no_convention(either, estates, home):
    report = diagnose(either, estates["home_made"], home, service="api")
    assert (report.verdict, report.causes[0].component) == ("cause_found", "worker")
    assert report.causes[0].evidence[0].query.startswith('rate(db_errors_total{job="worker"}')
    assert ("not read" in report.sources[0].detail, report.warnings) == (True, ())


def test_such_metrics_are_not_summed_and_what_went_unread_is_named(real, estates):
    answer = read(real, estates["home_made"])
    assert distinct(answer, "service") == {"api", "worker"}
    assert distinct(answer, "step", metric="app_latency_seconds") == {"read", "write"}
    assert answer.outcome == "data"
    assert "other metrics were not read" in answer.detail
    assert distinct(answer, "metric") == {"up", "db_errors_total:rate", "app_latency_seconds", "cpu_usage", "a_widgets"}


@pytest.mark.parametrize(("module", "bound", "most"), [(others, "MOST_READ", 3), (budget, "OPTIONAL_WORK", 800)])
def test_of_too_many_such_metrics_those_that_speak_of_trouble_are_read(real, estates, monkeypatch, module, bound, most):
    monkeypatch.setattr(module, bound, most)
    answer = read(real, estates["home_made"])
    assert distinct(answer, "metric") == {"up", "db_errors_total:rate", "app_latency_seconds", "cpu_usage"}
    assert (answer.outcome, "not read (a_widgets" in answer.detail) == ("data", True)


def test_a_query_by_version_gets_only_what_conventions_explain(real, estates):
    answer = read(real, estates["home_made"], by=("version",))
    assert (distinct(answer, "metric"), "not read" in answer.detail) == ({"up"}, False)


def test_a_misspelt_namespace_is_not_healthy_because_its_nodes_are(either, estates, home):
    report = diagnose(either, estates["healthy"], home, namespace="shpo")
    assert report.verdict == "inconclusive"
    assert "no service has metrics in the namespace shpo" in report.sources[0].detail


def test_a_histogram_that_has_no_quantile_gives_none(real, estates):
    answer = read(real, estates["odd_buckets"])
    with_median = distinct(answer, "service", metric="http_request_duration_seconds:p50")
    assert distinct(answer, "service") - with_median == {"open", "single", "idle"}


def test_buckets_that_are_ranges_give_quantiles_too(victoria, estates):
    answer = read(victoria, estates["ranges"])
    assert level(answer, "rpc_response_time_seconds:p50", "api") == pytest.approx(0.1, rel=0.01)


def test_a_batch_job_in_a_service_that_answers_well_is_no_fault(real, estates, home):
    report = diagnose(real, estates["batch"], home, service="api")
    assert report.verdict == "no_fault"
    assert any("not read (import_rows_seen" in warning for warning in report.warnings)
    assert "db_pool_used" in distinct(read(real, estates["batch"]), "metric")


def test_no_cause_is_asserted_where_all_is_well(either, estates, home):
    assert diagnose(either, estates["healthy"], home).verdict != "cause_found"


@pytest.mark.parametrize("convention", TRACED)
def test_services_and_their_calls_have_their_plain_names(real, estates, convention):
    answer = read(real, estates[convention])
    assert distinct(answer, "service") == set(NAMES)
    assert distinct(answer, "caller", "callee") - {(None, None)} == CALLS


@pytest.mark.parametrize("convention", [*TRACED, "healthy"])
def test_analysis_takes_each_row_for_what_it_is(real, estates, convention):
    meant = [
        ("error_ratio", "errors"),
        ("throttled", "throttling"),
        ("restart", "restarts"),
        ("cpu", "cpu"),
        ("memory", "memory"),
        ("filesystem", "disk"),
        ("in_flight", "saturation"),
        ("rate", "traffic"),
        ("p50", "latency"),
        ("p95", "latency"),
        ("mean", "latency"),
        ("up", "down"),
        ("ready", "down"),
    ]
    for metric in distinct(read(real, estates[convention]), "metric"):
        wanted = next(name for word, name in meant if word in metric)
        assert measures.measure_of(metric).name.removeprefix("call_") == wanted, metric


def test_the_numbers_are_those_that_were_simulated(either, estates):
    estate = estates["otel"]
    answer, name = read(either, estate), "http_server_request_duration_seconds"
    assert level(answer, f"{name}_count:rate", "price") == pytest.approx(10, rel=0.03)
    assert level(answer, f"{name}:p50", "web") == pytest.approx(estate.latency["web"][0], rel=0.25)
    ratios = answer.table.filter(metric=f"{name}_count:error_ratio")
    assert ratios.filter(service="price")["value"].max() == pytest.approx(0.4, rel=0.03)
    assert ratios.filter(service="ads")["value"].to_list() == [0] * ratios.filter(service="price").height


def test_a_pods_total_is_not_added_to_its_containers(either, estates):
    answer = read(either, estates["healthy"])
    assert level(answer, "container_cpu_usage_seconds_total:rate", "cart") == pytest.approx(0.2, rel=0.03)
    assert level(answer, "container_memory_working_set_bytes:limit_ratio", "cart") == pytest.approx(0.25, rel=0.03)
    assert level(answer, "node_cpu_seconds_total:utilization", "node/worker-0.internal") == pytest.approx(
        0.25, rel=0.05
    )


def test_no_exporter_becomes_a_component_and_a_namespace_keeps_the_nodes(either, estates):
    nodes = {"node/worker-0.internal", "node/worker-1.internal"}
    assert distinct(read(either, estates["healthy"]), "service") == {*NAMES, *nodes}
    assert distinct(read(either, estates["nodes"], namespace="shop"), "service") == {*NAMES, *nodes}
    assert distinct(read(either, estates["nodes"], namespace="monitoring"), "service") == nodes


def test_a_pods_namespace_is_its_own_and_not_its_exporters(real, estates):
    assert distinct(read(real, estates["nodes"], by=("namespace",)), "namespace", service="cart") == {"shop"}


def test_a_namespace_keeps_series_that_have_none(either, estates):
    answer = read(either, estates["oddities"], namespace="staging")
    assert distinct(answer, "service", metric="http_requests_total:rate") == {"twin", "loose", "idle"}
    assert level(answer, "http_requests_total:rate", "twin") == pytest.approx(5 + len("staging"))


def test_one_name_in_two_namespaces_stays_two_series(real, estates):
    assert distinct(read(real, estates["oddities"]), "namespace", service="twin") == {"shop", "staging"}


@pytest.mark.parametrize(
    ("convention", "service"),
    [
        ("healthy", "cart"),
        ("healthy", "node/worker-1.internal"),
        ("istio", "web"),
        ("oddities", ODD),
        ("home_made", "api"),
    ]
    + [("odd_buckets", service) for service in ("changed", "unordered", "beyond", "signed")],
)
def test_a_citation_gives_just_its_rows_again(real, estates, convention, service):
    answer = read(real, estates[convention])
    cited = answer.citations.filter(service=service).drop_nulls("metric")
    assert set(cited["metric"]) == distinct(answer, "metric", service=service) != set()
    for metric, promql, link in cited.select("metric", "query", "link").rows():
        page = {name: value for name, (value,) in parse_qs(urlsplit(link).query).items()}
        end = datetime.fromisoformat(page["g0.end_input"]).replace(tzinfo=UTC).timestamp()
        start = end - int(page["g0.range_input"][:-1])
        form = {"query": page["g0.expr"], "start": start, "end": end, "step": page["g0.step_input"]}
        found = httpx.post(f"{real['url']}/api/v1/query_range", data=form, **PLAIN).json()["data"]["result"]
        rows = answer.table.filter(service=service, metric=metric)["value"].sort().to_list()
        assert page["g0.expr"] == promql
        assert sorted(float(value) for each in found for _, value in each["values"]) == pytest.approx(rows)


def test_a_release_is_told_apart_by_version_and_route(either, estates):
    answer = read(either, estates["rollout"], services=("cart",), by=("version", "route"))
    assert distinct(answer, "version", "route", service="cart", metric="http_requests_total:rate") == {
        (version, route) for version in ("1.0", "2.0") for route in ("/a", "/b")
    }
    for metric in ("container_cpu_usage_seconds_total:rate", "kube_pod_container_status_restarts_total:rate"):
        assert distinct(answer, "service", "version", metric=metric) == {("cart", "1.0"), ("cart", "2.0")}
    assert distinct(answer, "service", "callee") == {("cart", None), ("cart", "price"), ("web", "cart")}


def test_a_version_that_no_label_gives_is_the_hash_in_the_pods_name(real, estates):
    estate = estates["containers"]
    answer = read(real, estate, services=("ads",), by=("version",))
    assert distinct(answer, "version") == {pod.name.split("-")[1] for pod in estate.pods if pod.service == "ads"}


def test_a_mesh_says_which_version_its_callers_reached(real, estates):
    answer = read(real, estates["istio"], services=("price",), by=("version",))
    assert distinct(answer, "service", "version", "callee_version") == {("price", "v7", None), ("cart", "v7", "v7")}


def test_the_labels_for_service_and_version_can_be_set(real, estates):
    answer = read(real | {"service_label": "team_app", "version_label": "build"}, estates["oddities"])
    assert {("the-shop", "b7"), ("the-staging", "b7"), ("idle", None)} <= distinct(answer, "service", "version")


def test_a_dead_series_ends_and_what_is_no_number_is_a_gap(either, estates):
    estate = estates["oddities"]
    answer = read(either, estate)
    depth = answer.table.filter(metric="queue_depth")
    assert depth.filter(service="dead")["time"].max() < estate.onset + timedelta(minutes=1) < estate.end
    assert set(depth["value"]) == {3}
    assert distinct(answer, "metric", service="idle") == {"http_requests_total:rate"}  # its error ratio is 0/0
    assert answer.outcome == "data"


@pytest.mark.parametrize("later", [timedelta(0), timedelta(minutes=30)])
def test_a_server_that_is_seconds_old_gives_a_point_a_second(either, estates, later):
    estate = estates["young"]
    answer = fetch(either, "metrics.series", estate.end - timedelta(hours=1), estate.end + later)
    rates = answer.table.filter(service="ads", metric="http_server_requests_seconds_count:rate")
    assert rates["time"].n_unique() >= 20
    assert rates["time"].max() <= estate.end
    assert rates["value"].min() > 8.5
    assert "its samples begin at" in answer.detail


def test_too_many_rows_cost_the_instances_before_any_service(either, estates):
    answer = read(either | {"max_rows": 3000}, estates["containers"], by=("version",))
    assert answer.outcome == "partial"
    assert "instances are combined" in answer.detail
    assert 1000 < answer.table.height <= 3000
    assert distinct(answer, "service") == set(NAMES)
    assert distinct(answer, "metric") == distinct(read(either, estates["containers"]), "metric")
    summed = answer.table.filter(service="ads", metric="kube_pod_container_status_restarts_total:rate")
    assert answer.table["version"].null_count() == 0 < summed.height


def test_a_large_estate_is_read_more_lightly(real, estates, monkeypatch):
    monkeypatch.setattr(budget, "USUAL_WORK", 1000)
    answer = read(real, estates["istio"])
    assert (answer.outcome, "to spare the server" in answer.detail) == ("data", True)
    calls = "istio_request_duration_milliseconds:client_p95"
    assert distinct(answer, "caller", "callee", "instance", metric=calls) == {(*call, None) for call in CALLS}
    assert len(distinct(answer, "instance", metric="istio_request_duration_milliseconds:p50")) == 10


def test_what_cannot_fit_at_all_is_named(real, estates):
    answer = read(real | {"max_rows": 1000}, estates["healthy"])
    assert answer.outcome == "partial"
    assert "went unread" in answer.detail
    assert 0 < answer.table.height <= 1000
    assert answer.table.filter(pl.col("metric").str.ends_with(":p95")).height


def test_the_number_of_families_is_bounded_and_the_troubled_services_come_first(real, estates):
    answer = read(real, estates["many_families"], service="part39")
    assert answer.outcome == "partial"
    assert "and 21 more went unread" in answer.detail
    assert "part39" in distinct(answer, "service")
