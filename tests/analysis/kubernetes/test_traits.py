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


def test_each_sort_of_warning_is_kept_unless_it_gives_no_reason(shop):
    shop.unready("api")
    for second, (reason, message) in enumerate(
        [
            ("Failed", "the registry is over its rate limit"),
            ("Failed", "Error: ErrImagePull"),
            ("BackOff", "Back-off restarting failed container"),
            ("Unhealthy", "Liveness probe failed: at first"),
            ("Unhealthy", "Liveness probe failed: of late"),
            ("Unhealthy", "Readiness probe failed: of late"),
        ]
    ):
        shop.event(shop.pod("api"), reason, message, at=f"2030-01-01T11:59:0{second}Z")
    assert {fact.observed for fact in shop.facts() if fact.kind == "workload.event"} == {
        "the registry is over its rate limit",
        "Liveness probe failed: of late",
        "Readiness probe failed: of late",
    }
