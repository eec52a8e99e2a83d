import pytest


@pytest.mark.parametrize(
    ("address", "error", "kind", "words"),
    [
        ("api-old:9000", "lookup api-old: no such host", "address.host", ["api-old:9000", "nearest is api"]),
        ("api.staging:9000", "lookup api.staging: no such host", "address.host", ["nearest is api.shop"]),
        ("http://api:9001/v1", "api:9001: connection refused", "address.port", ["api:9001", "port 9000"]),
        ("localhost:9000", "localhost:9000: connection refused", "address.target", ["localhost", "Service api"]),
    ],
)
def test_a_wrong_address_is_the_callers_fault(shop, address, error, kind, words):
    shop.variable("web", "API_ADDR", address)
    shop.log("web", error, times=3)
    shop.blames("web", kind, "API_ADDR", *words)


def test_a_wrong_port_kept_in_a_secret(shop):
    shop.add("Secret", "db", stringData={"DB_HOST": "db", "DB_PORT": "15432", "DB_PASSWORD": "hunter2-x"})
    shop.container("api").update(env=[], envFrom=[{"secretRef": {"name": "db"}}])
    shop.crashing("api")
    shop.log("api", "Connection refused", run="previous")
    shop.blames("api", "address.port", "db:15432", "Secret db key DB_PORT", "5432")


def test_an_optional_feature_that_was_never_deployed_is_no_fault(shop):
    shop.variable("web", "COLLECTOR_ADDR", "collector:4317")
    shop.variable("web", "PARTNER_URL", "https://partner.example.com")
    shop.log("web", "export failed: lookup collector: no such host", times=50)
    shop.is_quiet()


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"dnsPolicy": "None", "dnsConfig": {"nameservers": ["192.0.2.53"]}}, "192.0.2.53"),
        ({"dnsPolicy": "Default"}, "dnsPolicy Default"),
        ({"hostNetwork": True}, "hostNetwork"),
    ],
)
def test_settings_that_bypass_the_clusters_dns(shop, setting, words):
    shop.spec("api").update(setting)
    shop.crashing("api")
    shop.log("api", "getaddrinfo ENOTFOUND db")
    shop.blames("api", "dns.config", words, "ENOTFOUND db")


def test_a_host_alias_that_hides_a_service(shop):
    shop.spec("api")["hostAliases"] = [{"ip": "192.0.2.9", "hostnames": ["db"]}]
    shop.blames("api", "dns.alias", "192.0.2.9")


@pytest.mark.parametrize(
    ("line", "component", "kind"),
    [
        ('FATAL: password authentication failed for user "api"', "api", "dependency.credentials"),
        ("ERROR: permission denied for table orders", "api", "dependency.privileges"),
        ('FATAL: database "shpo" does not exist', "api", "dependency.schema"),
        ("FATAL: sorry, too many clients already", "db", "dependency.exhausted"),
        ("ERROR: cannot execute INSERT in a read-only transaction", "db", "dependency.read-only"),
        ("ERROR: could not extend file", "db", "dependency.full"),
        ("ERROR: deadlock detected", "db", "dependency.locks"),
        ("QueuePool limit of size 5 reached", "api", "dependency.pool"),
        ("x509: certificate has expired", "api", "dependency.certificate"),
        ("could not translate host name", "api", "dns.failing"),
        ("connection refused", "api", "dependency.unreachable"),
    ],
)
def test_whose_fault_a_databases_answer_is(shop, line, component, kind):
    shop.crashing("api")
    shop.log("api", line, run="previous")
    verdict = next(verdict for verdict in shop.verdicts() if verdict.kind != "runtime.crash")
    assert (verdict.component, verdict.kind) == (component, kind)
    assert line in verdict.summary


def test_a_login_that_fails_for_every_client_is_the_databases_fault(shop):
    for name in ("a", "b", "c"):
        shop.app(name, 80, DATABASE_URL="postgres://db/shop")
        shop.log(name, "password authentication failed", times=3)
    assert shop.blames("db", "dependency.credentials").explains == ("a", "b", "c")


def test_a_databases_own_log_of_bad_logins_and_a_clients_old_errors_are_noise(shop):
    shop.log("db", 'FATAL: password authentication failed for user "scanner"', times=20)
    shop.log("api", "too many clients already", times=20)
    shop.log("api", "GET / 200", times=200)
    shop.is_quiet()


def test_an_sql_error_is_never_blamed_on_a_broker(shop):
    shop.app("queue", 5672)
    shop.container("api")["env"] = [{"name": "QUEUE_HOST", "value": "queue"}]
    shop.crashing("api")
    shop.log("api", "Too many connections")
    shop.blames("api", "dependency.exhausted", "its database", score=0.6)


def test_a_client_that_alone_writes_to_the_replicas_is_at_fault(shop):
    shop.add("Service", "db-replicas", spec={"selector": {"app": "db"}, "ports": [{"port": 5432}]})
    shop.variable("web", "DB_HOST", "db-replicas")
    shop.log("web", "cannot execute UPDATE in a read-only transaction", times=3)
    shop.blames("web", "dependency.read-only", score=0.7)
