import pytest

TYPES = ["liveness", "readiness", "startup"]
REFUSED = "dial tcp 10.1.0.5:9000: connect: connection refused"
HTTP = {"httpGet": {"port": 9000, "path": "/up"}}


def fail(shop, type, probe, message, **crash):
    shop.container("api")[f"{type}Probe"] = probe
    if type == "readiness":
        shop.unready("api")
    else:
        shop.crashing("api", code=137, **crash)
    shop.event(shop.pod("api"), "Unhealthy", f"{type.title()} probe failed: {message}", count=12)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize(
    ("probe", "message", "kind", "words"),
    [
        ({"tcpSocket": {"port": 9001}}, REFUSED, "probe.port", ["9001", "9000"]),
        ({"grpc": {"port": 9001}}, "timeout: failed to connect service within 1s", "probe.port", ["9001"]),
        ({"httpGet": {"port": "admin"}}, 'strconv.Atoi: parsing "admin": invalid syntax', "probe.port", ["admin"]),
        (HTTP, 'transport connection broken: malformed HTTP response "\\x00\\x00"', "probe.protocol", ["HTTP", "gRPC"]),
        (
            {"httpGet": {"port": 9000, "scheme": "HTTPS"}},
            "http: server gave HTTP response to HTTPS client",
            "probe.protocol",
            ["HTTPS", "plain HTTP"],
        ),
        (HTTP, "HTTP probe failed with statuscode: 404", "probe.path", ["/up", "404"]),
        ({"exec": {"command": ["check"]}}, 'exec: "check": executable file not found', "probe.command", ["check"]),
    ],
)
def test_each_field_of_each_probe(shop, type, probe, message, kind, words):
    fail(shop, type, probe, message)
    shop.blames("api", kind, type, *words)


@pytest.mark.parametrize("type", TYPES)
def test_a_grpc_probe_on_a_port_that_the_service_calls_http(shop, type):
    shop.service("api")["ports"][0]["name"] = "http"
    fail(shop, type, {"grpc": {"port": 9000}}, "timeout: failed to connect service within 1s")
    shop.blames("api", "probe.protocol", "gRPC", "HTTP")


@pytest.mark.parametrize("type", ["liveness", "startup"])
def test_a_probe_that_does_not_wait_for_the_start(shop, type):
    fail(shop, type, HTTP | {"initialDelaySeconds": 2, "periodSeconds": 1, "failureThreshold": 2}, REFUSED)
    shop.blames("api", "probe.timing", type, "initialDelaySeconds 2", "only 3s")


def test_a_container_that_hangs_after_hours_is_not_put_down_to_timing(shop):
    fail(shop, "liveness", HTTP, "context deadline exceeded", started="2030-01-01T09:00:00Z")
    shop.blames("api", "probe.timeout", "1s", score=0.5)


def test_a_readiness_probe_that_waits_an_hour(shop):
    shop.container("api")["readinessProbe"] = HTTP | {"initialDelaySeconds": 3600}
    shop.unready("api")
    shop.blames("api", "probe.delay", "3600s")


def test_a_probe_on_an_undeclared_port_that_answers_is_not_on_the_wrong_port(shop):
    fail(shop, "readiness", {"httpGet": {"port": 9090}}, "HTTP probe failed with statuscode: 503")
    shop.blames("api", "probe.failing", "503", score=0.5)


def test_a_program_that_dies_by_itself_is_not_blamed_on_its_probe(shop):
    fail(shop, "liveness", HTTP | {"periodSeconds": 1}, REFUSED)
    shop.crashing("api", code=1)
    shop.blames("api", "runtime.crash", score=0.5)


def test_warnings_from_a_start_that_went_well_are_ignored(shop):
    shop.container("api")["livenessProbe"] = {"tcpSocket": {"port": 9090}}
    shop.event(shop.pod("api"), "Unhealthy", f"Liveness probe failed: {REFUSED}", count=2)
    shop.is_quiet()


@pytest.mark.parametrize(
    ("probe", "message", "field"),
    [
        ({"tcpSocket": {"port": 9001}}, REFUSED, "livenessProbe.tcpSocket.port"),
        (HTTP, "malformed HTTP response", "livenessProbe.httpGet"),
        (HTTP, "HTTP probe failed with statuscode: 404", "livenessProbe.httpGet.path"),
        ({"grpc": {"port": 9000, "service": "up"}}, "unknown service", "livenessProbe.grpc.service"),
    ],
)
def test_the_field_to_correct_is_one_that_a_manifest_has(shop, probe, message, field):
    fail(shop, "liveness", probe, message)
    assert [fact.field for fact in shop.facts() if fact.kind.startswith("probe.")] == [field]


@pytest.mark.parametrize(("port", "leads"), [(9090, ["probe.undeclared"]), (9000, [])])
def test_with_manifests_alone_a_probe_on_an_undeclared_port_is_a_lead(shop, port, leads):
    shop.container("api")["livenessProbe"] = {"httpGet": {"port": port}}
    shop.declare("api.yaml", shop.objects["Deployment", "api"])
    shop.unlisted = {kind for kind, _ in shop.objects}
    assert [one.kind for one in shop.verdicts()] == leads
