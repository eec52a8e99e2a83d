import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.signals.kubernetes import read_cluster
from housecall.signals.kubernetes.notation import rows, seconds

PODS = """\
NAME      READY   STATUS             RESTARTS        AGE     IP         NODE     NOMINATED NODE   READINESS GATES
api-0     0/1     CrashLoopBackOff   4 (2m10s ago)   3d11h   10.1.0.4   n1       <none>           <none>
queue-0   0/2     Pending            0               5s      <none>     <none>   <none>           <none>
"""


def read(command, output):
    reading = read_cluster({command: output}, {})
    assert reading.problems == ()
    return reading.cluster


def test_a_wide_list_of_pods():
    api, queue = read("kubectl get po -n shop -o wide", PODS).live.pods
    assert (api.namespace, api.status, api.ready, api.node) == ("shop", "CrashLoopBackOff", False, "n1")
    assert (api.restarts, api.restart_age, api.age) == (4, 130, 298800)
    assert (queue.node, queue.labels) == ("", None)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + PODS.replace("\n", "\r\n"),
        "\n".join(" ".join(line.split()) for line in PODS.splitlines()),
        "Warning: v1 is old\n" + PODS.replace("Pending", "\x1b[33mPending\x1b[0m") + "\n\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert read("kubectl get pods -owide", saved) == read("kubectl get pods -owide", PODS)


def test_tables_of_the_same_objects_add_up():
    labelled = (
        "NAME    READY   STATUS    RESTARTS   AGE   LABELS\napi-0   0/1     Running   4          3d    app=api,tier=1\n"
    )
    commands = {"kubectl get pods -n shop -o wide": PODS, "kubectl --namespace=shop get pods --show-labels": labelled}
    api = read_cluster(commands, {}).cluster.live.pods[0]
    assert (api.node, api.labels) == ("n1", {"app": "api", "tier": "1"})


def test_several_kinds_in_all_namespaces():
    cluster = read(
        "kubectl get all -A",
        "NAMESPACE   NAME          TYPE       CLUSTER-IP   EXTERNAL-IP   PORT(S)               AGE\n"
        "shop        service/api   NodePort   10.96.0.7    <none>        80:30080/TCP,53/UDP   1d\n\n"
        "NAMESPACE   NAME                  READY   UP-TO-DATE   AVAILABLE   AGE\n"
        "ops         deployment.apps/api   1/3     3            1           1d\n",
    )
    assert [(port.port, port.protocol) for port in cluster.live.services[0].ports] == [(80, "TCP"), (53, "UDP")]
    assert [(one.namespace, one.ready, one.desired) for one in cluster.live.workloads] == [("ops", 1, 3)]
    assert cluster.listing("Pod", "anywhere")
    assert not cluster.listing("Secret", "shop")


def test_empty_cells_keep_their_columns():
    (claim,) = read(
        "kubectl get pvc",
        "NAME   STATUS    VOLUME   CAPACITY   ACCESS MODES   STORAGECLASS   AGE\n"
        "data   Pending                                      fast           2m\n",
    ).live.claims
    assert (claim.phase, claim.volume, claim.size, claim.storage_class) == ("Pending", "", "", "fast")


def test_events():
    (event,) = read(
        "kubectl events -n shop",
        "LAST SEEN           TYPE      REASON    OBJECT      MESSAGE\n"
        "20s (x7 over 10m)   Warning   BackOff   Pod/api-0   Back-off  restarting\n",
    ).live.events
    assert (event.kind, event.name, event.namespace, event.warning) == ("Pod", "api-0", "shop", True)
    assert (event.age, event.first_age, event.count) == (20, 600, 7)


@pytest.mark.parametrize("output", ["", "No resources found in shop namespace.\n"])
def test_an_empty_list_proves_that_there_are_none(output):
    cluster = read("kubectl get secrets -n shop", output)
    assert cluster.listing("Secret", "shop")
    assert not cluster.listing("Secret", "ops")


@pytest.mark.parametrize("narrowing", ["api-0", "-l app=api", "--field-selector status.phase=Pending", "| head -3"])
def test_a_narrowed_list_proves_nothing(narrowing):
    assert read(f"kubectl get pods -n shop {narrowing}", PODS).listings == ()


def test_a_command_without_a_namespace_does_not_speak_for_one_named_elsewhere():
    cluster = read_cluster({"kubectl get secrets": "", "kubectl get pods -n shop": PODS}, {}).cluster
    assert not cluster.listing("Secret", "shop")


@pytest.mark.parametrize(
    ("command", "output", "cause"),
    [
        ("kubectl get secrets", "Error from server (Forbidden): secrets is forbidden", "Forbidden"),
        ("kubectl get secrets", "The connection to the server localhost:8080 was refused", "refused"),
        ("kubectl get secrets --no-headers", "db   Opaque   1   3d", "headings"),
        ("kubectl get secrets -o name", "secret/db", "-o wide"),
        ("kubectl get 'secrets", "", "quote"),
        ("kubectl describe secrets", "gibberish", "Name:"),
        ("ssh n1 systemctl status kubelet", "ssh: connect to host n1 port 22: No route to host", "No route"),
        ("uptime", "up 3 days", "only"),
    ],
)
def test_what_cannot_be_read_is_named_and_the_rest_is_used(command, output, cause):
    reading = read_cluster({command: output, "kubectl get pods": PODS}, {})
    (problem,) = reading.problems
    assert (problem.name, problem.outcome) == (command, "failed")
    assert cause in problem.detail
    assert len(reading.cluster.live.pods) == 2
    assert [listing.kind for listing in reading.cluster.listings] == ["Pod"]


def test_nothing_readable_gives_no_cluster():
    assert read_cluster({"kubectl get widgets.example.com": "NAME\nw"}, {"empty.yaml": "# nothing"}).cluster is None


@given(st.lists(st.tuples(*[st.from_regex(r"([a-z0-9]{1,9}( [a-z]{1,4})?)?", fullmatch=True)] * 2), max_size=5))
def test_any_aligned_table_reads_back(cells):
    table = [("NAME", "ACCESS MODES", "AGE"), *(("x", *row) for row in cells)]
    widths = [max(map(len, column)) + 3 for column in zip(*table, strict=True)]
    lines = ["".join(map(str.ljust, row, widths)).rstrip() for row in table]
    assert [(row["ACCESS MODES"], row["AGE"]) for row in rows(lines)] == cells


@given(st.integers(0, 99), st.integers(0, 59))
def test_ages_as_kubectl_and_systemd_write_them(hours, minutes):
    assert seconds(f"{hours}h{minutes}m") == seconds(f"{hours}h {minutes}min ago") == hours * 3600 + minutes * 60
