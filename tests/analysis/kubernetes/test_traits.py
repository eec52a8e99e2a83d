def general(shop):
    return {(fact.component, fact.kind, fact.field) for fact in shop.facts() if fact.role == "context"}


def test_a_failing_workload_shows_its_warnings_and_what_only_it_sets(shop):
    shop.app("mail", 25)
    shop.spec("api")["hostNetwork"] = True
    for name in ("api", "web"):
        shop.spec(name)["nodeSelector"] = {"kubernetes.io/hostname": "n1"}
    shop.event(shop.pod("api"), "NovelTrouble", "the accelerator was withdrawn")
    assert general(shop) == set()
    shop.unready("api")
    assert general(shop) == {("api", "workload.event", "NovelTrouble"), ("api", "workload.odd", "hostNetwork")}
