"""The API shows the present. An earlier event is explained only by what had begun by then."""

import copy
from datetime import timedelta

import pytest

import housecall
from housecall.analysis.kubernetes import layout
from housecall.core.records import Window
from tests.signals.live.kubernetes.scripted import DAY, HOUR, LONG, MINUTE

QUOTA = "exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2"


@pytest.fixture
def cluster(scripted):
    scripted.app("web", env=[{"name": "CART_URL", "value": "http://cart:8080"}])
    scripted.app("cart")
    return scripted


def blamed(cluster, ago, **options):
    report = housecall.diagnose(at=cluster.now - ago, namespace="shop", save=False, **options)
    return [cause.component for cause in report.causes[:1]]


def bad_image(cluster, age):
    cluster.fail(cluster.get("Pod", "cart"), age, "ErrImagePull", "shop/cart:1: not found")


def crash_loop_by_its_event(cluster, age):
    cluster.crash(pod := cluster.get("Pod", "cart"), restarts=age // (5 * MINUTE))
    cluster.event("Pod", pod, "BackOff", "Back-off restarting failed container", age, count=4 * (age // MINUTE))


def wrong_selector(cluster, age):
    (service := cluster.get("Service", "cart"))["spec"]["selector"] = {"app": "kart"}
    cluster.write(service, age)


def scaled_to_zero(cluster, age):
    cluster.objects["Pod"].remove(cluster.get("Pod", "cart"))
    for kind in ("Deployment", "ReplicaSet"):
        (one := cluster.get(kind, "cart"))["spec"]["replicas"] = 0
        one["status"] = {"observedGeneration": 2}
    cluster.write(cluster.get("ReplicaSet", "cart"), age)


def full_quota(cluster, age):
    cluster.add("ResourceQuota", "small", spec={"hard": {"pods": "2"}}, status={"used": {"pods": "2"}})
    for kind in ("Deployment", "ReplicaSet"):
        (one := cluster.get(kind, "cart"))["spec"]["replicas"] = 3
        one["status"]["conditions"] = [cluster.condition("ReplicaFailure", "True", age) | {"message": QUOTA}]


def dead_node(cluster, age):
    cluster.get("Node", "n1")["status"]["conditions"] = [cluster.condition("Ready", "Unknown", age)]


def full_disk_in_the_log(cluster, age):
    cluster.log(cluster.get("Pod", "cart"), "started", LONG, LONG)
    cluster.log(cluster.get("Pod", "cart"), "write /data/x: no space left on device", age)


FAULTS = {
    bad_image: "cart",
    crash_loop_by_its_event: "cart",
    wrong_selector: "cart",
    scaled_to_zero: "cart",
    full_quota: "namespace/shop",
    dead_node: "node/n1",
    full_disk_in_the_log: "cart",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_of_three_hours_explains_its_own_alert_and_not_last_thursdays(cluster, fault):
    fault(cluster, 3 * HOUR + 2 * MINUTE)
    assert blamed(cluster, 3 * HOUR) == [FAULTS[fault]]
    report = housecall.diagnose(at=cluster.now - 4 * DAY, namespace="shop", save=False)
    assert (report.verdict, report.causes) == ("inconclusive", ())
    assert "state is as of" in report.warnings[0]
    assert f"no sign that it was then: {FAULTS[fault]}" in report.warnings[1]


def test_a_newer_fault_does_not_hide_the_old_one(cluster):
    wrong_selector(cluster, 3 * HOUR)
    cluster.crash(cluster.get("Pod", "web"), restarts=5)
    report = housecall.diagnose(at=cluster.now - 3 * HOUR, namespace="shop")
    assert [cause.component for cause in report.causes] == ["cart"]
    assert report.causes[0].since == cluster.now - 3 * HOUR


def test_a_crash_loop_whose_events_have_gone_is_dated_by_its_restarts(cluster):
    (pod,) = cluster.app("pay", age=3 * HOUR)
    cluster.crash(pod, restarts=40)
    assert blamed(cluster, 3 * HOUR) == ["pay"]
    cluster.crash(pod, restarts=13)  # forty minutes' worth
    assert blamed(cluster, 3 * HOUR) == []


def test_a_blip_on_thursday_does_not_date_todays_crash_loop(cluster):
    cluster.crash(pod := cluster.get("Pod", "cart"), restarts=300)
    cluster.event("Pod", pod, "BackOff", "Back-off restarting failed container", 4 * DAY, count=250)
    cluster.event("Pod", pod, "Unhealthy", "Liveness probe failed: timeout", 4 * DAY, count=900)
    assert blamed(cluster, 4 * DAY) == []


@pytest.mark.parametrize(("image", "expected"), [("shop/cart:1", ["cart"]), ("shop/cart:2", [])])
def test_a_restart_since_the_alert_keeps_the_fault_and_a_new_template_does_not(cluster, image, expected):
    deployment = cluster.get("Deployment", "cart")
    deployment["status"] = {"replicas": 1, "conditions": [cluster.condition("Available", "False", 3 * HOUR)]}
    cluster.objects["Pod"].remove(cluster.get("Pod", "cart"))
    (old := cluster.get("ReplicaSet", "cart"))["spec"]["replicas"] = old["status"]["replicas"] = 0
    deployment["spec"]["template"] = template = copy.deepcopy(old["spec"]["template"])
    template["spec"]["containers"][0]["image"] = image
    cluster.write(deployment, 10 * MINUTE)
    cluster.crash(cluster.replica_set("cart", "77c4d9f6b", template, 1, 10 * MINUTE)[0], restarts=5)
    assert blamed(cluster, 3 * HOUR) == expected


def test_a_deletion_has_no_date_so_it_is_not_blamed(cluster):
    cluster.objects["Service"].remove(cluster.get("Service", "cart"))
    assert blamed(cluster, timedelta(0)) == ["cart"]
    assert blamed(cluster, 4 * DAY) == []


def test_what_broke_after_an_alert_resolved_is_not_its_cause(cluster):
    bad_image(cluster, 5 * MINUTE)
    alert = {"status": "resolved", "labels": {"alertname": "Slow"}, "startsAt": cluster.ago(20 * MINUTE)}
    assert blamed(cluster, 20 * MINUTE) == ["cart"]
    assert blamed(cluster, 20 * MINUTE, alert={"alerts": [alert | {"endsAt": cluster.ago(15 * MINUTE)}]}) == []


def test_where_new_pods_run_says_nothing_of_where_the_old_ones_ran(cluster):
    cluster.app("pay", age=HOUR)
    state = cluster.fetch("kubernetes.state").cluster
    thursday = Window(start=cluster.now - 4 * DAY, end=cluster.now - 4 * DAY + HOUR)
    assert set(layout(state, "shop").nodes) == {"web", "cart", "pay"}
    assert set(layout(state, "shop", thursday).nodes) == {"web", "cart"}
