import pytest

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def nodes(shop):
    return [shop.objects["Node", name] for name in ("n1", "n2")]


def add_control_plane(shop):
    taints = [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]
    node = shop.add("Node", "cp", spec={"taints": taints}, status={})
    node["metadata"]["labels"] = {"node-role.kubernetes.io/control-plane": ""}


def require(shop, **requirement):
    shop.spec("api")["affinity"] = {
        "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}}
    }


def test_a_selector_that_no_node_matches(shop):
    nodes(shop)[0]["metadata"]["labels"]["disk"] = "hdd"
    shop.spec("api")["nodeSelector"] = {"disk": "ssd"}
    shop.pending("api")
    shop.blames("api", "scheduling.selector", "disk=ssd", "disk=hdd")


@pytest.mark.parametrize(
    ("operator", "values"), [("In", ["9"]), ("NotIn", ["4"]), ("DoesNotExist", []), ("Gt", ["4"]), ("Lt", ["4"])]
)
def test_an_affinity_that_no_worker_meets_is_not_put_down_to_the_control_plane(shop, operator, values):
    add_control_plane(shop)
    for node in nodes(shop):
        node["metadata"]["labels"]["cores"] = "4"
    require(shop, key="cores", operator=operator, values=values)
    shop.pending("api")
    shop.blames("api", "scheduling.affinity", "cores=4")


def test_the_chosen_node_is_cordoned_though_the_event_also_speaks_of_selectors(shop):
    shop.spec("api")["nodeSelector"] = {"kubernetes.io/hostname": "n2"}
    nodes(shop)[1]["spec"]["unschedulable"] = True
    shop.pending("api", "1 node(s) didn't match Pod's node affinity/selector, 1 node(s) were unschedulable")
    shop.blames("api", "scheduling.cordon", "n2")


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"key": "gpu", "value": "no"}, False),
        ({"key": "gpu", "value": "yes", "effect": "NoExecute"}, False),
        ({"key": "gpu", "value": "yes"}, True),
        ({"operator": "Exists"}, True),
    ],
)
def test_a_taint_needs_a_toleration_that_agrees_in_every_field(shop, toleration, tolerated):
    add_control_plane(shop)
    for node in nodes(shop):
        node["spec"]["taints"] = [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]
    shop.spec("api")["tolerations"] = [toleration]
    shop.pending("api")
    if tolerated:
        shop.blames("api", "workload.unready", score=0.5)
    else:
        shop.blames("api", "scheduling.taint", "gpu=yes:NoSchedule", "n1, n2")


@pytest.mark.parametrize(
    ("resource", "asked", "free"), [("cpu", "3", "1900m"), ("memory", "8Gi", "3.88Gi"), ("example.com/gpu", "1", "0")]
)
def test_a_request_that_fits_nowhere(shop, resource, asked, free):
    shop.container("api")["resources"]["requests"][resource] = asked
    shop.pending("api")
    shop.blames("api", "scheduling.resources", resource, f"requests {asked}", f"{free} free")


def test_a_host_port_that_is_taken_everywhere(shop):
    for name in ("web", "api", "db"):
        shop.container(name)["ports"][0]["hostPort"] = 80
    shop.pending("api")
    shop.blames("api", "scheduling.host-port", "80", "web-")


@pytest.mark.parametrize(
    ("rule", "apps", "kind"),
    [
        ("podAntiAffinity", ["web", "db"], "scheduling.anti-affinity"),
        ("podAffinity", ["cache"], "scheduling.pod-affinity"),
    ],
)
def test_rules_about_other_pods(shop, rule, apps, kind):
    selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": apps}]}
    shop.spec("api")["affinity"] = {
        rule: {REQUIRED: [{"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}]}
    }
    shop.pending("api")
    shop.blames("api", kind, apps[0])


@pytest.mark.parametrize(
    ("setting", "kind", "word"),
    [
        (
            {"topologySpreadConstraints": [{"topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"}]},
            "scheduling.spread",
            "rack",
        ),
        ({"schedulerName": "batch"}, "scheduling.scheduler", "batch"),
        ({"schedulingGates": [{"name": "example.com/approval"}]}, "scheduling.gate", "approval"),
        ({"nodeName": "n9"}, "scheduling.node-name", "n9"),
    ],
)
def test_other_settings_that_hold_a_pod(shop, setting, kind, word):
    shop.pending("api")
    shop.spec("api").update(setting)
    shop.blames("api", kind, word)


def test_without_the_nodes_the_rule_that_stopped_the_furthest_node_is_quoted(shop):
    shop.unlisted.add("Node")
    shop.pending("api", "1 node(s) had untolerated taint {a: b}, 1 Insufficient memory")
    verdict = shop.blames("api", "scheduling.reported", "Insufficient memory")
    assert "taint" not in verdict.summary


def test_the_evidence_says_in_words_what_keeps_a_pod_off_a_node(shop):
    shop.spec("api")["nodeSelector"] = {"kubernetes.io/hostname": "n1"}
    shop.container("api")["resources"]["requests"]["memory"] = "20Gi"
    shop.objects["Node", "n1"]["spec"]["unschedulable"] = True
    shop.pending("api")
    (fact,) = [fact for fact in shop.facts() if fact.kind == "scheduling.cordon"]
    assert [one.detail for one in fact.evidence[:2]] == [
        "Node n1 cannot take the pod: it is cordoned; "
        "the pod's memory request is 20Gi, and the node has 3.88Gi free of 4Gi",
        "The pod asks for kubernetes.io/hostname=n1, which leaves n1",
    ]
