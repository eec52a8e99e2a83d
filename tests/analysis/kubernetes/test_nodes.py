import pytest


def unit(shop, host, name, active, enabled="enabled"):
    shop.commands[f"ssh root@{host} systemctl status {name}"] = (
        f"* {name}.service - A unit\n"
        f"     Loaded: loaded (/etc/systemd/system/{name}.service; {enabled}; preset: enabled)\n"
        f"     Active: {active}\n"
    )


@pytest.mark.parametrize("name", ["kubelet", "containerd", "kube-proxy", "crio"])
@pytest.mark.parametrize("state", ["inactive (dead)", "failed (Result: exit-code)", "activating (auto-restart)"])
def test_a_stopped_host_service_explains_the_workloads_on_its_node(shop, name, state):
    unit(shop, "n1.example.com", name, f"{state} since Tue 2030-01-01 11:57:00 UTC; 3min ago")
    assert shop.blames("node/n1", "node.service", name, state).explains == ("api", "web")
    assert shop.facts()[0].since.isoformat() == "2030-01-01T11:57:00+00:00"


def test_a_stopped_scheduler_explains_only_pending_pods(shop):
    unit(shop, "n2", "kube-scheduler", "inactive (dead) since Tue 2030-01-01 11:57:00 UTC; 3min ago")
    shop.pending("api")
    assert shop.blames("node/n2", "node.service", "kube-scheduler").explains == ("api",)


def test_units_that_the_cluster_does_not_use_are_no_fault(shop):
    unit(shop, "n1", "docker", "inactive (dead)", enabled="disabled")
    unit(shop, "n1", "apt-daily", "inactive (dead) since Mon 2029-12-31 06:00:00 UTC; 1 day 6h ago")
    shop.commands["ssh n1 systemctl status kube-proxy"] = "Unit kube-proxy.service could not be found.\n"
    shop.is_quiet()


@pytest.mark.parametrize(
    ("condition", "status", "kind"),
    [
        ("Ready", "Unknown", "node.not-ready"),
        *(
            (name, "True", "node.condition")
            for name in ("DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable")
        ),
    ],
)
def test_a_bad_condition_outranks_the_pods_that_it_hurts(shop, condition, status, kind):
    shop.objects["Node", "n2"]["status"]["conditions"] = [{"type": condition, "status": status, "message": "it is so"}]
    shop.unready("db")
    assert shop.blames("node/n2", kind, "it is so").explains == ("db",)


def test_a_pod_that_waits_for_a_dead_node_is_its_victim(shop):
    shop.objects["Node", "n2"]["status"]["conditions"][0]["status"] = "False"
    shop.spec("db")["nodeSelector"] = {"kubernetes.io/hostname": "n2"}
    shop.pending("db")
    assert shop.blames("node/n2", "node.not-ready").explains == ("db",)
    assert "scheduling.node-down" in {fact.kind for fact in shop.facts() if fact.role == "symptom"}


def test_a_reboot_counts_only_while_it_is_news(shop):
    shop.event(shop.objects["Node", "n1"], "Rebooted", "Node n1 has been rebooted", at="2030-01-01T11:10:00Z")
    shop.is_quiet()
    shop.event(shop.objects["Node", "n2"], "Rebooted", "Node n2 has been rebooted")
    shop.blames("node/n2", "node.event", score=0.3)


def test_a_failing_proxy_pod_is_blamed_on_its_node(shop):
    shop.app("kube-proxy", 10256, node="n2", namespace="kube-system")
    shop.crashing("kube-proxy")
    assert shop.blames("node/n2", "node.system-pod", "kube-proxy").explains == ("db",)


def test_the_clusters_dns_explains_failed_look_ups(shop):
    shop.app("coredns", 53, namespace="kube-system")
    shop.crashing("coredns")
    shop.log("web", "lookup api on 10.96.0.10:53: read udp: connection refused", times=3)
    assert shop.blames("coredns", "dns.cluster").explains == ("web",)
