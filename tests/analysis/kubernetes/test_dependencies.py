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


def test_a_proxy_in_the_pod_is_a_fair_way_to_a_database(shop):
    shop.variable("api", "DB_HOST", "127.0.0.1")
    shop.spec("api")["containers"].append({"name": "proxy", "image": "proxy:1", "ports": [{"containerPort": 5432}]})
    shop.log("api", "127.0.0.1:5432: connection refused", times=3)
    assert "address.target" not in {fact.kind for fact in shop.facts()}


def test_a_wrong_port_is_credited_to_the_key_that_holds_it(shop):
    shop.add("ConfigMap", "ports", data={"db": "5433"})
    reference = {"configMapKeyRef": {"name": "ports", "key": "db"}}
    shop.container("api")["env"][1] = {"name": "DB_PORT", "valueFrom": reference}
    shop.blames("api", "address.port", "ConfigMap ports key db via variable DB_PORT")
    assert "DB_PORT gives port 5433" in shop.facts()[0].evidence[0].detail


def test_an_address_that_harms_nothing_is_not_called_a_mistake(shop):
    shop.variable("web", "ASSISTANT_ADDR", "assistant:80")
    shop.is_quiet()
    shop.blames("web", "address.dormant", "optional feature", score=0)


def test_a_server_bound_to_loopback_is_at_fault_once_its_callers_are_refused(shop):
    shop.log("api", "Listening on http://127.0.0.1:9000")
    shop.is_quiet()
    shop.log("web", "dial tcp api:9000: connection refused", times=3)
    shop.blames("api", "service.loopback", "9000", "loopback")
