import pytest

REFUSED = "dial tcp api:9000: connect: connection refused"
TIMEOUT = "dial tcp api:9000: i/o timeout"


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"selector": {"app": "apii"}}, "service.selector", ["app=apii", "app=api,"]),
        ({"selector": {"app": "api", "tier": "v2"}}, "service.selector", ["tier=v2"]),
        ({"selector": {"app": "db"}}, "service.selector", ["reaches db instead"]),
        ({"ports": [{"port": 9000, "targetPort": 9001}]}, "service.target", ["9001", "9000"]),
        ({"ports": [{"port": 9000, "targetPort": "http"}]}, "service.target", ["http", "9000"]),
        ({"ports": [{"port": 9000, "protocol": "UDP"}]}, "service.protocol", ["UDP", "TCP"]),
        ({"ports": [{"port": 80, "targetPort": 9000}]}, "service.port", ["port 80", "port 9000"]),
        ({"type": "ExternalName", "externalName": "old.example.com"}, "service.alias", ["old.example.com"]),
    ],
)
def test_each_field_of_a_service(shop, change, kind, words):
    shop.service("api").update(change)
    shop.log("web", REFUSED, times=3)
    assert shop.blames("api", kind, *words).explains == ("web",)


def test_a_deleted_service_is_not_the_callers_mistake(shop):
    del shop.objects["Service", "api"]
    shop.log("web", "lookup api on 10.96.0.10:53: no such host", times=3)
    shop.blames("api", "service.absent")


def test_spare_ports_and_services_are_no_fault(shop):
    shop.service("api")["ports"].append({"port": 9102})
    shop.add("Service", "db-replicas", spec={"selector": {"app": "db", "role": "replica"}, "ports": [{"port": 5432}]})
    shop.is_quiet()


def test_ready_pods_that_never_became_endpoints(shop):
    shop.add("Endpoints", "api")
    shop.blames("api", "service.endpoints", score=0.5)


def ingress(shop, routes, **spec):
    paths = [
        {"path": path, "backend": {"service": {"name": name, "port": {"number": port}}}} for path, name, port in routes
    ]
    shop.add("Ingress", "edge", spec={"rules": [{"host": "shop.example.com", "http": {"paths": paths}}], **spec})


def test_an_ingress_must_lead_to_a_service_a_port_and_a_certificate(shop):
    ingress(shop, [("/", "web", 8080)])
    shop.is_quiet()
    ingress(shop, [("/", "www", 8080)])
    shop.blames("edge", "route.backend", "www")
    ingress(shop, [("/", "web", 80)])
    shop.blames("web", "route.port", "port 80", "8080")
    ingress(shop, [("/", "web", 8080)], tls=[{"secretName": "edge-tls"}])
    shop.blames("web", "route.certificate", "edge-tls", score=0.3)


@pytest.mark.parametrize(
    "route",
    [
        "location /{path}/ {{\n  proxy_pass http://{to}:80;\n}}\n",
        "- match: {{prefix: /v1/{path}}}\n  route: {{cluster: {to}}}\n",
        "- id: r-{path}\n  uri: http://{to}\n  predicates: [Path=/{path}/**]\n",
    ],
)
def test_a_gateway_route_that_breaks_its_tables_custom(shop, route):
    for name in ("orders", "stock", "billing"):
        shop.app(name, 80)
    shop.spec("web")["volumes"] = [{"name": "routes", "configMap": {"name": "routes"}}]

    def send_billing_to(backend):
        table = {"orders": "orders", "stock": "stock", "billing": backend}
        shop.add(
            "ConfigMap", "routes", data={"conf": "".join(route.format(path=path, to=to) for path, to in table.items())}
        )

    send_billing_to("billing")
    shop.is_quiet()
    send_billing_to("stock")
    assert shop.blames("web", "route.misdirected", "to stock instead of billing", score=0.6).explains == ("billing",)


def policy(shop, app, **spec):
    shop.add("NetworkPolicy", "fence", spec={"podSelector": {"matchLabels": {"app": app}}, **spec})


def peers(app):
    return [{"podSelector": {"matchLabels": {"app": app}}}]


@pytest.mark.parametrize(
    ("rules", "blocked"),
    [
        ([], True),
        ([{"from": peers("db")}], True),
        ([{"from": peers("web"), "ports": [{"port": 80}]}], True),
        ([{"from": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ops"}}}]}], True),
        ([{"from": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}], True),
        ([{"from": peers("web"), "ports": [{"port": 8000, "endPort": 9999}]}], False),
        ([{"from": [{"namespaceSelector": {}}]}], False),
        ([{}], False),
    ],
)
def test_whether_a_policy_lets_the_caller_in(shop, rules, blocked):
    policy(shop, "api", ingress=rules)
    shop.log("web", TIMEOUT, times=3)
    if blocked:
        assert shop.blames("api", "network.policy", "fence", "ingress", "from web").explains == ("web",)
    else:
        shop.is_quiet()


def dns_rule(protocol="UDP", **peer):
    return {"to": [peer] if peer else [], "ports": [{"port": 53, "protocol": protocol}]}


@pytest.mark.parametrize(
    "rule",
    [
        dns_rule(),
        dns_rule(namespaceSelector={}, podSelector={"matchLabels": {"k8s-app": "kube-dns"}}),
        dns_rule(namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}),
        dns_rule(ipBlock={"cidr": "192.0.2.10/32"}),
    ],
)
def test_an_egress_policy_that_allows_all_that_is_needed_is_no_suspect(shop, rule):
    policy(shop, "web", policyTypes=["Egress"], egress=[rule, {"to": peers("api")}])
    shop.log("web", TIMEOUT, times=3)
    shop.is_quiet()


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ([{"to": peers("api"), "ports": [{"port": 9000}]}], "to DNS"),
        ([{"to": [{"podSelector": {}}]}], "to DNS"),
        ([{"to": peers("api")}, dns_rule("TCP")], "UDP port 53"),
        ([{"to": [{"namespaceSelector": {}, **peers("api")[0]}]}], "to DNS"),
        ([dns_rule()], "to api:9000"),
    ],
)
def test_an_egress_policy_must_allow_dns_and_each_dependency(shop, rules, words):
    policy(shop, "web", policyTypes=["Egress"], egress=rules)
    shop.log("web", TIMEOUT, times=3)
    shop.blames("web", "network.policy", "egress", words)


def test_a_policy_whose_effect_does_not_show_is_not_asserted(shop):
    policy(shop, "api")
    assert shop.blames("api", "network.policy", score=0.3).score < 0.5
    shop.app("kube-flannel-ds", 1, namespace="kube-system")
    shop.is_quiet()
