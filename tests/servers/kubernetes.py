"""A real control plane on loopback: etcd, API server, controllers and scheduler.

There is no kubelet. Nodes are bare objects, tests set their pods' status, and a stand-in serves the logs.
"""

import base64
import json
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import httpx
import trustme

from tests.servers.process import HOST, answers, free_ports, program, running
from tests.servers.stand_in import Said, stand_in

ADMIN_TOKEN = "admin-7c1f09be55d2"
NODES = ("n1", "n2")
# Not the node lifecycle controller, which would soon find the nodes dead.
CONTROLLERS = "deployment,replicaset,statefulset,daemonset,resourcequota,endpointslice,serviceaccount"


def stamp(time):
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def make_certificates(folder):
    """An authority, and from it `server` (for loopback and api.test) and `client` (an administrator)."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.crt")
    for name, made in (
        ("server", authority.issue_cert(HOST, "api.test")),
        ("client", authority.issue_cert("admin.test", common_name="admin", organization_name="system:masters")),
    ):
        made.cert_chain_pems[0].write_to_path(folder / f"{name}.crt")
        made.private_key_pem.write_to_path(folder / f"{name}.key")


def server_tls(folder):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.crt", folder / "server.key")
    return context


def inline(path):
    return base64.b64encode(path.read_bytes()).decode()


def write_kubeconfig(path, cluster, user, **context):
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", **context}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
    }
    path.write_text(json.dumps(document))
    return path


def serve_log(lines, asked):
    """As a kubelet answers: `lines` are (time, text), and it applies the tail, then the time, then the byte limit."""
    if tail := asked.param("tailLines"):
        lines = lines[-int(tail) :]
    if since := asked.param("sinceTime"):
        lines = [(time, text) for time, text in lines if time >= datetime.fromisoformat(since)]
    timed = asked.param("timestamps") == "true"
    content = "".join(f"{f'{time:%Y-%m-%dT%H:%M:%S.%f}000Z ' * timed}{text}\n" for time, text in lines).encode()
    return Said(content[: int(asked.param("limitBytes", len(content)))])


@dataclass
class ControlPlane:
    url: str
    folder: Path
    client: httpx.Client
    logs: dict  # (namespace, pod, container, previous) to its lines

    def kubeconfig(self, path, user=None, **context):
        cluster = {"server": self.url, "certificate-authority-data": inline(self.folder / "ca.crt")}
        return write_kubeconfig(path, cluster, {"token": ADMIN_TOKEN} if user is None else user, **context)

    def kubectl(self, *words, given=None):
        own = ["--kubeconfig", self.folder / "admin.json", "--cache-dir", self.folder / "cache"]
        done = subprocess.run([program("kubectl"), *own, *words], input=given, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def send(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        reply = self.client.request(method, path, json=body, headers={"Content-Type": kind})
        assert reply.is_success, reply.text
        return reply.json()

    def requests_of(self, agent):
        """What the server's own audit log shows of a client."""
        entries = map(json.loads, (self.folder / "audit.log").read_text().splitlines()[:-1])
        return [entry for entry in entries if entry.get("userAgent") == agent]


@contextmanager
def control_plane(folder):
    programs = [program(name) for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")]
    make_certificates(folder)
    (folder / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,1,system:masters\n")
    rules = [{"level": "Metadata", "omitStages": ["RequestReceived"]}]
    (folder / "audit.json").write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}))
    store, peers, api = (f"{HOST}:{port}" for port in free_ports(3))
    trust, admin = ssl.create_default_context(cafile=folder / "ca.crt"), {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    with ExitStack() as stack:
        client = httpx.Client(base_url=f"https://{api}", verify=trust, headers=admin, trust_env=False, timeout=60)
        plane = ControlPlane(f"https://{api}", folder, stack.enter_context(client), {})
        etcd = [programs[0], "--data-dir=etcd", f"--initial-cluster=default=http://{peers}"]
        etcd += [f"--{flag}-client-urls=http://{store}" for flag in ("listen", "advertise")]
        etcd += [f"--{flag}-peer-urls=http://{peers}" for flag in ("listen", "initial-advertise")]
        stack.enter_context(running(etcd, folder, lambda: answers(f"http://{store}/health")))
        server = [programs[1], f"--etcd-servers=http://{store}", f"--secure-port={api.partition(':')[2]}", *_SERVER]
        stack.enter_context(
            running(server, folder, lambda: answers(f"{plane.url}/readyz", verify=trust, headers=admin))
        )
        # With port 0 these two listen nowhere.
        quiet = [f"--kubeconfig={plane.kubeconfig(folder / 'admin.json')}", "--secure-port=0", "--leader-elect=false"]
        stack.enter_context(
            running([programs[2], *quiet, f"--controllers={CONTROLLERS}"], folder, lambda: True, env={})
        )
        stack.enter_context(running([programs[3], *quiet], folder, lambda: True, env={}))

        def kubelet(asked):
            key = (*asked.path.split("/")[2:], asked.param("previous") == "true")
            return serve_log(plane.logs.get(key, []), asked)

        port = int(stack.enter_context(stand_in(kubelet, server_tls(folder))).url.rpartition(":")[2])
        for name in NODES:
            plane.send("POST", "/api/v1/nodes", _node(name, port))
        yield plane


def start_pods(plane):
    """Stand in for the kubelets until the server ends: each pod becomes ready, unless its image says `broken`."""
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}

    def watch():
        with suppress(httpx.HTTPError), plane.client.stream("GET", "/api/v1/pods?watch=1", timeout=None) as events:
            for pod in (json.loads(line)["object"] for line in events.iter_lines()):
                spec, meta = pod.get("spec", {}), pod["metadata"]
                if "nodeName" in spec and pod["status"]["phase"] == "Pending" and "broken" not in str(spec):
                    path = f"/api/v1/namespaces/{meta['namespace']}/pods/{meta['name']}/status"
                    plane.client.patch(path, json=ready, headers={"Content-Type": "application/merge-patch+json"})

    threading.Thread(target=watch, daemon=True).start()


_SERVER = (
    *(f"--bind-address={HOST}", f"--advertise-address={HOST}", "--endpoint-reconciler-type=none"),
    *("--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt"),
    *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/16"),
    *("--service-account-key-file=server.crt", "--service-account-signing-key-file=server.key"),
    *("--service-account-issuer=https://api.test", "--kubelet-preferred-address-types=InternalIP"),
    *("--audit-policy-file=audit.json", "--audit-log-path=audit.log"),
    "--disable-admission-plugins=TaintNodesByCondition",
)


def _node(name, port):
    room = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    status = {
        "capacity": room,
        "allocatable": room,
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": stamp(datetime.now(UTC))}],
        "addresses": [{"type": "InternalIP", "address": HOST}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
    }
    return {"metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "disk": "hdd"}}, "status": status}
