import pytest

LOOKUP = "lookup db on 10.96.0.10:53: i/o timeout"


def failing_lookups(shop):
    return {fact.component for fact in shop.facts() if fact.kind == "dns.failing"}


@pytest.mark.parametrize(
    "wrapping",
    [
        "rpc error: code = Internal desc = load order: ",
        "rpc error: code = Unavailable desc = load: rpc error: code = Unavailable desc = ",
        "api responded with 500: ",
        "GET /orders status=502 body=",
    ],
)
def test_a_silent_callees_error_is_known_from_its_caller(shop, wrapping):
    shop.log("web", wrapping + LOOKUP, times=3)
    assert failing_lookups(shop) == {"api"}
    assert shop.facts()[0].evidence[0].query == "web"


def test_a_relayed_error_confirms_the_callees_policy(shop):
    spec = {"podSelector": {"matchLabels": {"app": "api"}}, "egress": [{"to": [{"podSelector": {}}]}]}
    shop.add("NetworkPolicy", "fence", spec={"policyTypes": ["Egress"], **spec})
    shop.variable("web", "DB_HOST", "db")
    shop.log("web", "rpc error: code = Internal desc = " + LOOKUP, times=3)
    shop.blames("api", "network.policy", "fence", "DNS")


@pytest.mark.parametrize("wrapping", ["", "rpc error: code = Unavailable desc = ", "GET / status=500 error="])
def test_a_callers_own_error_stays_its_own(shop, wrapping):
    shop.variable("web", "DB_HOST", "db")
    shop.log("web", wrapping + LOOKUP, times=3)
    assert failing_lookups(shop) == {"web"}


def test_of_two_callees_only_one_that_is_named_gets_the_error(shop):
    shop.app("search", 7000, DB_HOST="db")
    shop.variable("web", "SEARCH_ADDR", "search:7000")
    shop.log("web", "rpc error: code = Internal desc = " + LOOKUP, times=3)
    assert failing_lookups(shop) == {"web"}
    shop.lines.clear()
    shop.log("web", "search responded with 500: " + LOOKUP, times=3)
    assert failing_lookups(shop) == {"search"}


def test_a_relayed_answer_of_a_database_blames_its_real_client(shop):
    shop.log("web", "api answered 500: password authentication failed", times=3)
    shop.blames("api", "dependency.credentials", "db rejects the credentials of api")
