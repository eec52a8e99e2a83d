import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from housecall.analysis.kubernetes import examine
from housecall.core import cluster as records
from housecall.core.tables import LOGS
from housecall.signals.kubernetes import read_cluster

POD = """\
Name:             api-0
Namespace:        shop
Service Account:  robot
Node:             n1/192.0.2.1
Labels:           app=api
                  tier=back
Status:           Running
IP:               10.1.0.4
Controlled By:    StatefulSet/api
Containers:
  main:
    Image:       registry.example.com:5000/api:1
    Ports:       9000/TCP (grpc), 53/UDP
    Host Ports:  0/TCP, 53/UDP
    Command:
      serve
    Args:
      --note
      Image: not this one
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       Error
      Message:      boom
in two lines
      Exit Code:    2
      Started:      Tue, 01 Jan 2030 19:59:00 +0800
      Finished:     Tue, 01 Jan 2030 19:59:30 +0800
    Ready:          False
    Restart Count:  3
    Limits:
      memory:   256Mi
    Liveness:   http-get https://:admin/up delay=5s timeout=2s period=7s #success=1 #failure=4
    Readiness:  grpc <pod>:9000 orders delay=0s timeout=1s period=10s #success=1 #failure=3
    Startup:    exec [test -f /ready] delay=0s timeout=1s period=10s #success=1 #failure=3
    Environment Variables from:
      flags  ConfigMap with prefix 'F_'  Optional: true
    Environment:
      DB_ADDR:  db:5432
      POD:      api-0 (v1:metadata.name)
      MODE:     <set to the key 'mode' in secret 'conf'>  Optional: false
    Mounts:
      /data from data (ro,path="sub")
Conditions:
  Type              Status
  Ready             False
Volumes:
  data:
    Type:       PersistentVolumeClaim (a reference to a PersistentVolumeClaim in the same namespace)
    ClaimName:  data-0
Node-Selectors:  disk=ssd
Tolerations:     gpu=yes:NoSchedule
                 op=Exists
Events:
  Type     Reason     Age                From     Message
  ----     ------     ----               ----     -------
  Warning  Unhealthy  9s (x5 over 2m3s)  kubelet  Liveness probe failed: first
second line
  Normal   Pulled     1m  kubelet  Pulled it
"""

OTHERS = """\
Name:           agent
Selector:       app=agent,tier in (a,b)
Desired Number of Nodes Scheduled: 3
Current Number of Nodes Scheduled: 2
Pod Template:
  Labels:  app=agent
  Containers:
   main:
    Image:  agent:1


Name:              api
Namespace:         shop
Selector:          app=api
Type:              ClusterIP
IP:                10.96.0.7
Port:              <unset>  80/TCP
TargetPort:        grpc/TCP
Port:              dns  53/UDP
TargetPort:        5353/UDP
Session Affinity:  None


Name:             edge
Labels:           <none>
Namespace:        shop
Default backend:  <default>
TLS:
  edge-tls terminates shop.example.com
Rules:
  Host              Path  Backends
  ----              ----  --------
  shop.example.com
                    /      web:80 (10.1.0.3:8080)
                    /api   apii:grpc (<error: services "apii" not found>)


Name:         fence
Namespace:    shop
Created on:   2030-01-01 09:00:00 +0000 UTC
Spec:
  PodSelector:     <none> (Allowing the specific traffic to all pods in this namespace)
  Allowing ingress traffic:
    To Port: 9000/TCP
    From:
      NamespaceSelector: <none>
      PodSelector: app=web
    ----------
    To Port: <any> (traffic allowed to all ports)
    From:
      IPBlock:
        CIDR: 192.0.2.0/24
  Allowing egress traffic:
    <none> (Selected pods are isolated for egress connectivity)
  Policy Types: Ingress, Egress


Name:               n1
Roles:              control-plane
Taints:             gpu=yes:NoSchedule
                    old:NoExecute
Unschedulable:      true
Lease:
  RenewTime:       Tue, 01 Jan 2030 12:00:00 +0000
Allocatable:
  cpu:   2
Non-terminated Pods:          (4 in total)
Allocated resources:
  (Total limits may be over 100 percent, i.e., overcommitted.)
  Resource           Requests     Limits
  --------           --------     ------
  cpu                750m (37%)   1 (50%)


Name:              disk
Labels:            tier=gold
StorageClass:      fast
Status:            Bound
Claim:             shop/data-0
Reclaim Policy:    Retain
Access Modes:      RWO,ROX
Capacity:          5Gi
Node Affinity:
  Required Terms:
    Term 0:        zone in [a, b]


Name:         team
Namespace:    shop
Resource      Used  Hard
--------      ----  ----
requests.cpu  900m  1


Name:       bounds
Namespace:  shop
Type        Resource  Min  Max  Default Request  Default Limit  Max Limit/Request Ratio
----        --------  ---  ---  ---------------  -------------  -----------------------
Container   cpu       -    2    2                2              -


Name:         flags
Namespace:    shop

Data
====
app.yaml:
----
Error: not kubectl's

mode: fast
level:
----
3

BinaryData
====
logo.png: 12 bytes

Events:  <none>
"""
BOTH = "kubectl describe all,ing,netpol,no,pv,quota,limits,cm -n shop"


