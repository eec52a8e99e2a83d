from housecall.analysis.kubernetes import layout


def no_sandbox(shop, name, why="no IP addresses available in range set: 10.1.0.1-10.1.0.254"):
    shop.waiting(name, "ContainerCreating")
    said = f'Failed to create pod sandbox: desc = failed to setup network for sandbox "{name}0f3": {why}'
    shop.event(shop.pod(name), "FailedCreatePodSandBox", said)


def kinds(shop):
    return {fact.kind for fact in shop.facts()}


def test_workloads_that_cannot_start_on_one_node_are_that_nodes_fault(shop):
    no_sandbox(shop, "web")
    assert "node.starts" not in kinds(shop)
    no_sandbox(shop, "api")
    assert shop.blames("node/n1", "node.starts", "web, api: no IP addresses").explains == ("api", "web")


def test_no_node_is_blamed_for_an_error_that_another_node_has_too(shop):
    for name in ("web", "api", "db"):
        no_sandbox(shop, name)
    assert "node.starts" not in kinds(shop)


def test_no_node_is_blamed_for_different_errors(shop):
    no_sandbox(shop, "web")
    no_sandbox(shop, "api", "network attachment not found")
    assert "node.starts" not in kinds(shop)


def needs(shop, name, secret):
    shop.container(name)["envFrom"] = [{"secretRef": {"name": secret}}]
    shop.waiting(name, "CreateContainerConfigError")


def test_one_missing_secret_is_one_suspect_and_two_are_two(shop):
    shop.app("mail", 25)
    shop.app("report", 81)
    needs(shop, "api", "login")
    needs(shop, "mail", "login")
    needs(shop, "report", "licence")
    explained = {fact.component: fact.explains for fact in shop.facts() if fact.kind == "reference.missing"}
    assert explained == {"api": ("mail",), "mail": (), "report": ()}


def with_staging(shop):
    """Add a second api, on the other node, and keep the first within the test's reach."""
    own = dict(shop.objects)
    shop.app("api", 9999, node="n2", namespace="staging", WEB_ADDR="web.shop:8080")
    staging = {(kind, f"staging/{name}"): one for (kind, name), one in shop.objects.items() if one not in own.values()}
    shop.objects = own | staging


def test_a_service_is_not_matched_against_another_namespaces_pods(shop):
    with_staging(shop)
    assert shop.facts(None) == []
    shop.pod("api")["metadata"]["labels"] = {"app": "renamed"}
    fact = shop.facts(None)[0]
    assert (fact.kind, fact.details["namespace"]) == ("service.selector", "shop")
    assert "in namespace shop" in fact.evidence[-1].detail


def test_a_log_is_not_held_against_a_namesake(shop):
    with_staging(shop)
    shop.variable("web", "OTHER_ADDR", "api.staging:9999")
    shop.log("api", "write: no space left on device", times=3)
    assert [fact.details["namespace"] for fact in shop.facts()] == ["shop"]
    assert shop.facts(None) == []
    shop.crashing("api")
    assert {fact.details["namespace"] for fact in shop.facts(None) if fact.kind == "storage.full"} == {"shop"}


def test_a_namesake_lends_neither_its_node_nor_its_calls(shop):
    with_staging(shop)
    found = layout(shop.cluster(), "shop")
    assert found.nodes["api"] == ("node/n1",)
    assert found.edges == (("api", "db"), ("web", "api"))
