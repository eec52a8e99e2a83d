"""The built-in actions, on a real API server with its real controllers and the real kubectl."""

import asyncio
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml
from pydantic import ValidationError

from housecall.core.config import Settings
from housecall.devices.kubernetes import Kubectl, Kubernetes
from housecall.guard.turning import Turner
from housecall.store import open_store
from tests.control.live.rig import Rig
from tests.devices.direct import configured
from tests.devices.guarded import Guarded
from tests.servers.kubernetes import control_plane, start_pods, write_kubeconfig
from tests.servers.process import HOST, PREFIX, free_ports, program, wait_until
from tests.servers.stand_in import Said, stand_in

ROLES = Path(__file__).parents[3] / "deploy" / "fixing"
WAYS = {"api": Kubernetes, "cli": Kubectl}
_NUMBERS = count(1)


def kubectl():
    return str(own) if (own := PREFIX / "bin" / "kubectl").exists() else program("kubectl")


@pytest.fixture(scope="module", autouse=True)
def no_ambient_cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(tmp_path_factory.mktemp("kube") / "none"))
        patch.setenv("KUBECACHEDIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        yield


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as plane:
        start_pods(plane)
        plane.send("POST", "/api/v1/namespaces", {"metadata": {"name": "housecall"}})
        plane.send("POST", "/api/v1/namespaces/housecall/serviceaccounts", {"metadata": {"name": "housecall"}})
        yield plane


class Shop:
    """A namespace, and Housecall's service account with only the roles that are shipped."""

    def __init__(self, plane, home):
        self.plane, self.home, self.namespace = plane, home, f"shop-{next(_NUMBERS)}"
        plane.send("POST", "/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        self.grant("workloads.yaml", f"/namespaces/{self.namespace}")
        token = plane.send("POST", "/api/v1/namespaces/housecall/serviceaccounts/housecall/token", {"spec": {}})
        self.kubeconfig = str(plane.kubeconfig(home / "kubeconfig", {"token": token["status"]["token"]}))
        self.may(resource="deployments", group="apps", namespace=self.namespace)

    def grant(self, name, place=""):
        for one in yaml.safe_load_all((ROLES / name).read_text()):
            self.plane.send("POST", f"/apis/rbac.authorization.k8s.io/v1{place}/{one['kind'].lower()}s", one)

    def may(self, allowed=True, **what):
        spec = {"user": "system:serviceaccount:housecall:housecall", "resourceAttributes": {"verb": "patch", **what}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_until(lambda: self.plane.send("POST", path, {"spec": spec})["status"]["allowed"] == allowed, "RBAC")

    def through(self, *ways):
        settings = {
            "api": ("kubernetes", {"kubeconfig": self.kubeconfig}),
            "cli": ("kubectl", {"kubeconfig": self.kubeconfig, "program": kubectl()}),
        }
        return Guarded(self.home, **dict(settings[way] for way in ways))

    def path(self, kind="deployment"):
        return f"/apis/apps/v1/namespaces/{self.namespace}/{kind}s"

    def get(self, kind="deployment"):
        return self.plane.send("GET", f"{self.path(kind)}/cart")

    def container(self, kind="deployment"):
        return self.get(kind)["spec"]["template"]["spec"]["containers"][0]

    def release(self, *images, kind="deployment", **spec):
        for number, image in enumerate(images):
            container = {"name": "cart", "image": image, "env": [{"name": "ADDED", "value": "1"}] * number}
            pod = {"containers": [container], "terminationGracePeriodSeconds": 0}
            whole = {"template": {"metadata": {"labels": {"app": "cart"}}, "spec": pod}, **spec}
            if kind == "statefulset":  # in order, a pod that never starts would block its own replacement
                whole["podManagementPolicy"] = "Parallel"
            notes = {"kubernetes.io/change-cause": f"release {image}"}
            body = {"metadata": {"name": "cart", "annotations": notes}, "spec": whole}
            whole["selector"] = {"matchLabels": {"app": "cart"}}
            self.plane.send(*(("PATCH", f"{self.path(kind)}/cart") if number else ("POST", self.path(kind))), body)
            wait_until(lambda image=image: self._runs(image, kind), f"a pod of {image}")
        return {"namespace": self.namespace, "name": "cart", "kind": kind}

    def _runs(self, image, kind):
        pods = self.plane.send("GET", f"/api/v1/namespaces/{self.namespace}/pods")["items"]
        now = self.get(kind)
        seen = now["status"].get("observedGeneration") == now["metadata"]["generation"]
        return seen and any(pod["spec"]["containers"][0]["image"] == image for pod in pods)


@pytest.fixture
def shop(plane, home):
    return Shop(plane, home)


def perform(way, settings, verb, **arguments):
    kind = WAYS[way]
    connection = kind(kind.settings.model_validate(settings | ({"program": kubectl()} if way == "cli" else {})))
    return asyncio.run(connection.perform(verb, kind.operations[verb].arguments(**arguments), 120))


@pytest.mark.parametrize(
    ("kind", "back", "forward"),
    [("deployment", "api", "cli"), ("statefulset", "cli", "api"), ("daemonset", "api", "cli")],
)
def test_a_release_is_rolled_back_one_way_and_the_undo_goes_forward_the_other(shop, kind, back, forward):
    cart, do = shop.release("cart:1", "cart:2", kind=kind), shop.through("api", "cli")
    assert do("kubernetes.revisions", **cart).outputs == {"revision": 2, "previous": 1, "images": "cart:2"}

    assert do("kubernetes.rollback", back, revision=1, **cart).outcome == "done"

    assert do.change.summary.endswith("from revision 2 (cart:2) to revision 1 (cart:1)")
    assert (shop.container(kind)["image"], shop.container(kind).get("env")) == ("cart:1", None)
    assert do.undo(forward).outcome == "done"
    assert shop.container(kind)["image"] == "cart:2"


def test_with_the_api_connection_down_kubectl_reads_and_rolls_back_and_twice_is_once(shop):
    cart = shop.release("cart:1", "cart:broken")
    down = {"url": f"http://{HOST}:{free_ports()[0]}"}
    do = Guarded(
        shop.home, kubernetes=down, kubectl={"kubeconfig": shop.kubeconfig, "program": kubectl(), "same_cluster": True}
    )

    assert do("kubernetes.rollback", "cli", revision=1, **cart).outcome == "done"
    again = shop.through("api")("kubernetes.rollback", "api", revision=1, **cart)  # which is by now numbered 3

    assert (again.outcome, again.strategy, shop.container()["image"]) == ("done", None, "cart:1")


def test_a_rollback_whose_pods_never_start_is_no_success(shop):
    cart = shop.release("cart:broken", "cart:2")

    attempt = shop.through("api")("kubernetes.rollback", "api", settle=0.5, revision=1, **cart)

    assert (attempt.outcome, "rollout is not complete" in attempt.observed) == ("partial", True)
    assert shop.get()["metadata"]["annotations"]["kubernetes.io/change-cause"] == "release cart:broken"


def test_what_would_not_take_effect_is_not_begun(shop):
    cart, do = shop.release("cart:1", "cart:2"), shop.through("api")
    assert "no revision 7; it has 1, 2" in do("kubernetes.rollback", "api", revision=7, **cart).reason
    assert "not found" in do("kubernetes.restart", "api", **cart | {"name": "carts"}).reason

    shop.plane.send("PATCH", f"{shop.path()}/cart", {"spec": {"paused": True}})
    assert "paused" in do("kubernetes.rollback", "api", revision=1, **cart).reason
    assert "paused" in do("kubernetes.restart", "api", **cart).reason

    scaler = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "cart"}, "maxReplicas": 3}
    scalers = f"/apis/autoscaling/v2/namespaces/{shop.namespace}/horizontalpodautoscalers"
    shop.plane.send("POST", scalers, {"metadata": {"name": "busy"}, "spec": scaler})
    assert "hpa/busy sets the replicas" in do("kubernetes.scale", "api", replicas=2, **cart).reason

    agent = shop.release("agent:1", kind="daemonset", updateStrategy={"type": "OnDelete"})
    assert "would leave pods out" in do("kubernetes.restart", "api", **agent).reason


@pytest.mark.parametrize("way", WAYS)
def test_restart_and_scale(shop, way):
    cart, do = shop.release("cart:1"), shop.through("api", "cli")

    assert do("kubernetes.restart", way, **cart).outcome == "done"
    assert shop.get()["metadata"]["annotations"]["deployment.kubernetes.io/revision"] == "2"
    assert do("kubernetes.scale", way, replicas=2, **cart).outcome == "done"
    assert shop.get()["status"]["availableReplicas"] == 2
    assert do.undo(way).outcome == "done"
    assert shop.get()["status"]["replicas"] == 1


def test_a_node_is_cordoned_only_with_the_right_to_and_a_denial_is_a_refusal_either_way(shop):
    do, role = shop.through("api", "cli"), "/apis/rbac.authorization.k8s.io/v1/clusterroles/housecall-cordoning"
    assert do("kubernetes.cordon", "api", name="n2").category == "refused"

    shop.grant("nodes.yaml")
    shop.may(resource="nodes")
    for way in WAYS:
        assert do("kubernetes.cordon", way, name="n2").outcome == "done"
        assert shop.plane.send("GET", "/api/v1/nodes/n2")["spec"]["unschedulable"]
        assert do.undo(way).outcome == "done"

    shop.plane.send("PATCH", role, {"rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]})
    shop.may(False, resource="nodes")
    for way in WAYS:
        assert perform(way, {"kubeconfig": shop.kubeconfig}, "cordon", name="n2").status == "refused"
        assert perform(way, {"kubeconfig": shop.kubeconfig}, "scale", namespace="x", name="y", replicas=1).status == (
            "refused"
        )


@pytest.mark.parametrize("way", WAYS)
def test_a_cluster_that_cannot_be_used_says_why(plane, tmp_path, way):
    def status(kubeconfig):
        return perform(way, {"kubeconfig": kubeconfig}, "cordon", name="no-such-node").status

    down = {"server": f"https://{HOST}:{free_ports()[0]}"}
    assert status(plane.kubeconfig(tmp_path / "expired", {"token": "expired-1"})) == "refused"
    assert status(write_kubeconfig(tmp_path / "untrusted", {"server": plane.url}, {"token": "t"})) == "refused"
    assert status(write_kubeconfig(tmp_path / "down", down, {"token": "t"})) == "unreachable"
    assert status(tmp_path / "missing") == "unreachable"
    assert status(plane.kubeconfig(tmp_path / "admin")) == "failed"


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (None, "unknown"),
        (Said({"message": "Timeout: request did not complete"}, 504), "unknown"),
        (Said({"message": "shutting down"}, 503), "failed"),
        (Said({"message": 'admission webhook "freeze" denied the request: not tonight'}, 400), "refused"),
    ],
)
def test_a_change_is_sent_once_whatever_becomes_of_it(answer, status):
    def handle(asked):
        if answer is None:
            raise ConnectionError
        return answer

    with stand_in(handle) as server:
        assert perform("api", {"url": server.url}, "cordon", name="n1").status == status
    assert len(server.asked) == 1


def test_a_device_leads_to_one_cluster_whatever_the_current_context(tmp_path, monkeypatch):
    prod, staging = (str(write_kubeconfig(tmp_path / name, {"server": f"https://{name}.test"}, {})) for name in "ps")
    monkeypatch.setenv("KUBECONFIG", staging)
    devices = configured(
        one={"kubernetes": {"url": "https://P.test:443/"}, "kubectl": {"kubeconfig": prod}},
        two={"kubernetes": {"kubeconfig": prod}, "kubectl": {"context": "test"}},
        wandering={"kubernetes": {}},
    )
    assert list(devices) == ["one"]
    assert "leads to s.test:443, but `kubernetes` to p.test:443" in devices.problems["two"]
    assert "give `context`" in devices.problems["wandering"]


@pytest.mark.parametrize("name", ["--all", "../secrets", "cart?x=1", "a,b", ""])
def test_a_name_cannot_be_an_option_or_a_path(name):
    with pytest.raises(ValidationError):
        Kubectl.operations["restart"].arguments(namespace="shop", name=name)


def test_a_change_between_the_reading_and_the_scaling_is_not_overwritten(shop):
    cart = shop.release("cart:1")

    def scale(**numbers):
        status = perform("api", {"kubeconfig": shop.kubeconfig}, "scale", **cart, **numbers).status
        return status, shop.get()["spec"]["replicas"]

    assert scale(current=3, replicas=0) == ("failed", 1)
    assert scale(current=1, replicas=0) == ("ok", 0)
    assert scale(current=1, replicas=2) == ("failed", 0)
    assert scale(current=0, replicas=1) == ("ok", 1)


def test_a_fix_does_not_take_a_change_that_overtook_it_for_its_own(shop):
    cart, do, scale = shop.release("cart:1"), shop.through("api"), Kubernetes.scale

    def overtaken(*arguments):
        shop.plane.send("PATCH", f"{shop.path()}/cart", {"spec": {"replicas": 2}})
        return scale(*arguments)

    with patch.object(Kubernetes, "scale", overtaken):
        attempt = do("kubernetes.scale", "api", settle=1, replicas=3, **cart)
    assert (attempt.outcome, shop.get()["spec"]["replicas"]) == ("failed", 2)
    assert attempt.observed.endswith("from 1 to 2. That attempt changed nothing.")


def test_stabilising_scales_without_waiting_for_pods_and_gives_way_to_an_autoscaler(shop, home):
    shop.release("cart:1")
    knob = {"action": "kubernetes.scale", "arguments": {"namespace": shop.namespace, "name": "cart"}, "maximum": 6}
    written = {
        "devices": {"prod": {"kubernetes": {"kubeconfig": shop.kubeconfig}}},
        "policy": {"allow": [{"actions": "kubernetes.scale", "devices": "prod", "targets": "*"}]},
        "stabilize": {"services": {"cart": {"device": "prod", "knobs": {"replicas": knob}}}},
    }
    (home / "housecall.yaml").write_text(yaml.safe_dump(written))
    with open_store(home) as store:
        rig = Rig(home, store)
        rig.settings = Settings.load(None, home)
        rig.approve()
        assert (rig.turn(3).outcome, shop.get()["spec"]["replicas"]) == ("done", 3)
        assert (rig.hand_back().outcome, shop.get()["spec"]["replicas"]) == ("done", 1)

        intend = Turner._intend

        def overtaken(*arguments, **options):
            """A person scales after the session has looked, and before its request goes out."""
            path = f"/apis/apps/v1/namespaces/{shop.namespace}/deployments/cart"
            shop.plane.send("PATCH", path, {"spec": {"replicas": 2}})
            return intend(*arguments, **options)

        rig.approve(rig.ask("raced"))
        with patch.object(Turner, "_intend", overtaken):
            turn = rig.through(lambda turner: turner.turn("raced", 0, 5))
        assert turn.words == f"Somebody else has just scaled deployment {shop.namespace}/cart from 1 to 2."
        turn = rig.through(lambda turner: turner.turn("raced", 0, 5))
        assert (turn.holding.state, shop.get()["spec"]["replicas"]) == ("yielded", 2)

        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "cart"}
        autoscaler = {"metadata": {"name": "cart"}, "spec": {"scaleTargetRef": target, "maxReplicas": 5}}
        rig.approve(rig.ask("s2"))
        shop.plane.send(
            "POST", f"/apis/autoscaling/v2/namespaces/{shop.namespace}/horizontalpodautoscalers", autoscaler
        )
        assert "hpa/cart sets the replicas" in rig.through(lambda turner: turner.turn("s2", 0, 3)).words
        assert (rig.ask("s3").knobs, shop.get()["spec"]["replicas"]) == ((), 2)
