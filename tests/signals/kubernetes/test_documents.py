import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.signals.kubernetes import read_cluster

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 2
  template:
    spec:
      containers:
        - &main {name: main, image: "api:1", env: [{name: DEBUG, value: true}, {name: PORT, value: 9000}]}
        - {<<: *main, name: second}
"""


def test_a_manifest_is_declared_until_a_server_has_filled_it_in():
    live = DEPLOYMENT + "status: {observedGeneration: 3, replicas: 2}\n"
    cluster = read_cluster({}, {"a.yaml": DEPLOYMENT + "status: {}\n", "b.yaml": live}).cluster
    assert [(one.source, one.desired, one.ready) for one in cluster.declared.workloads] == [("a.yaml", 2, None)]
    assert [(one.source, one.desired, one.ready) for one in cluster.live.workloads] == [("b.yaml", 2, 0)]
    assert [one.value for one in cluster.declared.workloads[0].template.containers[1].variables] == ["true", "9000"]
    assert cluster.listings == ()


def test_the_apis_own_list_gives_its_items_their_kind():
    answer = json.dumps(
        {"kind": "ServiceList", "items": [{"metadata": {"name": "api", "uid": "1"}, "spec": {"ports": [{"port": 80}]}}]}
    )
    (service,) = read_cluster({}, {"services.json": answer}).cluster.live.services
    assert (service.name, service.selector, service.ports[0].target) == ("api", {}, "80")


def test_a_custom_resource_is_not_taken_for_its_namesake():
    custom = "{apiVersion: serving.example.com/v1, kind: Service, metadata: {name: api}}"
    assert read_cluster({}, {"a.yaml": f"{DEPLOYMENT}---\n{custom}"}).cluster.declared.services == ()


BOMB = "kind: Pod\na0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        pytest.param(BOMB, "aliases", id="bomb"),
        pytest.param("kind: Pod\nspec: &loop {spec: *loop}\n", "aliases", id="loop"),
        pytest.param("kind: Pod\nspec: " + "[" * 500, "nests", id="deep"),
        pytest.param("kind: Pod\nspec:\n" + "- " * 100_000, "nests", id="deeper"),
        pytest.param("kind: Secret\ndata: {password: 'hunter2-x\n", "line 4: not valid YAML", id="broken"),
        pytest.param("kind: !!python/object/apply:os.getcwd []\n", "not valid YAML", id="code"),
        pytest.param("kind: Pod\nwhen: 2030-13-45\n", "YAML forbids", id="date"),
        pytest.param("replicas: 3\n", "no `kind`", id="values"),
        pytest.param("kind: Deployment\nmetadata: 3\n", "a Deployment has no `metadata.name`", id="nameless"),
        pytest.param("kind: Service\nmetadata: {name: a}\nspec: []\n", "`spec` of Service a", id="misshapen"),
    ],
)
def test_a_bad_document_is_named_and_its_neighbours_are_kept(document, cause):
    reading = read_cluster({}, {"all.yaml": f"{document}\n---\n{DEPLOYMENT}"})
    (problem,) = reading.problems
    assert (problem.name, problem.outcome, problem.rows) == ("all.yaml", "partial", 1)
    assert cause in problem.detail
    assert "hunter2" not in problem.detail
    assert reading.cluster.declared.workloads[0].name == "api"


@given(st.from_regex(r"Zq7[A-Za-z0-9!%_-]{6,20}", fullmatch=True))
def test_no_credential_is_kept_wherever_it_stood(secret):
    values = {"password": secret, "opaque": secret + "2", "url": f"postgres://u:{secret}@db:5432/x", "DB_PORT": "5432"}
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    container = {
        "name": "main",
        "args": ["--login", secret],
        "env": [{"name": "API_TOKEN", "value": secret + "3"}, {"name": "OTHER", "value": f"x {secret}"}],
        "livenessProbe": {"exec": {"command": ["ping", secret]}},
    }
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(values)}
    objects = [
        {"kind": "Secret", "metadata": {"name": "db", "annotations": applied}, "data": encoded},
        {"kind": "Pod", "metadata": {"name": "api"}, "spec": {"containers": [container]}},
        {"kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"db.password": secret + "4", "file": f"a={secret}"}},
        {"kind": "Event", "involvedObject": {"kind": "Pod", "name": "api"}, "message": f"tried {secret}"},
    ]
    commands = {
        f"kubectl --token={secret} get pods": "",
        "kubectl get nodes": f"error: {secret} was not accepted",
        "kubectl describe secret t": f"Name: t\nNamespace: default\n\nData\n====\ntoken:  {secret}5\n",
    }
    reading = read_cluster(commands, {"all.json": json.dumps(objects)})
    kept = reading.cluster.model_dump_json() + repr(reading)
    assert secret not in kept
    assert encoded["password"] not in kept
    assert {secret, secret + "2", secret + "3", secret + "4"} <= reading.secrets
    assert reading.cluster.declared.secrets[0].values == {"url": "postgres://db:5432", "DB_PORT": "5432"}


def test_a_password_that_looks_like_a_host_is_not_kept_as_one():
    secret = {"kind": "Secret", "metadata": {"name": "db"}, "stringData": {"url": "redis://user:1234/x@cache:6379"}}
    (kept,) = read_cluster({}, {"db.json": json.dumps(secret)}).cluster.declared.secrets
    assert "1234" not in kept.model_dump_json()


def test_a_failed_unit_keeps_its_last_error():
    output = (
        "● kubelet.service - The agent\n"
        "     Loaded: loaded (/lib/systemd/system/kubelet.service; enabled)\n"
        "     Active: failed (Result: exit-code) since Tue 2030-01-01 11:00:00 CET; 1h 2min ago\n\n"
        'Jan 01 11:00:00 n1 kubelet[7]: E0101 11:00:00.1 7 run.go:72] "swap is on"\n'
        "Jan 01 11:00:00 n1 systemd[1]: Stopped.\n\n"
        "● containerd.service - The runtime\n"
        "     Loaded: loaded (/lib/systemd/system/containerd.service; enabled)\n"
        "     Active: active (running) since Tue 2030-01-01 09:00:00 CET; 3h ago\n"
    )
    command = "ssh -i key -p 22 ops@n1 'sudo systemctl status kubelet containerd'"
    kubelet, containerd = read_cluster({command: output}, {}).cluster.host_services
    assert (kubelet.host, kubelet.state, kubelet.age, containerd.state) == ("n1", "failed", 3720, "active")
    assert kubelet.last_line.endswith('"swap is on"')


def test_a_unit_that_was_told_to_stop_is_not_explained_by_its_parting_errors():
    output = (
        "○ kubelet.service - The agent\n"
        "     Loaded: loaded (/lib/systemd/system/kubelet.service; enabled)\n"
        "     Active: inactive (dead) since Tue 2030-01-01 11:00:00 CET; 2min ago\n\n"
        'Jan 01 11:00:00 n1 kubelet[7]: E0101 11:00:00.1 7 run.go:72] "watch closed"\n'
        "Jan 01 11:00:00 n1 systemd[1]: Stopped The agent.\n"
        "Jan 01 11:00:00 n1 systemd[1]: kubelet.service: Consumed 2s CPU time.\n"
    )
    (kubelet,) = read_cluster({"ssh n1 systemctl status kubelet": output}, {}).cluster.host_services
    assert kubelet.last_line.endswith("Stopped The agent.")


def test_documents_that_need_no_name_are_no_problem():
    others = "kind: Kustomization\n---\nkind: Job\nmetadata: {generateName: a-}\n"
    assert read_cluster({}, {"a.yaml": f"{DEPLOYMENT}---\n{others}"}).problems == ()


def test_a_nameless_secret_still_has_its_credentials_masked():
    assert "hunter2-x" in read_cluster({}, {"a.yaml": "kind: Secret\nstringData: {password: hunter2-x}"}).secrets
