import polars as pl
import pytest

from housecall.analysis.kubernetes import examine, layout
from housecall.analysis.kubernetes.kinds import KINDS
from housecall.core.globs import fits
from housecall.core.tables import LOGS
from housecall.signals.kubernetes import read_cluster
from housecall.skills.pool import built_in


def test_a_healthy_cluster_has_no_facts(shop):
    assert shop.facts() == []


def test_the_built_in_skills_are_valid_and_judge_every_kind_but_context():
    pool = built_in()
    assert [one for one in pool.broken if one.folder.name.startswith("kubernetes-")] == []
    checks = [check for name, skill in pool.skills.items() if name.startswith("kubernetes-") for check in skill.checks]
    unjudged = {kind.name for kind in KINDS if not any(fits(kind.name, check.when.kind) for check in checks)}
    assert unjudged == {"node.cordoned", "workload.event", "workload.odd"}


def test_the_layout_follows_owners_nodes_and_addresses(shop):
    found = layout(shop.cluster())
    assert found.workloads["db-7d9f8c6b5-x2x4z"] == "db"
    assert found.nodes == {"web": ("node/n1",), "api": ("node/n1",), "db": ("node/n2",)}
    assert found.edges == (("api", "db"), ("web", "api"))


def test_a_list_of_pods_alone_is_enough_to_name_workloads():
    table = (
        "NAME                      READY   STATUS             RESTARTS      AGE\n"
        "pay-api-7d9f8c6b5-x2x4z   0/1     CrashLoopBackOff   9 (40s ago)   2d\n"
        "queue-0                   1/1     Running            3 (2d ago)    9d\n"
        "report-29000000-b7k2p     0/1     Error              0             9d\n"
        "debug-shell               1/1     Running            0             1h\n"
    )
    cluster = read_cluster({"kubectl get pods": table}, {}).cluster
    assert list(layout(cluster).workloads.values()) == ["pay-api", "queue", "report", "debug-shell"]
    assert {fact.component for fact in examine(cluster, pl.DataFrame(schema=LOGS), None)} == {"pay-api"}


def test_trouble_in_an_unrelated_namespace_is_left_out_until_it_is_called(shop):
    shop.app("ledger", 7000, namespace="finance")
    shop.crashing("ledger")
    shop.is_quiet()
    shop.variable("api", "LEDGER_URL", "http://ledger.finance.svc.cluster.local:7000/v1")
    shop.blames("ledger", "runtime.crash", score=0.5)


def test_zero_replicas_matter_when_a_service_is_left_with_nothing(shop):
    shop.declare("api.yaml", shop.objects["Deployment", "api"])
    shop.podless("api")
    shop.objects["Deployment", "api"]["spec"]["replicas"] = 0
    shop.blames("api", "workload.scaled-down", "zero replicas", "should have 1")
    shop.manifests.clear()
    shop.container("web")["env"] = []
    del shop.objects["Service", "api"]
    shop.is_quiet()


def test_a_declared_workload_that_is_gone(shop):
    shop.podless("api")
    shop.declare("api.yaml", shop.objects.pop(("Deployment", "api")))
    shop.blames("api", "workload.absent")
    shop.unlisted.add("Deployment")
    shop.is_quiet()


def test_a_change_by_hand_is_named_once_the_workload_fails(shop):
    shop.declare("api.yaml", shop.objects["Deployment", "api"])
    shop.container("api")["resources"]["requests"]["cpu"] = "0.1"
    shop.container("api")["image"] = "registry.example.com/api:2"
    assert [fact.field for fact in shop.facts()] == ["main image"]
    shop.is_quiet()
    shop.crashing("api")
    shop.blames("api", "workload.drift", "api:2", "api:1", score=0.6)


def test_a_new_pod_beside_a_ready_one_is_just_starting(shop):
    pod = shop.add("Pod", "api-7d9f8c6b5-bbbbb", spec={"nodeName": "n1"}, status={"phase": "Pending"})
    pod["metadata"]["creationTimestamp"] = "2030-01-01T11:59:50Z"
    shop.is_quiet()


def test_a_rollout_that_is_paused_or_past_its_deadline(shop):
    deployment = shop.objects["Deployment", "api"]
    deployment["status"]["conditions"] = [
        {"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}
    ]
    shop.blames("api", "workload.rollout", score=0.4)
    deployment["spec"].update(paused=True, replicas=2)
    shop.blames("api", "workload.paused", score=0.6)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ({"type": "ScalingLimited", "status": "True", "reason": "TooManyReplicas"}, "maximum of 5"),
        ({"type": "ScalingActive", "status": "False", "reason": "FailedGetResourceMetric"}, "FailedGetResourceMetric"),
    ],
)
def test_an_autoscaler_that_cannot_add_pods(shop, condition, words):
    spec = {"scaleTargetRef": {"name": "api"}, "maxReplicas": 5}
    shop.add("HorizontalPodAutoscaler", "api", spec=spec, status={"conditions": [condition]})
    shop.blames("api", "workload.autoscaler", words, score=0.2)


def test_a_failed_job_and_a_daemon_set_without_nodes_are_stated(shop):
    shop.add(
        "Job",
        "seed",
        spec={},
        status={"conditions": [{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]},
    )
    shop.add("DaemonSet", "gpu-agent", spec={}, status={"desiredNumberScheduled": 0})
    assert {(fact.component, fact.kind) for fact in shop.facts()} == {
        ("seed", "workload.job"),
        ("gpu-agent", "workload.no-nodes"),
    }
    shop.is_quiet()
