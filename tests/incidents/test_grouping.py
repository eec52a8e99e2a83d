from itertools import permutations

import pytest

from housecall.incidents.strands import nature_of
from tests.oncall import SHOP, alert, at, found


@pytest.fixture
def shop(oncall):
    oncall.configure(calls=SHOP)
    return oncall


def test_replicas_and_rules_of_one_service_are_one_incident(oncall):
    oncall.send(*(alert("HighLatency", "cart", pod=f"cart-{n}") for n in range(5)), alert("OOMKilled", "cart", start=1))
    incident = oncall.only()
    assert (incident.alert_count, incident.firing_count, incident.title) == (6, 6, "OOMKilled on cart")
    assert all(episode.joined_because for episode in oncall.episodes())


@pytest.mark.parametrize("order", list(permutations(["web", "cart", "price"])))
def test_callers_join_their_callee_in_whatever_order_they_arrive(shop, order):
    for service in order:
        shop.send(alert("HighLatency", service))
    assert shop.groups() == [["cart", "price", "web"]]


@pytest.mark.parametrize("order", list(permutations(["web", "price", "search"])))
def test_two_faults_that_share_a_front_end_stay_apart(shop, order):
    for service in order:
        shop.send(alert("HighErrorRate", service))
    assert sorted([name for name in group if name != "web"] for group in shop.groups()) == [["price"], ["search"]]


def test_a_late_common_callee_merges_its_callers_visibly(oncall):
    oncall.configure(calls={"cart": ["db"], "search": ["db"]})
    oncall.send(alert("HighLatency", "cart"), alert("HighLatency", "search"))
    before = oncall.incidents()
    oncall.send(alert("PostgresDown", "db", start=2))
    incident = oncall.only()
    assert (incident.alert_count, incident.title) == (3, "PostgresDown on db, and alerts on 2 more")
    assert {oncall.store.incidents.get(each.id).merged_into for each in before} <= {None, incident.id}
    assert any(
        "calls db, where PostgresDown fired" in entry.text for entry in oncall.journal() if entry.kind == "merged"
    )


def test_a_callers_own_fault_is_not_put_down_to_its_callee(shop):
    shop.send(alert("HighLatency", "price"), alert("HighLatency", "cart"))
    shop.send(alert("OOMKilled", "cart", start=1))
    assert shop.groups() == [["cart"], ["cart", "price"]]


def test_what_has_fired_for_hours_explains_nothing_new(shop):
    shop.send(alert("HighLatency", "price"))
    shop.reach(180)
    shop.send(alert("HighLatency", "cart", start=180))
    assert shop.groups() == [["cart"], ["price"]]


def test_a_chore_neither_explains_an_outage_nor_is_lost_in_one(shop):
    shop.send(alert("DiskWillFill", "price"), alert("HighLatency", "cart"), alert("CertificateExpiring", "cart"))
    assert len(shop.incidents()) == 3


@pytest.mark.parametrize("node_first", [True, False])
def test_pods_join_their_failed_node_and_no_other(oncall, node_first):
    node = alert("KubeNodeNotReady", job="kube-state-metrics", node="n1")
    pods = [alert("PodNotReady", name, node=where) for name, where in [("a", "n1"), ("b", "n1"), ("c", "n2")]]
    for each in [node, *pods] if node_first else [*pods, node]:
        oncall.send(each)
    assert oncall.groups() == [["a", "b", "node/n1"], ["c"]]


@pytest.mark.parametrize("label", ["cluster", "env", "region", "namespace"])
def test_one_name_in_two_places_is_two_incidents(oncall, label):
    oncall.send(alert("HighLatency", "cart", **{label: "one"}), alert("HighLatency", "cart", **{label: "two"}))
    assert len(oncall.incidents()) == 2


def test_staging_is_no_cause_of_production(shop):
    shop.send(alert("HighLatency", "price", namespace="shop-staging"), alert("HighLatency", "cart", namespace="shop"))
    assert len(shop.incidents()) == 2


