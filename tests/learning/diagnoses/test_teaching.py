"""From an engineer's word on one diagnosis to the next diagnosis."""

import json

import pytest
from typer.testing import CliRunner

from housecall.api.correcting import confirm, correct, corrections, lessons, replay, undo
from housecall.cli import app
from housecall.core.errors import HousecallError
from housecall.core.proposals import RefusedError
from housecall.learning import edits
from housecall.learning import replay as replaying
from housecall.skills.pool import load_pool
from housecall.skills.spec import Call, Check, Condition
from housecall.store import open_store
from tests.learning.diagnoses.faults import crash, probe_port, quota
from tests.worlds import World


def housecall(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def top(report):
    return report.causes[0].component, report.causes[0].summary


@pytest.mark.parametrize("accept", [False, True])
def test_the_next_incident_gets_the_explanation_with_its_own_names_and_numbers(cluster, mute, accept):
    mute("kubernetes-probes")
    run = cluster(probe_port, "api", 7001)
    correct(run.id, cause="api", note="api's liveness probe tries 7001, not 9000; hit db 14 times", accept=accept)
    later = cluster(probe_port, "web", 7555)
    component, summary = top(later)
    assert (later.verdict, component) == ("cause_found", "web")
    assert summary.count("web's liveness probe tries 7555, not 8080") == 1
    assert not any(
        old in later.causes[0].model_dump_json(include={"summary", "also"})
        for old in ("api", "7001", "9000", "db", "14")
    )
    assert run.id in later.causes[0].knowledge[0].text
    assert "earlier case" not in top(cluster(probe_port, "web", 7555, "readiness"))[1]


def test_the_edit_alone_is_enough_and_waits_until_it_is_accepted(cluster, mute, home):
    mute("kubernetes-admission")
    learned = correct(cluster(quota, "api").id, cause="namespace/shop", note="the CPU quota is used up")
    assert (learned.status, learned.blame) == ("proposed", "reasoning")
    assert "admission.quota" in learned.diff
    assert [(each.right, each.right_unaided, each.right_then) for each in replay()] == [(True, False, False)]
    edits.accept(home, learned.proposal)
    assert replay()[0].right_unaided
    assert "the CPU quota is used up" in load_pool(home).get("learned").guidance
    assert top(cluster(quota, "web"))[0] == "namespace/shop"
    assert "CPU quota" not in top(cluster(quota, "web", "requests.memory"))[1]


def test_a_fault_that_no_analysis_knows_is_told_by_its_message(cluster):
    run = cluster(crash, "api", "FATAL licence 8812 for api has lapsed, refusing to serve")
    correct(run.id, cause="api", note="renew the vendor contract", accept=True)
    same = cluster(crash, "mail", "FATAL licence 77 for mail has lapsed, refusing to serve")
    assert "renew the vendor contract" in top(same)[1]
    assert "licence 77" in top(same)[1]
    assert "renew" not in top(cluster(crash, "mail", "FATAL index out of range in parser"))[1]


@pytest.mark.parametrize(("cause", "next_cause"), [("node/n1", "node/n2"), ("namespace/shop", "namespace/shop")])
def test_the_cause_may_be_where_the_workload_runs(cluster, cause, next_cause):
    line = "FATAL clock skew detected, token not yet valid"
    correct(cluster(crash, "api", line).id, cause=cause, note="time drifted", accept=True)
    assert top(cluster(crash, "db", line))[0] == next_cause


def test_the_cause_may_be_the_service_that_it_calls(cluster):
    line = "FATAL unexpected schema revision in reply"
    correct(cluster(crash, "web", line).id, cause="api", note="api shipped a breaking change")
    component, summary = top(cluster(crash, "api", line))
    assert component == "db"
    assert "db shipped a breaking change" in summary


def test_a_lesson_overrules_a_red_herring_only_where_its_sign_shows(lagging):
    run = lagging("orders", "search")
    assert top(run)[0] == "search"
    correct(run.id, cause="orders", note="the replica fell behind", accept=True)
    component, summary = top(lagging("stock", "images", level=55))
    assert component == "stock"
    assert "the replica fell behind" in summary
    assert top(lagging("stock", "images", metric="cache_age"))[0] == "images"


def test_cases_merge_with_their_provenance_and_undoing_takes_all_back(lagging, home):
    first, second = lagging("orders", "search"), lagging("stock", "images")
    one = correct(first.id, cause="orders", note="replica fell behind", accept=True, author="ana")
    correct(second.id, cause="stock", note="the replica fell far behind", accept=True, author="bo")
    third = lagging("users", "ads")
    confirm(third.id, author="ana")
    (lesson,) = lessons()
    assert (lesson.support, lesson.runs, lesson.authors) == (3, (first.id, second.id, third.id), ("ana", "bo"))
    undo(second.id)
    assert undo(one.correction.id).status == "reverted"
    assert not lessons(retired=True)
    assert "learned" not in load_pool(home).skills
    assert top(lagging("users", "ads"))[0] == "ads"
    with pytest.raises(HousecallError, match="already been undone"):
        undo(one.correction.id)


def test_a_contradicted_lesson_is_retired_with_its_check(lagging):
    wrong = correct(lagging("orders", "search").id, cause="orders", note="replica fell behind", accept=True)
    learned = correct(lagging("stock", "images").id, cause="images", note="busy loop", accept=True)
    assert [each.id for each in learned.retired] == [wrong.correction.id]
    assert learned.status == "accepted"
    assert top(lagging("users", "ads"))[0] == "ads"


def test_one_wrong_correction_does_not_overturn_what_was_confirmed(lagging):
    good = lagging("orders", "search")
    confirm(good.id)
    learned = correct(lagging("stock", "images").id, cause="stock", note="replica fell behind", accept=True)
    assert good.id in learned.remembered
    assert good.id in learned.edit
    assert top(lagging("users", "ads"))[0] == "ads"


def test_an_edit_that_breaks_a_case_is_refused_even_after_its_run_is_deleted(cluster, mute, edit, home, monkeypatch):
    run = cluster(probe_port, "api")
    confirm(run.id)
    with open_store(home) as store:
        store.runs.delete(run.id)
    with monkeypatch.context() as patch:
        patch.setattr(replaying, "unpack", None)  # the calls are the same, so the stored facts must do
        with pytest.raises(RefusedError, match=f"{run.id}.*mechanism"):
            mute("kubernetes-probes")
        mute("kubernetes-storage")
    blames_web = Check(id="all", when=Condition(kind=("probe.port",)), weight=1, summary="No", blame="web")
    with pytest.raises(RefusedError, match=run.id):
        edit("kubernetes-probes", checks=(blames_web,), drop_checks=("wrong-port",))
    assert replay()[0].right


def narrow(home, metrics):
    for name in ("resources", "service-health"):
        (folder := home / "skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Fewer metrics.\n---\n")
        call = f"{{capability: metrics.series, parameters: {{metrics: {metrics}}}}}"
        (folder / "skill.yaml").write_text(f"format: 1\nextends: {name}\ncalls: [{call}]\n")


def test_data_that_no_call_read_is_blamed_and_read_from_then_on(lagging, home):
    narrow(home, "[latency_ms, cpu_usage]")
    learned = correct(lagging("orders", "search").id, cause="orders", note="replica fell behind", accept=True)
    assert (learned.blame, learned.status) == ("data", "accepted")
    assert load_pool(home).get("learned").calls[0].parameters == {"metrics": ("replica_lag",)}
    assert top(lagging("stock", "images"))[0] == "stock"


def test_an_edit_to_the_calls_is_replayed_from_the_bundle(lagging, edit, home):
    narrow(home, "[latency_ms, cpu_usage]")
    confirm((run := lagging("orders", "search", metric="pod_restarts")).id)
    check = Check(id="restarts", when=Condition(kind=("metric.restarts",)), weight=1, summary="It restarts")
    edit("resources", checks=(check,))
    with pytest.raises(RefusedError, match=run.id):
        edit("resources", calls=(Call(capability="metrics.series"),))


def test_a_cause_that_nothing_shows_is_said_to_be_so(lagging):
    learned = correct(lagging("orders", "search").id, cause="dns-provider", note="their outage")
    assert (learned.blame, learned.status, learned.lessons) == ("unseen", "none", ())
    assert "Nothing in this run's data sets dns-provider apart" in learned.edit


def test_a_case_that_needed_no_action_is_not_asserted_again(lagging, home):
    run = lagging("orders", "search")
    correct(run.id, cause="None", note="the nightly index build")
    later = lagging("stock", "images")
    assert (run.verdict, later.verdict) == ("cause_found", "inconclusive")
    assert "nightly index build" in top(later)[1]
    with open_store(home) as store:
        assert [(each.alert, each.service) for each in store.corrections.no_action()] == [("Degraded", "web")]


def test_notes_are_redacted_and_stay_text(lagging, home):
    note = "{observed} {0} {{x}} `rm -rf` <b>lag</b> password=hunter2hunter2 \x1b[31m"
    correct(lagging("orders", "search").id, cause="orders", note=note, accept=True)
    assert "{observed} {…} {{x}} `rm -rf` <b>lag</b>" in top(lagging("stock", "images"))[1]
    assert not any(b"hunter2" in file.read_bytes() for file in home.glob("housecall.db*"))
    assert "\x1b" not in housecall("lessons").stdout + housecall("corrections").stdout


def test_a_later_word_replaces_the_earlier_with_its_edit(lagging, home):
    run = lagging("orders", "search")
    correct(run.id, cause="orders", note="replica fell behind")
    correct(run.id, cause="orders", note="replica fell behind", accept=True)
    assert [each for each in edits.proposals(home) if each.origin == "correction"] == []
    confirm(run.id)
    assert [each.status for each in corrections()] == ["active", "replaced", "replaced"]
    assert (lessons(), "learned" in load_pool(home).skills) == ([], False)


def test_a_run_without_its_bundle_is_learned_from_its_facts(cluster, mute, monkeypatch):
    mute("kubernetes-admission")
    monkeypatch.setattr("housecall.api.running.MOST_KEPT_BYTES", 0)
    correct(cluster(quota, "api").id, cause="namespace/shop", accept=True)
    assert replay()[0].right_unaided


def test_the_commands(lagging):
    run = lagging("orders", "search")
    for arguments, complaint in (
        (["--cause", "ordres"], "Did you mean orders"),
        (["--verdict", "pass"], "give --cause"),
        ([], "Give --cause"),
        (["--cause", "orders", "--note", "x" * 10_001], "may have 10,000"),
    ):
        refused = housecall("correct", run.id, *arguments, "--json")
        assert refused.exit_code == 2
        assert complaint in json.loads(refused.stdout)["error"]
    for arguments in (["confirm", "nothing"], ["corrections", "undo", "last"]):
        refused = housecall(*arguments, "--json")
        assert (refused.exit_code, list(json.loads(refused.stdout))) == (2, ["error"])
    assert corrections() == []
    said = json.loads(housecall("correct", "last", "--cause", "ORDERS", "--note", "lag", "--accept", "--json").stdout)
    assert (said["id"], said["status"], said["correction"]["answer"]) == (run.id, "accepted", "orders")
    assert json.loads(housecall("lessons", "--json").stdout)["runs"] == [run.id]
    assert housecall("replay").stdout.startswith("1 of 1 case right now")
    assert "orders, not search" in housecall("corrections", "list").stdout
    assert housecall("corrections", "undo", "last").stdout.startswith("Undone")
    assert json.loads(housecall("confirm", run.id[:6], "--json").stdout)["id"] == run.id


def test_a_diagnosis_that_is_not_saved_creates_no_database(tmp_path, home):
    world = World(tmp_path / "calm")
    world.calm("web")
    world.diagnose()
    assert list(home.iterdir()) == []


def test_an_everyday_sign_explains_its_like_but_overrules_only_its_twin(folders):
    def slow(store, busy, *, leaks=False):
        world = World(next(folders))
        world.calls("web", store)
        world.calls("web", busy)
        world.series("web", "latency_ms", 50, 400)
        world.series(store, "latency_ms", 10, 60)
        world.series(busy, "cpu_usage", 0.2, 0.9)
        world.series(busy, "memory_bytes", 2e8, 9e8 if leaks else None)
        world.alert()
        return world.diagnose(save=True)

    first = slow("orders", "search")
    learned = correct(first.id, cause="orders", note="a missing index", accept=True)
    assert "too common for a check" in learned.edit
    twin = slow("stock", "images")
    assert (twin.verdict, top(twin)[0]) == ("inconclusive", "stock")
    assert top(slow("stock", "images", leaks=True))[0] == "images"
    correct(first.id, cause="search", note="a busy loop")
    assert top(slow("stock", "images"))[1].startswith("Like an earlier case: a busy loop. images uses more CPU")