def test_a_pod():
    live = read_cluster({"kubectl describe pod api-0": POD}, {}).cluster.live
    (pod,) = live.pods
    (main,) = pod.spec.containers
    (status,) = pod.containers
    assert (pod.namespace, pod.owner, pod.node, pod.ready) == ("shop", "StatefulSet/api", "n1", False)
    assert (pod.status, pod.labels) == ("CrashLoopBackOff", {"app": "api", "tier": "back"})
    assert (main.image, main.command) == ("registry.example.com:5000/api:1", "serve --note Image: not this one")
    assert main.ports == (records.Port(number=9000, name="grpc"), records.Port(number=53, protocol="UDP", host_port=53))
    assert main.probes == (
        records.Probe(type="startup", protocol="exec", target="test -f /ready"),
        records.Probe(
            type="liveness", protocol="https", port="admin", target="/up", delay=5, timeout=2, period=7, failures=4
        ),
        records.Probe(type="readiness", protocol="grpc", port="9000", target="orders"),
    )
    assert [variable.value for variable in main.variables] == ["db:5432", None, None]
    assert main.variables[2].reference == records.Reference(kind="Secret", name="conf", keys=("mode",))
    assert main.variables_from == (records.Reference(kind="ConfigMap", name="flags", optional=True, prefix="F_"),)
    assert main.mounts == (records.Mount(path="/data", volume="data", read_only=True, sub_path="sub"),)
    assert pod.spec.volumes[0].references[0].name == "data-0"
    assert pod.spec.tolerations == (
        records.Toleration(key="gpu", value="yes", effect="NoSchedule"),
        records.Toleration(),
    )
    assert (status.restarts, status.previous.exit_code, status.previous.message) == (3, 2, "boom in two lines")
    assert [(event.message, event.count, event.age) for event in live.events] == [
        ("Liveness probe failed: first second line", 5, 9),
        ("Pulled it", 1, 60),
    ]


def test_many_objects_of_many_kinds_in_one_output():
    reading = read_cluster({BOTH: POD + "\n\n" + OTHERS}, {})
    live = reading.cluster.live
    assert reading.problems == ()
    assert [(one.kind, one.namespace, one.desired, one.current) for one in live.workloads] == [
        ("DaemonSet", "shop", 3, 2)
    ]
    assert live.workloads[0].selector[1].values == ("a", "b")
    assert [(one.name, one.port, one.target) for one in live.services[0].ports] == [
        ("", 80, "grpc"),
        ("dns", 53, "5353"),
    ]
    assert [(one.path, one.service, one.port) for one in live.ingresses[0].routes] == [
        ("/", "web", "80"),
        ("/api", "apii", "grpc"),
    ]
    assert live.ingresses[0].tls_secrets == ("edge-tls",)
    (fence,) = live.network_policies
    assert (fence.selector, fence.egress) == ((), ())
    assert [(rule.ports, rule.peers[0].namespaces, rule.peers[0].cidr) for rule in fence.ingress] == [
        (("9000",), (), ""),
        ((), None, "192.0.2.0/24"),
    ]
    (node,) = live.nodes
    assert (node.control_plane, node.cordoned, node.requested) == (True, True, {"cpu": "750m", "pods": "4"})
    assert [taint.key for taint in node.taints] == ["gpu", "old"]
    assert live.pods[0].restart_age == 30
    (volume,) = live.volumes
    assert (volume.claim, volume.access_modes) == ("shop/data-0", ("ReadWriteOnce", "ReadOnlyMany"))
    assert volume.node_affinity == ((records.Requirement(key="zone", values=("a", "b")),),)
    assert (live.quotas[0].used, live.quotas[0].hard) == ({"requests.cpu": "900m"}, {"requests.cpu": "1"})
    assert live.limit_ranges[0].limits == (records.Limit(maximum={"cpu": "2"}),)
    assert live.config_maps[0].values == {"app.yaml": "Error: not kubectl's\n\nmode: fast", "level": "3"}
    assert live.config_maps[0].keys == ("app.yaml", "level", "logo.png")


def test_a_manifest_supplies_what_a_description_leaves_out():
    described = POD.replace("Status:           Running", "Status:           Pending").replace("n1/192.0.2.1", "<none>")
    described = described[: described.index("    State:")]
    template = "{spec: {schedulerName: batch, containers: [{name: main}]}}"
    manifest = f"kind: StatefulSet\nmetadata: {{name: api}}\nspec: {{template: {template}}}"
    cluster = read_cluster({"kubectl describe pod api-0": described}, {"api.yaml": manifest}).cluster
    assert "scheduling.scheduler" in {fact.kind for fact in examine(cluster, pl.DataFrame(schema=LOGS), "shop")}


LINES = (POD + OTHERS).splitlines()


@given(
    st.dictionaries(st.integers(0, len(LINES) - 1), st.text(" :/-(=,\t²xN1\n", max_size=8), max_size=25), st.booleans()
)
def test_a_mangled_description_is_read_or_refused_and_the_result_can_be_stored(damage, keep_keys):
    lines = [
        (line.partition(":")[0] + ": ") * keep_keys + damage[number] if number in damage else line
        for number, line in enumerate(LINES)
    ]
    reading = read_cluster({BOTH: "\n".join(lines)}, {})
    assert reading.cluster or reading.problems
    if reading.cluster:
        assert records.Cluster.model_validate_json(reading.cluster.model_dump_json()) == reading.cluster
        assert all(fact.evidence for fact in examine(reading.cluster, pl.DataFrame(schema=LOGS), None))
