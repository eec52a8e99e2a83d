"""Which of an incident's facts a lesson is known by, where no analysis names the fault."""

from housecall.api.correcting import confirm, correct
from tests.learning.diagnoses.faults import crash, quota
from tests.worlds import CHAIN, ONSET, World, first


def summary(report):
    return report.causes[0].summary


def withdrawn(shop, name, last_line):
    crash(shop, name, last_line)
    shop.event(shop.pod(name), "DeviceLost", "the accelerator was withdrawn from its slot")


def unresolved(shop, name, last_line):
    crash(shop, name, last_line)
    shop.spec(name)["hostAliases"] = [{"ip": "10.9.9.9", "hostnames": ["licences.example.com"]}]


def stuck(shop, name, why):
    shop.waiting(name, "SomeNovelStatus")
    shop.event(shop.pod(name), "Failed", why, at="2030-01-01T11:59:00Z")
    shop.event(shop.pod(name), "Failed", "Error: SomeNovelStatus")


def test_the_warning_that_the_note_speaks_of_beats_a_chance_last_line(cluster):
    correct(cluster(withdrawn, "api", "serving from slot 4").id, cause="api", note="accelerator withdrawn")
    assert "accelerator withdrawn" in summary(cluster(withdrawn, "web", "cache warmed in time"))
    assert "earlier case" not in summary(cluster(crash, "web", "serving from slot 4"))


def test_so_does_an_odd_setting_that_it_names(cluster):
    correct(cluster(unresolved, "api", "handshake went badly").id, cause="api", note="a stale alias in hostAliases")
    later = cluster(unresolved, "web", "giving up after retries")
    assert "stale alias" in summary(later)
    assert "giving up after retries" in summary(later)
    assert any("hostAliases is" in each.detail for each in later.causes[0].evidence)


def test_a_bare_status_is_no_sign(cluster):
    correct(cluster(stuck, "api", "the vault is sealed").id, cause="api", note="nobody unlocked it")
    assert "nobody unlocked it" in summary(cluster(stuck, "web", "the vault is sealed"))
    assert "earlier case" not in summary(cluster(stuck, "web", "signature does not verify"))


def test_a_well_supported_lesson_does_not_hide_another_that_fits_as_well(cluster):
    line = "FATAL handshake went badly"
    correct(cluster(crash, "api", line).id, cause="api", note="a stale certificate")
    for _ in range(2):
        confirm(cluster(crash, "api", line).id)
    correct(cluster(crash, "db", line).id, cause="db", note="the cipher list was cut")
    assert "a stale certificate; or another: the cipher list was cut" in summary(cluster(crash, "web", line))


def test_a_warning_with_a_further_reason_is_another_warning(cluster):
    why = "the vault is sealed since its last restart"
    correct(cluster(stuck, "api", why).id, cause="api", note="nobody unlocked it")
    assert "earlier case" not in summary(cluster(stuck, "web", f"{why}, disk full, quorum lost"))


def test_a_lesson_does_not_hide_a_mechanism_that_the_skills_found(cluster):
    def also_no_sandbox(shop, name):
        shop.waiting(name, "ContainerCreating")
        shop.event(shop.pod(name), "FailedCreatePodSandBox", "no addresses are left in the range")
        shop.event(shop.pod(name), "DeviceLost", "the accelerator was withdrawn from its slot")

    correct(cluster(withdrawn, "api", "serving from slot 4").id, cause="api", note="accelerator withdrawn")
    said = summary(cluster(also_no_sandbox, "web"))
    assert "accelerator withdrawn" in said
    assert "no addresses are left" in said


def test_an_everyday_sign_asserts_nothing_however_often_it_is_borne_out(folders, mute):
    def slow():
        world = World(next(folders))
        world.calm("web", "orders")
        world.calls("web", "orders")
        world.series("orders", "latency_ms", 50, 400)
        world.alert()
        return world.diagnose(save=True)

    mute("service-health")
    correct(slow().id, cause="orders", note="a cold cache")
    for _ in range(3):
        confirm(slow().id)
    assert ((last := slow()).verdict, last.causes[0].component) == ("inconclusive", "orders")


def test_an_everyday_sign_does_not_overrule_a_mechanism(cluster):
    def beside_a_bystander(shop, resource):
        quota(shop, "api", resource)
        shop.unready("mail")

    learned = correct(cluster(beside_a_bystander, "requests.cpu").id, cause="mail", note="a slip")
    assert [(each.status, each.distinctive) for each in learned.lessons] == [("active", False)]
    assert cluster(beside_a_bystander, "requests.memory").causes[0].component == "namespace/shop"


def test_a_change_is_known_by_what_it_did_and_not_by_the_words_of_every_release(tmp_path):
    def diagnosed(name, description):
        world = World(tmp_path / name)
        world.calls(*CHAIN)
        world.traffic(fails="price")
        world.change("search", ONSET - 20, f"Deployed search 4.3.0 in place of 4.2.0{description}")
        world.alert()
        return world.diagnose(save=True)

    note = "The release of search rebuilds its index, which locks the database"
    bare = correct(diagnosed("bare", "").id, cause="search", note=note)
    assert [lesson.distinctive for lesson in bare.lessons] == [False]
    assert diagnosed("other", ": new footer colours").headline.component != "search"
    correct(diagnosed("telling", ": rebuild the index at start").id, cause="search", note=f"{note} again")
    again = diagnosed("again", ": rebuild the index at start")
    assert (again.headline.component, again.causes[0].affected) == ("search", ("price",))
    assert "coincidence" not in summary(again)


def test_a_lesson_holds_whichever_telemetry_shows_the_victim_most_clearly(tmp_path):
    def diagnosed(name, traced):
        world = World(tmp_path / name)
        world.calls(*CHAIN)
        if traced:
            world.traffic(fails="price")
        for service in CHAIN:
            world.series(service, "error_ratio", 0.001, 0.5)
        world.change("search", ONSET - 20, "4.3.0: rebuild the index at start")
        world.alert()
        return world.diagnose(save=True)

    in_spans, in_metrics = diagnosed("spans", True), diagnosed("metrics", False)
    assert [first(each)[1:] for each in (in_spans, in_metrics)] == [("price", "errors-start"), ("price", "failing")]
    correct(in_spans.id, cause="search", note="Its rebuild of the index locks the database")
    assert diagnosed("again", False).headline.component == "search"
