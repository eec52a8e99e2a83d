"""Paging, caps and failures, against a stand-in."""

from collections import Counter

import pytest

import housecall
from housecall.core.errors import SourceError
from housecall.signals.live.kubernetes import api
from tests.servers.stand_in import Said
from tests.signals.live.kubernetes.scripted import HOUR, MINUTE, status
from tests.stacks import check


def listed(answer):
    return {listing.kind for listing in answer.cluster.listings}


def test_a_run_fetches_each_list_once_and_only_by_get(scripted):
    for number in range(60):
        scripted.log(scripted.app(f"app{number}")[0], "served", 2 * HOUR, every=10 * MINUTE)
    housecall.diagnose(namespace="shop")
    lists = Counter((one.path, one.param("limit")) for one in scripted.asked if not one.path.endswith("/log"))
    assert set(lists.values()) == {1}
    assert len(scripted.asked) - len(lists) == 3 * 50  # each log's tail, head and window
    assert {one.method for one in scripted.asked} == {"GET"}


@pytest.mark.parametrize("offer", [{"continue": "2"}, {}])
def test_a_list_that_expires_is_finished(scripted, monkeypatch, offer):
    monkeypatch.setattr(api, "PAGE", 2)
    scripted.app("cart", replicas=5)
    refusals = [status(410, **offer)]
    scripted.intercept = lambda asked: asked.param("continue") and refusals and refusals.pop()
    answer = scripted.fetch("kubernetes.state")
    assert (answer.outcome, len(answer.cluster.live.pods), refusals) == ("data", 5, [])


def test_a_list_that_keeps_expiring_is_partial(scripted, monkeypatch):
    monkeypatch.setattr(api, "PAGE", 2)
    scripted.app("cart", replicas=5)
    scripted.intercept = lambda asked: asked.param("continue") and status(410)
    answer = scripted.fetch("kubernetes.state")
    assert (answer.outcome, len(answer.cluster.live.pods)) == ("partial", 2)
    assert "Pod" not in listed(answer)


def test_a_capped_kind_never_proves_an_object_absent(scripted):
    for name in ("a", "b", "c"):
        scripted.app(name)
    answer = scripted.fetch("kubernetes.state", settings={"max_rows": 2})
    assert answer.outcome == "partial"
    assert "only the first 2 were read" in answer.detail
    assert "Node" in listed(answer)
    assert not {"Pod", "Service", "Secret"} & listed(answer)


def test_a_kind_that_fails_costs_only_itself(scripted):
    scripted.app("cart")
    refused = {"ingresses": status(404), "events": status(500)}
    scripted.intercept = lambda asked: refused.get(asked.path.rpartition("/")[2])
    report = housecall.diagnose()
    detail = next(one.detail for one in report.sources if one.outcome == "partial")
    assert "Ingresses: this cluster does not serve" in detail
    assert "Events: " in detail
    assert report.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("answer", "said"),
    [(Said("<html>Sign in</html>"), "not as a Kubernetes API server"), (Said("<h1>Blocked</h1>", 403), "Blocked")],
)
def test_another_server_is_asked_once_and_not_taken_for_an_empty_cluster(scripted, answer, said):
    scripted.intercept = lambda asked: answer
    with pytest.raises(SourceError, match=said):
        scripted.fetch("kubernetes.state")
    assert len(scripted.asked) == 1


def test_a_cluster_with_no_pods_is_not_ok(scripted):
    with pytest.raises(SourceError, match="has no pod in all namespaces"):
        check(scripted.entry)


def test_a_namespace_from_an_alert_stays_out_of_the_path(scripted):
    with pytest.raises(SourceError, match="has no namespace"):
        scripted.fetch("kubernetes.state", namespace="shop/secrets?")
    assert [one.path for one in scripted.asked] == ["/api/v1/namespaces"]


def test_the_settings_namespaces_are_read_and_a_wrong_one_is_named(scripted):
    scripted.app("cart")
    scripted.app("other", namespace="elsewhere")
    answer = scripted.fetch("kubernetes.state", settings={"namespaces": ["shop", "shoq"]})
    assert [pod.namespace for pod in answer.cluster.live.pods] == ["shop"]
    assert answer.outcome == "partial"
    assert "no namespace shoq. It may be shop" in answer.detail


def test_the_clusters_dns_is_examined_along_with_a_namespace(scripted):
    (cart,) = scripted.app("cart")
    scripted.log(cart, "ERROR dial tcp: lookup db.example.com on 10.96.0.10:53: no such host", 4 * MINUTE)
    scripted.fail(scripted.app("coredns", namespace="kube-system")[0], HOUR, "CrashLoopBackOff")
    assert housecall.diagnose(namespace="shop").causes[0].component == "coredns"


def test_slices_are_joined_and_config_that_no_pod_reads_is_not_kept(scripted):
    scripted.app("cart", envFrom=[{"configMapRef": {"name": "used"}}])
    for name in ("used", "spare"):
        scripted.add("ConfigMap", name, data={"MODE": "fast"})
    for number, conditions in enumerate([{"ready": True}, {}, {"ready": False}]):
        endpoints = [{"addresses": [f"10.0.0.{number}"], "conditions": conditions}]
        labels = {"kubernetes.io/service-name": "cart"}
        scripted.add("EndpointSlice", f"cart-{number}", labels=labels, endpoints=endpoints, ports=[{"port": 8080}])
    live = scripted.fetch("kubernetes.state").cluster.live
    assert [(one.name, one.ready, one.ports) for one in live.endpoints] == [("cart", ("10.0.0.0", "10.0.0.1"), (8080,))]
    assert {one.name: one.values for one in live.config_maps} == {"used": {"MODE": "fast"}, "spare": {}}


def test_a_password_that_is_a_workloads_name_does_not_rename_it(scripted):
    scripted.app(
        "cart-db", env=[{"name": "DB_PASSWORD", "value": "cart-db"}, {"name": "API_TOKEN", "value": "x7-f2k9"}]
    )
    assert tuple(scripted.fetch("kubernetes.state").secrets) == ("x7-f2k9",)


def test_a_pod_that_is_shutting_down_is_not_missed_among_the_endpoints(scripted):
    (pod,) = scripted.app("cart")
    scripted.add("EndpointSlice", "cart-1", labels={"kubernetes.io/service-name": "cart"}, endpoints=[])
    assert "service.endpoints" in {fact.kind for fact in housecall.diagnose().facts}
    pod["metadata"]["deletionTimestamp"] = scripted.ago(MINUTE)
    assert "service.endpoints" not in {fact.kind for fact in housecall.diagnose().facts}