def test_without_labels_another_alertmanager_is_another_cluster_but_a_replica_is_not(oncall):
    oncall.send(alert("HighLatency", "cart"))
    oncall.send(alert("HighErrorRate", "cart"), origin="http://alertmanager-1.example:9093")
    oncall.send(alert("HighLatency", "cart", start=1), origin="http://alerts.other.example")
    assert sorted(incident.firing_count for incident in oncall.incidents()) == [1, 2]


def test_an_alert_that_names_no_cluster_cannot_bridge_two(oncall):
    oncall.send(alert("HighLatency", "cart"), source="grafana")
    oncall.send(alert("HighLatency", "cart", cluster="eu"), alert("HighLatency", "cart", cluster="us"))
    assert sorted(incident.cluster for incident in oncall.incidents()) == ["cluster=eu", "cluster=us"]


def test_one_rule_on_a_few_services_is_a_few_incidents_and_on_many_is_one(oncall):
    oncall.send(*(alert("TargetDown", f"s{n}") for n in range(4)), alert("OOMKilled", "s0"))
    assert len(oncall.incidents()) == 4
    oncall.send(*(alert("TargetDown", f"s{n}", start=1) for n in range(4, 40)))
    assert sorted(incident.alert_count for incident in oncall.incidents()) == [2, 39]


def test_the_call_graph_of_a_live_run_is_learnt_and_that_of_a_bundle_is_not(oncall):
    oncall.store.runs.add(found(None, calls={"web": ["cart"]}))
    oncall.store.runs.add(found(None, calls={"a": ["b"]}).model_copy(update={"bundle": "elsewhere"}))
    oncall.send(*(alert("HighLatency", service) for service in ("web", "cart", "a", "b")))
    assert oncall.groups() == [["a"], ["b"], ["cart", "web"]]


def test_a_late_delivery_joins_the_incident_that_it_belonged_to(shop):
    shop.reach(10)
    shop.send(alert("HighLatency", "price", end=8))
    shop.reach(300)
    shop.send(alert("HighLatency", "cart", start=1, end=9))
    incident = shop.only()
    assert (incident.status, incident.alert_count, incident.resolved_at) == ("resolved", 2, at(9))


def test_a_new_fault_does_not_reopen_an_incident_that_is_over(shop):
    shop.send(alert("HighLatency", "price"))
    shop.reach(5)
    shop.send(alert("HighLatency", "price", end=3), alert("HighLatency", "cart", start=4))
    assert [(each.status, each.services) for each in shop.incidents()] == [
        ("open", ("cart",)),
        ("resolved", ("price",)),
    ]


def test_a_data_source_that_is_down_is_one_incident_about_no_service(oncall):
    oncall.send(
        *(alert("DatasourceNoData", name) for name in ("cart", "web")), alert("HighLatency", "cart"), source="grafana"
    )
    assert oncall.groups() == [[], ["cart"]]
    oncall.reach(1)
    asked = []
    oncall.diagnose(lambda episode: asked.append(episode.name) or found(None))
    assert asked == ["HighLatency"]
    assert "about the monitoring" in oncall.only(text="datasource").problem


@pytest.mark.parametrize(
    ("nature", "rules"),
    [
        ("symptom", ["HighErrorRate", "high_latency", "HTTP5xxRate", "Api p99 too slow", "KubeAPIErrorBudgetBurn"]),
        (
            "fault",
            ["KubePodCrashLooping", "CPUThrottlingHigh", "TargetDown", "Unheard-of", "DiskErrors"],
        ),
        ("chore", ["NodeFilesystemSpaceFillingUp", "SSLCertExpiringSoon", "KubeJobFailed", "DiskWillFillIn4Hours"]),
    ],
)
def test_a_rules_name_tells_its_nature(nature, rules):
    assert [nature_of(rule) for rule in rules] == [nature] * len(rules)


def test_several_services_that_fail_on_one_node_alone_are_one_incident(oncall):
    oncall.send(*(alert("PodNotReady", name, node=node) for name, node in [("a", "n1"), ("d", "n1"), ("d", "n2")]))
    oncall.send(alert("PodNotReady", "b", node="n1"))
    assert len(oncall.incidents()) == 3
    oncall.send(alert("PodNotReady", "c", node="n1"))
    assert oncall.groups() == [["a", "b", "c"], ["d"]]
