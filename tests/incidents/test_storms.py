"""Storms with no call graph and no diagnosis to help: few incidents, and what is unrelated stays apart."""

import random

import pytest

from housecall.incidents.editing import split
from housecall.incidents.triage import AT_ONCE, triage
from housecall.store.incidents import Incidents
from tests.oncall import SHOP, alert, found

_rng = random.Random(0)
WORDS = ["".join(_rng.choices("bcdgkmnz", k=10)) for _ in range(80)]
KUBE = ("KubePodNotReady", "KubePodCrashLooping", "KubeContainerWaiting")
STATE_METRICS = {"job": "kube-state-metrics", "instance": "10.0.0.9:8080", "container": "kube-state-metrics"}

STORMS = {
    "numbered rules": lambda n: alert(f"Alarm{n}", f"svc-{n}"),
    "a rule for each service": lambda n: alert(f"{WORDS[n % 40].title()}Down", WORDS[n % 40], pod=f"p{n}"),
    "names with nothing in common": lambda n: alert(WORDS[n % 30], WORDS[40 + n % 30], pod=f"p{n}"),
    "several faults on each service": lambda n: alert(KUBE[n % 3], WORDS[n % 40], pod=f"p{n}"),
    "many rules at random": lambda n: alert(f"R{n * n % 23}", WORDS[n % 61], pod=f"p{n}"),
}


@pytest.mark.parametrize("make", STORMS.values(), ids=STORMS)
def test_a_storm_is_one_incident_whatever_its_rules_are_called(oncall, make):
    storm = [make(n) for n in range(400)]
    unrelated = [alert("QueueBacklog", "payslips"), alert("CertificateExpiringSoon", "vault")]
    oncall.send(*storm[:100], unrelated[0], *storm[100:300])
    oncall.send(unrelated[1], *storm[300:])
    assert sorted(incident.alert_count for incident in oncall.incidents()) == [1, 1, 400]


def test_many_lone_alerts_with_rules_of_their_own_are_no_storm(oncall):
    oncall.send(*(alert(WORDS[n], WORDS[40 + n]) for n in range(40)))
    assert len(oncall.incidents()) == 40


def test_a_storm_claims_no_cause_ends_in_time_and_can_be_split(oncall):
    oncall.send(*(alert(f"Alarm{n}", f"svc-{n}") for n in range(220)))
    storm = oncall.only()
    [episode] = oncall.episodes(service="svc-219")
    assert "No shared cause is known" in episode.joined_because
    oncall.reach(6)
    oncall.send(alert("Alarm999", "svc-999", start=6))
    split(oncall.store, storm.id, [episode.id], "ann", oncall.now)
    oncall.send(alert("Alarm7", "svc-7", start=4, pod="another"))
    assert sorted(incident.alert_count for incident in oncall.incidents()) == [1, 1, 220]


@pytest.mark.parametrize("first", [True, False])
def test_a_rule_that_floods_one_namespace_says_nothing_about_another(oncall, first):
    flood = [alert("HighErrorRate", f"s{n}", namespace="shop") for n in range(15)]
    other = [alert("HighErrorRate", "payroll", namespace="hr")]
    for alerts in (other, flood) if first else (flood, other):
        oncall.send(*alerts)
    assert sorted(incident.alert_count for incident in oncall.incidents()) == [1, 15]


def test_a_rule_that_fires_across_namespaces_is_one_incident(oncall):
    oncall.send(*(alert("TargetDown", f"s{n}", namespace=f"team{n}") for n in range(15)))
    assert oncall.only().alert_count == 15


def test_a_flood_that_names_no_cluster_does_not_bridge_two(oncall):
    for cluster in ("eu", "us"):
        oncall.send(*(alert("TargetDown", f"{cluster}{n}", env=cluster) for n in range(6)))
    oncall.send(alert("TargetDown", "nowhere"))
    assert not any({"eu0", "us0"} <= set(services) for services in oncall.groups())


def test_a_fleet_has_one_incident_for_each_cluster(oncall):
    oncall.send(*(alert("NodeDown", cluster=f"c{n % 60}", instance=f"i{n}") for n in range(660)))
    assert [incident.alert_count for incident in oncall.incidents()] == [11] * 60


def test_alerts_are_not_related_by_the_exporter_or_the_scrape_job_that_they_came_through(oncall):
    oncall.send(
        alert("KubeHpaMaxedOut", namespace="shop", horizontalpodautoscaler="cart", **STATE_METRICS),
        alert("KubeQuotaExceeded", namespace="data", **STATE_METRICS),
        alert("TargetGone", job="kubernetes-pods", instance="10.1.0.1:80"),
        alert("ClockSkew", job="kubernetes-pods", instance="10.1.0.2:80"),
    )
    assert oncall.groups() == [[], ["cart"], ["node/10.1.0.1"], ["node/10.1.0.2"]]


def test_a_failed_node_does_not_account_for_a_service_that_fails_on_other_nodes_too(oncall):
    oncall.configure(calls=SHOP)
    oncall.send(alert("KubeNodeNotReady", node="n1"), alert("KubePodNotReady", "cart", node="n1"))
    oncall.send(*(alert("ContainerOOMKilled", "price", node=node) for node in ("n2", "n3")))
    oncall.reach(1)
    oncall.diagnose(lambda _: found("node/n1", "cart", "price", calls=SHOP))
    assert oncall.groups() == [["cart", "node/n1"], ["price"]]


def test_triage_gives_way_while_alerts_keep_coming(oncall, monkeypatch):
    oncall.post(*(alert("HighLatency", "cart", pod=f"p{n}") for n in range(3 * AT_ONCE)))
    editing, turns = Incidents.editing, iter(range(100))

    def after_a_webhook(incidents, now):
        oncall.post(alert("HighLatency", "cart", pod=f"late{next(turns)}"))
        return editing(incidents, now)

    with monkeypatch.context() as patch:
        patch.setattr(Incidents, "editing", after_a_webhook)
        assert triage(oncall.store, oncall.settings, oncall.now) == AT_ONCE
    assert triage(oncall.store, oncall.settings, oncall.now) == 2 * AT_ONCE + 2
